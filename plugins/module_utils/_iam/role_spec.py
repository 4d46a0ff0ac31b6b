"""What a task wants of a role."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass

from .._aws.tags import TagSpec, parse_tags, require_iam_characters
from .._errors import TaskError
from .._inputs import Options, parse_policy, principals_as_text, require_format
from ..policy import Document
from .common import require_name

INLINE_QUOTA = 10240

_ROLE_PRINCIPAL = re.compile(r'"arn:[\w-]+:(?:iam::(\d{12}):role/(?:[^"]*/)?|sts::(\d{12}):assumed-role/)([^"/]+)[/"]')


@dataclass(frozen=True)
class RoleSpec:
    """None means: leave it as it is."""

    name: str
    present: bool
    path: str | None
    description: str | None
    max_session_duration: int | None
    trust: Document | None
    boundary: str | None
    managed_policies: tuple[str, ...] | None
    purge_policies: bool
    inline_policies: Mapping[str, Document] | None
    purge_inline_policies: bool
    tags: TagSpec
    # Create it when the role is to be present, delete it when the role is to be absent.
    manage_profile: bool

    def trusted_roles(self) -> set[tuple[str, str]]:
        """Return the account and the lower-case name of each role among the trust policy's principals."""
        principals = principals_as_text(self.trust or {})
        return {(iam or sts, name.lower()) for iam, sts, name in _ROLE_PRINCIPAL.findall(principals)}


def parse_role(options: Options) -> RoleSpec:
    require_name("name", options["name"], 64)
    require_format("path", options["path"], r"/|/[!-~]{1,510}/", "it must start and end with /, and have no spaces")
    require_format(
        "description",
        options["description"],
        r"[\t\n\r -~\xa1-\xff]{0,1000}",
        "IAM takes at most 1,000 Latin-1 characters, so no long dashes or curly quotes",
    )
    duration = options["max_session_duration"]
    if duration is not None and not 3600 <= duration <= 43200:
        raise TaskError(f"max_session_duration is {duration}, and must be from 3600 to 43200 seconds.")
    tags = parse_tags(options, ignore_case=True)
    require_iam_characters(tags)

    present = options["state"] == "present"
    trust, managed = options["assume_role_policy_document"], options["managed_policies"]
    for option, references in (("managed_policies", managed or ()), ("boundary", filter(None, [options["boundary"]]))):
        for reference in references:
            pattern = r"(arn:[\w-]+:iam::(aws|\d{12}):policy/(\S*/)?)?[\w+=,.@-]{1,128}"
            require_format(option, reference or "", pattern, "give a policy's name or its ARN")
    return RoleSpec(
        name=options["name"],
        present=present,
        path=options["path"],
        description=options["description"],
        max_session_duration=duration,
        trust=None if trust is None else parse_policy("assume_role_policy_document", trust, "Principal"),
        boundary=options["boundary"],
        managed_policies=None if managed is None else tuple(managed),
        purge_policies=options["purge_policies"],
        inline_policies=_parse_inline_policies(options["inline_policies"]),
        purge_inline_policies=options["purge_inline_policies"],
        tags=tags,
        manage_profile=options["create_instance_profile" if present else "delete_instance_profile"],
    )


def _parse_inline_policies(policies: Options | None) -> dict[str, Document] | None:
    if policies is None:
        return None
    for name in policies:
        require_name("inline_policies", name, 128)
    if len({name.lower() for name in policies}) < len(policies):
        raise TaskError("inline_policies has two names that differ only in case, which IAM takes for one.")
    return {name: parse_policy(f"inline_policies.{name}", policy, "Resource") for name, policy in policies.items()}
