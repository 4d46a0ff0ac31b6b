"""What the earlier tasks of the run have made of a resource. Every kind's reader asks this before it asks AWS.

In a check, the answer is what those tasks would have written. In a real run it is normally nothing, since AWS has
their writes. There it is asked for only to plan around a write that reads keep denying: see planning/reader.py.
While a task is rehearsed, the answer also has what its own earlier resources are to write: see schedule/rehearsal.py.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from ..._values.secrets import withhold
from ..context import TaskAws
from ..journal.lines import JournalEffect
from ..model.effect import Effect, NetEffect, sum_of
from ..model.kinds import Address, ResourceKind


def net_effect_at(aws: TaskAws, kind: ResourceKind, address: Address) -> NetEffect:
    """Return what the earlier tasks have left at this address."""
    candidates = [*_in_journal(aws, address), *aws.predicted_in_task(address.kind, address.name)]
    # The account can cost a call, which is made only if there is something to compare it with.
    return sum_of(one for one in candidates if one.address == kind.completed(aws, address))


def predictions_of(aws: TaskAws, kind: str, name: str | None = None) -> list[JournalEffect]:
    """Return what the earlier tasks of a check predict of one resource, or of a whole kind, in the client's account."""
    if not aws.task.reads_predictions:
        return []
    journal, account = aws.task.journal, aws.identity.account
    effects = journal.effects_of(kind) if name is None else journal.effects(kind, name)
    return [one for one in effects if one.is_prediction and one.account == account]


def record_effects(aws: TaskAws, effects: Iterable[Effect], secrets: Sequence[str], is_prediction: bool) -> None:
    """Add a task's effects to the journal."""
    for effect in for_the_journal(aws, effects, secrets, is_prediction):
        aws.task.journal.add_effect(effect)


def for_the_journal(
    aws: TaskAws, effects: Iterable[Effect], secrets: Sequence[str], is_prediction: bool
) -> Iterator[JournalEffect]:
    """Yield the effects that change anything, with their full addresses and without the secrets."""
    for effect in (effect.outside or effect for effect in effects if effect.is_told):
        if not effect.is_empty:
            links = {relation: dict(changes) for relation, changes in effect.links.items() if changes}
            content = withhold([effect.state, links, dict(effect.edits)], secrets)
            yield JournalEffect(*effect.kind.completed(aws, effect.address), is_prediction, *content)


def _in_journal(aws: TaskAws, address: Address) -> list[JournalEffect]:
    """Return the effects that count for this client, of the resources with that name in any account."""
    assumes_writes = (address.kind, address.name) in aws.assumed
    if not (aws.task.reads_predictions or assumes_writes):
        return []
    effects = aws.task.journal.effects(address.kind, address.name)
    return [one for one in effects if (aws.task.reads_predictions if one.is_prediction else assumes_writes)]
