"""What a task wants of a role."""

from __future__ import annotations

from dataclasses import dataclass

from ..._engine.model.view import SETTINGS, Fact
from ..._kinds.iam import ROLE
from ..._policy.language.document import Document
from ..._policy.options import parse_policy
from ..._values.errors import TaskError
from ..._values.inputs import Options, require_format
from ..identity.rules import require_name
from ..identity.spec import HolderSpec, holder_fields


@dataclass(frozen=True)
class RoleSpec(HolderSpec):
    """A role's options, validated. A field that is None is left as it is."""

    description: str | None
    max_session_duration: int | None
    trust: Document | None
    # The instance profiles that are to hold the role or, where that is to be absent, to be deleted with it.
    profiles: tuple[str, ...]
    purge_profiles: bool

    def manages(self, fact: Fact) -> bool:
        own = {
            (SETTINGS, "description"): self.description,
            (SETTINGS, "max_session_duration"): self.max_session_duration,
        }
        if fact in own:
            return own[fact] is not None
        return self.trust is not None if fact[0] == "trust policy" else super().manages(fact)


def parse_role(options: Options) -> RoleSpec:
    """Validate the options of iam_role, or of one entry of iam_roles."""
    fields = holder_fields(ROLE, options, longest_name=64)
    require_format(
        "description",
        options["description"],
        r"[\t\n\r -~\xa1-\xff]{0,1000}",
        "IAM takes at most 1,000 Latin-1 characters, so no long dashes or curly quotes",
    )
    duration = options["max_session_duration"]
    if duration is not None and not 3600 <= duration <= 43200:
        raise TaskError(f"max_session_duration is {duration}, and must be from 3600 to 43200 seconds.")
    present, trust = fields["present"], options["assume_role_policy_document"]
    return RoleSpec(
        **fields,
        description=options["description"],
        max_session_duration=duration,
        trust=None if trust is None else parse_policy("assume_role_policy_document", trust, "trust"),
        profiles=_parse_profiles(options, present),
        purge_profiles=present and options["instance_profiles"] is not None,
    )


def _parse_profiles(options: Options, present: bool) -> tuple[str, ...]:
    for name in options["instance_profiles"] or ():
        require_name("instance_profiles", name, 128)
    if not present and not options["delete_instance_profile"]:
        return ()
    own = [options["name"]] if options["create_instance_profile"] or not present else []
    names = [*own, *(options["instance_profiles"] or ())]
    unique = {name.lower(): name for name in names}
    return tuple(unique.values())
