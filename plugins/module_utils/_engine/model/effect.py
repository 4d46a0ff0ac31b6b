"""What a task's writes leave of a resource, for the tasks that follow it."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from enum import Enum, auto
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, NamedTuple, Union

from ..._values.unknown import has_anonymous_unknown
from ..journal.lines import JournalEffect
from .kinds import Address, ResourceKind

if TYPE_CHECKING:
    from ..._policy.model.names import Subject


class Knowledge(Enum):
    """How much a task knows of what it changes."""

    # It has read all of it from AWS.
    READ = auto()
    # It has a part, such as what a template gave it. That stands in if AWS cannot be asked for the whole.
    IN_PART = auto()
    # It has a part, and there is nothing that AWS could be asked for.
    ALL_THERE_IS = auto()


class Found(NamedTuple):
    """An entry of the model of access, as a task has found it before its writes."""

    # None if there is none.
    entry: Any
    knowledge: Knowledge = Knowledge.READ
    # What a verdict is to call it, where that is not just its kind and name.
    subject: Subject | None = None
    # Why a verdict on it is not the whole truth, whatever can be read.
    caveat: str = ""
    # Whether AWS may have a secret where the entry has a placeholder.
    hides_secrets: bool = False
    # Whether the task owns only a part of it, and others may change the rest.
    is_shared: bool = False


class Effect(NamedTuple):
    """A change to the task's own resource, or to one that is linked to it.

    A relation, such as between a role and its policies, can be changed from either end, and a task may not have read
    all of it. So it is told as `links` on both ends, and a reader applies those to whatever else it knows.
    """

    kind: ResourceKind
    address: Address
    # The resource as plain data, without secrets. None if only links change.
    state: Mapping[str, Any] | None = None
    # For each relation, the names that join it, with True or with their value, and those that leave it, with None.
    links: Mapping[str, Mapping[str, Any]] = MappingProxyType({})
    # New values for some fields of the state, from a task that has not read the others.
    edits: Mapping[str, Any] = MappingProxyType({})
    # None where the task has not looked at the resource. This is never stored.
    found: Found | None = None
    # The same effect as the rest of the account sees it, if this one has a template's own names or its secrets.
    outside: Effect | None = None
    # False if later tasks are not to count on it, as with a change set that is only proposed.
    is_told: bool = True

    @property
    def is_empty(self) -> bool:
        return self.state is None and not self.edits and not any(self.links.values())


# The pylint of ansible-test refuses | here.
AnyEffect = Union[Effect, JournalEffect]  # noqa: UP007


def link_changes(before: Iterable[str], after: Iterable[str]) -> dict[str, Any]:
    """Return the names that join a relation, and those that leave it."""
    return value_changes(dict.fromkeys(sorted(before), True), dict.fromkeys(sorted(after), True))


def value_changes(before: Mapping[str, Any], after: Mapping[str, Any]) -> dict[str, Any]:
    """Return the links for a relation whose names have values, such as a role's inline policies."""
    changed = {name: value for name, value in after.items() if may_differ(before.get(name), value)}
    return {**{name: None for name in before if name not in after}, **changed}


def may_differ(old: Any, new: Any) -> bool:
    """Tell whether two values differ, or only look the same because neither is known."""
    return bool(old != new) or has_anonymous_unknown(new)


class NetEffect(NamedTuple):
    """The sum of some effects on one resource."""

    # The latest state that a task left. None means that AWS has to be asked.
    state: Mapping[str, Any] | None
    links: Mapping[str, Mapping[str, Any]]
    # Those that were made after that state.
    edits: Mapping[str, Any]

    @property
    def is_empty(self) -> bool:
        """Whether the resource is as AWS has it."""
        return self.state is None and not self.edits and not any(self.links.values())

    def linked(self, relation: str, names: Iterable[str] = ()) -> list[str]:
        """Return a relation's `names`, sorted, with those that have joined it and without those that have left."""
        return sorted(self.linked_values(relation, dict.fromkeys(names, True)))

    def linked_values(self, relation: str, values: Mapping[str, Any]) -> dict[str, Any]:
        """Return a relation's `values` by name, as the links leave them. The case of a name is ignored."""
        result = dict(values)
        spellings = {name.lower(): name for name in values}
        for name, value in self.links.get(relation, {}).items():
            spelling = spellings.setdefault(name.lower(), name)
            if value is None:
                result.pop(spelling, None)
            else:
                result[spelling] = value
        return result


class Effects:
    """Some effects in one account, oldest first, by the resource that they are on."""

    def __init__(self, effects: Iterable[AnyEffect] = ()) -> None:
        self._by_kind: dict[str, dict[str, list[AnyEffect]]] = {}
        for effect in effects:
            kind, name, _account, _region = effect.address
            self._by_kind.setdefault(kind, {}).setdefault(name, []).append(effect)

    def on(self, address: Address) -> Sequence[AnyEffect]:
        """Return those on one resource. An effect without a region is in the task's own."""
        effects = self._by_kind.get(address.kind, {}).get(address.name, ())
        return [one for one in effects if one.address[3] in ("", address.region)] if address.region else effects

    def names(self, kind: str) -> Iterable[str]:
        """Name the resources of a kind that have any."""
        return self._by_kind.get(kind, ())


def sum_of(effects: Iterable[AnyEffect]) -> NetEffect:
    """Return what these effects, oldest first, leave of one resource."""
    state = None
    links: dict[str, dict[str, Any]] = {}
    edits: dict[str, Any] = {}
    for effect in effects:
        if effect.state is not None:
            state, edits = effect.state, {}
        edits.update(effect.edits)
        for relation, changes in effect.links.items():
            known = links.setdefault(relation, {})
            for name, value in changes.items():
                # The latest change must come last, since a name may have been spelt in another case before.
                known.pop(name, None)
                known[name] = value
    return NetEffect(state, links, edits)
