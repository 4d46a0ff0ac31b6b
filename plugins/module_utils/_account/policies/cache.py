"""The managed policies that a task refers to: their ARNs by name, and their documents. Each is read once."""

from __future__ import annotations

import threading
from collections.abc import Iterable
from functools import partial

from ..._aws.client import LARGEST_PAGE, Aws
from ..._engine.context import TaskAws
from ..._engine.deadline import while_lagging
from ..._engine.reads.effects import net_effect_at
from ..._engine.reads.freshness import is_stale, read_fresh
from ..._kinds.iam import POLICY
from ..._policy.language.document import Document
from ..._policy.options import parse_stored_policy
from ..._values.arns import account_of, last_segment
from ..._values.errors import AwsError, TaskError
from ..._values.parallel import Once
from ..._values.unknown import has_unknown
from ..conventions import NO_SUCH_ENTITY, NOT_VISIBLE_YET, is_aws_managed
from .current import document_in, policy_as_left, sets_document

# A name that is not in a listing older than this many seconds is looked up again.
_FRESH_FOR = 2


class PolicyCache:
    """Looks up managed policies, and remembers the answers for one task. Safe to share between threads."""

    def __init__(self) -> None:
        self._arns: dict[str, list[str]] = {}
        self._listed_at = float("-inf")
        self._documents: dict[str, Document | None] = {}
        self._actions_used: dict[str, list[str]] = {}
        self._reads: Once[None] = Once()
        self._lock = threading.Lock()

    def resolve(self, aws: TaskAws, reference: str, in_use: Iterable[str]) -> str | None:
        """Return the ARN, spelt as in `in_use` if it is among them, or None for an unknown name."""
        wanted = reference.lower()
        arns = [arn for arn in in_use if wanted in (arn.lower(), last_segment(arn).lower())]
        if not arns:
            is_name = not wanted.startswith("arn:") and not has_unknown(wanted)
            arns = self._arns_named(aws, reference) if is_name else [reference]
        if len(arns) > 1:
            raise TaskError(f"The policy name {reference} could mean {' or '.join(sorted(arns))}. Give the ARN.")
        return arns[0] if arns else None

    def document(self, aws: TaskAws, arn: str) -> Document | None:
        """Return the document in force, or None where the policy does not exist or this caller may not read it."""
        if arn not in self._documents:
            self._reads.get(arn, partial(self._load, aws, arn))
        # Whoever asks needs these, also where another has read the document first.
        for action in self._actions_used.get(arn, ()):
            aws.need(action, {"PolicyArn": arn})
        return self._documents[arn]

    def remember(self, aws: TaskAws, arn: str, document: Document) -> None:
        """Store a document that was read elsewhere. One that is stored already, or that a check predicts, stands."""
        if is_aws_managed(arn) or not sets_document(net_effect_at(aws, POLICY, POLICY.address(last_segment(arn)))):
            self._documents.setdefault(arn, document)

    def _load(self, aws: TaskAws, arn: str) -> None:
        net_effect = None if is_aws_managed(arn) else net_effect_at(aws, POLICY, POLICY.address(last_segment(arn)))
        reader = aws.with_own_permissions()
        if net_effect and sets_document(net_effect):
            document = document_in(net_effect)
            # A real run reads it.
            reader.permissions = {"iam:GetPolicy": [], "iam:GetPolicyVersion": []}
        else:
            document = None
            with reader.unless_denied():
                document = read_document(reader, arn)
        self._actions_used[arn] = list(reader.permissions)
        self._documents[arn] = document

    def _arns_named(self, aws: TaskAws, name: str) -> list[str]:
        """Return the ARNs of AWS's and the account's policies with this name, after the earlier tasks."""
        arns = self._look_up_fresh(aws, name)
        policy_left = policy_as_left(aws, name)
        if policy_left is None:
            return arns
        own = [policy_left.arn] if policy_left.summary else []
        return [*filter(is_aws_managed, arns), *own]

    def _look_up_fresh(self, aws: TaskAws, name: str) -> list[str]:
        """Look up a name, and again while IAM does not list a policy that an earlier task has created."""

        def stale(arns: list[str]) -> bool:
            # A policy that is not listed has an empty view.
            return not arns and is_stale(aws, POLICY, POLICY.address(name), dict)

        return read_fresh(aws, lambda: self._look_up(aws, name), stale)

    def _look_up(self, aws: Aws, name: str) -> list[str]:
        with self._lock:
            if name.lower() not in self._arns and aws.clock.now() - self._listed_at > _FRESH_FOR:
                try:
                    policies = aws.items("iam:ListPolicies", "Policies", Scope="All", PaginationConfig=LARGEST_PAGE)
                except AwsError as error:
                    if error.denied:
                        raise error.advised(f"Give the ARN of {name}, which needs no listing.") from None
                    raise
                self._arns = {}
                for policy in policies:
                    self._arns.setdefault(policy["PolicyName"].lower(), []).append(policy["Arn"])
                self._listed_at = aws.clock.now()
            return self._arns.get(name.lower(), [])


def read_version(aws: Aws, arn: str, version: str) -> Document:
    """Read the document of one version of a managed policy."""
    return parse_stored_policy(
        aws.call("iam:GetPolicyVersion", PolicyArn=arn, VersionId=version)["PolicyVersion"]["Document"]
    )


def read_document(aws: TaskAws, arn: str) -> Document | None:
    """Read the document that is in force. A policy that does not exist has none."""
    if not arn.startswith("arn:") and not has_unknown(arn):
        # A template can have any text in place of an ARN.
        return None

    def read() -> Document | None:
        reply = aws.find("iam:GetPolicy", NO_SUCH_ENTITY, PolicyArn=arn)
        # Both are needed once the policy exists.
        aws.need("iam:GetPolicyVersion", {"PolicyArn": arn})
        return reply and read_version(aws, arn, reply["Policy"]["DefaultVersionId"])

    def stale(document: Document | None) -> bool:
        address = POLICY.address(last_segment(arn), account=account_of(arn))
        return is_stale(aws, POLICY, address, lambda: {"document": {"": document}})

    return read_fresh(aws, lambda: while_lagging(aws, read, [NOT_VISIBLE_YET]), stale)
