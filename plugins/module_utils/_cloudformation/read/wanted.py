"""What a task wants a stack and its nested stacks to hold."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from functools import cached_property, partial
from typing import Any

from ..._aws.bucket_keys import is_keyed_by_content
from ..._engine.context import TaskAws
from ..._values.errors import TaskError
from ..._values.parallel import Once
from ..._values.secrets import MASK
from ..._values.unknown import UNKNOWN, has_unknown
from ..secrets.flow import SecretFlow
from ..storage import NoSuchObjectError, StoredTemplate, fetch_template
from ..template import sam
from ..template.inputs import Input
from ..template.likeness import reads_the_same
from ..template.model import ParameterDeclaration, Template
from ..template.resolve import NestedStack, Resolved, is_scalar, resolve, takes_secret
from ..template.syntax import as_text
from .deployed import Deployed
from .moving_inputs import read_inputs
from .parameters import Parameter
from .ssm_parameters import read_ssm_parameters
from .stack import pseudo_parameters

# CloudFormation's default quota for an account and region.
_MOST_STACKS = 2000
_MOST_RESOURCES = 25_000
# S3 gives times in whole seconds.
_ROUNDING = timedelta(seconds=1)


@dataclass(frozen=True)
class Wanted:
    """The content that is wanted for one stack.

    `resolved` is None where the template could not be read.
    """

    resolved: Resolved | None = None
    parameters: tuple[Parameter, ...] = ()
    # By parameter name. None when the value cannot be read.
    ssm_values: Mapping[str, str | None] = field(default_factory=dict)
    # Whether each is newer than the stack, or None when that cannot be read.
    inputs: Mapping[Input, bool | None] = field(default_factory=dict)
    children: Mapping[str, Wanted] = field(default_factory=dict)
    # Set where the template is the very object that was deployed, whatever question marks it reads back with.
    same_object: bool = False
    # The current version of each SSM parameter among the inputs that is to be sent with its version.
    ssm_versions: Mapping[Input, int] = field(default_factory=dict)

    @cached_property
    def secret_flow(self) -> SecretFlow:
        """Where secrets go in this stack. Only one whose real text the task has can be masked."""
        secrets = [parameter for parameter in self.parameters if parameter.secret]
        maskable = [
            secret.name
            for secret in secrets
            if not (secret.kept or secret.holds_other_secret)
            and "{{resolve:" not in secret.value
            and secret.value != MASK
        ]
        return SecretFlow(self, [secret.name for secret in secrets], maskable)

    @property
    def given_secrets(self) -> list[str]:
        """The names of the NoEcho parameters that do not keep their deployed value."""
        return [parameter.name for parameter in self.parameters if parameter.secret and not parameter.kept]

    @property
    def unknown_parameters(self) -> list[str]:
        """The names of the parameters whose new value cannot be compared with the old."""
        known = self.resolved.values if self.resolved else {}
        unknown = [one.name for one in self.parameters if not one.secret and one.name not in known]
        unread = [name for name, value in self.ssm_values.items() if value is None]
        return [*self.given_secrets, *unknown, *unread]

    @property
    def changing_inputs(self) -> list[Input]:
        """The inputs that are newer than the stack, or that could not be read."""
        return [source for source, newer in self.inputs.items() if newer is not False]

    @cached_property
    def expanded(self) -> Wanted:
        """The same, with what SAM makes in place of SAM's resources."""
        children = {name: child.expanded for name, child in self.children.items()}
        return replace(self, resolved=self.resolved and sam.expanded(self.resolved), children=children)


class _TreeSize:
    """Counts stacks and resources while they are read, and refuses too many.

    A few templates that each nest the next twice make a very large tree.
    """

    def __init__(self) -> None:
        self._stacks = self._resources = 0

    def add(self, resolved: Resolved) -> None:
        self._stacks += 1
        self._resources += len(resolved.resources)
        if self._stacks > _MOST_STACKS or self._resources > _MOST_RESOURCES:
            raise TaskError(
                f"With its nested stacks, the template makes more than {_MOST_STACKS:,} stacks or "
                f"{_MOST_RESOURCES:,} resources. A template counts each time that it is nested."
            )


@dataclass(frozen=True)
class WantedReader:
    """Resolves a template with its parameters, and fetches and resolves its nested stacks."""

    aws: TaskAws
    # An update descends into all nested stacks, so this time holds for the whole tree.
    inputs_taken: datetime | None
    pseudo: Mapping[str, str]
    # Templates that need not be fetched: by URL, or by a nested stack's path, such as Child/Grandchild.
    known_templates: Mapping[str, Template | None]
    # These two are shared with the readers of the nested stacks.
    size: _TreeSize = field(default_factory=_TreeSize)
    fetched: Once[StoredTemplate] = field(default_factory=Once)

    def read(
        self,
        template: Template | None,
        parameters: tuple[Parameter, ...],
        deployed: Deployed,
        path: str = "",
        ancestor_urls: Collection[str] = (),
    ) -> Wanted:
        """Return what is wanted of one stack and all below it.

        `path` is empty for the root stack, and otherwise ends in a slash. `ancestor_urls` are the templates that nest
        this one.
        """
        ssm_values = self._ssm_values(parameters)
        if template is None:
            return Wanted(None, parameters, ssm_values)
        pseudo = pseudo_parameters(deployed.stack.stack_id) if deployed.stack else self.pseudo
        resolved = resolve(template, {**pseudo, **_known_values(parameters, ssm_values, deployed)})
        self.size.add(resolved)
        secrets = [parameter.name for parameter in parameters if parameter.secret]
        child_reader = replace(self, pseudo={name: value for name, value in pseudo.items() if name != "AWS::StackName"})
        old = deployed.resolved.nested() if deployed.resolved else {}
        nested = resolved.nested()

        def read_child(name: str) -> Wanted:
            held = deployed.children.get(name)
            return child_reader._child(nested[name], old.get(name), held, secrets, path + name, ancestor_urls)

        children = self.aws.for_each(read_child, nested)
        inputs = read_inputs(self.aws, resolved, parameters, deployed, self.inputs_taken)
        return Wanted(resolved, parameters, ssm_values, inputs.newer, children, ssm_versions=inputs.versions)

    def _child(
        self,
        nested: NestedStack,
        old: NestedStack | None,
        deployed: Deployed | None,
        secrets: Collection[str],
        path: str,
        ancestor_urls: Collection[str],
    ) -> Wanted:
        """Read a nested stack. `old` is how the deployed parent declares it, and `secrets` are the parent's."""
        url = nested.location if isinstance(nested.location, str) else None
        # Only a condition that we cannot decide ends a template that nests itself.
        if url in ancestor_urls and not deployed:
            return Wanted()
        deployed = deployed or Deployed()
        same_location = bool(old and old.location == nested.location)
        template, same_object = self._child_template(nested.location, path, deployed, same_location)
        if template is None:
            return Wanted()
        parameters = tuple(
            _child_parameter(name, declared, nested, old, deployed, secrets)
            for name, declared in template.declarations.items()
        )
        wanted = self.read(template, parameters, deployed, f"{path}/", (*ancestor_urls, url or ""))
        return replace(wanted, same_object=same_object)

    def _child_template(
        self, location: Any, path: str, deployed: Deployed, same_location: bool
    ) -> tuple[Template | None, bool]:
        """Return a nested stack's template, and whether it is the very object that was deployed."""
        held = deployed.resolved.template if deployed.resolved and same_location else None
        if not isinstance(location, str):
            # A version of an application in the Serverless Application Repository never changes.
            is_versioned = isinstance(location, dict) and "SemanticVersion" in location
            return (held if is_versioned else None), True
        fixed = same_location and is_keyed_by_content(location)
        if template := self.known_templates.get(path) or self.known_templates.get(location):
            return template, fixed
        if held and fixed:
            return held, True
        try:
            stored = self.fetched.get(location, partial(fetch_template, self.aws, location))
        except NoSuchObjectError:
            # An object that has expired since holds nothing newer.
            return held, True
        if not (same_location and stored.modified and self.inputs_taken):
            return stored.template, False
        return stored.template, stored.modified + _ROUNDING <= self.inputs_taken

    def _ssm_values(self, parameters: Iterable[Parameter]) -> dict[str, str | None]:
        """Return the value behind each parameter of an SSM type, or None where it is secret or cannot be read."""
        named = [parameter for parameter in parameters if parameter.declared.names_ssm_parameter]
        found = read_ssm_parameters(self.aws, (parameter.value for parameter in named if not parameter.secret)) or {}
        values: dict[str, str | None] = {}
        for parameter in named:
            is_readable = parameter.value in found and not parameter.secret
            values[parameter.name] = found[parameter.value]["Value"] if is_readable else None
        return values


def _known_values(
    parameters: Iterable[Parameter], ssm_values: Mapping[str, str | None], deployed: Deployed
) -> dict[str, Any]:
    """Return what a Ref gives for each parameter whose value is known and not secret."""
    values = {}
    for parameter in parameters:
        text = ssm_values.get(parameter.name, parameter.stored)
        if text is None and deployed.stack and parameter.as_deployed:
            # An SSM value that cannot be read is reported as an uncertainty, and must not show as a difference.
            text = deployed.stack.resolved.get(parameter.name)
        if text is not None and not parameter.secret and not has_unknown(text):
            values[parameter.name] = parameter.declared.value_of(text)
    return values


def _child_parameter(
    name: str,
    declared: ParameterDeclaration,
    nested: NestedStack,
    old: NestedStack | None,
    deployed: Deployed,
    secrets: Collection[str],
) -> Parameter:
    """Return a nested stack's parameter, from what its parent passes.

    A value that only a deployment can work out counts as kept if the parent's expression for it is unchanged.
    """
    held = deployed.stack.parameters.get(name) if deployed.stack else None
    value = nested.parameters.get(name)
    if takes_secret(value, secrets):
        declared = replace(declared, no_echo=True)
    if value is None:
        before = deployed.resolved.template.declarations.get(name) if deployed.resolved else None
        kept = declared.no_echo and before is not None and reads_the_same(before.default, declared.default)
        return Parameter(name, declared, held, kept=kept)
    if is_scalar(value) and not declared.no_echo and "{{resolve:" not in as_text(value):
        return Parameter(name, declared, held, sent=as_text(value))
    kept = held is not None and old is not None and reads_the_same(old.parameters.get(name), value)
    return Parameter(name, declared, held, sent=None if kept else UNKNOWN, kept=kept)


def as_deployed(wanted: Wanted, old: Deployed) -> Deployed:
    """Return what the stack holds once `wanted` is deployed. If that template could not be read, `old` stands."""
    if wanted.resolved is None:
        return old
    children = {name: as_deployed(child, old.children.get(name, Deployed())) for name, child in wanted.children.items()}
    return Deployed(resolved=wanted.resolved, children=children)
