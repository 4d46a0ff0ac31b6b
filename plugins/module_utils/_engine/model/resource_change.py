"""What a plan does to one of the resources that a stack holds. The result and the stored plan have the same form."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from enum import Enum, IntEnum, auto
from typing import Any, NamedTuple

from ..._values.secrets import WITHHELD
from ..._values.text import join_first

# A change set can have further actions, such as "import".
ADD = "add"
MODIFY = "modify"
REMOVE = "remove"


class Replacement(IntEnum):
    """Whether a change makes a new resource in place of the old one. The gravest comes last."""

    NO = auto()
    # Nothing says which changes replace a resource of its type.
    UNCHECKED = auto()
    # It depends on a value that is not known yet.
    POSSIBLE = auto()
    # A property surely changes, and such a change replaces the resource only sometimes.
    CONDITIONAL = auto()
    CERTAIN = auto()


class Disposal(Enum):
    """What becomes of a resource that is removed or replaced. The gravest comes first."""

    DESTROYED = "destroyed"
    # It is destroyed too, once its snapshot has been taken.
    SNAPSHOTTED = "snapshotted"
    RETAINED = "retained"


_MOST_EDITS = 5
_PAST_TENSE = {ADD: "added", MODIFY: "changed", "import": "imported", "dynamic": "changed"}
_AFTER_REMOVAL = {
    Disposal.DESTROYED: "removed and destroyed",
    Disposal.SNAPSHOTTED: "removed, snapshotted and destroyed",
    Disposal.RETAINED: "removed from the stack, but retained",
}
_AFTER_REPLACEMENT = {
    Disposal.DESTROYED: "replaced, and the old one destroyed",
    Disposal.SNAPSHOTTED: "replaced, and the old one snapshotted and destroyed",
    Disposal.RETAINED: "replaced, and the old one retained",
}


class Edit(NamedTuple):
    """A value that changes. Both sides are as a reviewer reads them, and None where the value is left out."""

    # Such as Environment.Variables.STAGE.
    path: str
    old: str | None
    new: str | None

    def __str__(self) -> str:
        return f"{self.path}: {self.old or '(none)'} -> {self.new or '(none)'}"


@dataclass(frozen=True)
class ResourceChange:
    action: str
    # Inside a nested stack this is a path, such as Child/Queue.
    logical_id: str
    resource_type: str
    # False where only the deployment will tell whether anything happens to the resource.
    is_certain: bool = True
    properties: tuple[str, ...] = ()
    replacement: Replacement = Replacement.NO
    # Those of the properties that replace it, or may.
    replaced_by: tuple[str, ...] = ()
    # Why replacement was not checked.
    unchecked_reason: str = ""
    # Counts only if the resource is removed, or may be replaced.
    disposal: Disposal = Disposal.DESTROYED
    holds_data: bool = False
    physical_id: str = ""
    has_secret_id: bool = False
    # The values of its properties that change, as far as a line can show them.
    edits: tuple[Edit, ...] = ()
    # The resource whose change is the only cause of this one.
    follows: str = ""
    # The ingress that it newly opens to the internet, such as "opens TCP port 22 to 0.0.0.0/0".
    ingress: tuple[str, ...] = ()

    @property
    def title(self) -> str:
        return f"{self.logical_id} ({self.resource_type})"

    @property
    def is_loss(self) -> bool:
        """Whether the stack is known to lose the resource, or to risk that. An unchecked change is neither."""
        return self.action == REMOVE or self.replacement not in (Replacement.NO, Replacement.UNCHECKED)

    @property
    def may_be_loss(self) -> bool:
        return self.is_loss or self.replacement is Replacement.UNCHECKED

    @property
    def is_evident_loss(self) -> bool:
        """Whether it is a loss whatever the values that are not known yet turn out to be."""
        return self.is_loss and self.is_certain and self.replacement is not Replacement.POSSIBLE

    @property
    def is_outcome_certain(self) -> bool:
        """Whether it is sure to happen, and it is also sure whether it replaces the resource."""
        return self.is_certain and self.replacement in (Replacement.NO, Replacement.CERTAIN)

    def decided_by(self, by_property: Mapping[str, Replacement]) -> ResourceChange:
        """Return the change with the gravest of these replacements, and with the properties that cause it.

        The empty name stands for properties that cannot be named.
        """
        gravest = max(by_property.values(), default=Replacement.NO)
        least_cause = Replacement.CERTAIN if gravest is Replacement.CERTAIN else Replacement.POSSIBLE
        causes = sorted(name for name, replacement in by_property.items() if name and replacement >= least_cause)
        return replace(self, replacement=gravest, replaced_by=tuple(causes))

    def as_loss(self) -> str:
        """Say what is lost, as in "would replace Queue (AWS::SQS::Queue) for its QueueName"."""
        likelihood = "would" if self.is_outcome_certain else "may"
        causes = f" for its {', '.join(self.replaced_by)}" if self.replaced_by else ""
        return f"{likelihood} {'remove' if self.action == REMOVE else 'replace'} {self.title}{causes}"

    @property
    def outcome(self) -> str:
        """What happens, as in "removed and destroyed"."""
        if self.action == REMOVE:
            return _AFTER_REMOVAL[self.disposal]
        if self.replacement is Replacement.UNCHECKED:
            return "changed, and replacement was not checked"
        return _AFTER_REPLACEMENT[self.disposal] if self.is_loss else _PAST_TENSE.get(self.action, self.action)

    def as_sentence(self) -> str:
        """Say what happens, as in "Queue (AWS::SQS::Queue) is changed: DelaySeconds: 0 -> 5"."""
        sentence = f"{self.title} {'is' if self.is_outcome_certain else 'may be'} {self.outcome}"
        named = self.replaced_by or self.properties
        if named:
            sentence += f": {self._with_values(named)}"
        if others := [name for name in self.properties if name not in named]:
            sentence += f" (also changed: {self._with_values(others)})"
        return sentence

    def _with_values(self, properties: Sequence[str]) -> str:
        def said(name: str) -> str:
            edits = [str(edit) for edit in self.edits if edit.path.partition(".")[0] == name]
            return join_first(edits, _MOST_EDITS) or name

        return ", ".join(map(said, properties))

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> ResourceChange:
        if stored["unchecked"]:
            replacement = Replacement.UNCHECKED
        elif stored["replacement"]:
            replacement = Replacement.CERTAIN if stored["certain"] else Replacement.POSSIBLE
        else:
            replacement = Replacement.NO
        return cls(
            action=stored["action"],
            logical_id=stored["logical_resource_id"],
            resource_type=stored["resource_type"],
            is_certain=stored["certain"],
            properties=tuple(stored["properties"]),
            replacement=replacement,
            replaced_by=tuple(stored.get("replaced_by", ())),
            unchecked_reason=stored["unchecked"] or "",
            disposal=Disposal(stored["disposal"] or Disposal.DESTROYED),
            holds_data=stored["holds_data"],
            physical_id=stored["physical_resource_id"],
            edits=tuple(Edit(**edit) for edit in stored.get("edits", ())),
            follows=stored.get("follows", ""),
            ingress=tuple(stored.get("ingress", ())),
        )

    def to_json(self, reveal_id: bool = False) -> dict[str, Any]:
        withholds_id = self.has_secret_id and self.physical_id and not reveal_id
        optional = {
            "edits": [edit._asdict() for edit in self.edits],
            "follows": self.follows,
            "ingress": list(self.ingress),
        }
        return {
            "action": self.action,
            "logical_resource_id": self.logical_id,
            "physical_resource_id": WITHHELD if withholds_id else self.physical_id,
            "resource_type": self.resource_type,
            "replacement": self.replacement is not Replacement.NO,
            "replaced_by": list(self.replaced_by),
            "properties": list(self.properties),
            "certain": self.is_outcome_certain,
            "unchecked": self.unchecked_reason or None,
            "disposal": self.disposal.value if self.may_be_loss else None,
            "holds_data": self.holds_data,
            **{key: value for key, value in optional.items() if value},
        }
