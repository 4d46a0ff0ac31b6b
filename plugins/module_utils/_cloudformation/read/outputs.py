"""A stack's outputs, and which of them may hold a secret."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import NamedTuple

from ..._engine.context import TaskAws
from ..._values.errors import TaskError
from ..._values.text import join_first
from ..._values.unknown import UNKNOWN
from ..template.resolve import ANY_ITEM, Resolved
from .deployed import Deployed, read_deployed
from .effects import current_stack
from .stack import Stack
from .state import StackState
from .wanted import as_deployed

_MOST_NAMED = 10


class Outputs(NamedTuple):
    """What a stack has to pass on, or is predicted to have. `values` is None if it is not deployed."""

    values: Mapping[str, str] | None = None
    secret: Collection[str] = ()
    # Whether its deployment may make outputs that the template does not name.
    may_have_more: bool = False

    @classmethod
    def of(cls, stack: Stack | None, template: Resolved | None, secret: Collection[str]) -> Outputs:
        if not (stack and stack.live):
            return cls()
        return cls(stack.outputs, secret, stack.is_only_predicted and has_generated_outputs(template))

    def value(self, name: str, title: str) -> str:
        """Return one output, or raise TaskError with a clause that says why the stack with this title lacks it."""
        if self.values is None:
            raise TaskError(f"{title} is not deployed, so it has no output {name}")
        if name not in self.values and not self.may_have_more:
            others = join_first(sorted(self.values), _MOST_NAMED) or "none"
            raise TaskError(f"{title} has no output {name}. It has: {others}")
        return self.values.get(name, UNKNOWN)


def read_outputs(aws: TaskAws, name: str, timeout: int) -> Outputs:
    """Read the outputs of a stack that the task does not manage, as the earlier tasks leave them."""
    stack, predicted = current_stack(aws, name, timeout)
    if not (stack and stack.live):
        return Outputs()
    deployed = predicted or read_deployed(aws, stack)
    return Outputs.of(stack, deployed.resolved, deployed.secret_outputs())


def has_generated_outputs(template: Resolved | None) -> bool:
    """Tell whether a template may have outputs that only its deployment can name."""
    if template is None or template.template.is_opaque:
        return True
    return any(ANY_ITEM in name or name.startswith("Fn::") for name in template.outputs)


def source_of_outputs(state: StackState) -> Deployed:
    """Return the stack with the templates that its outputs come from.

    If the deployed template could not be read and the stack is up to date, the task's template stands in.
    """
    known = state.deployed if state.deployed.resolved or state.outdated else as_deployed(state.wanted, state.deployed)
    return Deployed(state.stack, known.resolved, children=known.children)


def secret_outputs(state: StackState) -> set[str]:
    """Name the outputs that may hold a secret. Until an update has ended, they can come from either template."""
    coming = state.wanted.resolved.outputs if state.wanted.resolved else {}
    return source_of_outputs(state).secret_outputs() | set(filter(state.wanted.secret_flow.reaches_output, coming))
