"""The cloudformation_stacks task, which manages many stacks in the order of their dependencies."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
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
from ..read.outputs import Outputs, read_outputs, secret_outputs
from ..read.polling import LIST_STACKS
from ..read.reader import read_stack
from ..read.state import StackState
from ..resource import StackResource
from .entries import Entries, StackEntry, parse_entry
from .order import Sketch, declared_links, template_links
from .references import OutputReference, outputs_taken, with_outputs
from .unmanaged import find_unmanaged


def converge_stacks(options: Options, aws: TaskAws, mode: Mode) -> Result:
    """Bring all of the task's stacks to their wanted state, and return the task's result."""
    limit_concurrency(aws, options["concurrency"], MOST_CONCURRENT_CALLS)
    if options["stacks"] is None and not options["report_unmanaged"]:
        raise TaskError("Give stacks, or set report_unmanaged.")
    listed = [_with_defaults(entry, position, options) for position, entry in enumerate(options["stacks"] or ())]
    parsed = parse_entries("stacks", listed, partial(parse_entry, mode=mode))
    entries = Entries(parsed, aws)
    # Connect before the threads start, so that a failure to do so is reported once.
    for region in dict.fromkeys(entry.own_region for entry in entries):
        (aws.in_region(region) if region else aws).connection.client("cloudformation")

    found: Result = {}
    if options["report_unmanaged"]:
        found["unmanaged"] = find_unmanaged(aws, mode, entries, options["ignore_unmanaged"] or ())
    rehearsal = _StackRehearsal(entries, aws)
    resources = [rehearsal.resource_after(position, {}) for position in range(len(parsed))]
    results, shared = converge_batch(resources, aws, mode, rehearsal, "stacks")
    stacks = [{**result, "region": region} for result, region in zip(results, entries.regions, strict=True)]
    return {**shared, "stacks": stacks, **found}


def _with_defaults(entry: Options, position: int, task: Options) -> Options:
    """Return an entry's options as cloudformation_stack would get them."""
    files = files_of_entry(task["files"], position)
    return {**entry, "state": entry["state"] or task["state"], "ignore_tags": task["ignore_tags"], "files": files}


class _ListedStack(StackResource):
    """A stack whose parameters may refer to outputs."""

    def __init__(
        self, entry: StackEntry, outputs_for: Callable[[TaskAws, OutputReference], Outputs], inherited: Sequence[str]
    ) -> None:
        super().__init__(replace(entry.spec, taken_outputs=outputs_taken(entry.spec.parameters)), inherited)
        self.region = entry.own_region
        self._outputs_for = outputs_for

    def read(self, aws: TaskAws) -> StackState:
        spec = self._spec
        return read_stack(aws, with_outputs(spec, partial(self._outputs_for, aws)) if spec.present else spec)


class _StackRehearsal(Rehearsal):
    def __init__(self, entries: Entries, aws: TaskAws) -> None:
        super().__init__()
        self._entries = entries
        self._aws = aws
        self._resources: dict[int, _ListedStack] = {}
        self._read_outputs: Once[Outputs] = Once()

    def declared_links(self) -> Iterable[Link]:
        return declared_links(self._entries)

    def all_links(self, plannings: Plannings) -> Iterable[Link]:
        if sum(planning.is_to_change for planning in plannings) > 1:
            self._aws.need(LIST_STACKS, {})
        sketches = [Sketch(one.state, self._outputs(position, one.end_state)) for position, one in enumerate(plannings)]
        return [*declared_links(self._entries, sketches), *template_links(self._entries, sketches)]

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
        resource = self._resources[position] = _ListedStack(entries[position], outputs_for, inherited)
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
