"""The names and ARNs that a template's roles, users, groups, managed policies and instance profiles have in IAM."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Protocol

from ..._values.arns import last_segment
from ..._values.unknown import unknown_text
from .resolve import ANY_ITEM, Resolved, StackTree, as_mapping, is_scalar, takes_secret, walk_stacks
from .syntax import as_text


class _Type(NamedTuple):
    # As in an ARN.
    noun: str
    name_property: str
    # The other properties that CloudFormation changes by making a new resource.
    replaced_by: tuple[str, ...] = ()


ROLE_TYPE = "AWS::IAM::Role"
MANAGED_POLICY_TYPE = "AWS::IAM::ManagedPolicy"
INSTANCE_PROFILE_TYPE = "AWS::IAM::InstanceProfile"

_TYPES = {
    ROLE_TYPE: _Type("role", "RoleName", ("Path",)),
    "AWS::IAM::User": _Type("user", "UserName"),
    "AWS::IAM::Group": _Type("group", "GroupName"),
    MANAGED_POLICY_TYPE: _Type("policy", "ManagedPolicyName", ("Path", "Description")),
    INSTANCE_PROFILE_TYPE: _Type("instance-profile", "InstanceProfileName", ("Path",)),
}


class DeployedTree(Protocol):
    """A deployed stack, with the summaries of its resources."""

    @property
    def resolved(self) -> Resolved | None: ...

    @property
    def resources(self) -> Sequence[Mapping[str, Any]] | None: ...

    @property
    def children(self) -> Mapping[str, DeployedTree]: ...


class IamName(NamedTuple):
    """One resource in IAM. A name that only the deployment will tell is a placeholder, the same in every task."""

    name: str
    path: str
    arn: str


def has_iam_resources(stacks: StackTree) -> bool:
    """Tell whether a stack, or one that is nested in it, has a resource of IAM."""
    templates = (resolved for _path, resolved in walk_stacks(stacks) if resolved)
    bodies = (body for resolved in templates for body in resolved.resources.values())
    return any(as_text(body.get("Type")).startswith("AWS::IAM::") for body in bodies)


def gives_policies(stacks: StackTree) -> bool:
    """Tell whether a stack, or one that is nested in it, has a resource of IAM, a function, or any policy."""
    texts = (resolved.template.text for _path, resolved in walk_stacks(stacks) if resolved)
    return has_iam_resources(stacks) or any("Statement" in text or "AWS::Lambda::Function" in text for text in texts)


def made_up_name(stack: str, logical_id: str, resource_type: str, partition: str, account: str) -> IamName | None:
    """Return a name for an IAM resource that `IamNames` leaves out. Any other type gives None."""
    kind = _TYPES.get(resource_type)
    name = unknown_text(f"unnamed.{stack.replace('/', '.')}.{logical_id}")
    return kind and IamName(name, "/", f"arn:{partition}:iam::{account}:{kind.noun}/{name}")


class IamNames:
    """The IAM resources of a stack and of its nested stacks, and the values that are just their names or ARNs.

    `stack` is the path of a nested stack, as in app/Child. `deployed` is what the stack has now, if it exists.
    """

    def __init__(self, stack: str, tree: StackTree, deployed: DeployedTree | None) -> None:
        self._resolved = tree.resolved
        self.by_logical_id = dict(_names(stack, tree.resolved, deployed)) if tree.resolved else {}
        old_children = deployed.children if deployed else {}
        self.children = {
            name: IamNames(f"{stack}/{name}", child, old_children.get(name)) for name, child in tree.children.items()
        }

    def text_of(self, value: Any) -> str | None:
        """Return the text of a resolved value, if it is the name or the ARN of one of these resources."""
        names, resources = self.by_logical_id, self._resolved.resources if self._resolved else {}
        match value:
            case {"Ref": str(logical_id)} if logical_id in names:
                is_policy = resources[logical_id].get("Type") == MANAGED_POLICY_TYPE
                return names[logical_id].arn if is_policy else names[logical_id].name
            case {"Fn::GetAtt": [str(logical_id), "Arn" | "PolicyArn"]} if logical_id in names:
                return names[logical_id].arn
            case {"Fn::GetAtt": [str(child), str(attribute)]} if child in self.children:
                return self.children[child].outputs().get(attribute.removeprefix("Outputs."))
        return None

    def outputs(self) -> dict[str, str]:
        """Return the outputs that are sure to be such a name or ARN."""
        if self._resolved is None or self._resolved.template.is_opaque:
            return {}
        certain = {name: body.get("Value") for name, body in self._resolved.outputs.items() if "Condition" not in body}
        return self._texts(certain)

    def passed_to(self, child: str) -> dict[str, str]:
        """Return the parameters of a nested stack that are such a name or ARN."""
        nested = self._resolved.nested().get(child) if self._resolved else None
        return self._texts(nested.parameters) if nested else {}

    def _texts(self, values: Mapping[str, Any]) -> dict[str, str]:
        return {name: text for name, value in values.items() if (text := self.text_of(value)) is not None}


def _names(stack: str, resolved: Resolved, deployed: DeployedTree | None) -> Iterator[tuple[str, IamName]]:
    """Name a template's own IAM resources. One whose path or existence is unresolved is left out."""
    old = deployed.resolved if deployed else None
    summaries = (deployed.resources if deployed else None) or ()
    physical_ids = {item["LogicalResourceId"]: item.get("PhysicalResourceId", "") for item in summaries}
    partition, account, region = (resolved.values.get(f"AWS::{name}") for name in ("Partition", "AccountId", "Region"))
    for logical_id, body in resolved.resources.items():
        kind = _TYPES.get(as_text(body.get("Type")))
        properties = as_mapping(body.get("Properties"))
        path = properties.get("Path", "/")
        is_unresolved = "Condition" in body or ANY_ITEM in logical_id or any(":" in key for key in properties)
        if kind is None or is_unresolved or not is_scalar(path):
            continue
        name = properties.get(kind.name_property, "")
        if name == "" or not is_scalar(name):
            before = old.resources.get(logical_id) if old else None
            is_kept = before is not None and _identity(before, kind) == _identity(body, kind)
            if is_kept and takes_secret(name, resolved.template.declarations):
                # Only a secret parameter stays unresolved in a deployed stack, and IAM's name would give it away.
                continue
            unknown = unknown_text(f"{region}.{stack.replace('/', '.')}.{logical_id}")
            name = (is_kept and last_segment(physical_ids.get(logical_id, ""))) or unknown
        arn = f"arn:{partition}:iam::{account}:{kind.noun}{as_text(path)}{as_text(name)}"
        yield logical_id, IamName(as_text(name), as_text(path), arn)


def _identity(resource: Mapping[str, Any], kind: _Type) -> list[Any]:
    """Return all that CloudFormation cannot change without replacing the resource."""
    properties = {"Path": "/", **as_mapping(resource.get("Properties"))}
    return [resource.get("Type"), *(properties.get(key) or None for key in (kind.name_property, *kind.replaced_by))]
