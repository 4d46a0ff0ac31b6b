"""Collect the policies of a template under the role, user, group or resource that each belongs to."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from typing import Any

from ..._kinds.resource_policies import FILE_SYSTEM, KEY, REPOSITORY
from ..._policy.language.document import Document, PolicyError, listed, parse
from ..._policy.language.statements import EFS_DEFAULT, PolicyKind, statements
from ..._policy.model.names import THE_POLICY, TRUST, PolicyRef, Slot
from ..._values.unknown import UNKNOWN, has_unknown
from ..template.iam_names import MANAGED_POLICY_TYPE
from .policy_documents import policy_documents
from .policy_resources import POLICY_RESOURCES, PolicyResource, policy_of
from .rendered import Deployment
from .subjects import (
    GROUP,
    MANAGED_POLICY,
    PERMISSION_SET,
    ROLE,
    UNRESOLVED_POLICY,
    USER,
    Holder,
    SubjectPolicies,
    SubjectType,
)

_GROUP_ADDITION_TYPE = "AWS::IAM::UserToGroupAddition"
_PERMISSION_SET_TYPE = "AWS::SSO::PermissionSet"
_IDENTITY_TYPES = {"AWS::IAM::Role": ROLE, "AWS::IAM::User": USER, "AWS::IAM::Group": GROUP}
# Policies that are resources of their own, and that name the identities that they are for.
_IDENTITY_POLICY_TYPES = (
    "AWS::IAM::Policy",
    MANAGED_POLICY_TYPE,
    "AWS::IAM::RolePolicy",
    "AWS::IAM::UserPolicy",
    "AWS::IAM::GroupPolicy",
)
# What a report calls a resource with a policy among its properties, where that is not just "resource".
_NOUNS = {"AWS::KMS::Key": KEY.name, "AWS::EFS::FileSystem": FILE_SYSTEM.name, "AWS::ECR::Repository": REPOSITORY.name}

# The types whose properties are read here one by one. In any other, the policies are searched for.
MODELLED_TYPES = frozenset(
    (*_IDENTITY_TYPES, *_IDENTITY_POLICY_TYPES, *POLICY_RESOURCES, _GROUP_ADDITION_TYPE, _PERMISSION_SET_TYPE)
)
# The types that another resource can refer to by name alone, without a Ref.
NAMED_IAM_TYPES = frozenset((*_IDENTITY_TYPES, MANAGED_POLICY_TYPE))


class PolicyHolders:
    """The subjects to which one deployment gives policies, and those policies.

    `new` has the logical ids of the IAM resources that are yet to be created. `only` limits it to what some resources
    give. In the methods, `source` is the logical id of the resource that is being read.
    """

    def __init__(self, deployment: Deployment, new: Collection[str] = (), only: Collection[str] = ()) -> None:
        self._deployment = deployment
        self._new = new
        self._logical_ids = _index_by_reference(deployment)
        self.by_subject: dict[Holder, SubjectPolicies] = {}
        # The names of the subjects outside the template, by what Holder calls them.
        self.outside_names: dict[str, str] = {}
        for name in only or deployment.resources:
            self._read_resource(name)
        for policies in self.by_subject.values():
            policies.unread.update(self._injection_risks(policies))

    def policies_of(self, subject: Holder) -> SubjectPolicies:
        return self.by_subject.get(subject, SubjectPolicies())

    def _read_resource(self, source: str) -> None:
        resource_type = self._deployment.type_of(source)
        properties = self._deployment.properties(source)
        if resource_type in _IDENTITY_TYPES:
            self._read_identity(source, _IDENTITY_TYPES[resource_type], properties)
        elif resource_type == _GROUP_ADDITION_TYPE:
            self._read_group_addition(source, properties)
        elif resource_type in _IDENTITY_POLICY_TYPES:
            self._read_identity_policy(source, properties, is_managed=resource_type == MANAGED_POLICY_TYPE)
        elif resource_type == _PERMISSION_SET_TYPE:
            self._read_permission_set(source, properties)
        elif resource_type in POLICY_RESOURCES:
            self._read_policy_resource(source, POLICY_RESOURCES[resource_type], properties)
        else:
            self._read_embedded_policies(source, resource_type)

    def _read_identity(self, source: str, identity_type: SubjectType, properties: dict[str, Any]) -> None:
        """Read a role, a user or a group."""
        policies = self._own_policies(source, identity_type, "identity")
        for index, inline in enumerate(listed(properties.get("Policies", []))):
            if isinstance(inline, dict):
                policies.add_inline(source, inline.get("PolicyName", index), inline.get("PolicyDocument"))
            else:
                # A placeholder for the whole entry.
                policies.add_inline(source, index, inline)

        for arn in map(str, listed(properties.get("ManagedPolicyArns", []))):
            logical_id = self._logical_ids.get((MANAGED_POLICY_TYPE, arn))
            if logical_id:
                policies.managed_ids.append(logical_id)
                policies.unread.update(self._reference_risks(source, logical_id))
            else:
                policies.attached_arns.append(arn)
        if boundary := str(properties.get("PermissionsBoundary") or ""):
            policies.boundary_id = self._logical_ids.get((MANAGED_POLICY_TYPE, boundary), "")
            policies.boundary_arn = "" if policies.boundary_id else boundary
        if policies.boundary_id:
            policies.unread.update(self._reference_risks(source, policies.boundary_id))
        if identity_type is ROLE:
            trust = self._own_policies(source, ROLE, "trust")
            trust.documents[TRUST] = properties.get("AssumeRolePolicyDocument", {})
        for group in listed(properties.get("Groups", [])):
            self._add_to_group(source, policies, str(group))

    def _read_group_addition(self, source: str, properties: dict[str, Any]) -> None:
        for user in listed(properties.get("Users", [UNKNOWN])):
            policies = self._target_policies(source, USER, user, "identity")
            self._add_to_group(source, policies, str(properties.get("GroupName")))

    def _read_identity_policy(self, source: str, properties: dict[str, Any], is_managed: bool) -> None:
        """Read a managed or an inline policy that is a resource of its own, and give it to the identities it names."""
        document = properties.get("PolicyDocument", UNKNOWN)
        if is_managed:
            self._own_policies(source, MANAGED_POLICY, "identity").documents[THE_POLICY] = document
        elif not properties:
            self._own_policies(source, UNRESOLVED_POLICY, "identity").documents[THE_POLICY] = document

        for identity_type in _IDENTITY_TYPES.values():
            for reference in _identities_named(properties, identity_type):
                policies = self._target_policies(source, identity_type, reference, "identity")
                if is_managed:
                    policies.managed_ids.append(source)
                else:
                    policies.add_inline(source, properties.get("PolicyName", source), document)

    def _read_permission_set(self, source: str, properties: dict[str, Any]) -> None:
        policies = self._own_policies(source, PERMISSION_SET, "identity")
        policies.documents[PolicyRef(Slot.SOLE, "inline policy")] = properties.get("InlinePolicy", {})
        policies.attached_arns.extend(map(str, listed(properties.get("ManagedPolicies", []))))
        for key in ("CustomerManagedPolicyReferences", "PermissionsBoundary"):
            if properties.get(key):
                policies.unread.add(f"its {key}, {properties[key]}, is looked up in other accounts")

    def _read_policy_resource(self, source: str, resource: PolicyResource, properties: dict[str, Any]) -> None:
        document = policy_of(properties)
        # An event bus policy that names no bus is for the one named default.
        for reference in listed(properties.get(resource.target_property, "default")):
            policies = self._target_policies(source, resource.target_type, reference, "resource")
            if policies.documents and not resource.adds_statement:
                policies.unread.add("it has several policies, of which the last to be written wins")
            policies.documents[PolicyRef(Slot.SEPARATE, source)] = document
            if not resource.adds_statement:
                policies.note_writer(source, "its policy", document)

    def _read_embedded_policies(self, source: str, resource_type: str) -> None:
        """Read a resource of any other type, whose policies are somewhere among its properties."""
        subject_type = SubjectType(_NOUNS.get(resource_type, "resource"))
        for place, document in policy_documents(resource_type, self._deployment.properties_or_unknown(source)):
            policies = self._own_policies(source, subject_type, _kind_of(document))
            policies.documents[PolicyRef(Slot.SOLE, place)] = document

    def _add_to_group(self, source: str, user: SubjectPolicies, group: str) -> None:
        name = self._subject_name(GROUP, group)
        user.groups.append(name)
        user.note_writer(source, f"its place in group {name}", UNKNOWN)
        if name in self._deployment.resources:
            user.unread.update(self._reference_risks(source, name))

    def _own_policies(self, source: str, subject_type: SubjectType, kind: PolicyKind) -> SubjectPolicies:
        """Return the policies of the subject that `source` itself is, for `source` to add to."""
        return self._policies_to_extend(source, Holder(subject_type, source, kind))

    def _target_policies(
        self, source: str, subject_type: SubjectType, reference: Any, kind: PolicyKind
    ) -> SubjectPolicies:
        """Return the policies of the subject that `source` refers to by a name or an ARN, for `source` to add to."""
        name = self._subject_name(subject_type, reference)
        policies = self._policies_to_extend(source, Holder(subject_type, name, kind))
        if name in self._deployment.resources:
            policies.unread.update(self._reference_risks(source, name))
        return policies

    def _policies_to_extend(self, source: str, subject: Holder) -> SubjectPolicies:
        policies = self.by_subject.setdefault(subject, SubjectPolicies())
        policies.unread.update(self._resource_risks(source))
        return policies

    def _subject_name(self, subject_type: SubjectType, reference: Any) -> str:
        """Return the logical id of the resource that a name or an ARN refers to, if the template has it."""
        for (resource_type, text), logical_id in self._logical_ids.items():
            if text == reference and subject_type.matches(resource_type):
                return logical_id
        # A name from outside is quoted, so that it is never taken for a logical id.
        self.outside_names[repr(reference)] = str(reference)
        return repr(reference)

    def _resource_risks(self, name: str) -> Iterator[str]:
        """Yield the reasons why a resource may not be what the template says."""
        if placeholder := self._deployment.unresolved_definition(name):
            yield f"{placeholder} depends on a value that is not known"

    def _reference_risks(self, source: str, target: str) -> Iterator[str]:
        """Yield the reasons why the name that `source` uses for `target` may mean something outside the stack."""
        yield from self._resource_risks(target)
        if target in self._new and not self._deployment.waits_for(source, target):
            yield (
                f"{source} names the new {target} without Ref or DependsOn, "
                "and so may reach one of that name that exists already"
            )

    def _injection_risks(self, policies: SubjectPolicies) -> Iterator[str]:
        """Yield a reason for each document in JSON text to which an unknown value could add statements."""
        for ref, document in policies.documents.items():
            if not isinstance(document, str) or "{" not in document:
                continue
            if parts := self._deployment.quotes.unescaped_placeholders(document):
                yield f"{ref} is JSON text, in which {' or '.join(parts)} could end a string and add statements"


def _index_by_reference(deployment: Deployment) -> dict[tuple[str, str], str]:
    """Return each resource's logical id under its type and its Ref, and under its type and its ARN."""
    logical_ids = {}
    for name in deployment.resources:
        for attribute in ("", "Arn"):
            logical_ids[deployment.type_of(name), deployment.reference(name, attribute)] = name
    return logical_ids


def _identities_named(properties: dict[str, Any], identity_type: SubjectType) -> list[Any]:
    """Return the identities of one type that a policy names: in a list such as Roles, or alone as in RoleName."""
    for key in (f"{identity_type.type_name}s", f"{identity_type.type_name}Name"):
        if key in properties:
            return listed(properties[key])
    return []


def default_policy(deployment: Deployment, name: str, is_before: bool) -> Document | None:
    """Return the policy that AWS applies to a resource without one, if its type has such a default.

    An API without one lets its own account call the routes behind IAM, and anyone the others. So the least of that
    counts before a change, and the most after it.
    """
    partition, account = (deployment.reference(f"AWS::{name}") for name in ("Partition", "AccountId"))
    own_account = {"AWS": f"arn:{partition}:iam::{account}:root"}
    match deployment.type_of(name):
        case "AWS::EFS::FileSystem":
            return EFS_DEFAULT
        case "AWS::KMS::Key" | "AWS::KMS::ReplicaKey":
            return _allowing(own_account, "kms:*")
        case "AWS::ApiGateway::RestApi":
            return _allowing(own_account if is_before else "*", "execute-api:Invoke")
        case "AWS::EC2::VPCEndpoint":
            return _allowing("*", "*")
    return None


def _allowing(principal: object, action: str) -> Document:
    return {"Statement": {"Effect": "Allow", "Principal": principal, "Action": action, "Resource": "*"}}


def _kind_of(document: Any) -> PolicyKind:
    """Tell a resource policy from an identity policy. Any document that may name a principal is a resource policy."""
    try:
        parsed = parse(document)
    except PolicyError:
        return "resource"
    if "Principal" in str(parsed) or _has_unknown_statements(document):
        return "resource"
    return "identity"


def _has_unknown_statements(document: Any) -> bool:
    if isinstance(document, str):
        return has_unknown(document)
    return any(isinstance(statement, str) for statement in statements(document))
