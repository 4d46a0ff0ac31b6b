"""The paths that a plan opens, in the form in which the gate judges them and a review shows them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from ..context import TaskAws
from .effect import Effects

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

    @property
    def is_news(self) -> bool:
        """Whether it says more than the verdict on one principal does, which has its gains and whom it trusts."""
        steps = len(self.path["steps"])
        return steps > 1 or (steps == 1 and (not self.path["from_outside"] or bool(self.path["administrator"])))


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

    @property
    def is_complete(self) -> bool:
        """Whether no certain path can have a principal that is not known here.

        A path to an administrator stands for all others. If it depends on unknown text, another may be the real one.
        """
        to_administrators = (one.path["steps"] for one in self.opened if one.path["administrator"])
        is_unresolved = any(step.get("unresolved") for steps in to_administrators for step in steps)
        return not is_unresolved and not any(one.may_be_certain for one in self.unchecked)


# Takes a plan's changes of access, its effects, and the effects of all the task's plans.
PathFinder = Callable[[TaskAws, Sequence["PolicyChange"], Effects, Effects], PathFindings]
