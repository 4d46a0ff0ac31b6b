"""Find what CloudFormation is sure to refuse, and a linter cannot know, since it sees only the new template."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Any

from ..._engine.model.resource_change import Replacement, ResourceChange
from ..._values.text import join_first
from ..template.resolve import StackTree, as_mapping
from ..template.syntax import as_text
from ..template.transforms import calls_transform, is_module, is_sam_type
from .differences import is_literal
from .sides import NewSide, OldSide, declared_resources, existing_resources, hidden_parts, may_not_exist, type_of

# The types whose name is unique in an account and region, each with the property that fixes it.
NAME_PROPERTIES = {
    "AWS::CloudWatch::Alarm": "AlarmName",
    "AWS::CodeDeploy::Application": "ApplicationName",
    "AWS::DynamoDB::GlobalTable": "TableName",
    "AWS::DynamoDB::Table": "TableName",
    "AWS::ECR::Repository": "RepositoryName",
    "AWS::ECS::Cluster": "ClusterName",
    "AWS::ElastiCache::CacheCluster": "ClusterName",
    "AWS::ElastiCache::ReplicationGroup": "ReplicationGroupId",
    "AWS::ElasticLoadBalancing::LoadBalancer": "LoadBalancerName",
    "AWS::ElasticLoadBalancingV2::LoadBalancer": "Name",
    "AWS::ElasticLoadBalancingV2::TargetGroup": "Name",
    "AWS::Elasticsearch::Domain": "DomainName",
    "AWS::IAM::Group": "GroupName",
    "AWS::IAM::InstanceProfile": "InstanceProfileName",
    "AWS::IAM::ManagedPolicy": "ManagedPolicyName",
    "AWS::IAM::Role": "RoleName",
    "AWS::IAM::User": "UserName",
    "AWS::Kinesis::Stream": "Name",
    "AWS::Lambda::Function": "FunctionName",
    "AWS::Logs::LogGroup": "LogGroupName",
    "AWS::OpenSearchService::Domain": "DomainName",
    "AWS::RDS::DBCluster": "DBClusterIdentifier",
    "AWS::RDS::DBInstance": "DBInstanceIdentifier",
    "AWS::Redshift::Cluster": "ClusterIdentifier",
    "AWS::S3::Bucket": "BucketName",
    "AWS::SNS::Topic": "TopicName",
    "AWS::SQS::Queue": "QueueName",
    "AWS::SecretsManager::Secret": "Name",
    "AWS::StepFunctions::StateMachine": "StateMachineName",
}
# The types that CloudFormation's API reference lists for its capabilities.
_IAM_TYPES = {
    f"AWS::IAM::{name}"
    for name in (
        "AccessKey",
        "Group",
        "InstanceProfile",
        "ManagedPolicy",
        "Policy",
        "Role",
        "User",
        "UserToGroupAddition",
    )
}
_IAM, _NAMED_IAM, _AUTO_EXPAND = "CAPABILITY_IAM", "CAPABILITY_NAMED_IAM", "CAPABILITY_AUTO_EXPAND"
_MOST_NAMED = 3

_Resources = Mapping[str, Mapping[str, Any]]


def missing_capabilities(new: NewSide, old: OldSide | None, given: Collection[str], is_direct: bool) -> Iterator[str]:
    """Yield a sentence for each. `is_direct` says that the stack has a transform, and is sent without a change set."""
    # Of a nested stack that exists, CloudFormation may look at nothing.
    existing = _existing(old)
    counted = {path: body for path, body in _sure(new).items() if "/" not in path or path not in existing}
    of_iam = [path for path, body in counted.items() if type_of(body) in _IAM_TYPES]
    named = [path for path in of_iam if _fixed_name(counted[path])]
    if named and _NAMED_IAM not in given:
        yield f"It names IAM resources ({join_first(named, _MOST_NAMED)}). Add {_NAMED_IAM} to capabilities."
    elif of_iam and _IAM not in given and _NAMED_IAM not in given:
        yield f"It has IAM resources ({join_first(of_iam, _MOST_NAMED)}). Add {_IAM} to capabilities."
    if is_direct and _AUTO_EXPAND not in given:
        yield f"It has a transform. Add {_AUTO_EXPAND} to capabilities."


def impossible_changes(old: OldSide, new: NewSide, changes: Callable[[], list[ResourceChange]]) -> Iterator[str]:
    """Yield a sentence for each. `changes` reads schemas, and so is called only where a fixed name is at stake."""
    existing, wanted = _existing(old), _sure(new)
    holders = {(type_of(body), name): path for path, body in existing.items() if (name := _literal_name(body))}
    keeping = {}
    for path, body in wanted.items():
        holder = holders.get((type_of(body), _literal_name(body)))
        if path in existing and _is_other_type(type_of(existing[path]), type_of(body)):
            yield (
                f"{path} changes its type from {type_of(existing[path])} to {type_of(body)}. Give the new resource "
                "another logical id."
            )
        elif holder == path:
            keeping[path] = NAME_PROPERTIES[type_of(body)]
        elif holder and holder != path and holder not in wanted:
            yield (
                f"{path} takes the {NAME_PROPERTIES[type_of(body)]} of {holder}, which exists until the update ends. "
                "Keep the logical id, or give it another name."
            )
    for change in changes() if keeping else ():
        if change.logical_id in keeping and change.is_certain and change.replacement is Replacement.CERTAIN:
            yield (
                f"It {change.as_loss()}, but keeps its {keeping[change.logical_id]}. The new resource is made first, "
                "so give it another name."
            )


def _existing(old: OldSide | None, prefix: str = "") -> _Resources:
    """Return what a stack and its nested stacks are sure to hold, by path."""
    if old is None or old.is_unfinished or hidden_parts(old.resolved):
        return {}
    own = {prefix + name: body for name, body in existing_resources(old).items() if _is_as_written(name, body)}
    inner = (_existing(child, f"{prefix}{name}/") for name, child in old.children.items())
    return own | {path: body for found in inner for path, body in found.items()}


def _sure(new: StackTree, prefix: str = "") -> _Resources:
    """Return what a stack and its nested stacks are sure to deploy, by path."""
    if hidden_parts(new.resolved):
        return {}
    own = {prefix + name: body for name, body in declared_resources(new.resolved).items() if _is_as_written(name, body)}
    inner = (_sure(child, f"{prefix}{name}/") for name, child in new.children.items() if prefix + name in own)
    return own | {path: body for found in inner for path, body in found.items()}


def _is_as_written(name: str, body: Mapping[str, Any]) -> bool:
    return not (may_not_exist(name, body) or calls_transform(body) or calls_transform(body.get("Properties")))


def _is_other_type(old: str, new: str) -> bool:
    """A type that is expanded may come to the same as another."""
    return old != new and not any(is_sam_type(one) or is_module(one) or "?" in one for one in (old, new))


def _fixed_name(body: Mapping[str, Any]) -> Any:
    """Return the name that a template surely gives to a resource, which may not be known yet, or None."""
    name = as_mapping(body.get("Properties")).get(NAME_PROPERTIES.get(type_of(body), ""))
    return None if "Fn::If" in as_mapping(name) else name


def _literal_name(body: Mapping[str, Any]) -> str:
    name = _fixed_name(body)
    return as_text(name) if is_literal(name) else ""
