"""Nested stacks are compared child by child."""

import pytest

from tests.sandbox import faults
from tests.support import READS, operations, queue, template

DELAY = {"Delay": {"Type": "Number", "Default": 1}}
URL = {"Url": {"Value": {"Ref": "Queue"}}, "Fixed": {"Value": "5"}}
LEAF = template(DELAY, URL, Queue=queue(DelaySeconds={"Ref": "Delay"}))


def nested(url, **parameters):
    return {"Type": "AWS::CloudFormation::Stack", "Properties": {"TemplateURL": url, "Parameters": parameters}}


def output(child, name):
    return {"Fn::GetAtt": f"{child}.Outputs.{name}"}


@pytest.fixture
def tree(upload, stack):
    """A is two deep, B takes an output of A, and so does a queue of the parent. B's delay is a secret."""
    outputs = {name: {"Value": output("Leaf", name)} for name in URL}
    middle = upload("middle", template(None, outputs, Leaf=nested(upload("leaf", LEAF))))
    sibling = upload("sibling", template({**DELAY, "Other": {"Type": "String"}}, Queue=LEAF["Resources"]["Queue"]))
    body = template(
        {"Key": {"Type": "Number", "NoEcho": True, "Default": 77}},
        {name: {"Value": output("A", name)} for name in URL},
        A=nested(middle),
        B=nested(sibling, Other=output("A", "Fixed"), Delay={"Ref": "Key"}),
        Own=queue(DelaySeconds=output("A", "Fixed")),
    )
    stack(template_body=body)
    return body


def listed(result):
    return sorted(change["logical_resource_id"] for change in result["resource_changes"])


def test_a_converged_tree_is_decided_by_reading(sandbox, stack, tree):
    sandbox.allowed = READS
    result = stack(template_body=tree, fail_on_replacement=True)
    assert not result["changed"]
    assert result["undetermined"] == []


def test_a_change_two_deep_is_found_shown_and_deployed(upload, stack, tree):
    upload("leaf", template(DELAY, URL, Queue=queue(QueueName="new")))
    preview = stack(template_body=tree, check=True, diff=True)
    assert preview["plan"][0]["reason"] == "changed: the template (in A/Leaf)"
    assert [hunk["after_header"] for hunk in preview["diff"][1:]] == ["stack app, resource A/Leaf/Queue"]
    assert preview["stack_outputs"] == {"Url": "known-after-apply", "Fixed": "5"}
    assert "would replace A/Leaf/Queue" in stack(template_body=tree, fail_on_replacement=True, fails=True)["msg"]
    assert stack(template_body=tree)["stack_outputs"]["Url"].endswith("/new")
    assert not stack(template_body=tree)["changed"]


def test_a_new_default_in_a_child_is_a_change(upload, stack, tree):
    upload("leaf", {**LEAF, "Parameters": {"Delay": {"Type": "Number", "Default": 2}}})
    assert "parameter Delay (in A/Leaf)" in stack(template_body=tree)["plan"][0]["reason"]


@pytest.mark.parametrize(("key", "changed"), [(77, False), (78, True)])
def test_a_question_about_a_secret_sees_past_what_is_always_listed(stack, change_sets, tree, key, changed):
    assert stack(template_body=tree, template_parameters={"Key": key}, fail_on_replacement=True)["changed"] == changed
    assert change_sets() == []


def test_an_edit_to_the_parent_lists_no_idle_child(stack, tree):
    tree["Resources"]["New"] = queue()
    assert listed(stack(template_body=tree, fail_on_replacement=True)) == ["New"]


def test_children_that_cannot_be_read_are_asked_about(sandbox, upload, stack, tree):
    sandbox.on("s3:GetObject", faults.deny)
    result = stack(template_body=tree)
    assert "the template could not be read (in B)" in result["undetermined"]
    upload("sibling", template({**DELAY, "Other": {"Type": "String"}}, Queue=queue(DelaySeconds=9)))
    assert "B/Queue" in listed(stack(template_body=tree, preview=True))


def test_idle_children_do_not_hide_a_change_of_outputs(sandbox, stack, tree):
    sandbox.on("cloudformation:GetTemplate", faults.deny)
    assert stack(template_body={**tree, "Outputs": {"A": {"Value": "new"}}})["changed"]


def test_a_secret_that_only_an_output_takes_is_not_hidden_by_idle_children(upload, stack):
    body = template(
        {"Key": {"Type": "String", "NoEcho": True}}, {"Key": {"Value": {"Ref": "Key"}}}, A=nested(upload("leaf", LEAF))
    )
    for key in ("first-one", "second-one"):
        assert stack(template_body=body, template_parameters={"Key": key}, reveal_outputs=True)["stack_outputs"] == {
            "Key": key
        }


def test_a_tree_that_can_have_no_change_set_is_left_to_the_update(sandbox, upload, stack):
    stack(
        stack_name="urls",
        template_body=template(outputs={"U": {"Value": upload("leaf", LEAF), "Export": {"Name": "leaf"}}}),
    )
    body = template(A=nested({"Fn::ImportValue": "leaf"}))
    stack(template_body=body)
    assert "could make no change set" in stack(template_body=body)["undetermined"][1]
    assert operations(sandbox.writes)[-1] == "UpdateStack"


def test_a_childs_template_that_has_expired_is_no_change(sandbox, aws, stack, tree):
    aws("s3").delete_object(Bucket="templates", Key="leaf")
    assert stack(template_body=tree)["plan"] == sandbox.writes == []


def test_a_newer_ssm_value_in_a_child_is_a_change(aws, upload, stack):
    body = template(A=nested(upload("leaf", template(Queue=queue(Tags=[{"Key": "a", "Value": "{{resolve:ssm:/a}}"}])))))
    for value in ("1", "2"):
        aws("ssm").put_parameter(Name="/a", Value=value, Type="String", Overwrite=True)
        assert stack(template_body=body)["changed"]
        assert not stack(template_body=body)["changed"]


def test_a_template_that_nests_itself_is_read_once(upload, stack):
    url = upload("self", template(Again=nested("https://templates.s3.us-east-1.amazonaws.com/self")))
    assert listed(stack(template_url=url, preview=True, check=True)) == ["Again", "Again/Again"]


def test_a_url_that_is_built_from_pseudo_parameters_is_followed(upload, stack):
    upload("leaf-123456789012", LEAF)
    body = template(
        A=nested({"Fn::Sub": "https://templates.s3.${AWS::Region}.${AWS::URLSuffix}/leaf-${AWS::AccountId}"})
    )
    assert listed(stack(template_body=body, preview=True)) == ["A", "A/Queue"]
    assert stack(template_body=body)["undetermined"] == []


@pytest.mark.parametrize("url", ["https://[x/y", "https://s3.amazonaws.com/", "https://a b.s3.amazonaws.com/leaf"])
def test_a_url_that_names_no_object_is_left_to_cloudformation(stack, url):
    assert stack(template_body=template(A=nested(url)), check=True)["changed"]


def test_a_child_that_is_no_template_is_named(upload, stack):
    message = stack(template_body=template(A=nested(upload("leaf", []))), fails=True)["msg"]
    assert message.startswith("s3://templates/leaf is not valid.")
