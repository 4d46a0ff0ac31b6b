"""The resources of a stack that are not as the stack left them. The result and the report have the same form."""

from __future__ import annotations

from typing import NamedTuple, TypedDict


class PropertyDrift(TypedDict):
    # Such as /Tags/0/Value.
    path: str
    expected: str
    actual: str


class ResourceDrift(TypedDict):
    # Inside a nested stack this is a path, such as Child/Queue.
    logical_resource_id: str
    physical_resource_id: str
    resource_type: str
    # "modified" or "deleted".
    status: str
    differences: list[PropertyDrift]


class DetectedDrift(NamedTuple):
    """What drift detection has found. It holds no secret."""

    resources: list[ResourceDrift]
    # What could not be checked, and why.
    gaps: list[str]
    # How many differences, or deleted resources, the task has asked to hide.
    ignored: int = 0


def drift_sentences(drift: ResourceDrift) -> list[str]:
    """Say how a resource has drifted, with a line for each property."""
    title = f"{drift['logical_resource_id']} ({drift['resource_type']})"
    lines = [
        f"{title} has {one['actual']} at {one['path']}, and should have {one['expected']}"
        for one in drift["differences"]
    ]
    return lines or [f"{title} was {drift['status']} outside the stack"]
