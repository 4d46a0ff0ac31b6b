"""What a stack and its nested stacks hold now."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

from ..._aws.client import Aws
from ..._aws.replies import Reply
from ..._values.secrets import WITHHELD
from ..._values.unknown import has_unknown
from ..secrets.flow import SecretFlow
from ..template import sam
from ..template.model import NESTED_STACK, Pins, Template
from ..template.resolve import Resolved, resolve, takes_secret
from ..template.ssm_versions import unpinned_value, without_versions
from ..template.syntax import TemplateError
from .stack import Stack, find_stack, pseudo_parameters, read_resources, read_template_text


@dataclass(frozen=True)
class Deployed:
    """A stack with its template, resources and nested stacks. Each part is None where it could not be read."""

    stack: Stack | None = None
    resolved: Resolved | None = None
    resources: list[Reply] | None = None
    children: Mapping[str, Deployed] = field(default_factory=dict)

    @property
    def pins(self) -> Pins:
        """The SSM references that the last deployment sent with a version."""
        return self.resolved.template.pins if self.resolved else Pins()

    @property
    def is_unfinished(self) -> bool:
        """Whether a failure has left it with a template that was deployed only in part."""
        return self.stack is not None and self.stack.left_unfinished

    @cached_property
    def secret_flow(self) -> SecretFlow:
        """Where secrets go in this stack.

        No read gives the text of a deployed secret, so none of them can be masked.
        """
        return SecretFlow(self, self.stack.secret_names if self.stack else ())

    @cached_property
    def expanded(self) -> Deployed:
        """The same, with what SAM makes in place of SAM's resources."""
        children = {name: child.expanded for name, child in self.children.items()}
        return replace(self, resolved=self.resolved and sam.expanded(self.resolved), children=children)

    def secret_outputs(self) -> set[str]:
        """Name the outputs that may hold a secret."""
        return set(filter(self.secret_flow.reaches_output, self.stack.outputs if self.stack else ()))


def read_deployed(aws: Aws, stack: Stack, inherited_secrets: Collection[str] = ()) -> Deployed:
    """Read the template and resources of a stack and of its nested stacks.

    `inherited_secrets` names the parameters to which the parent passes a secret.
    """
    secrets = {*inherited_secrets, *stack.secret_names}
    template, resources = aws.together(
        partial(read_template, aws, StackName=stack.stack_id), partial(find_resources, aws, stack.stack_id)
    )
    if template and template.pins.parameters:
        parameters = {name: unpinned_value(name, value, template.pins) for name, value in stack.parameters.items()}
        stack = replace(stack, parameters=parameters)
    resolved = resolve(template, known_values(template, stack, secrets)) if template else None
    nested = resolved.nested() if resolved else {}
    if resources is None:
        return Deployed(stack, resolved, None, dict.fromkeys(nested, Deployed()))
    child_ids = {one["LogicalResourceId"]: one["PhysicalResourceId"] for one in resources if _is_nested_stack(one)}

    def read_child(name: str) -> Deployed:
        child = None
        with aws.unless_denied():
            child = find_stack(aws, child_ids[name])
        passed = nested[name].parameters if name in nested else {}
        inherited = [key for key, value in passed.items() if takes_secret(value, secrets)]
        return read_deployed(aws, child, inherited) if child else Deployed()

    return Deployed(stack, resolved, resources, aws.for_each(read_child, child_ids))


def _is_nested_stack(resource: Reply) -> bool:
    """Tell whether a resource's summary is that of a nested stack which exists."""
    exists = bool(resource.get("PhysicalResourceId")) and resource["ResourceStatus"] != "DELETE_COMPLETE"
    return exists and resource["ResourceType"] == NESTED_STACK


def read_template(aws: Aws, **owner: str) -> Template | None:
    """Read the template of the stack or change set that `owner` names, without the SSM versions that we put in.

    Return None when the read is denied, or the text is not one that we can parse.
    """
    with aws.unless_denied(), suppress(TemplateError):
        return without_versions(Template.stored(read_template_text(aws, **owner)))
    return None


def find_resources(aws: Aws, stack_id: str) -> list[Reply] | None:
    """Return the summaries of a stack's resources, or None if the caller may not list them."""
    with aws.unless_denied():
        return read_resources(aws, stack_id)
    return None


def withheld(outputs: Mapping[str, str], secret: Collection[str]) -> dict[str, str]:
    """Return the outputs with a placeholder for the value of each that `secret` names."""
    return {name: WITHHELD if name in secret else value for name, value in outputs.items()}


def withholding_warnings(title: str, deployed: Deployed) -> list[str]:
    """Return a warning if outputs are withheld only because the template could not be read."""
    if deployed.resolved or not deployed.secret_outputs():
        return []
    return [
        f"All outputs of {title} are withheld: it has NoEcho parameters, and its template could not be read to see "
        "where they go. Allow cloudformation:GetTemplate."
    ]


def known_values(template: Template, stack: Stack, secrets: Collection[str]) -> dict[str, str | list[str]]:
    """Return what a Ref gives for each parameter and pseudo parameter whose value is known and not secret."""
    values = {}
    for name, declared in template.declarations.items():
        if name in secrets or declared.no_echo:
            continue
        text = stack.resolved.get(name) if declared.names_ssm_parameter else stack.parameters.get(name)
        if text is not None and not has_unknown(text):
            values[name] = declared.value_of(text)
    return {**pseudo_parameters(stack.stack_id), **values}
