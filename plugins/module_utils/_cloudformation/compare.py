"""Same, different or unknown: what reading can tell about a stack."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from .._aws.tags import Tags
from .parameters import Parameter
from .spec import StackSpec
from .state import Stack
from .template.model import Likeness, Template, as_read_back, has_dynamic_reference

IS_NO_ECHO = "is NoEcho"


@dataclass(frozen=True)
class Content:
    """What the task would deploy. `template` is None when it cannot be read."""

    template: Template | None = None
    parameters: tuple[Parameter, ...] = ()
    # By parameter name. None when the value cannot be read.
    ssm_values: Mapping[str, str | None] = field(default_factory=dict)
    tags: Tags = field(default_factory=dict)

    def blind_spots(self) -> Iterator[str]:
        """Yield what can make two deployments of this same content differ."""
        yield from self.template.blind_spots() if self.template else ["the template could not be read"]
        for parameter in self.parameters:
            if parameter.secret and not parameter.kept:
                yield f"parameter {parameter.name} {IS_NO_ECHO}"
            elif has_dynamic_reference(parameter.value):
                yield f"parameter {parameter.name} is a dynamic reference"
            elif parameter.names_ssm_parameter and self.ssm_values.get(parameter.name) is None:
                yield f"the SSM value behind parameter {parameter.name} could not be read"


@dataclass(frozen=True)
class Comparison:
    differences: tuple[str, ...] = ()
    doubts: tuple[str, ...] = ()
    likeness: Likeness | None = None


def compare(stack: Stack, deployed: Template | None, content: Content, spec: StackSpec) -> Comparison:
    differences, doubts = [], list(content.blind_spots())

    def check(subject: str, current: object, wanted: object) -> None:
        if as_read_back(current) != as_read_back(wanted):
            differences.append(subject)
        elif current != wanted:
            doubts.append(f"{subject} has text that reads back as ?")

    likeness = content.template.likeness(deployed) if content.template and deployed else None
    if likeness is Likeness.DIFFERENT:
        differences.append("the template")
    elif likeness is Likeness.SAME_WHERE_READABLE:
        doubts.append("the template has text that reads back as ?")
    elif likeness is Likeness.PERHAPS_COSMETIC:
        doubts.append("only the template's Description, Metadata or quoting differs")
    elif content.template and not deployed:
        doubts.append("the deployed template could not be read")

    for parameter in content.parameters:
        subject = f"parameter {parameter.name}"
        if parameter.deployed is None:
            differences.append(subject)
        elif not parameter.secret:
            check(subject, parameter.comparable(parameter.deployed), parameter.comparable(parameter.value))
        if (value := content.ssm_values.get(parameter.name)) is not None:
            check(f"the SSM value behind {subject}", stack.resolved.get(parameter.name), value)

    check("tags", stack.tags, content.tags)
    if spec.role_arn and spec.role_arn != stack.role_arn:
        differences.append("role_arn")
    if spec.topics not in (None, stack.topics):
        differences.append("notification_arns")
    if stack.left_unfinished:
        differences.append(f"the status ({stack.status})")
    return Comparison(tuple(differences), tuple(doubts), likeness)
