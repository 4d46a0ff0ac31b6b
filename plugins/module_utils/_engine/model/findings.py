"""What the judge finds in a plan, in the form in which the gate holds it to its rules and a review shows it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from ..context import TaskAws
from .effect import Effect, Effects

if TYPE_CHECKING:
    from ..._policy.explain.paths import Path
    from ..._policy.language.document import Document
    from ..._policy.model.change import Policies, PolicyChange


class OpenedPath(NamedTuple):
    path: Path
    # All that its end may do, and all that its source could use before, principal by principal.
    reaches: Policies
    had: Sequence[Policies]
    # An exemption of one of these subjects spares it: its source, and whoever takes its first new step.
    subjects: tuple[str, ...]
    # For a path from outside, the part of a trust policy that lets its source in.
    entrance: Document | None = None
    # Whether a guard counts it. It does not if a step needs what IAM cannot show, or its source had its end already.
    counts: bool = True
    # Whether its first step is one that a verdict already has: a trust, or a role that something runs as.
    starts_as_judged: bool = False

    @property
    def is_news(self) -> bool:
        """Whether it says more than the verdict on one principal does, which has its gains and whom it trusts."""
        steps = len(self.path["steps"])
        return steps > 1 or (steps == 1 and (not self.starts_as_judged or bool(self.path["administrator"])))


class Unchecked(NamedTuple):
    """A subject that may gain a step, but whose paths could not be worked out."""

    subject: str
    reason: str
    # Whether the step may be part of a certain path, which a guard would count.
    may_be_certain: bool


class PathFindings(NamedTuple):
    opened: tuple[OpenedPath, ...] = ()
    unchecked: tuple[Unchecked, ...] = ()
    # The policies of the other principals on the certain paths. An approved plan pins them.
    rested_on: tuple[PolicyChange, ...] = ()

    def together_with(self, other: PathFindings) -> PathFindings:
        return PathFindings(
            self.opened + other.opened, self.unchecked + other.unchecked, self.rested_on + other.rested_on
        )

    @property
    def is_complete(self) -> bool:
        """Whether no certain path can have a principal that is not known here.

        A path to an administrator stands for all others. If it depends on unknown text, another may be the real one.
        """
        to_administrators = (one.path["steps"] for one in self.opened if one.path["administrator"])
        is_unresolved = any(step.get("unresolved") for steps in to_administrators for step in steps)
        return not is_unresolved and not any(one.may_be_certain for one in self.unchecked)


class Findings(NamedTuple):
    """Who gains and loses what, and where that leads."""

    changes: tuple[PolicyChange, ...] = ()
    paths: PathFindings = PathFindings()


class Proposal(NamedTuple):
    """What one plan asks the judge to pass."""

    effects: Sequence[Effect]
    # Other effects that it may have in their place, depending on what is not known yet.
    alternatives: Sequence[Sequence[Effect]] = ()


class TaskEffects:
    """The effects of all of a task's plans. The verdict on each takes the others into account."""

    def __init__(self, effects: Iterable[Effect] = ()) -> None:
        self.listed = list(effects)
        self.by_resource = Effects(self.listed)

    def include(self, effects: Iterable[Effect]) -> bool:
        return all(effect in self.by_resource.on(effect.address) for effect in effects)


# The engine knows nothing of principals, so it is given this. The last argument has the accounts that guards trust.
Judge = Callable[[TaskAws, Proposal, TaskEffects, Sequence[str]], Findings]
