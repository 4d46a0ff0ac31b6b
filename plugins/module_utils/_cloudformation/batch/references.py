"""References to the outputs of other stacks, such as {stack: network, output: VpcId}."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from ..._policy.language.document import listed
from ..._values.errors import TaskError
from ..._values.inputs import require_format
from ..._values.trees import walk
from ..._values.unknown import UNKNOWN, UNKNOWN_PATTERN
from ..read.outputs import Outputs
from ..spec import StackSpec, as_topics, require_stack_name
from ..storage import BUCKET_NAME


class OutputReference(NamedTuple):
    stack: str
    output: str
    # Empty where the reference gives none.
    region: str = ""


OutputsFor = Callable[[OutputReference], Outputs]

# The options beside the parameters that can take an output, each with its field of the spec.
SETTINGS = {"role_arn": "role_arn", "notification_arns": "topics", "template_bucket": "template_bucket"}


def references_in(parameters: Mapping[str, Any]) -> list[OutputReference]:
    """Return the references among the values, after checking their form."""
    return [_parse(name, node) for name, value in parameters.items() for node in walk(value) if _is_reference(node)]


def refers_to(value: Any, stack: object, region: object) -> bool:
    """Tell whether a value takes an output of the entry with this name and this region of its own."""
    references = (node for node in walk(value) if _is_reference(node))
    return any(one.get("stack") == stack and one.get("region") in (None, region) for one in references)


def outputs_taken(parameters: Mapping[str, Any]) -> dict[str, list[str]]:
    """Name the outputs that each parameter refers to, as in network.VpcId. An approved plan pins these."""
    by_parameter = {name: references_in({name: value}) for name, value in parameters.items()}
    return {
        name: [".".join(filter(None, (one.region, one.stack, one.output))) for one in references]
        for name, references in by_parameter.items()
        if references
    }


def split_off_references(options: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return an entry's options with an unknown value for each setting that refers to an output, and those settings.

    Fail on a reference in any other option, where it would be sent as text.
    """
    referring = {}
    for name, value in options.items():
        if name in SETTINGS and any(map(_is_reference, listed(value))):
            referring[name] = listed(value) if name == "notification_arns" else value
            continue
        # A stack may well have the tags "stack" and "output".
        nodes = (node for node in walk(value) if node is not options.get("tags"))
        is_misplaced = any(isinstance(node, Mapping) and {"stack", "output"} <= node.keys() for node in nodes)
        if is_misplaced and name not in ("template_parameters", "template_body"):
            raise TaskError(f"{name} refers to an output, which only template_parameters, {', '.join(SETTINGS)} can.")
    if several := [
        name for name, value in referring.items() if name != "notification_arns" and isinstance(value, list)
    ]:
        raise TaskError(f"{several[0]} takes one value, and no list.")
    return {**options, **dict.fromkeys(referring, UNKNOWN)}, referring


def with_settings(spec: StackSpec, referring: Mapping[str, Any], outputs_for: OutputsFor) -> StackSpec:
    """Return the spec with the outputs that its settings refer to."""
    values, with_secrets = _resolved(referring, outputs_for)
    if with_secrets:
        raise TaskError(f"{min(with_secrets)} takes an output that is built from a secret, which only a parameter can.")
    require_format(
        "template_bucket", values.get("template_bucket"), f"{BUCKET_NAME}|{UNKNOWN_PATTERN}", "give a bucket's name"
    )
    if "notification_arns" in values:
        values["notification_arns"] = as_topics(values["notification_arns"])
    return replace(spec, **{SETTINGS[name]: value for name, value in values.items()})


def with_outputs(spec: StackSpec, outputs_for: OutputsFor) -> StackSpec:
    """Return the spec with each reference in its parameters replaced by the output that it names."""
    parameters, with_secrets = _resolved(spec.parameters, outputs_for)
    return replace(spec, parameters=parameters, secret_parameters=frozenset(with_secrets))


def _resolved(values: Mapping[str, Any], outputs_for: OutputsFor) -> tuple[dict[str, Any], set[str]]:
    """Return parameters or settings with their references replaced, and the names of those that take a secret."""
    with_secrets = set()

    def look_up(name: str, reference: OutputReference) -> str:
        outputs = outputs_for(reference)
        if reference.output in outputs.secret:
            with_secrets.add(name)
        try:
            return outputs.value(reference.output, f"stack {reference.stack}")
        except TaskError as error:
            raise TaskError(f"{_option(name)}: {error}.") from None

    def resolved(name: str, value: Any) -> Any:
        if _is_reference(value):
            return look_up(name, _parse(name, value))
        if isinstance(value, list):
            # An output can hold a list only as text with commas.
            parts = (resolved(name, item).split(",") if _is_reference(item) else [item] for item in value)
            return [item for part in parts for item in part]
        if isinstance(value, Mapping):
            return {key: resolved(name, item) for key, item in value.items()}
        return value

    return {name: resolved(name, value) for name, value in values.items()}, with_secrets


def _option(name: str) -> str:
    """No parameter has a setting's name, since none can have an underscore."""
    return name if name in SETTINGS else f"template_parameters.{name}"


def _is_reference(value: Any) -> bool:
    return isinstance(value, Mapping) and not value.keys().isdisjoint({"stack", "output"})


def _parse(parameter: str, value: Mapping[str, Any]) -> OutputReference:
    has_its_keys = {"stack", "output"} <= value.keys() <= set(OutputReference._fields)
    if not has_its_keys or not all(text and isinstance(text, str) for text in value.values()):
        raise TaskError(
            f"{_option(parameter)} refers to an output. That takes stack and output, and perhaps region, each as text."
        )
    require_stack_name(value["stack"])
    return OutputReference(**value)
