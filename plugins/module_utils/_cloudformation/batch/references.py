"""References in template_parameters to the outputs of other stacks, such as {stack: network, output: VpcId}."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from ..._values.errors import TaskError
from ..._values.trees import walk
from ..read.outputs import Outputs
from ..spec import StackSpec, require_stack_name


class OutputReference(NamedTuple):
    stack: str
    output: str
    # Empty where the reference gives none.
    region: str = ""


def references_in(parameters: Mapping[str, Any]) -> list[OutputReference]:
    """Return the references among the values, after checking their form."""
    return [_parse(name, node) for name, value in parameters.items() for node in walk(value) if _is_reference(node)]


def outputs_taken(parameters: Mapping[str, Any]) -> dict[str, list[str]]:
    """Name the outputs that each parameter refers to, as in network.VpcId. An approved plan pins these."""
    by_parameter = {name: references_in({name: value}) for name, value in parameters.items()}
    return {
        name: [".".join(filter(None, (one.region, one.stack, one.output))) for one in references]
        for name, references in by_parameter.items()
        if references
    }


def refuse_misplaced_references(options: Mapping[str, Any]) -> None:
    """Fail on a reference in another of an entry's options, where it would be sent as text."""
    for name, value in options.items():
        # A stack may well have the tags "stack" and "output".
        nodes = (node for node in walk(value) if node is not options.get("tags"))
        is_misplaced = any(isinstance(node, Mapping) and {"stack", "output"} <= node.keys() for node in nodes)
        if is_misplaced and name not in ("template_parameters", "template_body"):
            raise TaskError(f"{name} refers to an output, which only template_parameters can.")


def with_outputs(spec: StackSpec, outputs_for: Callable[[OutputReference], Outputs]) -> StackSpec:
    """Return the spec with each reference replaced by the output that it names."""
    with_secrets = set()

    def look_up(parameter: str, reference: OutputReference) -> str:
        outputs = outputs_for(reference)
        if reference.output in outputs.secret:
            with_secrets.add(parameter)
        try:
            return outputs.value(reference.output, f"stack {reference.stack}")
        except TaskError as error:
            raise TaskError(f"template_parameters.{parameter}: {error}.") from None

    def resolved(parameter: str, value: Any) -> Any:
        if _is_reference(value):
            return look_up(parameter, _parse(parameter, value))
        if isinstance(value, list):
            # An output can hold a list only as text with commas.
            parts = (resolved(parameter, item).split(",") if _is_reference(item) else [item] for item in value)
            return [item for part in parts for item in part]
        if isinstance(value, Mapping):
            return {key: resolved(parameter, item) for key, item in value.items()}
        return value

    parameters = {name: resolved(name, value) for name, value in spec.parameters.items()}
    return replace(spec, parameters=parameters, secret_parameters=frozenset(with_secrets))


def _is_reference(value: Any) -> bool:
    return isinstance(value, Mapping) and not value.keys().isdisjoint({"stack", "output"})


def _parse(parameter: str, value: Mapping[str, Any]) -> OutputReference:
    has_its_keys = {"stack", "output"} <= value.keys() <= set(OutputReference._fields)
    if not has_its_keys or not all(text and isinstance(text, str) for text in value.values()):
        raise TaskError(
            f"template_parameters.{parameter} refers to an output. That takes stack and output, and perhaps region, "
            "each as text."
        )
    require_stack_name(value["stack"])
    return OutputReference(**value)
