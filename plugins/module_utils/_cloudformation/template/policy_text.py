"""Turn the functions that remain in a resolved template into text, unknown where it has to be."""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from ..._policy.statements import UNKNOWN, unknown_text
from .model import NESTED_STACK, Template
from .resolve import resolve
from .syntax import as_text


class _Naming(NamedTuple):
    property: str
    # What follows the partition.
    arn: str
    ref_is_arn: bool = False


_HERE = "{region}:{account}"
_NAMINGS = {
    "AWS::DynamoDB::Table": _Naming("TableName", f"dynamodb:{_HERE}:table/{{name}}"),
    "AWS::ECR::Repository": _Naming("RepositoryName", f"ecr:{_HERE}:repository/{{name}}"),
    "AWS::EFS::FileSystem": _Naming("", f"elasticfilesystem:{_HERE}:file-system/{{name}}"),
    "AWS::Events::Rule": _Naming("", f"events:{_HERE}:rule/{{name}}"),
    "AWS::IAM::Group": _Naming("GroupName", "iam::{account}:group{path}{name}"),
    "AWS::IAM::ManagedPolicy": _Naming("ManagedPolicyName", "iam::{account}:policy{path}{name}", True),
    "AWS::IAM::OIDCProvider": _Naming("Url", "iam::{account}:oidc-provider/{name}", True),
    "AWS::IAM::Role": _Naming("RoleName", "iam::{account}:role{path}{name}"),
    "AWS::IAM::SAMLProvider": _Naming("Name", "iam::{account}:saml-provider/{name}", True),
    "AWS::IAM::User": _Naming("UserName", "iam::{account}:user{path}{name}"),
    "AWS::KMS::Key": _Naming("", f"kms:{_HERE}:key/{{name}}"),
    "AWS::Kinesis::Stream": _Naming("Name", f"kinesis:{_HERE}:stream/{{name}}"),
    "AWS::Lambda::Function": _Naming("FunctionName", f"lambda:{_HERE}:function:{{name}}"),
    "AWS::Logs::LogGroup": _Naming("LogGroupName", f"logs:{_HERE}:log-group:{{name}}:*"),
    "AWS::S3::Bucket": _Naming("BucketName", "s3:::{name}"),
    "AWS::SNS::Topic": _Naming("TopicName", f"sns:{_HERE}:{{name}}", True),
    "AWS::SQS::Queue": _Naming("QueueName", f"sqs:{_HERE}:{{name}}"),
    "AWS::SecretsManager::Secret": _Naming("", f"secretsmanager:{_HERE}:secret:{{name}}", True),
    "AWS::StepFunctions::StateMachine": _Naming("StateMachineName", f"states:{_HERE}:stateMachine:{{name}}", True),
}
# The same arguments give the same value. An export cannot change while a stack imports it.
_PURE = ("Fn::ImportValue", "Fn::Join", "Fn::Select", "Fn::Split", "Fn::Base64", "Fn::Cidr", "Fn::GetAZs")
_DYNAMIC_REFERENCE = re.compile(r"\{\{resolve:([\w-]+):[^{}]*\}\}")
_PINNED = re.compile(r"\{\{resolve:ssm(-secure)?:[^:]+:\d+\}\}")
# A parameter's value that holds unknown text is wrapped in this, so that no condition is decided by it.
_WRAPPER = "Fn::Unknown"


class Deployment:
    """One side of a change. Unknown text is the same on both sides only when its value is sure to be."""

    def __init__(self, side: str, tree: dict[str, Any] | None, parameters: Mapping[str, str]) -> None:
        self._side = side
        self._template = Template("", tree=tree or {"Resources": {}})
        self._values = _values(self._template, parameters)
        resolved = resolve(self._template, self._values)
        self.resources = dict(resolved.resources)
        self._unsettled = resolved.shared
        self._references: dict[tuple[str, str], str] = {}

    def kind(self, name: str) -> str:
        return as_text(self.resources[name].get("Type"))

    def properties(self, name: str) -> dict[str, Any]:
        properties = self.text(self.resources[name].get("Properties") or {})
        return properties if isinstance(properties, dict) else {}

    def doubt(self, name: str) -> str | None:
        """If it is not sure that the resource is there, return unknown text that changes when that may."""
        resource = self.resources[name]
        if "Condition" in resource or "*" in name or isinstance(self.text(resource.get("Properties") or {}), str):
            return unknown_text(name, _digest(self.text([resource, self._unsettled])))
        return None

    def inputs(self) -> str:
        """Return a digest of all that a macro gets to see."""
        parameters = [self._values.get(name, self._side) for name in self._template.declarations]
        return _digest([self._template.tree, parameters])

    def text(self, node: Any) -> Any:
        """Return the node with text in the place of each function and each other scalar."""
        if isinstance(node, list):
            return [self.text(item) for item in node if item != {"Ref": "AWS::NoValue"}]
        if not isinstance(node, dict):
            return _DYNAMIC_REFERENCE.sub(self._dynamic, as_text(node))
        match list(node.items()):
            case [("Ref", str(name))]:
                return self.reference(name)
            case [("Fn::GetAtt", [str(name), str(attribute)])]:
                return self.reference(name, attribute)
            case [("Fn::Join", ["", list(parts)])]:
                return self.text("".join(as_text(self.text(part)) for part in parts))
            case [(function, argument)] if function == "Ref" or function.startswith("Fn::"):
                return self._call(function, self.text(argument))
        return {self._key(key, item): self.text(item) for key, item in node.items()}

    def _key(self, key: str, value: Any) -> str:
        """A condition key whose value may come to AWS::NoValue may not be tested at all."""
        return f"{key}{self.text(value)}" if ":" in key and isinstance(value, dict) and "Fn::If" in value else key

    def reference(self, name: str, attribute: str = "") -> str:
        if (name, attribute) not in self._references:
            # A resource that refers to itself finds this, and ends.
            self._references[name, attribute] = unknown_text(name, self._side)
            self._references[name, attribute] = self._reference(name, attribute)
        return self._references[name, attribute]

    def _reference(self, name: str, attribute: str) -> str:
        label = f"{name}.{attribute}" if attribute else name
        if name.startswith("AWS::"):
            return as_text(self._values.get(name, unknown_text(name.removeprefix("AWS::"))))
        if name not in self.resources or self.kind(name) == NESTED_STACK:
            return unknown_text(label, self._side)
        kind, written = self.kind(name), self.resources[name].get("Properties")
        written = written if isinstance(written, dict) else {}
        is_custom = not kind.startswith("AWS::") or kind.endswith("::CustomResource")
        if is_custom or attribute not in ("", "Arn", "TopicArn") or any(key.startswith("Fn::") for key in written):
            return unknown_text(label, _digest([kind, self.text(written)]))
        if kind not in _NAMINGS:
            names = {key: value for key, value in written.items() if key.endswith(("Name", "Identifier"))}
            return unknown_text(label, _digest([kind, self.text(names)]))
        naming = _NAMINGS[kind]
        physical = as_text(self.text(written.get(naming.property))).removeprefix("https://") or unknown_text(name)
        if not attribute and not naming.ref_is_arn:
            return unknown_text(f"{name}.Url", _digest(physical)) if kind == "AWS::SQS::Queue" else physical
        partition, region, account = (self.reference(f"AWS::{one}") for one in ("Partition", "Region", "AccountId"))
        path = self.text(written.get("Path", "/"))
        return f"arn:{partition}:" + naming.arn.format(region=region, account=account, path=path, name=physical)

    def _call(self, function: str, argument: Any) -> str:
        if function == _WRAPPER:
            return as_text(argument)
        if function == "Fn::ToJsonString":
            return json.dumps(argument)
        label = argument if function == "Fn::ImportValue" and UNKNOWN not in str(argument) else function
        if function in ("Fn::If", "Fn::FindInMap"):
            argument = [argument, self.text(self._unsettled)]
        elif function not in _PURE:
            argument = [argument, self._side]
        return unknown_text(as_text(label).removeprefix("Fn::"), _digest([function, argument]))

    def _dynamic(self, found: re.Match[str]) -> str:
        return unknown_text(found[1], _digest([found.group(), _PINNED.fullmatch(found.group()) is None and self._side]))


def _values(template: Template, parameters: Mapping[str, str]) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for name, text in parameters.items():
        declared = template.declarations.get(name)
        if UNKNOWN in text:
            values[name] = {_WRAPPER: text}
        elif declared is None:
            values[name] = text
        elif not declared.no_echo:
            values[name] = [item.strip() for item in text.split(",")] if "List" in declared.kind else text
    return values


def _digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=as_text).encode()).hexdigest()[:16]
