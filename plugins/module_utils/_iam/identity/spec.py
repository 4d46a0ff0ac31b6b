"""What a task wants of any role, user or group."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ..._aws.tags import TagSpec, parse_tags, require_iam_characters
from ..._engine.model.kinds import ResourceKind
from ..._engine.model.resource import Wait, parse_wait
from ..._engine.model.view import ANYTHING, SETTINGS, Fact
from ..._policy.language.document import Document
from ..._policy.options import parse_policy
from ..._values.errors import TaskError
from ..._values.inputs import Options, require_format
from ..._values.unknown import has_anonymous_unknown, with_name
from .holdings import ALL, BOUNDARY, INLINE_POLICY, MANAGED_POLICY
from .rules import require_name

# A group's module lacks these options.
_NEITHER_BOUNDARY_NOR_TAGS = {"boundary": None, "tags": None, "purge_tags": False}


@dataclass(frozen=True)
class HolderSpec:
    """The options that all holders have, validated. A field that is None is left as it is."""

    kind: ResourceKind
    name: str
    present: bool
    path: str | None
    boundary: str | None
    managed_policies: tuple[str, ...] | None
    purge_policies: bool
    # A policy that is to be absent is None.
    inline_policies: Mapping[str, Document | None] | None
    purge_inline_policies: bool
    tags: TagSpec
    wait: Wait

    @property
    def title(self) -> str:
        return self.kind.title(self.name)

    def manages(self, fact: Fact) -> bool:
        """Tell whether the task says what this fact of the holder's view is to be, if the holder is to exist."""
        section, name = fact
        inline = {one.lower() for one in self.inline_policies or ()}
        by_section = {
            # The report's policies need the path.
            SETTINGS: name == "path" or (name == "boundary" and self.boundary is not None),
            "managed policy": self.managed_policies is not None and (self.purge_policies or name != ANYTHING),
            "inline policy": self.inline_policies is not None
            and (self.purge_inline_policies or name.lower() in inline),
            "tag": self.tags.decides(name),
        }
        return by_section.get(section, True)

    def managed_holdings(self) -> dict[str, list[str]]:
        """Return, by type, the names of the holdings that the task decides on."""
        return {
            MANAGED_POLICY: self._decided(self.managed_policies, self.purge_policies),
            INLINE_POLICY: self._decided(self.inline_policies, self.purge_inline_policies),
            BOUNDARY: self._decided(None if self.boundary is None else (), purges=True),
        }

    def _decided(self, given: Iterable[str] | None, purges: bool) -> list[str]:
        if not self.present or (given is not None and purges):
            return [ALL]
        return [name.lower() for name in given or ()]


def holder_fields(kind: ResourceKind, options: Options, longest_name: int) -> dict[str, Any]:
    """Validate the options that all holders have, and return the fields of `HolderSpec`."""
    options = {**_NEITHER_BOUNDARY_NOR_TAGS, **options}
    require_name("name", options["name"], longest_name)
    require_format("path", options["path"], r"/|/[!-~]{1,510}/", "it must start and end with /, and have no spaces")
    tags = parse_tags(options, ignore_case=True)
    require_iam_characters(tags)
    managed = options["managed_policies"]
    for reference in managed or ():
        _require_policy_reference("managed_policies", reference)
    if options["boundary"]:
        _require_policy_reference("boundary", options["boundary"])
    inline = _parse_inline_policies(options["inline_policies"])
    only_removals = bool(inline) and not any((inline or {}).values())
    return {
        "kind": kind,
        "name": options["name"],
        "present": options["state"] == "present",
        "path": options["path"],
        "boundary": options["boundary"],
        "managed_policies": None if managed is None else _told_apart(managed),
        "purge_policies": options["purge_policies"] is not False,
        "inline_policies": inline,
        # A task that only names policies to delete leaves the others alone.
        "purge_inline_policies": options["purge_inline_policies"] and not only_removals,
        "tags": tags,
        "wait": parse_wait(options),
    }


def _told_apart(references: Sequence[str]) -> tuple[str, ...]:
    """Number the references that are not known yet, if there are several. They look alike, but may be two policies."""
    if sum(map(has_anonymous_unknown, references)) < 2:
        return tuple(references)
    numbered = enumerate(references, start=1)
    return tuple(with_name(reference, f"policy.{number}") for number, reference in numbered)


def _require_policy_reference(option: str, reference: str | None) -> None:
    pattern = r"(arn:[\w-]+:iam::(aws|\d{12}):policy/(\S*/)?)?[\w+=,.@-]{1,128}"
    require_format(option, reference or "", pattern, "give a policy's name or its ARN")


def _parse_inline_policies(policies: Options | None) -> dict[str, Document | None] | None:
    if policies is None:
        return None
    for name in policies:
        require_name("inline_policies", name, 128)
    if len({name.lower() for name in policies}) < len(policies):
        raise TaskError("inline_policies has two names that differ only in case, which IAM takes for one.")
    return {
        name: None if policy == "absent" else parse_policy(f"inline_policies.{name}", policy, "identity")
        for name, policy in policies.items()
    }
