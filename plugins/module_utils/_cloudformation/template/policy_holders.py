"""Find the policies of a template, and the role, user, group or resource that each belongs to."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ..._policy.document import listed
from ..._policy.statements import EFS_DEFAULT, UNKNOWN, Kind
from .policy_text import Deployment

MANAGED_POLICY = "AWS::IAM::ManagedPolicy"

_IDENTITIES = {"AWS::IAM::Role": "role", "AWS::IAM::User": "user", "AWS::IAM::Group": "group"}
_ATTACHED = ("AWS::IAM::Policy", MANAGED_POLICY, *(f"{kind}Policy" for kind in _IDENTITIES))
# A policy that is a resource of its own: what it is for, and the property that names that.
_SEPARATE = {
    "AWS::Lambda::Permission": ("function", "FunctionName"),
    "AWS::Lambda::LayerVersionPermission": ("layer", "LayerVersionArn"),
    "AWS::Events::EventBusPolicy": ("event bus", "EventBusName"),
    "AWS::Kinesis::ResourcePolicy": ("stream", "ResourceArn"),
    "AWS::S3::BucketPolicy": ("bucket", "Bucket"),
    "AWS::SNS::TopicInlinePolicy": ("topic", "TopicArn"),
    "AWS::SNS::TopicPolicy": ("topic", "Topics"),
    "AWS::SQS::QueueInlinePolicy": ("queue", "Queue"),
    "AWS::SQS::QueuePolicy": ("queue", "Queues"),
    "AWS::SecretsManager::ResourcePolicy": ("secret", "SecretId"),
}
_NOUNS = {"AWS::KMS::Key": "key", "AWS::EFS::FileSystem": "file system", "AWS::ECR::Repository": "repository"}
_POLICY_PROPERTIES = (
    *("PolicyDocument", "KeyPolicy", "FileSystemPolicy", "RepositoryPolicyText", "ResourcePolicy", "AccessPolicy"),
    *("AccessPolicies", "InlinePolicy", "Policy"),
)
_PERMISSION_KEYS = {
    "SourceArn": ("ArnLike", "aws:SourceArn"),
    "SourceAccount": ("StringEquals", "aws:SourceAccount"),
    "PrincipalOrgID": ("StringEquals", "aws:PrincipalOrgID"),
    "OrganizationId": ("StringEquals", "aws:PrincipalOrgID"),
    "EventSourceToken": ("StringEquals", "lambda:EventSourceToken"),
    "FunctionUrlAuthType": ("StringEquals", "lambda:FunctionUrlAuthType"),
    "InvokedViaFunctionUrl": ("Bool", "lambda:InvokedViaFunctionUrl"),
}


class Subject(NamedTuple):
    noun: str
    # A logical id, or the name of something outside the stack.
    name: str
    kind: Kind


@dataclass
class Holding:
    """A document here can still be JSON text, or unknown text."""

    documents: dict[str, Any] = field(default_factory=dict)
    # The ARNs of managed policies that are not in the template.
    attached: set[str] = field(default_factory=set)
    # A document, or the ARN of one.
    boundary: Any = None
    doubts: set[str] = field(default_factory=set)


class Holders:
    def __init__(self, deployment: Deployment) -> None:
        self._deployment = deployment
        self.holdings: dict[Subject, Holding] = {}
        # The managed policies that something in the template uses.
        self.used: set[str] = set()
        names = list(deployment.resources)
        self._ids = {
            (deployment.kind(name), deployment.reference(name, way)): name for name in names for way in ("", "Arn")
        }
        memberships = [pair for name in names for pair in self._read(name)]
        for user, group in memberships:
            self._join(user, group)

    def holding(self, subject: Subject) -> Holding:
        """Where a resource has no policy, AWS gives some kinds a default one."""
        default = None
        if subject.name in self._deployment.resources and subject.kind == "resource":
            root = {"Effect": "Allow", "Principal": {"AWS": self._root()}, "Action": "kms:*", "Resource": "*"}
            default = {
                "AWS::EFS::FileSystem": EFS_DEFAULT,
                "AWS::KMS::Key": {"Statement": root},
                "AWS::EC2::VPCEndpoint": {"Statement": {**root, "Principal": "*", "Action": "*"}},
            }.get(self._deployment.kind(subject.name))
        return self.holdings.get(subject) or Holding({"the default policy": default} if default else {})

    def _root(self) -> str:
        partition, account = map(self._deployment.reference, ("AWS::Partition", "AWS::AccountId"))
        return f"arn:{partition}:iam::{account}:root"

    def _read(self, name: str) -> Iterator[tuple[Holding, str]]:
        """Note the resource's policies, and yield each user that it puts in a group, with the group's name."""
        kind, properties = self._deployment.kind(name), self._deployment.properties(name)
        if kind in _IDENTITIES:
            holding = self._identity(name, _IDENTITIES[kind], properties)
            yield from ((holding, str(group)) for group in listed(properties.get("Groups", [])))
        elif kind == "AWS::IAM::UserToGroupAddition":
            for user in listed(properties.get("Users", [UNKNOWN])):
                yield self._of(name, "user", self._id("user", user), "identity"), str(properties.get("GroupName"))
        elif kind in _ATTACHED:
            self._attached(name, kind == MANAGED_POLICY, properties)
        elif kind == "AWS::SSO::PermissionSet":
            self._permission_set(name, properties)
        elif kind in _SEPARATE:
            noun, key = _SEPARATE[kind]
            document = next(_documents(properties), ("", None))[1] or _permission(properties)
            for target in listed(properties.get(key, "default")):
                holding = self._of(name, noun, self._id(noun, target), "resource")
                if holding.documents and kind.endswith("Policy") and noun != "event bus":
                    holding.doubts.add("it has several policies, of which the last to be written wins")
                holding.documents[f"policy {name}"] = document
        else:
            for place, document in _documents(properties):
                names_callers = "Principal" in str(document) or (isinstance(document, str) and UNKNOWN in document)
                holder = self._of(name, _NOUNS.get(kind, "resource"), name, "resource" if names_callers else "identity")
                holder.documents[f"the {place}"] = document

    def _of(self, source: str, noun: str, name: str, kind: Kind) -> Holding:
        holding = self.holdings.setdefault(Subject(noun, name, kind), Holding())
        if doubt := self._deployment.doubt(source):
            holding.doubts.add(f"{doubt} depends on a value that is not known")
        return holding

    def _id(self, noun: str, reference: Any) -> str:
        """Return the logical id of what is referred to, if it is in the template."""
        suffix = f"::{noun.replace(' ', '')}"
        found = (
            name for (kind, text), name in self._ids.items() if text == reference and kind.lower().endswith(suffix)
        )
        # A name from outside is quoted, so that it is never taken for a logical id.
        return next(found, repr(reference))

    def _identity(self, name: str, noun: str, properties: dict[str, Any]) -> Holding:
        holding = self._of(name, noun, name, "identity")
        for index, policy in enumerate(listed(properties.get("Policies", []))):
            policy = policy if isinstance(policy, dict) else {"PolicyDocument": policy}
            _put_inline(holding, policy.get("PolicyName", index), policy.get("PolicyDocument"))
        for arn in map(str, listed(properties.get("ManagedPolicyArns", []))):
            if own := self._own_policy(arn):
                holding.documents[f"managed policy {own[0]}"] = own[1]
            else:
                holding.attached.add(arn)
        if boundary := properties.get("PermissionsBoundary"):
            holding.boundary = (self._own_policy(str(boundary)) or ("", boundary))[1]
        if noun == "role":
            trust = properties.get("AssumeRolePolicyDocument", {})
            self._of(name, noun, name, "trust").documents["the trust policy"] = trust
        return holding

    def _permission_set(self, name: str, properties: dict[str, Any]) -> None:
        holding = self._of(name, "permission set", name, "identity")
        holding.documents["the inline policy"] = properties.get("InlinePolicy", {})
        holding.attached.update(map(str, listed(properties.get("ManagedPolicies", []))))
        for key in ("CustomerManagedPolicyReferences", "PermissionsBoundary"):
            if properties.get(key):
                holding.doubts.add(f"its {key}, {properties[key]}, is looked up in other accounts")

    def _own_policy(self, arn: str) -> tuple[str, Any] | None:
        if (name := self._ids.get((MANAGED_POLICY, arn))) is None:
            return None
        self.used.add(name)
        return name, self._deployment.properties(name).get("PolicyDocument", UNKNOWN)

    def _attached(self, name: str, is_managed: bool, properties: dict[str, Any]) -> None:
        document = properties.get("PolicyDocument", UNKNOWN)
        if is_managed or not properties:
            self._of(name, "managed policy" if is_managed else "policy", name, "identity").documents["the policy"] = (
                document
            )
        for noun in _IDENTITIES.values():
            for target in listed(properties.get(f"{noun.title()}s", properties.get(f"{noun.title()}Name", []))):
                holding = self._of(name, noun, self._id(noun, target), "identity")
                if is_managed:
                    self.used.add(name)
                    holding.documents[f"managed policy {name}"] = document
                else:
                    _put_inline(holding, properties.get("PolicyName", name), document)

    def _join(self, user: Holding, group_name: str) -> None:
        name = self._id("group", group_name)
        if name not in self._deployment.resources:
            user.doubts.add(f"the policies of group {group_name} are not in the template")
        group = self.holdings.get(Subject("group", name, "identity"), Holding())
        user.documents.update({f"{label} of group {name}": document for label, document in group.documents.items()})
        user.attached |= group.attached
        user.doubts |= group.doubts


def _put_inline(holding: Holding, name: object, document: Any) -> None:
    label = f"inline policy {name}"
    if holding.documents.setdefault(label, document) != document:
        holding.doubts.add(f"{label} is defined twice")
        holding.documents[f"{label} ({len(holding.documents)})"] = document


def _documents(node: Any, place: str = "") -> Iterator[tuple[str, Any]]:
    """Yield whatever looks like a policy, at any depth, with its place."""
    if isinstance(node, str):
        *parents, name = place.split(".")
        if len(parents) <= 1 and name in _POLICY_PROPERTIES and (UNKNOWN in node or '"Statement"' in node):
            yield place, node
    elif isinstance(node, dict) and _is_policy(node):
        yield place, node if place else {"Version": "2012-10-17", "Statement": node["Statement"]}
    else:
        for key, item in node.items() if isinstance(node, dict) else enumerate(node):
            yield from _documents(item, f"{place}.{key}" if place else str(key))


def _is_policy(node: dict[str, Any]) -> bool:
    """A firewall's rule has a Statement too, but no Effect."""
    return any(isinstance(one, str) or "Effect" in one for one in listed(node.get("Statement", [])))


def _permission(properties: dict[str, Any]) -> Any:
    """Return the statement that AWS makes of a permission's properties."""
    if "Principal" not in properties:
        return UNKNOWN
    principal = str(properties["Principal"])
    condition: dict[str, dict[str, Any]] = {}
    for name, (operator, key) in _PERMISSION_KEYS.items():
        if name in properties:
            condition.setdefault(operator, {})[key] = properties[name]
    if isinstance(extra := properties.get("Condition"), dict):
        condition[str(extra.get("Type"))] = {str(extra.get("Key")): extra.get("Value")}
    kind = "Service" if principal.endswith((".amazonaws.com", ".amazonaws.com.cn", ".amazon.com")) else "AWS"
    statement = {"Effect": "Allow", "Principal": {kind: principal}, "Action": properties.get("Action", "*")}
    return {"Statement": {**statement, "Condition": condition}}
