"""The access that a stack grants, the guard, and the approved plan."""

import json

import pytest
from ansible_collections.steady.aws.plugins.module_utils._engine.model.view import ANYTHING
from ansible_collections.steady.aws.plugins.plugin_utils.report.least_privilege import policies_by_account

from tests.sandbox import faults
from tests.support import ACCOUNT, TRUST, allow, operations, queue, template

NO_NEW_ACCESS = {"guard": {"no_new_access": True}}


def role(action, resource="*"):
    policies = [{"PolicyName": "app", "PolicyDocument": allow(action, resource)}]
    return {"Type": "AWS::IAM::Role", "Properties": {"AssumeRolePolicyDocument": TRUST, "Policies": policies}}


def parent(url, **parameters):
    return {"Type": "AWS::CloudFormation::Stack", "Properties": {"TemplateURL": url, "Parameters": parameters}}


def gained(result):
    return [(item["subject"], item["actions"]) for item in result["access"]["gained"]]


def test_a_parameter_that_widens_a_role_is_said_and_refused(sandbox, stack):
    body = template({"Action": {"Type": "String"}}, Web=role({"Ref": "Action"}))
    stack(template_body=body, template_parameters={"Action": "s3:Get*"})
    wider = {"template_parameters": {"Action": "sqs:SendMessage"}}
    assert gained(stack(**wider, check=True, diff=True)) == [("role Web in stack app", ["sqs:SendMessage"])]
    assert "sqs:SendMessage" in stack(**wider, **NO_NEW_ACCESS, fails=True)["msg"]
    assert sandbox.writes == []
    assert stack(template_parameters={"Action": "s3:GetObject"}, **NO_NEW_ACCESS)["access"]["verdict"] == "narrower"
    assert stack(state="absent", **NO_NEW_ACCESS)["access"]["verdict"] == "narrower"


def test_a_childs_roles_are_judged_and_one_that_cannot_be_read_is_unknown(sandbox, upload, stack):
    body = template(Child=parent(upload("child", template(Web=role("s3:GetObject")))))
    stack(template_body=body)
    assert stack(tags={"a": "b"}, **NO_NEW_ACCESS)["access"]["verdict"] == "same"
    upload("child", template(Web=role(["s3:GetObject", "s3:PutObject"])))
    assert gained(stack(check=True, diff=True)) == [("role Web in stack app/Child", ["s3:PutObject"])]
    sandbox.on("s3:GetObject", faults.deny)
    assert stack(**NO_NEW_ACCESS, fails="its template could not be read")["access"]["verdict"] == "unknown"


def test_a_value_that_the_parent_may_change_is_not_taken_to_stay(upload, stack):
    url = upload("child", template({"Arn": {"Type": "String"}}, Web=role("sqs:SendMessage", {"Ref": "Arn"})))

    def body(name):
        return template(Queue=queue(QueueName=name), Child=parent(url, Arn={"Fn::GetAtt": "Queue.Arn"}))

    stack(template_body=body("a"))
    stack(template_body=body("b"), **NO_NEW_ACCESS, fails="gains sqs:SendMessage on <Arn>")


def test_executing_a_change_set_is_judged(sandbox, stack):
    stack(template_body=template(Web=role("s3:GetObject")))
    review = stack(template_body=template(Web=role("iam:PassRole")), create_changeset=True)
    execute = {"execute_changeset": True, "changeset_name": review["change_set_id"]}
    assert "iam:PassRole" in stack(**execute, guard={"never": ["iam:*"]}, fails=True)["msg"]
    assert sandbox.writes == []


@pytest.fixture
def approve(stack, notes):
    def approve(*tasks):
        notes.clear()
        for options in tasks:
            stack(**options, check=True, briefing={"reported": True}, same_run=True)
        return {"briefing": {"approved": list(notes["records"])}}

    return approve


PARAMETERS = {"Delay": {"Type": "Number", "Default": 1}, "Key": {"Type": "String", "NoEcho": True}}
BODY = template(PARAMETERS, Queue=queue(DelaySeconds={"Ref": "Delay"}, Tags=[{"Key": "k", "Value": {"Ref": "Key"}}]))


def deploy(delay, key="first-one", **options):
    return {"template_body": BODY, "template_parameters": {"Delay": delay, "Key": key}, **options}


@pytest.mark.parametrize("more", [{}, {"preview": True}, {"import_existing_resources": True}])
@pytest.mark.usefixtures("recent_botocore")
def test_what_was_reviewed_is_applied_and_free_places_stay_free(stack, approve, more):
    for delay in (2, 3):
        approved = approve(deploy("known-after-apply", **more))
        assert stack(**deploy(delay, "second-one", **more), **approved)["changed"]
        assert not stack(**deploy(delay, "second-one", **more), **approved)["changed"]


@pytest.mark.parametrize(
    "other",
    [
        deploy(3),
        deploy(2, tags={"a": "b"}),
        deploy(2, template_body={**BODY, "Outputs": {"New": {"Value": "x"}}}),
        {"state": "absent"},
    ],
)
def test_what_was_not_reviewed_is_refused(sandbox, stack, approve, other):
    stack(**deploy(1))
    approved = approve(deploy(2))
    assert "the playbook has changed" in stack(**other, **approved, fails=True)["msg"]
    assert sandbox.writes == []


def test_an_update_since_the_review_is_refused(stack, approve):
    stack(**deploy(1))
    approved = approve(deploy(2))
    stack(**deploy(5))
    assert (
        "AWS has changed since the review (parameter Delay differs" in stack(**deploy(2), **approved, fails=True)["msg"]
    )


def test_a_change_set_that_was_replaced_since_the_review_is_refused(sandbox, stack, approve):
    execute = {"execute_changeset": True, "changeset_name": "release"}
    stack(**deploy(1))
    stack(**deploy(2), create_changeset=True, changeset_name="release")
    approved = approve(execute)
    stack(**deploy(3), create_changeset=True, changeset_name="release")
    stack(**execute, **approved, fails="with another Content")
    assert sandbox.writes == []


def test_a_large_template_with_a_secret_default_leaves_no_hash_in_the_review(sandbox, upload, stack, approve):
    body = json.dumps(template({"Key": {"Type": "String", "NoEcho": True, "Default": "weak"}})) + " " * 52000
    options = {"template_body": body, "template_bucket": "templates"}
    approved = approve(options)
    stack(**options, **approved)
    assert operations(sandbox.writes) == ["PutObject", "CreateStack"]
    digest = sandbox.sent("cloudformation:CreateStack")[0]["TemplateURL"].rpartition("/")[2]
    assert digest not in json.dumps(approved)


def test_a_change_set_can_be_made_and_executed_under_one_approval(stack, approve):
    for delay in (1, 2):
        create = deploy(delay, create_changeset=True)
        approved = approve(create, {"execute_changeset": True, "changeset_name": "known-after-apply"})
        arn = stack(**create, **approved)["change_set_id"]
        assert stack(execute_changeset=True, changeset_name=arn, **approved)["changed"]


def test_the_reported_policies_are_enough_for_a_tree_with_a_transform_and_a_bucket(sandbox, upload, notes, stack):
    def options(delay):
        child = parent(upload("child", template(Queue=queue(DelaySeconds=delay))))
        body = {**template(PARAMETERS, Child=child), "Transform": "AWS::LanguageExtensions"}
        more = {"template_bucket": "templates", "tags": {"a": "b"}, "capabilities": ["CAPABILITY_AUTO_EXPAND"]}
        return deploy(delay, template_body=json.dumps(body) + " " * 52000, **more)

    first = options(1)
    stack(**first, check=True, briefing={"reported": True})
    reported = policies_by_account(notes["permissions"], notes["records"])
    sandbox.policy = reported["policies"][ACCOUNT]
    assert stack(**first)["changed"]
    sandbox.policy = None
    second = options(2)
    sandbox.policy = reported["maintenance_policies"][ACCOUNT]
    assert stack(**second, preview=True)["resource_changes"]
    assert stack(state="absent")["changed"]
    assert stack(**second, stack_name="neighbour", fails=True)["error"]["code"] == "AccessDenied"


def test_a_delete_shows_what_goes_and_is_refused_once_the_stack_holds_more(stack, approve):
    stack(template_body=template())
    assert stack(state="absent", check=True, diff=True)["diff"][-1]["before_header"] == "stack app, resource Queue"
    approved = approve({"state": "absent"})
    stack(template_body=template(Queue=queue(), Orders=queue()))
    assert "resource Orders is new" in stack(state="absent", **approved, fails=True)["msg"]


def test_a_new_ssm_value_since_the_review_is_refused(sandbox, aws, upload, stack, approve):
    sized = template({"Size": {"Type": "AWS::SSM::Parameter::Value<String>", "Default": "/size"}})
    sized["Resources"]["Queue"] = queue(DelaySeconds={"Ref": "Size"})
    for name, body in (("alone", sized), ("nested", template(Child=parent(upload("child", sized))))):
        aws("ssm").put_parameter(Name="/size", Value="1", Type="String", Overwrite=True)
        stack(stack_name=name, template_body=body)
        options = {"stack_name": name, "tags": {"a": "b"}}
        approved = approve(options)
        assert stack(**options, **approved, check=True)["changed"]
        aws("ssm").put_parameter(Name="/size", Value="2", Type="String", Overwrite=True)
        assert "SSM value behind" in stack(**options, **approved, fails=True)["msg"]


def test_an_ssm_parameter_that_is_yet_to_be_made_is_free(aws, stack, approve):
    body = template({"Size": {"Type": "AWS::SSM::Parameter::Value<String>", "Default": "/size"}})
    approved = approve({"template_body": body})
    aws("ssm").put_parameter(Name="/size", Value="1", Type="String")
    assert stack(template_body=body, **approved)["changed"]


@pytest.mark.parametrize(
    ("body", "place"),
    [
        (template(Child=parent({"Fn::ImportValue": "url"})), "template of Child"),
        ({**template(), "Transform": "Macro"}, "result of Macro"),
        (template(Queue=queue(QueueName="{{resolve:ssm:/name}}")), "value behind a reference"),
    ],
)
def test_what_a_review_cannot_pin_is_shown_as_free(approve, body, place):
    [record] = approve({"template_body": body, "capabilities": ["CAPABILITY_AUTO_EXPAND"]})["briefing"]["approved"]
    assert record["calls"][0]["content"][place] == ANYTHING


def test_a_change_set_with_other_capabilities_is_not_the_reviewed_one(stack, approve):
    execute = {"execute_changeset": True, "changeset_name": "release"}
    stack(**deploy(1))
    stack(**deploy(2), create_changeset=True, changeset_name="release", capabilities=[])
    approved = approve(execute)
    stack(**deploy(2), create_changeset=True, changeset_name="release", capabilities=["CAPABILITY_NAMED_IAM"])
    stack(**execute, **approved, fails="with another Content")


def test_an_object_that_changed_behind_template_url_is_refused(upload, stack, approve):
    options = {"template_url": upload("app", template())}
    approved = approve(options)
    upload("app", template(Other=queue()))
    assert "with another Template" in stack(**options, **approved, fails=True)["msg"]


def test_text_outside_ascii_and_unknown_values_in_a_role_can_be_approved(upload, stack, approve):
    texts = {"Arn": {"Type": "String"}, "Name": {"Type": "String"}}

    def options(arn, word):
        child = parent(
            upload("child", template(texts, Web=role("sqs:*", {"Ref": "Arn"}))), Arn={"Ref": "Arn"}, Name=word
        )
        outputs = {"Name": {"Value": {"Fn::Sub": "${Name} " + word}}}
        body = template(texts, outputs, Web=role("s3:*", {"Fn::Sub": "${Arn}/" + word}), Child=child)
        return {"template_body": body, "template_parameters": {"Arn": arn, "Name": word}, "tags": {word: word}}

    for arn, word in (("a", "caf\u00e9"), ("b", "caf\u00e9"), ("b", "caf\u00e8"), ("c", "th\u00e9")):
        approved = approve(options("known-after-apply", word))
        assert stack(**options(f"arn:aws:s3:::{arn}", word), **approved)["changed"]


def test_what_reading_shows_to_be_lost_is_in_the_report(upload, stack, approve):
    def body(key, **resources):
        return template(Child=parent(upload(key, template(Kept=queue(), **resources))), **resources)

    stack(template_body=body("old", Gone=queue(), Other=queue()))
    [record] = approve({"template_body": body("new", Other=queue(QueueName="other"))})["briefing"]["approved"]
    assert record["change"] == "replace"
    assert set(record["losses"]) == {
        f"{fate} {prefix}{name} (AWS::SQS::Queue){' for its QueueName' if name == 'Other' else ''}"
        for prefix in ("", "Child/")
        for fate, name in (("would remove", "Gone"), ("would replace", "Other"))
    }


@pytest.mark.usefixtures("recent_botocore")
def test_the_reported_policies_let_a_failure_in_a_child_be_explained(sandbox, upload, notes, stack):
    def body(**properties):
        return template(Child=parent(upload("child", template(Queue=queue(**properties)))))

    stack(template_body=body())
    options = {"template_body": body(Dealy=1), "create_changeset": True}
    stack(**options, check=True, briefing={"reported": True})
    sandbox.policy = policies_by_account(notes["permissions"], notes["records"])["policies"][ACCOUNT]
    assert "Child/Queue (AWS::SQS::Queue) is not valid" in stack(**options, fails=True)["msg"]


SIZE = {"Fn::FindInMap": ["Sizes", {"Ref": "Stage"}, "Size"]}


@pytest.mark.parametrize(
    "more",
    [
        {"Conditions": {"Large": {"Fn::Equals": [SIZE, "large"]}}},
        {
            "Conditions": {"Large": {"Fn::Equals": [{"Ref": "Stage"}, "live"]}},
            "Globals": {"Function": {"Timeout": {"Fn::If": ["Large", 30, 3]}}},
        },
    ],
)
def test_access_is_judged_where_what_is_undecided_rests_on_more_of_the_same(stack, more):
    body = template({"Stage": {"Type": "String"}}, Web=role({"Fn::If": ["Large", "s3:*", "s3:Get*"]}))
    body.update(more, Mappings={"Sizes": {"live": {"Size": "large"}}})
    options = {"template_body": body, "template_parameters": {"Stage": "known-after-apply"}}
    assert "refuses" in stack(**options, **NO_NEW_ACCESS, check=True, fails=True)["msg"]


def test_a_stand_in_for_a_secret_may_occur_in_the_template(stack, approve):
    for delay in (1, 2):
        body = {**BODY, "Description": "Takes a password"}
        approved = approve(deploy(delay, "password", template_body=body))
        assert stack(**deploy(delay, "the-real-one", template_body=body), **approved)["changed"]
