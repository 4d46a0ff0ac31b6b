"""Finding out whether the SSM parameters and stacks that a template refers to changed after it was deployed."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import NamedTuple

from ..._aws.replies import Reply
from ..._engine.context import TaskAws
from ..._engine.reads.effects import net_effect_at
from ..._kinds.stacks import STACK
from ..template.inputs import SSM, Input, inputs_of, resolved_inputs
from ..template.model import Pins
from ..template.resolve import Resolved, takes_secret
from .deployed import Deployed
from .parameters import Parameter
from .ssm_parameters import read_ssm_parameters
from .stack import Stack, find_stack


class Inputs(NamedTuple):
    """The state of the values that a template takes from elsewhere."""

    # Whether the stack may hold an older value of each, or None when that cannot be read.
    newer: Mapping[Input, bool | None]
    # The current version of those that are to be sent with it.
    versions: Mapping[Input, int]


class _SsmComparison(NamedTuple):
    is_newer: bool
    # Whether the reference is to be sent with the current version, which makes CloudFormation take that value.
    send_version: bool


def read_inputs(
    aws: TaskAws, resolved: Resolved, parameters: Iterable[Parameter], deployed: Deployed, last_update: datetime | None
) -> Inputs:
    """Read each input of a template, and compare it with what the stack took.

    `last_update` is when the tree of stacks last took new values.
    """
    stack = deployed.stack
    if stack is None:
        return Inputs({}, {})
    used = [*resolved_inputs(resolved), *_inputs_in_secrets(parameters)]
    found = read_ssm_parameters(aws, (source.name for source in used if source.kind == SSM))
    pins = deployed.pins
    newer: dict[Input, bool | None] = {}
    versions: dict[Input, int] = {}
    for source in used:
        if not source.name or last_update is None or (source.kind == SSM and found is None):
            newer[source] = None
        elif source.kind != SSM:
            newer[source] = _is_stack_newer(aws, source, last_update)
        elif not found or source.name not in found:
            newer[source] = False
        else:
            current = found[source.name]
            taken = _when_taken(source, resolved, deployed, stack, pins, last_update)
            comparison = _compare(source, current, pins, taken)
            newer[source] = comparison.is_newer
            if comparison.send_version:
                versions[source] = current["Version"]
    return Inputs(newer, versions)


def _inputs_in_secrets(parameters: Iterable[Parameter]) -> list[Input]:
    """Return the dynamic references in the values given for NoEcho parameters."""
    given = (parameter for parameter in parameters if parameter.secret and not parameter.kept)
    return [source._replace(secret=parameter.name) for parameter in given for source in inputs_of(parameter.value)]


def _when_taken(
    source: Input, resolved: Resolved, deployed: Deployed, stack: Stack, pins: Pins, last_update: datetime
) -> datetime:
    """Return the time since which the stack surely holds the value that the SSM parameter had then.

    An update can leave a resource alone although the value behind its reference is new.
    """
    if source.secret in pins.parameters:
        return last_update
    if not source.secret and source.name in pins.versions:
        return stack.updated or last_update
    users = {name for name, body in resolved.resources.items() if _takes(body, source)}
    updates = (item["LastUpdatedTimestamp"] for item in deployed.resources or () if item["LogicalResourceId"] in users)
    return min([last_update, *updates])


def _takes(resource: Mapping[str, object], source: Input) -> bool:
    """Tell whether a resource uses the input, directly or through the NoEcho parameter that holds it."""
    return takes_secret(resource, [source.secret]) if source.secret else source in inputs_of(resource)


def _compare(source: Input, current: Reply, pins: Pins, taken: datetime) -> _SsmComparison:
    """Compare an SSM parameter as it is now with what the stack took at the time `taken`."""
    modified: bool = current["LastModifiedDate"] > taken
    if source.secret:
        return _SsmComparison(is_newer=modified, send_version=modified or source.secret in pins.parameters)
    if source.name not in pins.versions:
        return _SsmComparison(is_newer=modified, send_version=modified)
    if current["Version"] != pins.versions[source.name]:
        return _SsmComparison(is_newer=True, send_version=True)
    # A parameter that was deleted and created again can have the same version. Then only a reference without a
    # version differs from the deployed one.
    return _SsmComparison(is_newer=modified, send_version=not modified)


def _is_stack_newer(aws: TaskAws, source: Input, last_update: datetime) -> bool | None:
    """Tell whether the stack that provides an input changed after `last_update`, or None if the read is denied."""
    aws = aws.in_region(source.region) if source.region else aws
    state_left = net_effect_at(aws, STACK, STACK.address(source.name)).state
    if state_left and state_left.get("deployment"):
        aws.need("cloudformation:DescribeStacks", {"StackName": source.name})
        return True
    with aws.unless_denied():
        producer = find_stack(aws, source.name)
        changed = producer and (producer.updated or producer.created)
        return bool(changed and changed > last_update)
    return None
