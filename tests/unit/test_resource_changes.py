"""What reading makes of an update, resource by resource."""

import json
from dataclasses import replace

import pytest
from ansible_collections.steady.aws.plugins.module_utils._cloudformation.changes.resources import DeploymentChanges
from ansible_collections.steady.aws.plugins.module_utils._cloudformation.changes.schema import TypeSchema
from ansible_collections.steady.aws.plugins.module_utils._cloudformation.read.deployed import Deployed
from ansible_collections.steady.aws.plugins.module_utils._cloudformation.read.parameters import Parameter
from ansible_collections.steady.aws.plugins.module_utils._cloudformation.read.stack import Stack
from ansible_collections.steady.aws.plugins.module_utils._cloudformation.read.wanted import Wanted
from ansible_collections.steady.aws.plugins.module_utils._cloudformation.template.inputs import SSM, Input
from ansible_collections.steady.aws.plugins.module_utils._cloudformation.template.model import Template
from ansible_collections.steady.aws.plugins.module_utils._cloudformation.template.resolve import resolve
from ansible_collections.steady.aws.plugins.module_utils._engine.model.resource_change import ResourceChange

BOX = {
    "properties": dict.fromkeys(
        ["Name", "Size", "Engine", "Disk", "Rules", "Zones", "Peer", "Path", "Arn", "Port"], True
    ),
    "createOnlyProperties": [f"/properties/{path}" for path in ("Name", "Disk/Kind", "Rules/*/Id", "Zones", "Peer")],
    "conditionalCreateOnlyProperties": ["/properties/Engine"],
    "readOnlyProperties": ["/properties/Arn", "/properties/Port"],
    "primaryIdentifier": ["/properties/Name"],
    "handlers": {"create": {}, "update": {}},
}
SCHEMAS = {
    "A::B::Box": BOX,
    "A::B::Frozen": {**BOX, "handlers": {"create": {}}},
    "A::B::Swapped": {**BOX, "replacementStrategy": "delete_then_create"},
    "AWS::EMR::Cluster": {**BOX, "handlers": {}},
}
REPLACED, MAY_BE_REPLACED = "is replaced, and the old one destroyed", "may be replaced, and the old one destroyed"
UNCHECKED = "may be changed, and replacement was not checked"
PARAMETERS = "Parameters: {P: {Type: String}}\nConditions: {Big: !Equals [!Ref P, big]}\n"


def schema_of(resource_type):
    if resource_type in SCHEMAS:
        return TypeSchema.parse(json.dumps(SCHEMAS[resource_type]))
    return TypeSchema(unread_reason="it is denied")


def resolved(resources, head, values):
    return resolve(Template(f"{PARAMETERS}{head}Resources: {{{resources}}}"), values)


def old(resources, head="", value="a", **children):
    return Deployed(None, resolved(resources, head, {"P": value}), [], children)


def new(resources, head="", value="a", **children):
    """A value of None is one that is known only after apply."""
    result = resolved(resources, head, {} if value is None else {"P": value})
    parameter = Parameter("P", result.template.declarations["P"], "a", sent=value or "known-after-apply")
    return Wanted(result, (parameter,), children=children)


def said(before, after, **options):
    changes = DeploymentChanges(before, after, schema_of, **options).listed
    return [change.as_sentence().replace(f" ({change.resource_type})", "") for change in changes]


def box(properties="", name="It", kind="A::B::Box", more=""):
    return f"{name}: {{Type: '{kind}', Properties: {{{properties}}}, {more}}},"


def child(value="a", more=""):
    return box(f"TemplateURL: url, Parameters: {{P: {value}}}", "Child", "AWS::CloudFormation::Stack", more)


@pytest.mark.parametrize(
    ("before", "after", "outcome"),
    [
        ("Size: 1", "Size: 1", None),
        ("Size: 1", "Size: 2", "is changed: Size"),
        ("Name: a", "Name: !Ref P", None),
        ("Name: a, Size: 1", "Name: b, Size: 2", f"{REPLACED}: Name (also changed: Size)"),
        ("Engine: a, Name: a", "Engine: b, Name: b", f"{REPLACED}: Name (also changed: Engine)"),
        ("", "Name: b", f"{REPLACED}: Name"),
        ("Name: a", "Name: !Ref AWS::NoValue", f"{REPLACED}: Name"),
        ("Engine: a", "Engine: b", f"{MAY_BE_REPLACED}: Engine"),
        ("Name: 1", "Name: '1'", f"{MAY_BE_REPLACED}: Name"),
        ("Name: 'caf?'", "Name: caf\u00e9", f"{MAY_BE_REPLACED}: Name"),
        ("Name: a", "Name: !ImportValue a", f"{MAY_BE_REPLACED}: Name"),
        ("Name: a", "Name: '{{resolve:ssm:/a:1}}'", f"{MAY_BE_REPLACED}: Name"),
        ("Name: !ImportValue a", "Name: !ImportValue a", None),
        ("Name: known-after-apply", "Name: known-after-apply", f"{MAY_BE_REPLACED}: Name"),
        ("Disk: {Kind: a, Size: 1}", "Disk: {Kind: a, Size: 2}", "is changed: Disk"),
        ("", "Disk: {Size: 2}", "is changed: Disk"),
        ("", "Disk: {}", f"{MAY_BE_REPLACED}: Disk"),
        ("", "Disk: {Kind: a}", f"{REPLACED}: Disk"),
        ("Disk: {Kind: a}", "Disk: !ImportValue a", f"{MAY_BE_REPLACED}: Disk"),
        ("Rules: [{Id: 1, Note: a}]", "Rules: [{Id: 1, Note: b}]", "is changed: Rules"),
        ("Rules: [{Id: 1}]", "Rules: [{Id: 1}, {Id: 2}]", f"{REPLACED}: Rules"),
        ("Disk: [{Kind: a}]", "Disk: [{Kind: b}]", f"{REPLACED}: Disk"),
        ("Zones: [a, b]", "Zones: [b, a]", f"{MAY_BE_REPLACED}: Zones"),
        ("Zones: [a]", "Zones: [!Ref AWS::NoValue, a]", None),
        ("Size: {Fn::Transform: {Name: M}}", "Size: {Fn::Transform: {Name: M}}", "may be changed: Size"),
        ("Size: 1, Fn::Transform: {Name: M}", "Size: 1, Fn::Transform: {Name: M}", MAY_BE_REPLACED),
    ],
)
def test_properties(before, after, outcome):
    assert said(old(box(before)), new(box(after))) == ([f"It {outcome}"] if outcome else [])


@pytest.mark.parametrize(
    ("kind", "edited", "outcome"),
    [
        ("A::B::Frozen", "Size", f"{REPLACED}: Size"),
        ("A::B::Unknown", "Size", f"{UNCHECKED}: Size"),
        ("Custom::Thing", "Size", f"{MAY_BE_REPLACED}: Size"),
        ("A::B::C::MODULE", "Size", f"{UNCHECKED}: Size"),
        ("AWS::EMR::Cluster", "Size", f"{UNCHECKED}: Size"),
        ("AWS::EMR::Cluster", "Tags", "is changed: Tags"),
        ("AWS::EMR::Cluster", "Name", f"{REPLACED}: Name"),
    ],
)
def test_types(kind, edited, outcome):
    assert said(old(box(f"{edited}: 1", kind=kind)), new(box(f"{edited}: 2", kind=kind))) == [f"It {outcome}"]


def test_attributes_replace_nothing_and_need_no_schema():
    after = box(kind="A::B::Unknown", more="Metadata: {a: 1}, DeletionPolicy: Retain, DependsOn: Other")
    assert said(old(box(kind="A::B::Unknown")), new(after)) == ["It is changed: DeletionPolicy, Metadata"]


@pytest.mark.parametrize(
    ("edited", "reference", "outcome"),
    [
        ("Name", "!Ref It", REPLACED),
        ("Name", "!Sub 'x-${It.Arn}'", REPLACED),
        ("Name", "!Select [0, !Split [':', !GetAtt It.Arn]]", MAY_BE_REPLACED),
        ("Name", "!GetAtt It.Port", MAY_BE_REPLACED),
        ("Engine", "!Ref It", MAY_BE_REPLACED),
        ("Size", "!Ref It", None),
        ("Size", "!GetAtt It.Arn", None),
        ("Size", "!GetAtt It.Engine", None),
        ("Size", "!GetAtt It.Size", MAY_BE_REPLACED),
        ("Size", "!GetAtt It.Port", MAY_BE_REPLACED),
        ("Path", "!GetAtt It.Arn", MAY_BE_REPLACED),
    ],
)
def test_references(edited, reference, outcome):
    user = box(f"Peer: {reference}", "User")
    lines = said(old(user + box(f"{edited}: 1")), new(user + box(f"{edited}: 2")))
    assert lines[:-1] == ([f"User {outcome}: Peer"] if outcome else [])


def test_a_resource_that_is_deleted_before_its_replacement_may_keep_its_id():
    user = box("Peer: !Ref It", "User")
    before, after = (user + box(f"Zones: [{zone}]", kind="A::B::Swapped") for zone in "ab")
    assert said(old(before), new(after))[0] == f"User {MAY_BE_REPLACED}: Peer"


def test_a_long_chain_is_followed_to_its_end_with_one_look_at_the_schema():
    chain = "".join(box(f"Peer: !Ref R{number + 1}", f"R{number}") for number in range(499))
    asked = []
    before, after = old(chain + box("Name: a", "R499")), new(chain + box("Name: b", "R499"))
    changes = DeploymentChanges(before, after, lambda kind: asked.append(kind) or schema_of(kind)).listed
    assert [change.is_loss for change in changes] == [True] * 500
    assert asked == ["A::B::Box"]


def test_a_circle_is_left_to_cloudformation():
    circle = box("Size: !Ref Other") + box("Size: !Ref It", "Other")
    assert said(old(circle), new(circle)) == ["It may be changed: Size"]


@pytest.mark.parametrize(
    ("before", "after", "lines"),
    [
        ("a", "big", ["It is added"]),
        ("big", "a", ["It is removed and destroyed"]),
        ("a", None, ["It may be added"]),
        ("big", None, ["It may be removed and destroyed"]),
    ],
)
def test_conditions(before, after, lines):
    resources = box(more="Condition: Big")
    assert said(old(resources, value=before), new(resources, value=after)) == lines


def test_a_value_that_is_not_known_yet_may_replace():
    for properties in ("Name: !Ref P", "Name: !If [Big, a, b]"):
        assert said(old(box(properties)), new(box(properties), value=None)) == [f"It {MAY_BE_REPLACED}: Name"]


def test_a_loop_over_what_is_not_known_yet_may_add_and_remove():
    loop = "'Fn::ForEach::L': [N, !Split [',', !Ref P], {'Box${N}': {Type: 'A::B::Box'}}]"
    assert said(old(loop), new(loop, value=None)) == ["Box* may be added", "Boxa may be removed and destroyed"]


@pytest.mark.parametrize(
    ("kind", "more", "properties", "removed", "replaced"),
    [
        ("A::B::Box", "", "", "destroyed", "destroyed"),
        ("A::B::Box", "DeletionPolicy: Retain", "", "retained", "destroyed"),
        ("A::B::Box", "DeletionPolicy: RetainExceptOnCreate, UpdateReplacePolicy: Retain", "", "retained", "retained"),
        ("A::B::Box", "DeletionPolicy: !ImportValue a, UpdateReplacePolicy: Snapshot", "", "destroyed", "destroyed"),
        (
            "AWS::EC2::Volume",
            "DeletionPolicy: Snapshot, UpdateReplacePolicy: Snapshot",
            "",
            "snapshotted",
            "snapshotted",
        ),
        ("AWS::RDS::DBCluster", "", "", "snapshotted", "destroyed"),
        ("AWS::RDS::DBInstance", "", "", "snapshotted", "destroyed"),
        ("AWS::RDS::DBInstance", "", "DBClusterIdentifier: a", "destroyed", "destroyed"),
    ],
)
def test_what_becomes_of_the_old_resource(kind, more, properties, removed, replaced):
    before, after = (box(f"Name: {name}, {properties}", kind=kind, more=more) for name in "ab")
    for wanted, disposal in ((None, removed), (new(""), removed), (new(after), replaced)):
        [change] = DeploymentChanges(old(before), wanted, schema_of).listed
        assert change.to_json()["disposal"] == disposal
        assert change.holds_data == kind.startswith("AWS")
        assert ResourceChange.from_json(change.to_json()).as_sentence() == change.as_sentence()


def test_a_nested_stack_takes_its_resources_with_it_unless_it_is_retained():
    gone = ["Child is removed and destroyed", "Child/It is removed and destroyed"]
    retained = ["Child is removed from the stack, but retained"]
    assert said(old(child(), Child=old(box())), None) == gone
    assert said(old(child(), Child=old(box())), new("")) == gone
    assert said(old(child(more="DeletionPolicy: Retain"), Child=old(box())), None) == retained
    assert said(old(child(), Child=old(box())), None, retained=["Child"]) == retained
    assert said(old(""), new(child(), Child=new(box()))) == ["Child is added", "Child/It is added"]


def test_a_replacement_passes_into_a_nested_stack_and_out_again():
    def tree(side, name):
        resources = box(f"Name: {name}") + child("!Ref It") + box("Peer: !GetAtt Child.Outputs.Id", "User")
        return side(resources, Child=side(box("Peer: !Ref P", "Inner"), "Outputs: {Id: {Value: !Ref Inner}}\n"))

    assert said(tree(old, "a"), tree(new, "a")) == []
    assert said(tree(old, "a"), tree(new, "b")) == [
        f"It {REPLACED}: Name",
        "Child is changed: Parameters",
        f"Child/Inner {MAY_BE_REPLACED}: Peer",
        f"User {MAY_BE_REPLACED}: Peer",
    ]


@pytest.mark.parametrize(
    ("before", "after", "gap"),
    [
        (old(box()), Wanted(), "since its template could not be read"),
        (old(box()), new(box(), "Transform: Macro\n"), "since it uses Macro"),
        (old(box()), new("Fn::Transform: {Name: AWS::Include}"), "since it uses AWS::Include"),
        (old(child(), Child=old(box())), new(child(), Child=Wanted()), "in Child, since its template could not"),
        (replace(old(box()), stack=Stack("", "UPDATE_FAILED")), new(box()), "since its last operation did not finish"),
    ],
)
def test_what_the_templates_do_not_show_is_said(before, after, gap):
    changes = DeploymentChanges(before, after, schema_of)
    [said_gap] = changes.gaps
    assert gap in said_gap
    assert not changes.is_complete
    assert not any(change.is_certain for change in changes.listed or ())


def test_a_new_value_behind_a_reference_is_told_apart_from_the_edits():
    referring = box("Name: '{{resolve:ssm:/name}}'")
    after = replace(new(referring + box("Size: 2", "Edited")), inputs={Input(SSM, "/name"): True})
    changes = DeploymentChanges(old(referring + box("Size: 1", "Edited")), after, schema_of)
    assert [change.logical_id for change in changes.listed] == ["It", "Edited"]
    assert [change.as_loss() for change in changes.unseen_by([])] == ["may replace It (A::B::Box) for its Name"]


def test_a_resource_that_sam_names_by_a_hash_goes_by_its_deployed_name():
    summary = {"LogicalResourceId": "Api0123456789", "PhysicalResourceId": "id", "ResourceStatus": "CREATE_COMPLETE"}
    before = replace(old(box(name="Apiaaaaaaaaaa")), resources=[summary])
    [change] = DeploymentChanges(before, new(""), schema_of).listed
    assert change.logical_id == "Api0123456789"
    assert change.physical_id == "id"


def test_a_macro_among_the_resources_may_rewrite_any_of_them_unless_it_is_the_include_that_was_deployed():
    def including(location):
        return box() + f"Fn::Transform: {{Name: AWS::Include, Parameters: {{Location: '{location}'}}}}"

    packaged = including(f"s3://bucket/steady-aws/{'0' * 64}.yml")
    assert said(old(box()), new(packaged)) == [f"It {UNCHECKED}"]
    assert said(old(including("s3://bucket/a")), new(including("s3://bucket/a"))) == [f"It {UNCHECKED}"]
    assert said(old(packaged), new(packaged)) == []
