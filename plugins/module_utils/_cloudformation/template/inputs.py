"""Find a template's inputs: the SSM parameters and other stacks' outputs that CloudFormation reads at each update."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from ..._values.trees import walk
from .resolve import Resolved

# The kinds of input.
SSM = "SSM parameter"
STACK = "output of stack"

# ssm-secure and secretsmanager references are no inputs: they are read again only when their resource changes.
# A reference lacks its closing braces where an unresolved function supplies the rest of it.
_SSM_REFERENCE = re.compile(r"\{\{resolve:ssm:([^{}]*)(\}\})?")
_VERSION_SUFFIX = re.compile(r":[0-9]+$")
_COLON_BEFORE_VERSION = re.compile(r":$")


class Input(NamedTuple):
    """A value from outside the stack, which can change while the template and its parameters stay the same."""

    kind: str
    # The SSM parameter or the stack. It is empty if only a deployment can resolve the name, or read the value.
    name: str = ""
    region: str = ""
    # The NoEcho parameter whose value refers to the input, if any.
    secret: str = ""

    def __str__(self) -> str:
        if self.secret:
            return f"the {self.kind} behind parameter {self.secret}"
        if self.name:
            return f"the {self.kind} {self.name}"
        return f"the {self.kind} that the template refers to"


def inputs_of(node: Any) -> Iterator[Input]:
    """Yield the inputs of a resolved node. An SSM reference with a version is none, since its value is fixed."""
    for part in walk(node):
        match part:
            case str() if "{{resolve:ssm:" in part:
                yield from _ssm_inputs(part)
            case {"Fn::GetStackOutput": arguments}:
                yield stack_input(arguments)


def resolved_inputs(resolved: Resolved) -> list[Input]:
    """Return the inputs of a whole template, once each."""
    return list(dict.fromkeys(inputs_of(resolved.all_parts())))


def _ssm_inputs(text: str) -> Iterator[Input]:
    for name, closing_braces in _SSM_REFERENCE.findall(text):
        if closing_braces:
            if not _VERSION_SUFFIX.search(name):
                yield Input(SSM, name)
        elif not _COLON_BEFORE_VERSION.search(name):
            # The unresolved rest is a part of the name. After a colon it would be the version.
            yield Input(SSM)


def stack_input(arguments: Any) -> Input:
    """Return the input of an Fn::GetStackOutput. With a RoleArn, only CloudFormation can read it."""
    match arguments:
        case {"StackName": str(name)} if "RoleArn" not in arguments:
            region = arguments.get("Region", "")
            if isinstance(region, str):
                return Input(STACK, name, region)
    return Input(STACK)
