"""One step of a path, and a path as plain data."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ..._engine.secrets.conditions import without_shared_secrets
from ..._policy.explain.paths import PathStep
from ..._policy.language.document import Document
from ..._policy.model.clauses import Clause
from ..._policy.model.doubt import is_doubt
from ..._policy.model.names import BOUNDARY
from ..._policy.model.rules import Rule
from ..._policy.solver.permits import Certainty, Permit
from .actor import Actor
from .catalogue import ENTRY_ACTIONS

_ASSUMING = {action for actions in ENTRY_ACTIONS.values() for action in actions}


class Move(NamedTuple):
    """One action of a step, and why it is allowed. Without an action, it is a service's assuming of the role."""

    action: str
    permit: Permit
    # What has to exist, though IAM cannot show it.
    needs: str = ""
    # Whether any one such thing will do.
    is_on_every_resource: bool = False

    @property
    def certainty(self) -> Certainty:
        if not self.needs:
            return self.permit.certainty
        return min(Certainty.LIKELY if self.is_on_every_resource else Certainty.UNCERTAIN, self.permit.certainty)

    def covers(self, other: Move) -> bool:
        """Tell whether whoever can make the other move can make this one. Only True is certain."""
        is_as_sure = self.needs in ("", other.needs) and self.certainty >= other.certainty
        return self.action == other.action and is_as_sure and self.permit.covers(other.permit)


class Step(NamedTuple):
    """The moves by which somebody comes to act as the target."""

    target: Actor
    moves: tuple[Move, ...]
    certainty: Certainty

    @classmethod
    def of(cls, target: Actor, moves: Sequence[Move]) -> Step:
        return cls(target, tuple(moves), min(move.certainty for move in moves))

    @property
    def is_in_doubt(self) -> bool:
        return any(move.permit.is_in_doubt for move in self.moves)

    @property
    def actions(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(move.action for move in self.moves if move.action))

    def covers(self, other: Step) -> bool:
        """Tell whether whoever can take the other step to the same target can take this one. Only True is certain."""
        if self.certainty is Certainty.UNCONDITIONAL:
            return True
        return len(self.moves) == len(other.moves) and all(map(Move.covers, self.moves, other.moves))

    def described(self, title: str) -> PathStep:
        """Return the step as plain data, with no value from any policy. `title` is what to call its target."""
        actions = list(self.actions)
        clauses = [clause for move in self.moves for clause in move.permit.open_clauses]
        described = PathStep(to=title, arn=self.target.arn, actions=actions)
        if _ASSUMING.issuperset(actions):
            described["assumes"] = True
        if self.target.edits:
            described["raises"] = True
        if keys := condition_keys(clause for clause in clauses if not _goes_without_saying(clause)):
            described["condition_keys"] = keys
        if any(not symbol.is_variable for clause in clauses for symbol in clause.symbols):
            described["unresolved"] = True
        if self.is_in_doubt:
            described["in_doubt"] = True
        if not self.certainty.is_certain:
            needs = (move.needs for move in self.moves if move.needs)
            described["needs"] = next(needs, "the very resource that the role's trust names")
        return described

    def in_detail(self, title: str) -> PathStep:
        """Return the same, with the policies and the conditions that allow it."""
        allows = [rule for move in self.moves for rule in move.permit.allows]
        return {**self.described(title), "policy": sources_of(allows), "condition": condition_of(allows)}


Steps = tuple[Step, ...]


def _goes_without_saying(clause: Clause) -> bool:
    """Tell whether it tests a token's subject, which is in the caller's name, or the audience that all tokens have."""
    if clause.part.endswith(":sub"):
        return not (clause.negated or clause.operator.endswith(("IfExists", "Null")))
    return clause.part.endswith(":aud") and [glob.text for glob in clause.globs] == ["sts.amazonaws.com"]


def condition_keys(clauses: Iterable[Clause]) -> list[str]:
    return list(dict.fromkeys(clause.key for clause in clauses if clause.key and not is_doubt(clause.part)))


def is_sure(steps: Iterable[Step]) -> bool:
    """Tell whether a path rests on nothing but policies that are understood."""
    return all(step.certainty.is_certain and not step.is_in_doubt for step in steps)


def sources_of(allows: Iterable[Rule]) -> str:
    """Name the policies that these Allows are in. A boundary grants nothing, so it is left out."""
    return " and ".join(dict.fromkeys(str(rule.source) for rule in allows if rule.source != BOUNDARY))


def condition_of(rules: Iterable[Rule]) -> Document:
    """Merge the conditions of some rules, without any external id. Where two test one key alike, the first is kept."""
    merged: Document = {}
    for rule in rules:
        for operator, tests in rule.condition.items():
            if written := {key: values for key, values in tests.items() if not is_doubt(key)}:
                merged[operator] = {**written, **merged.get(operator, {})}
    condition: Document = without_shared_secrets({"Statement": [], "Condition": merged})["Condition"]
    return condition
