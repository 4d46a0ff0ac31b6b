"""After the writes: reading until they show, and finding out what became of those that got no answer."""

from __future__ import annotations

import json
import math
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple, cast

from ..._policy.language.canonical import equivalent, normalize
from ..._policy.language.document import Document
from ..._policy.language.statements import deleted_principal_ids, statements
from ..._values.errors import AwsError, TaskError
from ..._values.unknown import has_unknown
from ..context import TaskAws
from ..deadline import while_lagging
from ..model.delivery import Delivery
from ..model.plan import JudgedPlan
from ..model.planning import Planning
from ..model.resource import Resource
from ..model.view import SETTINGS, Fact, View, exists, is_hidden, is_policy, label, value_of
from ..planning.reader import read_once
from ..reads.freshness import recent_overwrites
from ..reads.overwrites import Overwrites

# How long reads must go on denying a write that got no answer, before a failed task believes them.
_UNANSWERED_PATIENCE = 30
# AWS stores a principal's unique id as its ARN, so writing that policy again changes nothing that a read could show.
_UNIQUE_ID_PATIENCE = 10
_OVERWRITE_PATIENCE = 10


class Settled(NamedTuple):
    """The end of a read-back."""

    # As it was read or, if no read has shown the writes, as the plan has predicted it.
    state: Any
    # Set if that state was read.
    view: View | None = None
    warnings: Sequence[str] = ()


class Undone(NamedTuple):
    """Another writer has undone the change, and has left this state."""

    state: Any


def settle_unanswered(aws: TaskAws, resource: Resource[Any], unanswered: Sequence[Delivery], waited: float) -> bool:
    """Find out by reading whether the calls that got no answer took effect, and tell whether that is over.

    If the resource cannot be read, their outcome stays unknown, and they count as changes.
    """
    try:
        plan = resource.plan(resource.read(aws))
    except TaskError:
        return True
    if plan.question:
        return True
    if any(delivery.call in plan.calls for delivery in unanswered) and waited < _UNANSWERED_PATIENCE:
        return False
    for delivery in unanswered:
        delivery.settle(has_applied=delivery.call not in plan.calls)
    return True


class ReadBack:
    """The wait for the writes of one plan to show."""

    def __init__(self, aws: TaskAws, planning: Planning[Any], deliveries: Sequence[Delivery]) -> None:
        self._aws, self._planning, self._resource = aws, planning, planning.resource
        self._judged = cast(JudgedPlan[Any], planning.judged)
        self._writes = [delivery for delivery in deliveries if delivery.may_be_in_effect]
        # Since when, in seconds of waiting, every read has shown that another writer got in.
        self._overwritten_since = math.inf

    def look(self, waited: float) -> Settled | Undone | None:
        """Read once, and return None if that has to be repeated. `waited` is the seconds since the first look."""
        resource, predicted = self._resource, self._planning.end_state
        try:
            state = self._read_written()
        except AwsError as error:
            # A policy can rightly take away the caller's own access.
            if not error.denied:
                raise
            return Settled(predicted, warnings=[f"The change was made, but could not be read back: {error}"])

        view = resource.view(state)
        stale = self._stale_facts(state, view)
        if stale and resource.is_overwritten(stale):
            # A single read may be from before all that this run knows, and writing on that would undo others' writes.
            self._overwritten_since = min(self._overwritten_since, waited)
            return Undone(state) if waited - self._overwritten_since >= _OVERWRITE_PATIENCE else None
        self._overwritten_since = math.inf

        if stale and not resource.wait.enabled:
            return Settled(predicted)
        if stale and not self._gives_up(stale, view, waited):
            return None
        warnings = list(self._surprises(view))
        if stale and not self._only_ids_differ(stale, view):
            return Settled(predicted, warnings=warnings)
        return Settled(state, view, warnings)

    def _read_written(self) -> Any:
        aws, resource = self._aws, self._resource
        # Then even the places that were not written are in doubt.
        if self._planning.disputed:
            return read_once(aws, resource)
        calls = [delivery.call for delivery in self._writes]
        written = {place for call in calls for place in (*call.shows, *dict(call.leaves))}
        return while_lagging(aws, partial(resource.read_back, aws, self._judged, written), resource.lagging_reads)

    def _stale_facts(self, state: Any, view: View) -> list[Fact]:
        """Return the facts that show a value which this task, or an earlier one, has replaced."""
        after = self._judged.after
        if exists(after) and not exists(view):
            return [(SETTINGS, name) for name in after[SETTINGS]]
        address = self._planning.address_with(state)
        overwrites = recent_overwrites(self._aws, self._resource.kind, address)
        overwrites.forget(self._planning.disputed)
        overwrites.add_from_journal(
            Overwrites.of(self._writes).for_the_journal(address, time=0, deleted=not exists(after))
        )
        return overwrites.stale(view)

    def _gives_up(self, stale: list[Fact], view: View, waited: float) -> bool:
        """Tell whether to go on without a fresh read. Raise where the task cannot succeed without one."""
        timeout, after = self._resource.wait.timeout, self._judged.after
        if self._only_ids_differ(stale, view):
            return waited >= min(timeout, _UNIQUE_ID_PATIENCE)
        if waited < timeout:
            return False
        # AWS may have stored a policy in a form of its own, which is the form that it had before.
        if all(is_policy(value_of(view, fact)) and is_policy(value_of(after, fact)) for fact in stale):
            return True
        raise TaskError(
            f"The changes to {self._resource.title} were accepted, but reads do not show them after "
            f"{timeout} s. Raise wait_timeout, or look for something else that changes it."
        )

    def _only_ids_differ(self, facts: list[Fact], view: View) -> bool:
        """Tell whether each of the facts is a policy that AWS has stored with ARNs in place of unique ids."""
        after = self._judged.after
        return all(_is_respelling_of_ids(value_of(after, fact), value_of(view, fact)) for fact in facts)

    def _surprises(self, view: View) -> Iterator[str]:
        """Warn of each value that AWS has stored in another form than it was sent in."""
        for fact in Overwrites.of(self._writes).unexpected(view):
            sent = value_of(self._judged.after, fact)
            if not has_unknown(sent) and not is_hidden(fact[0]):
                yield (
                    f"AWS accepted the {label(fact)} of {self._resource.title}, but "
                    f"{_difference_in_words(sent, value_of(view, fact))}. Until the task says the same, every run "
                    "writes it again."
                )


def _is_respelling_of_ids(sent: Any, held: Any) -> bool:
    """Tell whether `held` can be the policy `sent`, with ARNs in place of its principals' unique ids."""
    if not (is_policy(sent) and is_policy(held) and deleted_principal_ids(sent)):
        return False
    return equivalent(_without_principals(sent), _without_principals(held))


def _without_principals(policy: Document) -> Document:
    return {**policy, "Statement": [{**statement, "Principal": "*"} for statement in statements(policy)]}


def _difference_in_words(sent: Any, held: Any) -> str:
    if not (is_policy(sent) and is_policy(held)):
        return f"holds {json.dumps(held)} in place of {json.dumps(sent)}"
    ours, theirs = (set(_leaves(normalize(document), "")) for document in (sent, held))
    if ours == theirs:
        return f"holds it as {json.dumps(held)}"
    new, old = (", ".join(sorted(leaves)) or "nothing" for leaves in (theirs - ours, ours - theirs))
    return f"holds {new} in place of {old}"


def _leaves(node: Any, place: str) -> Iterator[str]:
    """Yield each value of a policy after its place in a statement, such as Principal.AWS."""
    if isinstance(node, dict):
        for key, item in node.items():
            yield from _leaves(item, key if place in ("", "Statement") else f"{place}.{key}")
    elif isinstance(node, list):
        for item in node:
            yield from _leaves(item, place)
    else:
        yield f"{place} {json.dumps(node)}"
