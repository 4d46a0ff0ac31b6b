"""Which entries the option `only` chooses: those that it names, and all that these depend on."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from ..._engine.context import TaskAws
from ..._values.errors import TaskError
from ..read.outputs import Outputs
from ..read.reader import read_templates
from ..read.state import StackState
from .entries import Entries, StackEntry
from .order import Sketch, declared_links, template_links
from .references import with_outputs

_ANY_OUTPUTS = Outputs({}, may_have_more=True)


def chosen_positions(aws: TaskAws, entries: Entries, names: Sequence[str]) -> list[int]:
    """Return the positions of the chosen entries. A stack is deleted only if it is named."""
    if not names:
        raise TaskError("only is empty. Leave it out to deploy every stack.")
    if unknown := [name for name in names if not entries.named(name)]:
        raise TaskError(f"only has {unknown[0]}, which stacks does not list.")
    # An import does not say who exports it, so all templates are read.
    listed = list(entries)
    sketches = aws.together(*(partial(_sketch, aws, entry) for entry in listed))
    needs: dict[int, set[int]] = {}
    for link in (*declared_links(entries), *template_links(entries, sketches)):
        earlier, later = link.earlier.position, link.later.position
        if listed[earlier].spec.present and listed[later].spec.present:
            needs.setdefault(later, set()).add(earlier)

    chosen = [position for name in dict.fromkeys(names) for position in entries.named(name)]
    for position in chosen:
        chosen += needs.get(position, set()).difference(chosen)
    return sorted(chosen)


def without_others(entries: Entries, positions: Sequence[int]) -> list[StackEntry]:
    """Return the entries at these positions, which no longer wait for any other."""

    def narrowed(position: int) -> StackEntry:
        entry = entries[position]
        kept = [name for name in entry.depends_on if not set(entries.meant_by(name, position)).isdisjoint(positions)]
        return entry._replace(depends_on=kept)

    return list(map(narrowed, positions))


def _sketch(aws: TaskAws, entry: StackEntry) -> Sketch:
    if not entry.spec.present:
        return Sketch(StackState(), _ANY_OUTPUTS)
    client = aws.in_region(entry.own_region) if entry.own_region else aws
    spec = with_outputs(entry.spec, lambda _reference: _ANY_OUTPUTS)
    try:
        return Sketch(read_templates(client.about(entry.title), spec), _ANY_OUTPUTS)
    except TaskError:
        # If it is chosen, its own plan fails in the same way.
        aws.task.warnings.append(f"only could not tell whether a stack imports from {entry.title}, which was not read.")
        return Sketch(StackState(), _ANY_OUTPUTS)
