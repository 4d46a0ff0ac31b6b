"""What a deployment does to the policies of all that is no principal, such as a bucket, a key or a permission set."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping

from ..._access.entries import ENTRY, STACK_RESOURCE, PolicySet
from ..._engine.model.effect import Effect, Found, Knowledge, may_differ
from ..._resource_policies.registry import BY_KIND
from ..._resource_policies.resource import PolicyState, ResourcePolicy
from ..._values.errors import TaskError
from ..._values.unknown import has_unknown
from ..template.protected import ProtectedOutput
from ..template.resolve import unconditional_names_in
from .arn_formats import ARN_FORMATS
from .declared import Declared
from .pair import TemplatePair
from .policy_holders import default_policy
from .rendered import Deployment
from .resource_types import is_separate_policy, policy_paths
from .subjects import GROUP, MANAGED_POLICY, ROLE, USER, Holder


def policy_effects(
    pair: TemplatePair,
    old: Declared,
    new: Declared,
    physical_ids: Mapping[str, str],
    outputs: Iterable[ProtectedOutput],
) -> Iterator[Effect]:
    """Yield an effect for each holder whose policies may differ. CloudFormation then writes its whole policy."""
    for holder in dict.fromkeys([*new.holders.by_subject, *old.holders.by_subject]):
        is_of_iam = holder.type in (ROLE, USER, GROUP, MANAGED_POLICY)
        if is_of_iam or not may_differ(old.holders.policies_of(holder), new.holders.policies_of(holder)):
            continue
        subject = pair.subject(holder.type.noun, holder.name)
        before, after = (_policy_set(holder, side, subject.is_outside, side is old) for side in (old, new))
        if after is None and _is_deleted_without_its_target(holder.name, pair):
            after = PolicySet(kind=holder.kind)
        is_lasting = (
            before is not None and after is not None and (subject.is_outside or _keeps_its_name(holder.name, pair))
        )
        resource = _as_resource(
            holder, new if holder in new.holders.by_subject else old, physical_ids if is_lasting else {}
        )
        if resource is None:
            address = STACK_RESOURCE.address(f"{pair.stack} {holder.kind} of {holder.type.noun} {holder.name}")
            found = Found(before, Knowledge.ALL_THERE_IS, subject)
            yield Effect(STACK_RESOURCE, address, {ENTRY: after}, found=found, is_told=False)
        else:
            if is_lasting and not subject.is_outside:
                before, after = (
                    _comparable(one, resource, pair.after.reference(holder.name, "Arn")) for one in (before, after)
                )
            found = Found(before, Knowledge.IN_PART if is_lasting else Knowledge.ALL_THERE_IS, subject)
            told = _for_later_tasks(resource, after)
            yield told._replace(state={ENTRY: after}, found=found, outside=told)
        for output in (one for one in outputs if one.logical_id == holder.name and holder.type.noun in BY_KIND):
            yield _for_later_tasks(BY_KIND[holder.type.noun].to_read(output.placeholder), after)


def _policy_set(holder: Holder, side: Declared, is_outside: bool, is_before: bool) -> PolicySet | None:
    """Return what one template gives to a holder, or None if the holder does not exist on that side."""
    deployment, policies = side.deployment, side.holders.policies_of(holder)
    if not (is_outside or holder.name in deployment.resources):
        return None
    default = None if is_outside or holder.kind != "resource" else default_policy(deployment, holder.name, is_before)
    attached = tuple(sorted(set(policies.attached_arns)))
    owner = deployment.reference("AWS::AccountId")
    return PolicySet(policies.parsed(), default, owner, holder.kind, attached, policies.doubts())


def _keeps_its_name(name: str, pair: TemplatePair) -> bool:
    return pair.before.reference(name, "Arn") == pair.after.reference(name, "Arn")


def _as_resource(holder: Holder, side: Declared, physical_ids: Mapping[str, str]) -> ResourcePolicy | None:
    """Return the holder as a task for its policy would have it, if there is a module for that and its name is known."""
    is_own = holder.name in side.deployment.resources
    name = (
        own_name(holder.name, side.deployment, physical_ids) if is_own else side.holders.outside_names.get(holder.name)
    )
    if holder.type.noun not in BY_KIND or not name or has_unknown(name):
        return None
    try:
        resource = BY_KIND[holder.type.noun].to_read(name)
    except TaskError:
        return None
    return resource if resource.owner in ("", side.deployment.reference("AWS::AccountId")) else None


def own_name(logical_id: str, deployment: Deployment, physical_ids: Mapping[str, str]) -> str:
    """Return the name that a template gives to its resource, which may be unknown, or else the one that AWS has."""
    arn_format = ARN_FORMATS.get(deployment.type_of(logical_id))
    # A name that is made from a secret stays unknown, although AWS has it.
    written = deployment.properties(logical_id).get((arn_format and arn_format.name_property) or "Name")
    return str(written or physical_ids.get(logical_id, ""))


def _comparable(policies: PolicySet | None, resource: ResourcePolicy, arn: str) -> PolicySet | None:
    """Return a template's policies with what the service adds to them, as the stored ones have that."""
    if policies is None or policies.unread:
        return policies
    states = {ref: PolicyState(arn, True, document) for ref, document in policies.documents.items()}
    return policies._replace(documents={ref: resource.comparable(state) for ref, state in states.items()})


def _for_later_tasks(resource: ResourcePolicy, after: PolicySet | None) -> Effect:
    documents = list(after.documents.values()) if after else []
    default = after.default if after and resource.must_allow else None
    address = resource.locate(PolicyState(resource.name, True, {}))
    return Effect(resource.kind, address, {"document": next(reversed(documents), default or {})})


def _is_deleted_without_its_target(name: str, pair: TemplatePair) -> bool:
    """Tell whether this is a resource policy that is deleted, while what it protects may stay."""
    before = pair.before
    deleted = before.resources.keys() - pair.after.resources.keys()
    if name not in deleted or not is_separate_policy(before.type_of(name)):
        return False
    properties = before.resources[name].get("Properties")
    if not isinstance(properties, dict):
        return True
    document_properties = policy_paths(before.type_of(name))
    targets = [value for key, value in properties.items() if key not in document_properties]
    return deleted.isdisjoint(unconditional_names_in(targets))
