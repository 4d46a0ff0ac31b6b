"""From the task's template_parameters to what CloudFormation is sent."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from ..._values.errors import TaskError
from ..._values.secrets import MASK
from ..template.model import ParameterDeclaration
from .stack import Stack

_BOOLEAN_WORDS = {True: ("true", "yes", "on"), False: ("false", "no", "off")}


@dataclass(frozen=True)
class Parameter:
    """A template parameter, with the value that the stack holds and the value that the task sends."""

    name: str
    declared: ParameterDeclaration = field(repr=False)
    deployed: str | None
    # The value to send, or else whether to keep the deployed one. With neither, the template's default applies.
    sent: str | None = field(default=None, repr=False)
    kept: bool = False
    # Whether the value is an output that another stack has built from a secret. AWS may quote just that part.
    holds_other_secret: bool = False

    @property
    def value(self) -> str:
        """The value that the deployment will use. For a secret that is kept, this is the mask."""
        if self.kept:
            return self.deployed or ""
        if self.sent is not None:
            return self.sent
        return self.declared.default or ""

    @property
    def secret(self) -> bool:
        return self.declared.no_echo or self.deployed == MASK

    @property
    def as_deployed(self) -> bool:
        """Whether the stack already holds this value.

        CloudFormation drops a value's last line break, and the spaces around the items of a list.
        """
        forms = [self.declared.value_of(text) for text in (self.value, self.value.removesuffix("\n"))]
        return self.deployed is not None and self.declared.value_of(self.deployed) in forms

    @property
    def stored(self) -> str:
        """The value that DescribeStacks will show after the deployment."""
        if self.secret:
            return MASK
        return str(self.deployed) if self.as_deployed else self.value


def resolve_parameters(
    supplied: Mapping[str, Any],
    declarations: Mapping[str, ParameterDeclaration],
    stack: Stack | None,
    template_given: bool,
    keep_secrets: bool = False,
) -> tuple[Parameter, ...]:
    """Decide for each declared parameter whether it is sent, kept or left to its default.

    With `keep_secrets`, a NoEcho parameter that the stack already has keeps its value.
    """
    if undeclared := [name for name in supplied if name not in declarations]:
        raise TaskError(
            f"template_parameters has {', '.join(undeclared)}, which the template does not declare. "
            f"It declares: {', '.join(declarations) or 'no parameters'}."
        )
    deployed = stack.parameters if stack else {}
    if keep_secrets:
        supplied = {name: supplied[name] for name in supplied if not (declarations[name].no_echo and name in deployed)}
    parameters = tuple(
        _resolve(name, declared, deployed.get(name), supplied, template_given)
        for name, declared in declarations.items()
    )
    if missing := [p.name for p in parameters if p.sent is None and not p.kept and p.declared.default is None]:
        raise TaskError(f"template_parameters lacks {', '.join(missing)}, for which the template has no default.")
    return parameters


def with_other_secrets(parameters: Sequence[Parameter], names: Collection[str]) -> tuple[Parameter, ...]:
    """Mark the parameters that take another stack's secret, and refuse one that CloudFormation would show."""
    for parameter in parameters:
        if parameter.name in names and not parameter.declared.no_echo:
            raise _invalid(
                parameter.name,
                "takes an output that is built from a secret, and would show it. Declare the parameter NoEcho",
            )
    return tuple(replace(parameter, holds_other_secret=parameter.name in names) for parameter in parameters)


def guess_declarations(
    supplied: Mapping[str, Any], stack: Stack | None, template_given: bool
) -> dict[str, ParameterDeclaration]:
    """Make up declarations for a template that cannot be read.

    A parameter that is not known to echo is taken for a secret.
    """
    deployed, resolved = (stack.parameters, stack.resolved) if stack else ({}, {})
    kept = [name for name, value in deployed.items() if value == MASK or not template_given]
    return {
        name: ParameterDeclaration(
            "AWS::SSM::Parameter::Value<String>" if name in resolved else "String",
            no_echo=deployed.get(name, MASK) == MASK,
        )
        for name in (*supplied, *kept)
    }


def to_request(parameters: tuple[Parameter, ...], pinned_values: Mapping[str, str]) -> list[dict[str, Any]]:
    """Return the Parameters of a request.

    `pinned_values` are sent in place of the parameters' own.
    """
    request: list[dict[str, Any]] = []
    for parameter in parameters:
        value = pinned_values.get(parameter.name, parameter.sent)
        if value is not None:
            request.append({"ParameterKey": parameter.name, "ParameterValue": value})
        elif parameter.kept:
            request.append({"ParameterKey": parameter.name, "UsePreviousValue": True})
    return request


def supplied_texts(value: Any) -> list[str]:
    """Return each text in an entry of template_parameters, so that it can be masked."""
    if isinstance(value, Mapping):
        return supplied_texts(value.get("value"))
    if isinstance(value, list):
        items = [text for item in value for text in supplied_texts(item)]
        return [*items, ",".join(items)]
    return [] if value is None else [str(value)]


def _resolve(
    name: str, declared: ParameterDeclaration, deployed: str | None, supplied: Mapping[str, Any], template_given: bool
) -> Parameter:
    if name not in supplied:
        keep = declared.no_echo or declared.default is None or not template_given
        return Parameter(name, declared, deployed, kept=keep and deployed is not None)

    value, keep = supplied[name], False
    if isinstance(value, Mapping):
        if not value or set(value) - {"value", "use_previous_value"}:
            raise _invalid(name, "is a mapping, which may hold only value and use_previous_value. Use to_json for JSON")
        keep = str(value.get("use_previous_value")).lower() in _BOOLEAN_WORDS[True]
        value = value.get("value")
    if (keep or value == MASK) and deployed is not None:
        return Parameter(name, declared, deployed, kept=True)
    if value == MASK:
        raise _invalid(name, "is the mask that CloudFormation shows in place of a secret. Give the real value")
    if keep and value is None:
        # There is no previous value to keep, so the default applies.
        return Parameter(name, declared, deployed)
    return Parameter(name, declared, deployed, sent=_as_parameter_text(name, value, declared, deployed))


def _as_parameter_text(name: str, value: Any, declared: ParameterDeclaration, deployed: str | None) -> str:
    """Turn a YAML value into text. A boolean is spelt as the allowed or deployed values spell it."""
    if isinstance(value, list):
        items = [_as_parameter_text(name, item, declared, deployed) for item in value]
        if any("," in item for item in items):
            raise _invalid(name, "has an item with a comma, which CloudFormation would split in two")
        return ",".join(items)
    if isinstance(value, bool):
        known = (*declared.allowed, *(deployed or "").split(","))
        return next((word for word in known if word.lower() in _BOOLEAN_WORDS[value]), str(value).lower())
    if isinstance(value, float) and declared.kind not in ("Number", "List<Number>"):
        raise _invalid(name, "is a float, and YAML drops digits from those (1.30 becomes 1.3): quote it")
    if value is None or isinstance(value, Mapping):
        raise _invalid(name, 'is null or holds a mapping. Give text, "" for an empty value, or leave it out')
    return str(value)


def _invalid(name: str, problem: str) -> TaskError:
    return TaskError(f"template_parameters.{name} {problem}.")
