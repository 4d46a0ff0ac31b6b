"""The outputs that name a resource to which the template gives a policy, such as a bucket.

Until the resource exists, such an output is a named placeholder. A later task that takes it finds the policy there.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from ..._values.unknown import unknown_text
from .resolve import Resolved, as_mapping, names_in

# The properties in which a resource has its own policy, and those by which a policy names what it is for.
_OWN_POLICIES = ("KeyPolicy", "FileSystemPolicy", "RepositoryPolicyText")
_TARGETS = ("Bucket", "Queue", "Queues", "Topics", "TopicArn", "SecretId")
_NAMING_ATTRIBUTES = ("Arn", "QueueName", "QueueUrl", "TopicName", "TopicArn", "KeyId", "FileSystemId", "Id")


class ProtectedOutput(NamedTuple):
    logical_id: str
    placeholder: str


def protected_outputs(stack: str, resolved: Resolved) -> dict[str, ProtectedOutput]:
    """Return those of a stack's outputs that are the name, the id or the ARN of such a resource."""
    protected = {name for logical_id, body in resolved.resources.items() for name in _protected_by(logical_id, body)}
    start = f"{resolved.values.get('AWS::Region')}.{stack}"
    outputs = {}
    for output, body in () if resolved.template.is_opaque else resolved.outputs.items():
        match body.get("Value"):
            case {"Ref": str(name)} if name in protected and name in resolved.resources:
                outputs[output] = ProtectedOutput(name, unknown_text(f"{start}.{name}"))
            case {"Fn::GetAtt": [str(name), str(attribute)]} if name in protected and attribute in _NAMING_ATTRIBUTES:
                outputs[output] = ProtectedOutput(name, unknown_text(f"{start}.{name}.{attribute}"))
    return outputs


def _protected_by(logical_id: str, body: Mapping[str, Any]) -> Iterator[str]:
    properties = as_mapping(body.get("Properties"))
    if properties.keys() & _OWN_POLICIES:
        yield logical_id
    if str(body.get("Type")).endswith("Policy"):
        yield from (referent.name for referent in names_in([properties.get(key) for key in _TARGETS]))
