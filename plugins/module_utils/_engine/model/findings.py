"""What the judge finds in a plan, in the form in which the gate holds it to its rules and a review shows it."""

from __future__ import annotations

from collections.abc import Callable, Container, Hashable, Iterable, Mapping, Sequence
from types import MappingProxyType
from typing import TYPE_CHECKING, NamedTuple

from ..._policy.model.trusted import Trusted
from ..context import TaskAws
from .effect import Effect, Effects
from .kinds import Address
from .view import View

if TYPE_CHECKING:
    from ..._policy.explain.paths import Path
    from ..._policy.language.document import Document
    from ..._policy.model.change import Policies, PolicyChange
    from ..._policy.solver.permits import Certainty


class NewStep(NamedTuple):
    """The first new step of a path, as an exemption can name it."""

    actions: tuple[str, ...]
    # The ARN of the role or user that it leads to. Empty if that is not known yet, or is made on the way.
    target: str


class OpenedPath(NamedTuple):
    path: Path
    certainty: Certainty
    # All that its end may do, and all that its source could use before, principal by principal.
    reaches: Policies
    had: Sequence[Policies]
    # Whose exemptions apply to it: its source, whoever takes its first new step, and the group that allows that.
    gainers: tuple[str, ...]
    # That step, if a principal takes it. If it is a role that newly lets the source in, that role's title.
    new_step: NewStep | None = None
    entered: str = ""
    # For a path from outside or from a service, the part of a trust policy that lets its source in.
    entrance: Document | None = None
    # Whether its source had its end already.
    was_reached: bool = False
    # Whether its first step is one that a verdict already has: a trust, or a role that something runs as.
    starts_as_judged: bool = False
    # A path can stand for others of its source. Given some first steps, this finds the paths that take none of them.
    source: Hashable = None
    first_step: Hashable = None
    without: Callable[[Container[Hashable]], PathFindings] | None = None

    @property
    def is_news(self) -> bool:
        """Whether it says more than the verdict on one principal does, which has its gains and whom it trusts."""
        steps = len(self.path["steps"])
        return steps > 1 or (steps == 1 and (not self.starts_as_judged or bool(self.path["administrator"])))


class Unchecked(NamedTuple):
    """A subject that may gain a step, but whose paths could not be worked out."""

    subject: str
    reason: str
    # Whether the step may be part of a certain path, which each limit of a guard would count.
    may_be_certain: bool


class Unfollowed(NamedTuple):
    """A subject that gains a step into an account which is not linked. No guard counts that."""

    subject: str
    reason: str


class Route(NamedTuple):
    """A certain path, as far as an approval tells it from others."""

    # Its source or, for an outsider or a workload, the role at which that enters. None stands for any.
    start: Address | None
    is_entered: bool
    end: Address
    # Such a path stands for all others of its source or, if it ends in a linked account, for those that end there.
    is_to_administrator: bool = False


class PathFindings(NamedTuple):
    opened: tuple[OpenedPath, ...] = ()
    unchecked: tuple[Unchecked, ...] = ()
    unfollowed: tuple[Unfollowed, ...] = ()
    # The certain paths again, by the addresses of their ends, and all the entries of the model that they pass.
    routes: tuple[Route, ...] = ()
    passed: tuple[tuple[Address, str], ...] = ()

    def together_with(self, other: PathFindings) -> PathFindings:
        return self._replace(
            opened=self.opened + other.opened,
            unchecked=self.unchecked + other.unchecked,
            unfollowed=self.unfollowed + other.unfollowed,
        )

    @property
    def is_complete(self) -> bool:
        """Whether no certain path can have a principal that is not known here.

        A path to an administrator stands for all others. If it depends on unknown text, another may be the real one.
        """
        to_administrators = (one.path["steps"] for one in self.opened if one.path["administrator"])
        is_unresolved = any(step.get("unresolved") for steps in to_administrators for step in steps)
        return not is_unresolved and not any(one.may_be_certain for one in self.unchecked)


class Reading(NamedTuple):
    """One entry of the model that a verdict has read, as facts before and after the plan."""

    # As AWS spells it. Of a managed policy, its ARN.
    name: str
    before: View
    after: View
    # Whether the verdict is about its own access, and whether some of the policies which decide that were not read.
    is_judged: bool = False
    is_unread: bool = False
    # Whether `before` is what AWS held, or what another plan of the same run was to leave.
    is_live: bool = True
    # False where others own the rest of it, and may change that.
    is_pinned: bool = True
    # A stored plan has none of the following.
    # Whether the plan writes to it.
    is_written: bool = False
    # Whether somebody newly comes to act as it, and so gains all that it may do.
    is_handed_over: bool = False
    # The managed policies, providers and groups among whose holders it was found.
    found_through: tuple[str, ...] = ()


class Basis(NamedTuple):
    """All that a verdict rests on. Only its addresses in linked accounts have an account."""

    readings: Mapping[Address, Reading] = MappingProxyType({})
    # The managed policies, providers and groups whose holders were looked up, and those whose holders could not be.
    holders_of: tuple[str, ...] = ()
    unread_holders_of: tuple[str, ...] = ()
    # Whether the plan reaches no other principal. If not, the verdict has allowed for whoever it may reach.
    is_complete: bool = True
    # Whether it opens no certain path but these. With None, that is any among the principals that were read.
    covers_paths: bool = True
    routes: tuple[Route, ...] | None = ()
    # Whether its readings have every policy that the plan overwrites.
    covers_overwrites: bool = True
    # Whether it comes from a template, in which a placeholder may turn out to be a whole list, or nothing.
    is_of_template: bool = False


class Findings(NamedTuple):
    """Who gains and loses what, and where that leads."""

    changes: tuple[PolicyChange, ...] = ()
    paths: PathFindings = PathFindings()
    # One for the plan's effects, and one for each alternative. They are worked out only for a review or an approval.
    bases: tuple[Basis, ...] = ()


class Proposal(NamedTuple):
    """What one plan asks the judge to pass."""

    effects: Sequence[Effect]
    # Other effects that it may have in their place, depending on what is not known yet.
    alternatives: Sequence[Sequence[Effect]] = ()
    wants_basis: bool = False
    # Whether the basis is one that later runs are held to, and not one that is held to a review.
    is_review: bool = False


class TaskEffects:
    """The effects of all of a task's plans. The verdict on each takes the others into account."""

    def __init__(self, effects: Iterable[Effect] = ()) -> None:
        self.listed = list(effects)
        self.by_resource = Effects(self.listed)

    def include(self, effects: Iterable[Effect]) -> bool:
        return all(effect in self.by_resource.on(effect.address) for effect in effects)


# The engine knows nothing of principals, so it is given this. The last argument is whom all guards trust.
Judge = Callable[[TaskAws, Proposal, TaskEffects, Trusted], Findings]
