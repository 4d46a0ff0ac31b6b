"""A module's options and logic, in the form that both the module and the action plugin run."""

from __future__ import annotations

import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from ansible.module_utils.common.arg_spec import ArgumentSpecValidator

from ._aws import sdk
from ._aws.api import Aws
from ._aws.settings import parse_settings
from ._clock import SYSTEM_CLOCK, Clock
from ._converge.executor import Mode, converge
from ._converge.resource import Resource, Result
from ._errors import TaskError
from ._inputs import Options
from ._options import ASSUME_ROLE, CONNECTION, Spec

Logic = Callable[[Options, Aws, Mode], Result]


def converging(resource: Callable[[Options], Resource[Any]]) -> Logic:
    return lambda options, aws, mode: converge(resource(options), aws, mode)


@dataclass(frozen=True)
class Entry:
    logic: Logic
    options: Spec
    # Ansible's checks between options, such as mutually_exclusive.
    rules: dict[str, Any] = field(default_factory=dict)

    @property
    def argument_spec(self) -> Spec:
        return {**CONNECTION, **self.options}

    def run(
        self, options: Options, mode: Mode, say: Callable[[str], None] = lambda line: None, clock: Clock = SYSTEM_CLOCK
    ) -> Result:
        """Run on validated options. Whatever a user can cause comes back as a failed result."""
        try:
            sdk.require(sys.executable)
            if options["propagation_timeout"] < 0:
                raise TaskError("propagation_timeout cannot be negative.")
            settings = parse_settings({**options, "assume_role": _role_chain(options["assume_role"])})
            result = self.logic(options, Aws(settings, clock, say, options["propagation_timeout"]), mode)
        except TaskError as error:
            result = error.result()
        return {"changed": False, "warnings": [], **result}


def _role_chain(assume_role: object) -> list[Options]:
    if assume_role is None:
        return []
    chain = []
    for hop in assume_role if isinstance(assume_role, list) else [assume_role]:
        if not isinstance(hop, dict):
            raise TaskError("assume_role must be a mapping with a role_arn, or a list of such mappings.")
        checked = ArgumentSpecValidator(ASSUME_ROLE).validate(hop)
        if checked.error_messages:
            unknown = "unsupported key " if checked.unsupported_parameters else ""
            raise TaskError(f"assume_role: {unknown}{checked.error_messages[-1]}")
        chain.append(checked.validated_parameters)
    return chain
