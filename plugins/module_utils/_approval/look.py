"""Comparing all that an approved plan holds in one account with AWS, before the run's first write there.

It reads each resource as its own task would, and each entry of the model as the judge would.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

from .._access.facts import by_statement, view_of
from .._access.model import Model, UnreadableError
from .._account.relations import address_of
from .._engine.context import TaskAws
from .._engine.deadline import while_lagging
from .._engine.model.approval import Look
from .._engine.model.compatibility import has_placeholder, unpaired
from .._engine.model.kinds import Address
from .._engine.model.resource import Resource
from .._engine.model.view import View, shown
from .._values.errors import AwsError
from .plan import ApprovedPlan, History, may_be
from .progress import Progress
from .record import Record
from .timeline import in_words
from .unseen import mismatches, title_of

# For each list of the records of one resource, returns a resource that wants nothing and has the same view.
Observers = Callable[[TaskAws, Sequence[Sequence[Record]]], Sequence[Resource[Any]]]


class _Check(NamedTuple):
    title: str
    problems: Callable[[], Sequence[object]]


def look(aws: TaskAws, approved: ApprovedPlan, progress: Progress, observers: Observers, model: Model | None) -> Look:
    """Note the reviewed writes that AWS holds already, and return what is not as reviewed.

    Without a model, only the resources that have such writes are read.
    """
    named = {one: approved.history(one) or History() for one in approved.addresses if not has_placeholder(one.name)}
    wanted = (history for history in named.values() if model or any(write.is_due for write in history.writes))
    watched = [records for history in wanted for records in _seen_in_aws(approved, history)]

    def of_resource(records: Sequence[Record], resource: Resource[Any]) -> list[object]:
        address = records[0].located
        client = (aws.in_region(address.region) if address.region else aws).about(records[0].title)
        view = by_statement(
            shown(resource.view(while_lagging(client, lambda: resource.read(client), resource.lagging_reads)))
        )
        progress.note_state(address, view, was_converged=False)
        return list(mismatches(approved, address, view, only_seen=True))

    pairs = zip(watched, observers(aws, watched), strict=True)
    checks = [_Check(records[0].title, partial(of_resource, records, resource)) for records, resource in pairs]
    if model:
        checks += _about_the_model(approved, named, model)
    return _answered(aws, checks)


def _seen_in_aws(approved: ApprovedPlan, history: History) -> list[list[Record]]:
    """Return a resource's records by how they view it, unless the review has only predicted it."""
    by_scope: dict[str, list[Record]] = {}
    for record in (approved.record(write.number) for write in history.writes):
        if record.before is not None:
            by_scope.setdefault(str(record.scope), []).append(record)
    return [records for records in by_scope.values() if any(one.is_live for one in records)]


def _about_the_model(approved: ApprovedPlan, named: dict[Address, History], model: Model) -> Iterator[_Check]:
    def of_entry(address: Address, name: str) -> list[object]:
        view: View = view_of(address, model.entry(address, name))
        return list(mismatches(approved, address, view, only_seen=True))

    def new_holders(reference: str) -> list[object]:
        """Those that a verdict has read are compared by themselves."""
        others = [one for one in model.holders(reference) if not named.get(one.address, History()).judged_by]
        # An earlier run may have made a stack's role, whose name the review could not know.
        strangers = unpaired(others, approved.unnamed, lambda holder, unnamed: may_be(unnamed, holder.address))
        return [f"it now also affects {holder.title}" for holder in strangers]

    names = {address: history.read_as for address, history in named.items() if history.read_as}
    model.prefetch(names)
    for address, name in names.items():
        yield _Check(title_of(address, name), partial(of_entry, address, name))
    for reference in (one for one in approved.holders_of if not has_placeholder(one)):
        address = address_of(reference)
        yield _Check(title_of(address, address.name), partial(new_holders, reference))


def _answered(aws: TaskAws, checks: Sequence[_Check]) -> Look:
    def answer(position: int) -> Sequence[object] | None:
        try:
            return checks[position].problems()
        except UnreadableError:
            return None
        except AwsError as error:
            if not error.denied:
                raise
            return None

    # A role can be asked for twice, as a resource and as a principal, with its name in another case.
    titles: dict[str, str] = {}
    problems: dict[str, list[object]] = {}
    unread: dict[str, None] = {}
    for position, found in aws.for_each(answer, range(len(checks))).items():
        title = titles.setdefault(checks[position].title.lower(), checks[position].title)
        if found is None:
            unread[title] = None
        elif found:
            problems.setdefault(title, []).extend(found)
    return Look([(title, in_words(found)) for title, found in problems.items()], list(unread))
