"""A stack in the journal: what a task leaves there, and how a later task reads it.

Only a deployment that is predicted is stored. One that has happened, CloudFormation describes better.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from dataclasses import asdict, replace
from datetime import datetime, timezone
from typing import Any

from ..._engine.context import TaskAws
from ..._engine.model.effect import Effect
from ..._engine.model.kinds import Address
from ..._engine.reads.effects import net_effect_at
from ..._kinds.stacks import STACK
from ..._policy.language.document import Document
from ..._values.secrets import WITHHELD, withhold
from ..._values.trees import map_texts
from ..._values.unknown import UNKNOWN, has_unknown
from ..spec import StackSpec
from ..template.model import Template
from ..template.resolve import resolve
from ..template.syntax import write_tree
from .deployed import Deployed, find_resources, known_values
from .stack import Stack, find_idle_stack, read_policy
from .state import StackState
from .wanted import Wanted

_Stored = Mapping[str, Any]


def stack_effects(address: Address, after: StackState, secrets: Collection[str]) -> Iterator[Effect]:
    """Yield the effect on the stack. A change set that awaits review has none, unless the stack is live."""
    if after.stack is None:
        yield Effect(STACK, address, {"exists": False})
    elif after.live:
        is_predicted = after.live.is_only_predicted
        # A task that deploys nothing passes on the deployment that an earlier one predicted.
        wanted = after.wanted if after.outdated and not after.proposed else None
        state = {
            "exists": True,
            "protected": after.live.protected,
            "policy": after.policy or None,
            "deployment": _store(replace(after.deployed, stack=after.live), wanted, secrets) if is_predicted else None,
        }
        yield Effect(STACK, address, state)


def current_stack(aws: TaskAws, name: str, timeout: int) -> tuple[Stack | None, Deployed | None]:
    """Return the stack after the earlier tasks, and what they would have deployed to it, if anything."""
    stored = net_effect_at(aws, STACK, STACK.address(name)).state
    if stored is None:
        return find_idle_stack(aws, name, timeout), None
    aws.need("cloudformation:DescribeStacks", {"StackName": name})
    if not stored["exists"]:
        return None, None
    if stored["deployment"] is None:
        stack = find_idle_stack(aws, name, timeout)
        return stack and replace(stack, protected=stored["protected"]), None
    for action in ("cloudformation:GetTemplate", "cloudformation:ListStackResources"):
        aws.need(action, {"StackName": name})
    deployed = _restore(aws, stored["deployment"], name)
    return deployed.stack, deployed


def current_policy(aws: TaskAws, spec: StackSpec, stack: Stack) -> Document:
    """Return the stack policy after the earlier tasks. CloudFormation is asked only if this task sets one."""
    stored = net_effect_at(aws, STACK, STACK.address(spec.name)).state
    if spec.policy is not None:
        aws.need("cloudformation:GetStackPolicy", {"StackName": stack.stack_id})
    if stored and stored["policy"]:
        return dict(stored["policy"])
    if spec.policy is None or has_unknown(stack.stack_id):
        return {}
    return read_policy(aws, stack.stack_id)


def _store(deployed: Deployed, wanted: Wanted | None, secrets: Collection[str]) -> _Stored:
    """Return a predicted deployment as plain data, with an unknown value in place of all that may hold a secret."""
    stack = deployed.stack
    if stack is None:
        parameters = {parameter.name: parameter.stored for parameter in wanted.parameters} if wanted else {}
        stack = Stack(UNKNOWN, UNKNOWN, parameters=parameters)
    # Where the new template could not be read, `deployed` still has the old one.
    resolved = wanted.resolved if wanted else deployed.resolved
    secret_outputs = deployed.secret_outputs()
    stack = replace(
        stack,
        created=None,
        updated=None,
        export_names={},
        outputs={name: UNKNOWN if name in secret_outputs else value for name, value in stack.outputs.items()},
        resolved={name: value for name, value in stack.resolved.items() if name not in stack.secret_names},
    )
    children = deployed.children if resolved else {}
    return {
        "stack": {**_hide(asdict(stack), secrets), "stack_id": stack.stack_id},
        "template": _text_without_secrets(resolved.template, stack, secrets) if resolved else None,
        "children": {
            name: _store(child, wanted.children.get(name) if wanted else None, secrets)
            for name, child in children.items()
        },
    }


def _text_without_secrets(template: Template, stack: Stack, secrets: Collection[str]) -> str | None:
    text = write_tree(_hide(template.without_secrets(stack.secret_names), secrets))
    # A secret that is written as a number or a key is still in there.
    return text if withhold(text, secrets) == text else None


def _hide(tree: Any, secrets: Collection[str]) -> Any:
    """Make each text that holds a secret unknown. A verdict on access then allows for whatever it is."""
    return map_texts(withhold(tree, secrets), lambda text: UNKNOWN if text == WITHHELD else text)


def _restore(aws: TaskAws, stored: _Stored, name: str) -> Deployed:
    stack = Stack(**stored["stack"])
    stack_id = stack.stack_id
    if stack_id == UNKNOWN:
        identity = aws.identity
        place = f"arn:{identity.partition}:cloudformation:{aws.connection.region}:{identity.account}"
        stack_id = f"{place}:stack/{name}/{UNKNOWN}"
    # The predicted deployment has taken its inputs, such as SSM parameters, as they are now.
    now = datetime.fromtimestamp(aws.clock.now(), timezone.utc)
    stack = replace(stack, stack_id=stack_id, status=UNKNOWN, created=now, topics=tuple(stack.topics))
    template = Template(stored["template"], own=False) if stored["template"] else None
    return Deployed(
        stack,
        resolve(template, known_values(template, stack, stack.secret_names)) if template else None,
        [] if has_unknown(stack_id) else find_resources(aws, stack_id),
        {child: _restore(aws, of_child, f"{name}-{child}") for child, of_child in stored["children"].items()},
    )
