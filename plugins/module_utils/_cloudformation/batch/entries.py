"""The entries of cloudformation_stacks, and which of them a name means."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from types import MappingProxyType
from typing import Any, NamedTuple

from ..._aws.client import Aws
from ..._engine.model.mode import Mode
from ..._values.errors import TaskError
from ..._values.inputs import Options
from ..read.stack import name_in
from ..spec import StackSpec, parse_stack
from .references import OutputReference, outputs_taken, references_in, refers_to


class StackEntry(NamedTuple):
    spec: StackSpec
    # Empty where it is the task's.
    own_region: str
    depends_on: Sequence[str]
    # The settings that refer to outputs, such as role_arn. The spec has unknown values in their place.
    referring_options: Mapping[str, Any]
    # The regions of the stacks that it refers to, once `only` has left those out.
    regions_meant: Mapping[OutputReference, str] = MappingProxyType({})

    @property
    def references(self) -> list[OutputReference]:
        return references_in({**self.spec.parameters, **self.referring_options})

    def with_parameters(self, parameters: Mapping[str, Any]) -> StackEntry:
        """Return the entry with these parameters, and with the outputs that an approved plan then pins."""
        taken = outputs_taken({**parameters, **self.referring_options})
        return self._replace(spec=replace(self.spec, parameters=parameters, taken_outputs=taken))

    @property
    def title(self) -> str:
        return f"{self.spec.title} in {self.own_region}" if self.own_region else self.spec.title


def parse_entry(options: Options, mode: Mode) -> StackEntry:
    spec, region = parse_stack(options, mode), options["region"] or ""
    defaults = _defaults_for(spec, region, options["default_parameters"])
    spec = replace(spec, is_listed=True, optional_parameters=frozenset(defaults))
    entry = StackEntry(spec, region, options["depends_on"] or (), options["referring_options"])
    return entry.with_parameters({**defaults, **spec.parameters})


def _defaults_for(spec: StackSpec, region: str, defaults: Mapping[str, Any]) -> dict[str, Any]:
    """Return the task's parameters that a stack may take. What is not at hand of its template is read later."""

    def may_take(name: str, value: Any) -> bool:
        is_declared = spec.template is None or name in spec.template.declarations
        return is_declared and name not in spec.parameters and not refers_to(value, spec.name, region)

    return {name: value for name, value in defaults.items() if not spec.execute_change_set and may_take(name, value)}


class Entries:
    """A task's entries, which are known by their position."""

    def __init__(self, entries: Sequence[StackEntry], aws: Aws) -> None:
        self._entries = entries
        self.regions = [entry.own_region or aws.connection.region for entry in entries]
        # By name, the position in each region.
        self._positions: dict[str, dict[str, int]] = {}
        for position, (entry, region) in enumerate(zip(entries, self.regions, strict=True)):
            if self._positions.setdefault(_stack_name(entry.spec.name), {}).setdefault(region, position) != position:
                raise TaskError(f"stacks lists {entry.spec.name} in {region} more than once.")

    def __getitem__(self, position: int) -> StackEntry:
        return self._entries[position]

    def __iter__(self) -> Iterator[StackEntry]:
        return iter(self._entries)

    def at(self, name: str, region: str) -> int | None:
        """Return the position of the stack with this name in this region, or None if the task does not list it."""
        return self._positions.get(_stack_name(name), {}).get(region)

    def named(self, name: str) -> list[int]:
        """Return the positions of the stacks with this name, in any region."""
        return list(self._positions.get(_stack_name(name), {}).values())

    def meant_by(self, name: str, speaker: int) -> list[int]:
        """Return the entry with this name in the speaker's own region or, if there is none, all those elsewhere."""
        here = self.at(name, self.regions[speaker])
        if here is not None and here != speaker:
            return [here]
        elsewhere = [other for other in self.named(name) if other != speaker]
        return elsewhere or ([] if here is None else [speaker])

    def region_of(self, reference: OutputReference, speaker: int) -> str:
        """Return the region of the stack that an entry refers to, whether or not the task lists it."""
        if region := reference.region or self[speaker].regions_meant.get(reference):
            return region
        regions = [self.regions[other] for other in self.meant_by(reference.stack, speaker)]
        if len(regions) > 1:
            raise TaskError(
                f"{self[speaker].title} refers to stack {reference.stack}, which the task lists in "
                f"{' and '.join(regions)}. Give the reference a region."
            )
        return regions[0] if regions else self.regions[speaker]

    def producer(self, reference: OutputReference, speaker: int) -> int | None:
        """Return the position of the stack that an entry refers to, or None if that is outside the task."""
        return self.at(reference.stack, self.region_of(reference, speaker))


def _stack_name(name: str) -> str:
    """Return a stack's name. A stack's id can stand for its name."""
    return name_in(name) or name
