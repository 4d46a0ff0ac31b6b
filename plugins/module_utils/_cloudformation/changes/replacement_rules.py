"""Which edits replace a resource, where its type's schema does not say, or says only "sometimes".

The rules for RDS follow the source of its resource handlers. The others follow CloudFormation's user guide.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from ..._engine.model.resource_change import Replacement
from ..._values.trees import walk
from ..._values.unknown import UNKNOWN
from ..template.resolve import is_function
from ..template.syntax import as_text
from .differences import Differ, Likelihood, is_literal

Definition = Mapping[str, Any]

# Stands for the definition of a resource whose template could not be read, or may be rewritten by a macro.
UNKNOWN_DEFINITION: Definition = {"Properties": UNKNOWN, "UpdatePolicy": UNKNOWN}

_BY_VALUE = Differ(follow=lambda expression: Likelihood.NO if _is_known(expression) else Likelihood.POSSIBLE)


class _PropertyEdit(NamedTuple):
    """A property's two values, of which None is one that is left out, and the resource's new definition."""

    old: Any
    new: Any
    resource: Definition


_Rule = Callable[[_PropertyEdit], Replacement]


def _always(edit: _PropertyEdit) -> Replacement:
    return Replacement.CERTAIN


def _sometimes(edit: _PropertyEdit) -> Replacement:
    return Replacement.CONDITIONAL


def _never(edit: _PropertyEdit) -> Replacement:
    return Replacement.NO


def _unless_dropped(edit: _PropertyEdit) -> Replacement:
    return Replacement.NO if edit.new is None else Replacement.CERTAIN


def _unless_added(edit: _PropertyEdit) -> Replacement:
    return Replacement.NO if edit.old is None else Replacement.CERTAIN


def _by_a_new_value(edit: _PropertyEdit) -> Replacement:
    return Replacement.CONDITIONAL if edit.new is None else Replacement.CERTAIN


def _unless_update_policy(flag: str) -> _Rule:
    return lambda edit: _unless_true(_value(edit.resource, "UpdatePolicy", flag))


def _unless_dropped_for_multi_az(edit: _PropertyEdit) -> Replacement:
    return _unless_true(_value(edit.resource, "Properties", "MultiAZ")) if edit.new is None else Replacement.CERTAIN


def _by_another_engine(edit: _PropertyEdit) -> Replacement:
    old, new = (as_text(engine or "").lower() for engine in (edit.old, edit.new))
    if (old, new) == ("aurora", "aurora-mysql"):
        return Replacement.NO
    # An engine that is left out comes from a source or a snapshot. Some editions of Oracle change in place.
    may_be_same = not old or not new or old == new or (old.startswith("oracle") and new.startswith("oracle"))
    return Replacement.CONDITIONAL if may_be_same else Replacement.CERTAIN


def _by_another_attribute_type(edit: _PropertyEdit) -> Replacement:
    """An attribute that comes or goes with an index replaces no table. One that stays must keep its type."""
    if not (_is_known([edit.old, edit.new]) and isinstance(edit.old, list) and isinstance(edit.new, list)):
        return Replacement.POSSIBLE
    old, new = (
        {as_text(one.get("AttributeName")): one.get("AttributeType") for one in side if isinstance(one, dict)}
        for side in (edit.old, edit.new)
    )
    return Replacement.CERTAIN if any(old[name] != new[name] for name in old.keys() & new) else Replacement.NO


def _except_delete_on_termination(edit: _PropertyEdit) -> Replacement:
    differences = _BY_VALUE.differences(edit.old, edit.new)
    certainties = [one.certainty for one in differences if one.path[-1:] != ("DeleteOnTermination",)]
    if not certainties:
        return Replacement.NO
    return Replacement.CERTAIN if Likelihood.CERTAIN in certainties else Replacement.POSSIBLE


_RULES: Mapping[str, Mapping[str, _Rule]] = {
    "AWS::Cassandra::Keyspace": {"ReplicationSpecification": _sometimes},
    "AWS::DocDB::DBCluster": {"EngineVersion": _sometimes},
    "AWS::DynamoDB::Table": {"AttributeDefinitions": _by_another_attribute_type, "KeySchema": _always},
    "AWS::EC2::Instance": {"BlockDeviceMappings": _except_delete_on_termination, "InstanceType": _never},
    "AWS::ElastiCache::ReplicationGroup": {
        "Engine": _sometimes,
        "NodeGroupConfiguration": _unless_update_policy("UseOnlineResharding"),
        "NumNodeGroups": _unless_update_policy("UseOnlineResharding"),
        "ReplicasPerNodeGroup": _sometimes,
    },
    "AWS::Elasticsearch::Domain": {"ElasticsearchVersion": _unless_update_policy("EnableVersionUpgrade")},
    "AWS::FSx::FileSystem": {"FileSystemTypeVersion": _sometimes},
    "AWS::KMS::Key": {"KeySpec": _sometimes, "KeyUsage": _sometimes, "MultiRegion": _sometimes},
    "AWS::OpenSearchService::Domain": {"EngineVersion": _unless_update_policy("EnableVersionUpgrade")},
    "AWS::RDS::DBCluster": {"Engine": _by_another_engine, "GlobalClusterIdentifier": _unless_dropped},
    "AWS::RDS::DBInstance": {
        "AutoMinorVersionUpgrade": _never,
        "AvailabilityZone": _unless_dropped_for_multi_az,
        "BackupRetentionPeriod": _never,
        "DBClusterSnapshotIdentifier": _unless_dropped,
        "DBParameterGroupName": _never,
        "DBSnapshotIdentifier": _unless_dropped,
        "Engine": _by_another_engine,
        "MultiAZ": _never,
        "PerformanceInsightsKMSKeyId": _unless_added,
        "Port": _sometimes,
        "PreferredMaintenanceWindow": _never,
        "RestoreTime": _by_a_new_value,
        "SourceDBClusterIdentifier": _by_a_new_value,
        "SourceDBInstanceAutomatedBackupsArn": _by_a_new_value,
        "SourceDBInstanceIdentifier": _by_a_new_value,
        "SourceDbiResourceId": _by_a_new_value,
        "StorageType": _never,
    },
    "AWS::S3::Bucket": {"ObjectLockEnabled": _sometimes},
}


def replacement_by_rule(resource_type: str, name: str, old: Definition, new: Definition) -> Replacement | None:
    """Tell whether a change to this property replaces a resource, or return None if no rule covers it."""
    rule = _RULES.get(resource_type, {}).get(name)
    if rule is None:
        return None
    edit = _PropertyEdit(_value(old, "Properties", name), _value(new, "Properties", name), new)
    replacement = rule(edit)
    if replacement is Replacement.NO or _BY_VALUE.certainty(edit.old, edit.new) is Likelihood.CERTAIN:
        return replacement
    return Replacement.POSSIBLE


def _value(resource: Definition, section: str, name: str) -> Any:
    """Return what a section of a definition has under a name. A function in the section's place hides that."""
    values = resource.get(section) or {}
    is_hidden = not isinstance(values, dict) or is_function(values) or "Fn::Transform" in values
    value = UNKNOWN if is_hidden else values.get(name)
    # An emptied parameter leaves its property out, as far as RDS's handlers are concerned.
    return None if value == "" else value


def _is_known(value: Any) -> bool:
    return all(map(is_literal, walk(value)))


def _unless_true(flag: Any) -> Replacement:
    if not _is_known(flag):
        return Replacement.POSSIBLE
    return Replacement.NO if as_text(flag).lower() == "true" else Replacement.CERTAIN
