"""What has to be read of the stacks before their order is known: what `only` chooses, and who takes a default."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from ..._engine.context import TaskAws
from ..._engine.schedule.links import Link
from ..._values.errors import TaskError
from ..read.effects import current_stack
from ..read.outputs import Outputs
from ..read.reader import read_templates
from ..read.state import StackState
from .entries import Entries, StackEntry
from .order import Sketch, declared_links, template_links
from .references import with_outputs

_ANY_OUTPUTS = Outputs({}, may_have_more=True)


def without_undeclared_references(aws: TaskAws, entry: StackEntry) -> StackEntry:
    """Drop the default parameters that a stack's template does not declare, if any would make it wait."""
    spec = entry.spec
    if spec.template is None and spec.present and spec.optional_parameters & spec.taken_outputs.keys():
        # If the template cannot be read yet, it may declare them all.
        with suppress(TaskError):
            if resolved := _templates(aws, entry).wanted.resolved:
                return entry.with_parameters(spec.parameters_for(resolved.template.declarations))
    return entry


def chosen_positions(aws: TaskAws, entries: Entries, names: Sequence[str]) -> list[int]:
    """Return the positions of the named entries, and of all that they depend on. Only a named stack is deleted."""
    if not names:
        raise TaskError("only is empty. Leave it out to deploy every stack.")
    if unknown := [name for name in names if not entries.named(name)]:
        raise TaskError(f"only has {unknown[0]}, which stacks does not list.")
    # An import does not say who exports it, so all templates are read.
    listed = list(entries)
    sketches = aws.together(*(partial(_sketch, aws, entry) for entry in listed))
    needs: dict[int, set[int]] = {}
    links = [*declared_links(entries), *template_links(entries, sketches)]
    for link in links:
        earlier, later = link.earlier.position, link.later.position
        if listed[earlier].spec.present and listed[later].spec.present:
            needs.setdefault(later, set()).add(earlier)

    chosen = [position for name in dict.fromkeys(names) for position in entries.named(name)]
    for position in chosen:
        chosen += needs.get(position, set()).difference(chosen)
    _require_no_consumer_left(aws, entries, links, chosen)
    return sorted(chosen)


def _require_no_consumer_left(aws: TaskAws, entries: Entries, links: Sequence[Link], chosen: Sequence[int]) -> None:
    """Fail if a chosen stack is to be deleted, while one that has to be deleted before it is left out."""
    for link in links:
        consumer, producer = entries[link.earlier.position], entries[link.later.position]
        is_left_behind = link.later.position in chosen and link.earlier.position not in chosen
        if is_left_behind and not (consumer.spec.present or producer.spec.present) and _exists(aws, consumer):
            raise TaskError(f"only would delete {producer.title}, but {link.reason}. Name {consumer.spec.name} too.")


def without_others(entries: Entries, positions: Sequence[int]) -> list[StackEntry]:
    """Return the entries at these positions, which no longer wait for any other."""

    def narrowed(position: int) -> StackEntry:
        entry = entries[position]
        kept = [name for name in entry.depends_on if not set(entries.meant_by(name, position)).isdisjoint(positions)]
        regions = {reference: entries.region_of(reference, position) for reference in entry.references}
        return entry._replace(depends_on=kept, regions_meant=regions)

    return list(map(narrowed, positions))


def _sketch(aws: TaskAws, entry: StackEntry) -> Sketch:
    if not entry.spec.present:
        return Sketch(StackState(), _ANY_OUTPUTS)
    try:
        return Sketch(_templates(aws, entry), _ANY_OUTPUTS)
    except TaskError:
        # If it is chosen, its own plan fails in the same way.
        aws.task.warnings.append(f"only could not tell whether a stack imports from {entry.title}, which was not read.")
        return Sketch(StackState(), _ANY_OUTPUTS)


def _templates(aws: TaskAws, entry: StackEntry) -> StackState:
    return read_templates(_client_for(aws, entry), with_outputs(entry.spec, lambda _reference: _ANY_OUTPUTS))


def _exists(aws: TaskAws, entry: StackEntry) -> bool:
    stack, _predicted = current_stack(_client_for(aws, entry), entry.spec.name, entry.spec.wait.timeout)
    return stack is not None


def _client_for(aws: TaskAws, entry: StackEntry) -> TaskAws:
    return (aws.in_region(entry.own_region) if entry.own_region else aws).about(entry.title)
