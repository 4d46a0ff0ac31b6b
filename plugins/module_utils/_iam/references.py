"""Looking up what a plan refers to. AWS would fail on it only after the first writes.

These reads are optional. They count as no required permission, and what the caller may not read is only a warning.
"""

from __future__ import annotations

import threading
from collections.abc import Iterable, Iterator
from typing import Any

from .._account.conventions import NO_SUCH_ENTITY, is_aws_managed
from .._account.principal import EXISTS
from .._engine.context import TaskAws
from .._engine.model.kinds import ResourceKind
from .._engine.model.view import SETTINGS
from .._engine.reads.effects import net_effect_at
from .._engine.reads.freshness import is_stale
from .._kinds.iam import INSTANCE_PROFILE, PRINCIPAL_KINDS
from .._policy.language.document import Document
from .._policy.language.statements import principals
from .._values.arns import last_segment, parse_arn
from .._values.errors import TaskError
from .._values.unknown import has_unknown


class References:
    """Checks that what a plan names exists. It remembers each answer, since resources often name the same thing."""

    def __init__(self) -> None:
        self._found: dict[str, bool] = {}
        self._lock = threading.Lock()

    def require_aws_policies(self, aws: TaskAws, arns: Iterable[str]) -> None:
        """Fail for an AWS managed policy that does not exist. No earlier task could make it."""
        for arn in filter(is_aws_managed, arns):
            if not self._exists(aws, arn, "iam:GetPolicy", PolicyArn=arn):
                raise TaskError(
                    f"AWS has no policy {arn}. Check the spelling and the path, such as policy/service-role/.",
                    "NoSuchEntity",
                )

    def missing_identities(self, aws: TaskAws, arns: Iterable[str]) -> Iterator[str]:
        """Yield a warning for each role or user of this account that does not exist, and that no earlier task makes."""
        for arn in sorted(arns):
            if self._names_missing_identity(aws, arn):
                yield _missing_warning(aws, arn)

    def missing_profile(self, aws: TaskAws, name: str) -> Iterator[str]:
        """Yield a warning if the instance profile does not exist, and no earlier task makes it."""
        if state_left := net_effect_at(aws, INSTANCE_PROFILE, INSTANCE_PROFILE.address(name)).state:
            exists = state_left["profile"] is not None
        else:
            exists = self._exists(aws, INSTANCE_PROFILE.title(name), "iam:GetInstanceProfile", InstanceProfileName=name)
        if not exists:
            yield _missing_warning(aws, INSTANCE_PROFILE.title(name))

    def is_missing(self, aws: TaskAws, kind: ResourceKind, name: str) -> bool:
        """Tell whether a role, a user or a group does not exist, and no earlier task has made it or would."""
        address, entity = kind.address(name), kind.name.title()
        if state_left := net_effect_at(aws, kind, address).state:
            return not state_left[EXISTS]
        if has_unknown(name) or self._exists(aws, kind.title(name), f"iam:Get{entity}", **{f"{entity}Name": name}):
            return False
        # It is asked for again, since somebody may be about to make it.
        self._found.pop(kind.title(name), None)
        return not is_stale(aws, kind, address, lambda: {SETTINGS: {}})

    def _names_missing_identity(self, aws: TaskAws, arn: str) -> bool:
        fields, name = parse_arn(arn), last_segment(arn)
        entity = fields.resource.partition("/")[0]
        if fields.service != "iam" or entity not in ("role", "user") or has_unknown(arn):
            return False
        if fields.account != aws.identity.account:
            return False
        return self.is_missing(aws, PRINCIPAL_KINDS[entity], name)

    def _exists(self, aws: TaskAws, reference: str, action: str, **params: Any) -> bool:
        """Tell whether `action` finds the entity with this ARN or name. A denied read counts as found, and warns."""
        with self._lock:
            if reference not in self._found:
                reader = aws.with_own_permissions()
                with reader.unless_denied():
                    self._found[reference] = reader.find(action, NO_SUCH_ENTITY, **params) is not None
            if reference not in self._found:
                self._found[reference] = True
                aws.note_unchecked(f"whether {reference} exists", action)
            return self._found[reference]


def new_principals(before: Document, after: Document) -> set[str]:
    """Return the AWS principals that `after` names and `before` does not."""
    return set(principals(after)) - set(principals(before))


def _missing_warning(aws: TaskAws, what: str) -> str:
    return (
        f"{aws.subject} names {what}, which does not exist. "
        "A real run will fail, unless a stack or another tool makes it first."
    )
