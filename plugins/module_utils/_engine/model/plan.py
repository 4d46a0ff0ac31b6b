"""A plan is data: the writes, what each one's errors mean, and the state that they lead to."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, TypeVar

from ..._values.errors import AwsError, Match, RefusedError, TaskError
from ..context import TaskAws
from .findings import Findings
from .kinds import Address
from .resource_change import ResourceChange
from .view import SETTINGS, Fact, Place, View, exists, is_hidden, section_of

if TYPE_CHECKING:
    from ..._policy.language.document import Document
    from ..._policy.language.statements import PolicyKind

State = TypeVar("State")


class NoSafeOrderError(RefusedError):
    """Every order of a plan's writes passes a state that may grant too much."""


class Lagging(Match):
    """Something that the call names has not propagated yet, or is a mistake. Send it again."""


class Done(Match):
    """The call's effect is already there, through an earlier attempt or somebody else."""


class Unneeded(Match):
    """AWS found nothing to change."""


class Outdated(Match):
    """The plan was made for a state that has passed. Read and plan again."""


class TryVariant(Match):
    """AWS may accept the call with other parameters. Send the next of its variants, if one is left."""


class Explained(Match):
    """A final error with a known way out."""


class Outgoing(NamedTuple):
    """A policy that a call writes, under the name of its option."""

    option: str
    kind: PolicyKind
    document: Document


class OverwriteElsewhere(NamedTuple):
    """A fact that a call changes outside the task's own view, where a later task may look."""

    address: Address
    fact: Fact
    old: Any
    new: Any


class Sent(NamedTuple):
    """A call that AWS has accepted."""

    call: Call
    # Empty where the reply was lost.
    reply: Mapping[str, Any]
    token: str
    # Whether no other call waits for this one.
    last: bool


class Awaited(NamedTuple):
    """How a call ended that works in the background."""

    state: Any
    error: TaskError | None = None
    # Calls that remove what it left. Once they have, the call counts as no change.
    undo: tuple[Call, ...] = ()
    # Calls that follow from how it ended, such as cancelling it. It stays a change.
    then: tuple[Call, ...] = ()
    # Facts as they were seen at its end, which outrank what the plan predicted.
    observed: tuple[tuple[Fact, Any], ...] = ()


@dataclass(frozen=True)
class Call:
    """One write. Its identity is its action, target and parameters. Most calls add only `errors` and `shows`."""

    action: str
    target: str
    reason: str = field(compare=False)
    # A Path is sent as that file's content.
    params: Mapping[str, Any] = field(repr=False)

    # Sending it:

    errors: tuple[Match, ...] = field(default=(), compare=False)
    # Further actions that AWS checks, each with an ARN where the parameters do not give it.
    implies: tuple[str | tuple[str, str], ...] = field(default=(), compare=False)
    # Parameters to lay over `params`, one set after the other, for as long as the error means TryVariant.
    variants: tuple[Mapping[str, Any], ...] = field(default=(), compare=False)
    # Whether a second copy is harmless. If not, a lost reply is settled by reading.
    repeatable: bool = field(default=True, compare=False)
    # The parameter that gets a request token, one for all attempts.
    token: str = field(default="", compare=False)

    # What comes before and after it:

    # What must exist first, should this task be the one to create it.
    needs: tuple[Address, ...] = field(default=(), compare=False)
    # Waits until it may be sent.
    ready: Callable[[TaskAws], None] | None = field(default=None, compare=False)
    # Follows it to its end, from the state before it. What that returns takes the place of reading back.
    awaits: Callable[[TaskAws, Any, Sent], Awaited] | None = field(default=None, compare=False)
    # Set on a call that only makes room. These take it back, unless a call without `undo` succeeds after it.
    undo: tuple[Call, ...] = field(default=(), compare=False)

    # What it overwrites:

    # Where in the view its effect shows, so that a read from before it can be known.
    shows: tuple[Place, ...] = field(default=(), compare=False)
    # The facts that it sets to something other than the plan's end state.
    leaves: tuple[tuple[Fact, Any], ...] = field(default=(), compare=False)
    # Where it changes the view in ways that no plan can tell. What the run knew of those places is forgotten.
    forgets: tuple[Place, ...] = field(default=(), compare=False)
    elsewhere: OverwriteElsewhere | None = field(default=None, compare=False)

    # What the gate is told:

    writes: Outgoing | None = field(default=None, compare=False, repr=False)
    # Set on a call that only sets up or removes a temporary safeguard. It needs no approval of its own.
    precaution: bool = field(default=False, compare=False)
    # What a review shows and compares, where the parameters hold secrets or bulk.
    content: Mapping[str, Any] | None = field(default=None, compare=False, repr=False)
    # Set where the resource's view says all that the call does, although it has a `content` or works in the background.
    outcome_says_all: bool = field(default=False, compare=False)
    # The items of each text in `content` that AWS splits into a list. An unknown item must not become several.
    lists: Mapping[str, list[str]] = field(default_factory=dict, compare=False, repr=False)

    @property
    def reviewed_content(self) -> Mapping[str, Any]:
        """What a review shows and compares."""
        return {name: _decoded(value) for name, value in self.params.items()} if self.content is None else self.content

    @property
    def is_told_by_outcome(self) -> bool:
        """Whether a review that has the state which it leads to has all that it does."""
        is_shown = any(not is_hidden(section_of(place)) for place in self.shows)
        return self.outcome_says_all or (self.content is None and is_shown)

    def permissions(self) -> Iterator[tuple[str, Mapping[str, Any]]]:
        for needed in (self.action, *self.implies):
            yield (needed, self.params) if isinstance(needed, str) else (needed[0], {"Arn": needed[1]})


def _decoded(value: Any) -> Any:
    """Parse a parameter that is a JSON document. In its text, a placeholder could match whole further statements."""
    if isinstance(value, str) and value.startswith('{"'):
        with suppress(ValueError):
            return json.loads(value)
    return value


class Blocker(NamedTuple):
    """Why the plan cannot be applied now.

    A real run reads again for up to `patience` seconds, within propagation_timeout, then fails. Check mode only
    warns, because an earlier task may be about to create what is missing.
    """

    message: str
    patience: float = float("inf")
    # What is missing. Resources that miss the same share a deadline.
    cause: str = ""
    # Set where the earlier tasks have been allowed for, so that check mode fails too.
    fails_check: bool = False
    # Set where a question may lift it. It then stops no plan that is made before AWS can be asked.
    awaits_question: bool = False


class Question(NamedTuple):
    """Calls that ask what only AWS can answer, such as a change set that is made only to be read.

    The executor sends them, in check mode too, and undoes them. Their `awaits` put the answer into the state, which
    is then planned again. If a call fails, `unanswered` returns the state to go on with, or raises.
    """

    calls: tuple[Call, ...]
    unanswered: Callable[[Any, AwsError], Any]
    # The state to go on with while the plan is provisional, and AWS cannot be asked yet.
    unasked: Any


@dataclass(frozen=True)
class Plan(Generic[State]):
    """What a planner decides: the calls, and the state `after` them."""

    after: State
    calls: tuple[Call, ...] = ()
    blocker: Blocker | None = None
    question: Question | None = None
    # Actions that a real run uses after it writes, and that check mode therefore never calls.
    later_reads: tuple[str, ...] = ()
    # States between before and after that neither of them explains.
    passes_through: tuple[State, ...] = ()
    # What it refers to, before or after. Those change before this one does, and are deleted after it.
    uses: tuple[Address, ...] = ()
    # What it does to the resources that this one holds, and whether the task forbids it to replace or remove any.
    resource_changes: tuple[ResourceChange, ...] = ()
    forbids_losses: bool = False
    # Each reason why it may replace or remove more than that.
    unchecked: tuple[str, ...] = ()
    # Why it is not known whether these calls change anything.
    undetermined: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    # How many of the calls make up the first stage, which other resources of the task may wait for.
    first_stage: int = 1

    @property
    def has_known_end(self) -> bool:
        """Whether it has calls, and nothing but a question may keep them from leading to `after`."""
        return bool(self.calls) and (self.blocker is None or self.blocker.awaits_question)

    @property
    def losses(self) -> list[ResourceChange]:
        """The changes that replace or remove a resource, or may."""
        return [change for change in self.resource_changes if change.is_loss]


@dataclass(frozen=True)
class JudgedPlan(Generic[State]):
    """A plan with the views of its states and the judge's findings, as the gate checks it and a review shows it."""

    address: Address
    title: str
    plan: Plan[State]
    before: View
    after: View
    between: tuple[View, ...]
    # Empty unless somebody asked what access changes.
    findings: Findings = field(default_factory=Findings)
    # The state of which `before` is the view.
    start: Any = field(default=None, repr=False)
    # The texts to mask in a review of it, apart from credentials.
    secrets: tuple[str, ...] = field(default=(), repr=False)
    # See the record in `_approval`.
    located_name: str = ""
    scope: Mapping[str, Any] = field(default_factory=dict)
    is_live: bool = True
    turn: int = 0

    @property
    def calls(self) -> tuple[Call, ...]:
        return self.plan.calls

    @property
    def creates(self) -> bool:
        """Whether one of the calls creates the resource."""
        return any(SETTINGS in call.shows for call in self.calls)

    @property
    def awaits_creation(self) -> bool:
        """Whether the plan edits a resource that something else has yet to create."""
        return self.plan.blocker is not None and not exists(self.before) and not self.creates
