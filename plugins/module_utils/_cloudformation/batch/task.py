"""The cloudformation_stacks task, which manages many stacks in the order of their dependencies."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial

from ..._aws.connection import MOST_CONCURRENT_CALLS
from ..._engine.context import TaskAws
from ..._engine.model.mode import Mode
from ..._engine.model.resource import Result
from ..._engine.run import converge_batch, limit_concurrency
from ..._engine.schedule.coordination import Plannings
from ..._engine.schedule.links import Link
from ..._engine.schedule.rehearsal import Rehearsal
from ..._values.errors import TaskError
from ..._values.inputs import Options, parse_entries
from ..._values.parallel import Once
from ..packaging.manifest import files_of_entry
from ..read.effects import current_stack
from ..read.outputs import Outputs, read_outputs, secret_outputs
from ..read.polling import LIST_STACKS
from ..read.reader import read_held, read_stack
from ..read.state import StackState
from ..resource import StackResource
from .entries import Entries, StackEntry, parse_entry
from .order import Sketch, declared_links, template_links
from .references import OutputReference, with_outputs, with_settings
from .selection import chosen_positions, without_others, without_undeclared_references
from .unmanaged import find_unmanaged

_OutputsFor = Callable[[TaskAws, OutputReference], Outputs]
# The result of an entry that `only` has not chosen.
_LEFT_OUT: Result = {"changed": False, "failed": False, "skipped": True, "plan": []}


def converge_stacks(options: Options, aws: TaskAws, mode: Mode) -> Result:
    """Bring all of the task's stacks to their wanted state, and return the task's result."""
    limit_concurrency(aws, options["concurrency"], MOST_CONCURRENT_CALLS)
    if options["stacks"] is None and not options["report_unmanaged"]:
        raise TaskError("Give stacks, or set report_unmanaged.")
    listed = [_with_defaults(entry, position, options) for position, entry in enumerate(options["stacks"] or ())]
    parsed = parse_entries("stacks", listed, partial(parse_entry, mode=mode))
    # Connect before the threads start, so that a failure to do so is reported once.
    for region in dict.fromkeys(entry.own_region for entry in Entries(parsed, aws)):
        (aws.in_region(region) if region else aws).connection.client("cloudformation")
    entries = Entries(aws.together(*(partial(without_undeclared_references, aws, entry) for entry in parsed)), aws)

    found: Result = {}
    if options["report_unmanaged"]:
        found["unmanaged"] = find_unmanaged(aws, mode, entries, options["ignore_unmanaged"] or ())
    positions: Sequence[int] = range(len(parsed))
    chosen = entries
    if options["only"] is not None:
        positions = chosen_positions(aws, entries, options["only"])
        chosen = Entries(without_others(entries, positions), aws)
    rehearsal = _StackRehearsal(chosen, aws)
    resources = [rehearsal.resource_after(index, {}) for index in range(len(positions))]
    results, shared = converge_batch(resources, aws, mode, rehearsal, "stacks")
    by_position = dict(zip(positions, results, strict=True))
    stacks = [
        {**by_position.get(position, {"name": entry.spec.name, **_LEFT_OUT}), "region": entries.regions[position]}
        for position, entry in enumerate(entries)
    ]
    aws.task.warnings.extend(_unused_defaults(listed, parsed))
    return {**shared, "stacks": stacks, **found}


def _unused_defaults(listed: Sequence[Options], entries: Sequence[StackEntry]) -> Iterator[str]:
    """Warn of each default parameter that no template declares, since its name may be misspelt."""
    templates = [entry.spec.template for entry in entries]
    if listed and all(templates):
        declared = {name for template in templates if template for name in template.declarations}
        unused = (name for name in listed[0]["default_parameters"] if name not in declared)
        yield from (f"defaults has the parameter {name}, which no template declares." for name in unused)


def _with_defaults(entry: Options, position: int, task: Options) -> Options:
    """Return an entry's options as cloudformation_stack would get them."""
    files = files_of_entry(task["files"], position)
    return {**entry, "state": entry["state"] or task["state"], "ignore_tags": task["ignore_tags"], "files": files}


class _ListedStack(StackResource):
    """A stack whose parameters and settings may refer to outputs. Its spec has the settings as last read."""

    def __init__(
        self,
        entry: StackEntry,
        outputs_for: _OutputsFor,
        inherited: Sequence[str],
        ahead: StackState | TaskError | None,
    ) -> None:
        """`ahead` serves its first read: the stack as it is deployed, or why that could not be read."""
        super().__init__(entry.spec, inherited)
        self.region, self.entry = entry.own_region, entry
        self._outputs_for, self._ahead = outputs_for, ahead

    def read(self, aws: TaskAws) -> StackState:
        held, self._ahead = self._ahead, None
        if isinstance(held, TaskError):
            raise held
        outputs_for, referring = partial(self._outputs_for, aws), self.entry.referring_options
        if not self._spec.present:
            # To delete a stack that is gone, its service role need not exist.
            is_there = referring and current_stack(aws, self.name, self.wait.timeout)[0]
            referring = {name: value for name, value in referring.items() if name == "role_arn" and is_there}
        if referring:
            self.use(with_settings(self._spec, referring, outputs_for))
            self.entry = self.entry._replace(spec=self._spec)
        return read_stack(aws, with_outputs(self._spec, outputs_for) if self._spec.present else self._spec, held)


class _StackRehearsal(Rehearsal):
    def __init__(self, entries: Entries, aws: TaskAws) -> None:
        super().__init__()
        self._entries = entries
        self._aws = aws
        self._resources: dict[int, _ListedStack] = {}
        self._read_outputs: Once[Outputs] = Once()
        self._ahead: dict[int, StackState | TaskError] = {}

    def declared_links(self) -> Iterable[Link]:
        return declared_links(self._entries)

    def all_links(self, plannings: Plannings) -> Iterable[Link]:
        if sum(planning.is_to_change for planning in plannings) > 1:
            self._aws.need(LIST_STACKS, {})
        sketches = [Sketch(one.state, self._outputs(position, one.end_state)) for position, one in enumerate(plannings)]
        return [*declared_links(self._entries, sketches), *template_links(self._entries, sketches)]

    def read_ahead(self, position: int, aws: TaskAws) -> None:
        try:
            self._ahead[position] = read_held(aws, self._entries[position].spec)
        except TaskError as error:
            self._ahead[position] = error

    def resource_after(self, position: int, prerequisites: Mapping[int, StackState]) -> _ListedStack:
        entries = self._entries

        def outputs_for(aws: TaskAws, reference: OutputReference) -> Outputs:
            producer = entries.producer(reference, position)
            if producer is not None and producer in prerequisites:
                return self._outputs(producer, prerequisites[producer])
            region = entries.region_of(reference, position)
            client = aws if region == entries.regions[position] else aws.in_region(region)
            read = partial(read_outputs, client, reference.stack, entries[position].spec.wait.timeout)
            return self._read_outputs.get((region, reference.stack), read)

        inherited = list(self._secrets_taken(position, prerequisites))
        # A read may be used again, and so must the settings that it has found.
        entry = self._resources[position].entry if position in self._resources else entries[position]
        resource = self._resources[position] = _ListedStack(
            entry, outputs_for, inherited, self._ahead.pop(position, None)
        )
        return resource

    def _secrets_taken(self, position: int, prerequisites: Mapping[int, StackState]) -> Iterator[str]:
        """Yield the secrets of each stack from which this one takes an output that is built from any."""
        for reference in self._entries[position].references:
            producer = self._entries.producer(reference, position)
            if producer is not None and producer in prerequisites:
                state = prerequisites[producer]
                if reference.output in self._outputs(producer, state).secret:
                    yield from self._resources[producer].secrets(state).texts

    def _outputs(self, position: int, state: StackState) -> Outputs:
        secret = () if self._entries[position].spec.reveal_outputs else secret_outputs(state)
        return Outputs.of(state.stack, state.wanted.resolved, secret)
