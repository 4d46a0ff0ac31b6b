"""Finding out, after a deployment, that CloudFormation fetched something other than what was judged.

It reads objects in S3 and SSM parameters by itself, and a request cannot pin all of those.
"""

from __future__ import annotations

from collections.abc import Iterator

from ..._engine.context import TaskAws
from ..._values.errors import TaskError
from ..read.deployed import Deployed, read_deployed
from ..read.stack import Stack
from ..read.state import StackState
from ..read.wanted import Wanted
from ..spec import StackSpec
from ..template.likeness import reads_the_same
from ..template.resolve import walk_stacks


def check_deployed_content(aws: TaskAws, stack: Stack, state: StackState, spec: StackSpec) -> TaskError | None:
    """Read the stack again, and return an error if it holds other templates or SSM values than were judged."""
    wanted = state.wanted
    if not (wanted.children or wanted.ssm_values or "TemplateURL" in state.source.params):
        return None
    deployed = read_deployed(aws, stack)
    held = dict(walk_stacks(deployed))
    if any(judged and not held.get(path) for path, judged in walk_stacks(wanted)):
        aws.task.warnings.append(
            f"It was not checked whether {spec.title} holds the templates that were judged, since one of them could "
            "not be read back. Allow cloudformation:GetTemplate and cloudformation:ListStackResources."
        )
    mismatches = list(_mismatches(wanted, deployed, ""))
    if not mismatches:
        return None
    return TaskError(
        f"CloudFormation deployed {spec.title} with something other than what was judged, which was replaced in the "
        f"meantime: {', '.join(mismatches)}. Look at what the stack holds now, and review again."
    )


def _mismatches(wanted: Wanted, deployed: Deployed, path: str) -> Iterator[str]:
    judged, held = wanted.resolved, deployed.resolved
    if judged and held and not reads_the_same(judged.template.tree, held.template.tree):
        yield f"the template of {path[:-1] or 'the stack'}"
    taken = deployed.stack.resolved if deployed.stack else {}
    for name, value in wanted.ssm_values.items():
        if value is not None and not reads_the_same(value, taken.get(name, value)):
            yield f"the SSM value behind parameter {path}{name}"
    for name, child in wanted.children.items():
        yield from _mismatches(child, deployed.children.get(name, Deployed()), f"{path}{name}/")
