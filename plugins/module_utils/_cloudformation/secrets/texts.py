"""Collect the texts of a stack's secrets, so that they can be masked. Start here.

`written` finds those that stand in a template, `flow` traces where secrets go, and `redaction` withholds what AWS may
say of one whose text the task does not have.
"""

from __future__ import annotations

from collections.abc import Iterator

from ..._values.secrets import MASK
from ..._values.unknown import UNKNOWN
from ..read.parameters import supplied_texts
from ..read.state import StackState
from ..spec import StackSpec
from .written import secret_defaults, with_spellings, written_secrets


def secret_texts(state: StackState, spec: StackSpec) -> list[str]:
    """Return every text that may be a secret. A supplied value is one until its declaration shows otherwise."""
    return with_spellings(set(_candidates(state, spec)) - {MASK, UNKNOWN})


def _candidates(state: StackState, spec: StackSpec) -> Iterator[str]:
    public = _public_parameters(state, spec)
    declared = state.wanted.resolved.template.declarations if state.wanted.resolved else spec.parameters
    for name, value in spec.parameters_for(declared).items():
        if name not in public:
            yield from supplied_texts(value)
    yield from (parameter.value for parameter in state.wanted.parameters if parameter.secret)
    if spec.template:
        yield from secret_defaults(spec.template)
    yield from written_secrets(state.wanted)
    yield from written_secrets(state.deployed)


def _public_parameters(state: StackState, spec: StackSpec) -> set[str]:
    if spec.template and not state.wanted.parameters:
        return set(spec.template.declarations) - spec.template.secret_names
    if state.stack and not spec.present:
        return set(state.stack.parameters) - state.stack.secret_names
    return {parameter.name for parameter in state.wanted.parameters if not parameter.secret}
