"""A task with a list of entries, each of which is one resource."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

from ..._values.errors import TaskError
from ..._values.inputs import Options
from ..._values.parallel import Lanes
from ..apply.coordination import Coordination, Runs
from ..apply.scheduler import schedule
from ..context import TaskAws
from ..model.mode import Mode
from ..model.resource import Resource, Result
from .results import results_of

_Parsed = TypeVar("_Parsed")

_FAILURES_IN_MESSAGE = 3
# The options that can name an entry.
_NAMING = ("name", "url", "stack_name")


def limit_concurrency(aws: TaskAws, concurrency: int, most: int) -> None:
    """Set how many calls, and so how many entries, the task works on at a time."""
    if not 1 <= concurrency <= most:
        raise TaskError(f"concurrency must be from 1 to {most}.")
    aws.lanes = Lanes(concurrency)


def parse_entries(option: str, entries: Iterable[Options] | None, parse: Callable[[Options], _Parsed]) -> list[_Parsed]:
    """Parse each entry of a list option. An error names the entry."""
    parsed = []
    for index, entry in enumerate(entries or ()):
        try:
            parsed.append(parse(entry))
        except TaskError as error:
            name = next((f" ({entry[key]})" for key in _NAMING if key in entry), "")
            raise TaskError(f"{option}[{index}]{name}: {error}") from None
    return parsed


def converge_batch(
    resources: Sequence[Resource[Any]], aws: TaskAws, mode: Mode, coordination: Coordination, noun: str
) -> tuple[list[Result], Result]:
    """Converge the resources, and return each one's result and the task's own keys. `noun` is what to call them."""
    runs, order = schedule(resources, aws, mode, coordination)
    own, shared = results_of(runs, order, aws, mode)
    entries = [{"name": one.name, "failed": False, **result} for one, result in zip(resources, own, strict=True)]
    return entries, {**shared, **_failure(runs, own, noun)}


def _failure(runs: Runs, results: Sequence[Result], noun: str) -> Result:
    """Return the keys that mark the task as failed, or none if every entry succeeded."""
    failed = [(run, result) for run, result in zip(runs, results, strict=True) if run.error]
    if not failed:
        return {}
    # An entry that was skipped for another's failure is no cause. Refusals are told first.
    causes = sorted((pair for pair in failed if not pair[0].skipped_for), key=lambda pair: not pair[0].refusals)
    shown = " ".join(
        result["msg"] if run.refusals else f"{run.resource.with_region(run.resource.name)}: {result['msg']}"
        for run, result in causes[:_FAILURES_IN_MESSAGE]
    )
    outcome = ""
    if all(run.held_back for run in runs):
        outcome = ", so nothing was written"
    elif unstarted := sum(run.held_back for run in runs):
        outcome = f", and {unstarted} did not start after that"
    message = f"{len(failed)} of {len(runs)} {noun} failed{outcome}; each has its own result. {shown}"
    first_run, _result = causes[0]
    first_error = first_run.error or TaskError(message)
    return TaskError(message, first_error.code, **first_error.details).result()
