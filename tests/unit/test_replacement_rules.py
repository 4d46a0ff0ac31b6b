"""What replaces a resource where its schema does not say so, by reading and with a change set."""

import pytest
from ansible_collections.steady.aws.plugins.module_utils._cloudformation.changes.resources import DeploymentChanges
from ansible_collections.steady.aws.plugins.module_utils._cloudformation.changes.schema import NOT_READ, TypeSchema
from ansible_collections.steady.aws.plugins.module_utils._cloudformation.read.change_sets import ChangeSet, changes_of
from ansible_collections.steady.aws.plugins.module_utils._cloudformation.read.compare import StackComparison
from ansible_collections.steady.aws.plugins.module_utils._cloudformation.read.deployed import Deployed
from ansible_collections.steady.aws.plugins.module_utils._cloudformation.read.wanted import Wanted
from ansible_collections.steady.aws.plugins.module_utils._cloudformation.template.model import Template
from ansible_collections.steady.aws.plugins.module_utils._cloudformation.template.resolve import resolve

TABLE, DATABASE, CLUSTER = "DynamoDB::Table", "RDS::DBInstance", "RDS::DBCluster"
DOMAIN, CACHE, INSTANCE = "OpenSearchService::Domain", "ElastiCache::ReplicationGroup", "EC2::Instance"
ID_S, ID_N, AT_S = (f"{{AttributeName: {name}, AttributeType: {kind}}}" for name, kind in ("iS", "iN", "aS"))
DISK = "[{{DeviceName: a, Ebs: {{VolumeSize: {}, DeleteOnTermination: {}}}}}]".format
REPLACED, MAY_BE_REPLACED, CHANGED = "is replaced", "may be replaced", "is changed"

# The type, a property with its two values, more of the new definition, and what becomes of the resource.
CASES = [
    (TABLE, "AttributeDefinitions", f"[{ID_S}]", f"[{ID_N}]", "", REPLACED),
    (TABLE, "AttributeDefinitions", f"[{ID_S}]", f"[{AT_S}, {ID_S}]", "", CHANGED),
    (TABLE, "AttributeDefinitions", f"[{AT_S}, {ID_S}]", f"[{ID_S}]", "", CHANGED),
    (TABLE, "AttributeDefinitions", f"[{ID_S}]", "[{AttributeType: !ImportValue a}]", "", MAY_BE_REPLACED),
    (TABLE, "KeySchema", "[{AttributeName: a}]", "[{AttributeName: b}]", "", REPLACED),
    (TABLE, "KeySchema", "[{AttributeName: a}]", "[{AttributeName: !ImportValue a}]", "", MAY_BE_REPLACED),
    (DOMAIN, "EngineVersion", "a", "b", "", REPLACED),
    (DOMAIN, "EngineVersion", "a", "b", "UpdatePolicy: {EnableVersionUpgrade: true}", CHANGED),
    (DOMAIN, "EngineVersion", "a", "b", "UpdatePolicy: {EnableVersionUpgrade: 'false'}", REPLACED),
    (DOMAIN, "EngineVersion", "a", "b", "UpdatePolicy: {EnableVersionUpgrade: !ImportValue a}", MAY_BE_REPLACED),
    ("Elasticsearch::Domain", "ElasticsearchVersion", "a", "b", "", REPLACED),
    (CACHE, "NumNodeGroups", 1, 2, "", REPLACED),
    (CACHE, "NumNodeGroups", 1, 2, "UpdatePolicy: {UseOnlineResharding: 'true'}", CHANGED),
    (CACHE, "NodeGroupConfiguration", "[{Slots: a}]", "[{Slots: b}]", "", REPLACED),
    (CACHE, "ReplicasPerNodeGroup", 1, 2, "", MAY_BE_REPLACED),
    (DATABASE, "MultiAZ", "false", "true", "", CHANGED),
    (DATABASE, "BackupRetentionPeriod", 1, 7, "", CHANGED),
    (DATABASE, "Engine", "mysql", "postgres", "", REPLACED),
    (DATABASE, "Engine", "aurora", "aurora-mysql", "", CHANGED),
    (DATABASE, "Engine", "oracle-se", "oracle-se2", "", MAY_BE_REPLACED),
    (DATABASE, "PerformanceInsightsKMSKeyId", None, "a", "", CHANGED),
    (DATABASE, "PerformanceInsightsKMSKeyId", "a", "b", "", REPLACED),
    (DATABASE, "AvailabilityZone", "a", "b", "", REPLACED),
    (DATABASE, "AvailabilityZone", "a", None, "", REPLACED),
    (DATABASE, "AvailabilityZone", "a, MultiAZ: true", "!Ref AWS::NoValue, MultiAZ: true", "", CHANGED),
    (DATABASE, "DBSnapshotIdentifier", "a", "b", "", REPLACED),
    (DATABASE, "DBSnapshotIdentifier", "a", None, "", CHANGED),
    (DATABASE, "DBSnapshotIdentifier", "a", "''", "", CHANGED),
    (DATABASE, "SourceDBInstanceIdentifier", "a", "b", "", REPLACED),
    (DATABASE, "SourceDBInstanceIdentifier", "a", None, "", MAY_BE_REPLACED),
    (DATABASE, "Port", 1, 2, "", MAY_BE_REPLACED),
    (CLUSTER, "GlobalClusterIdentifier", None, "a", "", REPLACED),
    (CLUSTER, "GlobalClusterIdentifier", "a", None, "", CHANGED),
    (INSTANCE, "InstanceType", "a", "b", "", CHANGED),
    (INSTANCE, "BlockDeviceMappings", DISK(8, "true"), DISK(9, "false"), "", REPLACED),
    (INSTANCE, "BlockDeviceMappings", DISK(8, "true"), DISK(8, "false"), "", CHANGED),
    ("KMS::Key", "KeySpec", "a", "b", "", MAY_BE_REPLACED),
]
cases = pytest.mark.parametrize(("kind", "name", "old", "new", "more", "outcome"), CASES)


def update(kind, name, old, new, more="", schema=NOT_READ, head=""):
    def resolved(value):
        properties = "" if value is None else f"{name}: {value}"
        body = f"{head}Resources: {{It: {{Type: 'AWS::{kind}', Properties: {{{properties}}}, {more}}}}}"
        return resolve(Template(body), {})

    return DeploymentChanges(Deployed(None, resolved(old), []), Wanted(resolved(new)), lambda _type: schema)


def listed(kind, replacement, action="Modify", **recreation):
    """Return the entry of a change set that says this of each property."""
    details = [{"Target": {"Name": name, "RequiresRecreation": value}} for name, value in recreation.items()]
    entry = {"LogicalResourceId": "It", "ResourceType": f"AWS::{kind}", "Action": action, "Details": details}
    entry |= {"Replacement": replacement} if replacement else {}
    [change] = changes_of(ChangeSet("arn", "CREATE_COMPLETE", entries=(entry,)), StackComparison(), lambda path: True)
    return change


def assert_outcome(change, name, outcome):
    assert change.as_sentence().startswith(f"{change.title} {outcome}")
    assert change.replaced_by == (() if outcome == CHANGED else (name,))
    assert not change.unchecked_reason


@cases
def test_reading_follows_the_rule_whatever_the_schema_calls_conditional(kind, name, old, new, more, outcome):
    for schema in (NOT_READ, TypeSchema(), TypeSchema(conditional_create_only=[name])):
        [change] = update(kind, name, old, new, more, schema).listed
        assert_outcome(change, name, outcome)


@cases
def test_a_change_set_is_held_to_the_rule_too(kind, name, old, new, more, outcome):
    for entry in (listed(kind, "False", **{name: "Never"}), listed(kind, "Conditional", **{name: "Conditionally"})):
        assert_outcome(update(kind, name, old, new, more).described(entry), name, outcome)


def test_a_rule_never_overrules_a_certain_replacement():
    changes = update(DATABASE, "MultiAZ", "false", "true", schema=TypeSchema(create_only=["MultiAZ"]))
    assert_outcome(changes.listed[0], "MultiAZ", REPLACED)
    assert_outcome(changes.described(listed(DATABASE, "True", MultiAZ="Always")), "MultiAZ", REPLACED)


def test_a_rule_clears_only_its_own_property():
    changes = update(DATABASE, "MultiAZ", "false, Other: a", "true, Other: b")
    assert changes.listed[0].unchecked_reason
    entry = listed(DATABASE, "Conditional", MultiAZ="Conditionally", Other="Conditionally")
    assert changes.described(entry).as_sentence().endswith("the old one destroyed: Other (also changed: MultiAZ)")


def test_a_rule_does_not_trust_values_that_a_macro_may_rewrite():
    changes = update(
        DOMAIN, "EngineVersion", "a", "b", "UpdatePolicy: {EnableVersionUpgrade: true}", head="Transform: M\n"
    )
    assert_outcome(changes.described(listed(DOMAIN, "False", EngineVersion="Never")), "EngineVersion", MAY_BE_REPLACED)


@pytest.mark.parametrize(("action", "replacement"), [("Modify", None), ("Modify", "Novel"), ("Novel", None)])
def test_an_entry_that_does_not_say_whether_it_replaces_may(action, replacement):
    assert listed("SQS::Queue", replacement, action, Name="Novel").is_loss
