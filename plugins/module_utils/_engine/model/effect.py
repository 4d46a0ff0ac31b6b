"""What a task's writes leave of a resource, for the tasks that follow it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from types import MappingProxyType
from typing import Any, NamedTuple

from ..journal.entries import Expectation
from .kinds import Address, ResourceKind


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


def link_changes(before: Iterable[str], after: Iterable[str]) -> dict[str, Any]:
    """Return the names that join a relation, and those that leave it."""
    return value_changes(dict.fromkeys(sorted(before), True), dict.fromkeys(sorted(after), True))


def value_changes(before: Mapping[str, Any], after: Mapping[str, Any]) -> dict[str, Any]:
    """Return the links for a relation whose names have values, such as a role's inline policies."""
    changed = {name: value for name, value in after.items() if before.get(name) != value}
    return {**{name: None for name in before if name not in after}, **changed}


class Expected(NamedTuple):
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
    """Effects that are not in the journal yet, such as those of a task's plans, by the resource that they are on."""

    def __init__(self, effects: Iterable[Effect] = ()) -> None:
        self._by_resource: dict[tuple[str, str], list[Effect]] = {}
        for effect in effects:
            self._by_resource.setdefault((effect.address.kind, effect.address.name), []).append(effect)

    def __iter__(self) -> Iterator[Effect]:
        return (effect for effects in self._by_resource.values() for effect in effects)

    def __contains__(self, effect: Effect) -> bool:
        return effect in self._by_resource.get((effect.address.kind, effect.address.name), ())

    def at(self, address: Address) -> Expected:
        return sum_of(self._by_resource.get((address.kind, address.name), ()))


def sum_of(effects: Iterable[Effect | Expectation]) -> Expected:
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
    return Expected(state, links, edits)


class SecretPolicy(NamedTuple):
    """A policy that AWS holds with a secret in it. `document` has a placeholder there."""

    # The name of the principal that has it, or of the managed policy that it is.
    holder: str
    document: Mapping[str, Any]
