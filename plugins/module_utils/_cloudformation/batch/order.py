"""Which stack waits for which.

A stack comes after those that it takes something from. It comes before one that removes what it has taken so far, and
so deletes run in reverse.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ..._engine.schedule.links import Link, Strength, link
from ..._values.errors import TaskError
from ..changes.differences import Likelihood
from ..read.consequences import stack_sides
from ..read.deployed import Deployed
from ..read.exports import HeldExport
from ..read.outputs import Outputs
from ..read.state import StackState
from ..read.wanted import as_deployed
from ..template.exports import certain_arguments, exported_names, has_unknown_exports, possible_imports
from ..template.inputs import STACK, Input, resolved_inputs, stack_input
from ..template.resolve import StackTree, as_mapping, walk_stacks
from .entries import Entries


class Sketch(NamedTuple):
    """What the first look at a stack has shown."""

    state: StackState
    # As its plan leaves them.
    outputs: Outputs

    def keeps_output(self, name: str) -> bool:
        """Tell whether the stack has this output now, and is sure to have the same value afterwards."""
        held = self.state.live.outputs if self.state.live else {}
        return name in held and held[name] == (self.outputs.values or {}).get(name)


def declared_links(entries: Entries, sketches: Sequence[Sketch] = ()) -> Iterator[Link]:
    """Yield the links from depends_on and from references. With sketches, an output that stays is no reason to wait."""
    for position, entry in enumerate(entries):
        for name in entry.depends_on:
            others = entries.meant_by(name, position)
            if not others:
                raise TaskError(f"depends_on of {entry.title} has {name}, which stacks does not list.")
            yield from (_link(entries, other, position, f"depends on {entries[other].title}") for other in others)
        for reference in entry.references:
            producer = entries.producer(reference, position)
            if producer is None:
                continue
            taking = f"takes the output {reference.output} of {entries[producer].title}"
            if entry.spec.present and not entries[producer].spec.present:
                raise TaskError(f"{entry.title} {taking}, which is to be absent.")
            is_at_hand = entry.spec.present and sketches and sketches[producer].keeps_output(reference.output)
            yield _link(entries, producer, position, taking, Strength.ADVISABLE if is_at_hand else Strength.BINDING)


def template_links(entries: Entries, sketches: Sequence[Sketch]) -> Iterator[Link]:
    """Yield the links from exports and imports, and from Fn::GetStackOutput."""
    templates = [_Templates.of(one.state, entry.spec.present) for entry, one in zip(entries, sketches, strict=True)]
    exports = _Exports(entries, sketches, templates)
    for position, own in enumerate(templates):
        links = [*exports.links_of(position), *_stack_output_links(entries, sketches, position, own)]
        links += _failed_importer_links(entries, sketches, position)
        yield from (one for one in links if one.earlier != one.later)


class _Templates(NamedTuple):
    """A stack's templates before and after the task."""

    before: Deployed
    after: Deployed

    @classmethod
    def of(cls, state: StackState, is_present: bool) -> _Templates:
        return cls(state.deployed, as_deployed(state.wanted, state.deployed) if is_present else Deployed())


class _Exports:
    """The exports of a task's stacks, by region and name."""

    def __init__(self, entries: Entries, sketches: Sequence[Sketch], templates: Sequence[_Templates]) -> None:
        self._entries, self._sketches, self._templates = entries, sketches, templates
        self._held: dict[tuple[str, str], tuple[int, HeldExport]] = {}
        self._wanted: dict[tuple[str, str], int] = {}
        self._with_unknown_names = []
        for position, (entry, (state, _outputs)) in enumerate(zip(entries, sketches, strict=True)):
            region, after = entries.regions[position], templates[position].after
            is_changing = state.outdated or not entry.spec.present
            for held in (one for stack in stack_sides(state, entry.spec).walk() for one in stack.held_exports()):
                self._held[region, held.name] = position, held if is_changing else held._replace(change=Likelihood.NO)
            self._wanted.update({(region, name): position for name in exported_names(after)})
            if (
                entry.spec.present
                and is_changing
                and any(has_unknown_exports(one) for _path, one in walk_stacks(after))
            ):
                self._with_unknown_names.append(position)

    def links_of(self, position: int) -> Iterator[Link]:
        """Yield the links that follow from one stack's imports, and from the names that it is to export."""
        region, templates = self._entries.regions[position], self._templates[position]
        before, after = possible_imports(templates.before), possible_imports(templates.after)
        for name in sorted(after):
            yield from self._importing(position, name, is_new=name not in before)
        for name in sorted(before - after):
            if (region, name) in self._held:
                yield from self._dropping(position, *self._held[region, name])
        for name in sorted(exported_names(templates.after)):
            if (region, name) in self._held:
                holder, _held = self._held[region, name]
                yield _after(self._entries, holder, position, f"takes the export {name} over from")

    def _importing(self, consumer: int, name: str, is_new: bool) -> Iterator[Link]:
        entries, key = self._entries, (self._entries.regions[consumer], name)
        holder, held = self._held.get(key, (None, None))
        producer = self._wanted.get(key, holder)
        if producer is not None:
            is_at_hand = held is not None and not held.change
            strength = Strength.BINDING if is_new and not is_at_hand else Strength.CUSTOMARY
            yield _after(entries, producer, consumer, f"imports {name} from", strength)
        elif is_new and self._sketches[consumer].state.export_conflicts:
            neighbours = (other for other in self._with_unknown_names if entries.regions[other] == key[0])
            yield from (
                _after(entries, one, consumer, f"may import {name} from", Strength.ADVISABLE) for one in neighbours
            )

    def _dropping(self, consumer: int, producer: int, held: HeldExport) -> Iterator[Link]:
        if held.change:
            strength = Strength.BINDING if held.change is Likelihood.CERTAIN else Strength.ADVISABLE
            change = f"{'removes' if held.is_removed else 'changes'} the export {held.name}, which is in use by"
            yield _after(self._entries, consumer, producer, change, strength)


def _failed_importer_links(entries: Entries, sketches: Sequence[Sketch], producer: int) -> Iterator[Link]:
    """Yield the links to importers whose first create failed. Their templates are not read, but their imports stand."""
    for name in sketches[producer].state.importers:
        consumer = entries.at(name, entries.regions[producer])
        if consumer is not None and not sketches[consumer].state.live:
            yield _after(entries, consumer, producer, "has an export that is in use by", Strength.ADVISABLE)


def _stack_output_links(entries: Entries, sketches: Sequence[Sketch], consumer: int, own: _Templates) -> Iterator[Link]:
    """Yield the links from one stack's Fn::GetStackOutput. Raise TaskError for an output that will not exist."""

    def entry_behind(source: Input) -> int | None:
        return entries.at(source.name, source.region or entries.regions[consumer])

    wanted = _stack_inputs(own.after)
    for source in {**_stack_inputs(own.before), **wanted}:
        producer = entry_behind(source)
        if producer is not None:
            reading = f"reads an output of {entries[producer].title}"
            yield _link(entries, producer, consumer, reading, Strength.ADVISABLE, is_ending=source not in wanted)
    for arguments in certain_arguments(own.after.resolved, "Fn::GetStackOutput"):
        producer, output = entry_behind(stack_input(arguments)), as_mapping(arguments).get("OutputName")
        if producer is None or not isinstance(output, str):
            continue
        try:
            sketches[producer].outputs.value(output, entries[producer].title)
        except TaskError as error:
            raise TaskError(
                f"{entries[consumer].title} has an Fn::GetStackOutput, but after this task {error}."
            ) from None
        if not sketches[producer].keeps_output(output):
            yield _after(entries, producer, consumer, f"reads the output {output} of")


def _stack_inputs(stacks: StackTree) -> dict[Input, None]:
    inputs = (source for _path, resolved in walk_stacks(stacks) if resolved for source in resolved_inputs(resolved))
    return dict.fromkeys(source for source in inputs if source.kind == STACK)


def _link(
    entries: Entries,
    producer: int,
    consumer: int,
    relation: str,
    strength: Strength = Strength.BINDING,
    is_ending: bool = False,
) -> Link:
    """Link a stack to one that it uses. The user goes first if that use is ending, or if either is to be absent."""
    reason = f"{entries[consumer].title} {relation}"
    if not entries[producer].spec.present:
        return link(consumer, producer, reason, strength)
    if is_ending or not entries[consumer].spec.present:
        # What it has used will most likely stay.
        return link(consumer, producer, reason, Strength.ADVISABLE)
    return link(producer, consumer, reason, strength)


def _after(entries: Entries, earlier: int, later: int, relation: str, strength: Strength = Strength.BINDING) -> Link:
    """Have one stack wait for another. `relation` stands between their titles, the later one's first."""
    return link(earlier, later, f"{entries[later].title} {relation} {entries[earlier].title}", strength)
