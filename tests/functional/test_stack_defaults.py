"""cloudformation_stacks: defaults for its entries, deploying only some, and settings that take an output."""

import json

import pytest

from tests.functional.many_stacks import SECRET, TEXT, by_name, entry, link, operations_in, output, tagged, trading
from tests.functional.reviews import Task, stack_role
from tests.support import TRUST, allow, template


@pytest.fixture
def stacks(run):
    return lambda *entries, **options: run("cloudformation_stacks", stacks=list(entries), **options)


def described(aws, name):
    [stack] = aws("cloudformation").describe_stacks(StackName=name)["Stacks"]
    parameters = {one["ParameterKey"]: one["ParameterValue"] for one in stack.get("Parameters", ())}
    return {**stack, "Parameters": parameters, "Tags": {one["Key"]: one["Value"] for one in stack.get("Tags", ())}}


def test_tags_and_parameters_are_merged_and_a_parameter_goes_only_where_it_is_declared(aws, stacks, upload):
    staged = template({"Stage": TEXT, "Url": TEXT}, Queue=tagged({"Ref": "Stage"}, {"Ref": "Url"}))
    defaults = {
        "template_body": staged,
        "tags": {"team": "red", "tier": "1"},
        "template_parameters": {"Stage": "prod", "Url": output("base")},
        "termination_protection": True,
    }
    listed = (
        link("base"),
        {"stack_name": "a", "resource_tags": {"tier": "2"}, "termination_protection": False},
        {"stack_name": "b", "template_parameters": {"Stage": "dev"}},
        {"stack_name": "c", "template_url": upload("plain", template())},
    )
    result = stacks(*listed, defaults=defaults)
    url = by_name(result, "stack_outputs")["base"]["Url"]
    base, a, b, c = (described(aws, name) for name in ("base", "a", "b", "c"))
    expected = [{"In": "start"}, {"Stage": "prod", "Url": url}, {"Stage": "dev", "Url": url}, {}]
    assert [one["Parameters"] for one in (base, a, b, c)] == expected
    assert (a["Tags"], b["Tags"]) == ({"team": "red", "tier": "2"}, defaults["tags"])
    assert (a["EnableTerminationProtection"], b["EnableTerminationProtection"]) == (False, True)
    assert not stacks(*listed, defaults=defaults)["changed"]


def test_mistakes_in_the_defaults_are_named(sandbox, stacks):
    stacks(entry("a"), defaults={"stack_name": "b"}, fails="defaults: unsupported key stack_name")
    stacks(entry("a"), defaults={"wait_timeout": "soon"}, fails="defaults: ")
    result = stacks(entry("a"), defaults={"template_parameters": {"Stgae": "a"}}, check=True)
    assert result["warnings"] == ["defaults has the parameter Stgae, which no template declares."]


PROJECT = (
    link("a"),
    link("b", "a"),
    trading("net", exports=["X"]),
    trading("app", imports=["X"], depends_on=["b"]),
    entry("other", depends_on=["app"]),
)


def test_only_deploys_what_it_names_and_what_that_depends_on(sandbox, stacks):
    result = stacks(*PROJECT, only=["b"])
    assert operations_in(sandbox) == ["Create a", "Create b"]
    assert [one.get("skipped", False) for one in result["stacks"]] == [False, False, True, True, True]
    stacks(*PROJECT, only=["app"])
    assert operations_in(sandbox) == ["Create net", "Create app"]
    stacks(*PROJECT, only=["b"], state="absent", fails="stack app depends on stack b. Name app too")
    assert sandbox.writes == []
    stacks(*PROJECT, only=["b", "app"], state="absent")
    assert operations_in(sandbox) == ["Delete app", "Delete b"]


def test_only_keeps_the_region_of_a_stack_that_it_leaves_out(sandbox, aws, stacks):
    trust = json.loads(json.dumps(TRUST).replace("ec2", "cloudformation"))
    role = aws("iam").create_role(RoleName="deployer", AssumeRolePolicyDocument=json.dumps(trust))["Role"]["Arn"]
    base = entry("base", template(None, {"Role": {"Value": role}}))
    far = entry("far", region="eu-west-1", role_arn=output("base", "Role"))
    stacks(base, far)
    stacks(base, far, only=["far"], state="absent")
    assert operations_in(sandbox) == ["Delete far"]


@pytest.mark.parametrize("by_url", [False, True])
def test_a_default_that_a_template_does_not_declare_is_no_dependency(sandbox, stacks, upload, by_url):
    stacks(entry("base"))
    base = {"stack_name": "base", **({"template_url": upload("plain", template())} if by_url else {})}
    defaults = {"template_parameters": {"In": output("net")}}
    stacks(base, link("net"), defaults=defaults, only=["base"])
    assert sandbox.writes == []
    stacks(base, link("net", depends_on=["base"]), defaults=defaults)
    assert operations_in(sandbox) == ["Create net"]


@pytest.mark.parametrize("region", [{}, {"region": "us-east-1"}])
def test_the_stack_that_has_an_output_does_not_get_the_default_that_takes_it(sandbox, stacks, region):
    bucket = template(
        {"In": {**TEXT, "Default": "none"}}, {"Bucket": {"Value": {"Ref": "B"}}}, B={"Type": "AWS::S3::Bucket"}
    )
    reference = output("base", "Bucket", **region)
    listed = (entry("app"), entry("base", bucket, depends_on=["first"], **region), entry("first", template_bucket=""))
    stacks(*listed, defaults={"template_bucket": reference, "template_parameters": {"In": reference}})
    assert operations_in(sandbox) == ["Create first", "Create base", "Create app"]


def test_only_is_not_stopped_by_a_stack_that_it_leaves_out(sandbox, stacks):
    broken = entry("broken", template({"Needed": TEXT}))
    assert "stack broken, which was not read" in stacks(broken, entry("a"), only=["a"])["warnings"][0]
    assert operations_in(sandbox) == ["Create a"]
    stacks(entry("a"), only=["b"], fails="only has b, which stacks does not list")
    stacks(entry("a"), only=[], fails="only is empty")


def test_an_output_can_be_the_service_role_a_topic_and_the_bucket(sandbox, aws, tasks, reviewed):
    deployer = stack_role(
        allow("*"), AssumeRolePolicyDocument=json.loads(json.dumps(TRUST).replace("ec2", "cloudformation"))
    )
    outputs = {"Role": {"Fn::GetAtt": "R.Arn"}, "Topic": {"Ref": "T"}, "Bucket": {"Ref": "B"}}
    resources = {"R": deployer, "T": {"Type": "AWS::SNS::Topic"}, "B": {"Type": "AWS::S3::Bucket"}}
    base = entry("base", template(None, {name: {"Value": value} for name, value in outputs.items()}, **resources))
    settings = {
        "role_arn": output("base", "Role"),
        "notification_arns": [output("base", "Topic")],
        "template_bucket": output("base", "Bucket"),
    }
    large = {**template(), "Metadata": {"Notes": "x" * 52000}}
    task = Task("cloudformation_stacks", {"stacks": [entry("app", large, **settings), base]})

    [result] = tasks([task], approved=reviewed(task))
    assert operations_in(sandbox) == ["Create base", "Create app"], result.get("msg")
    made, app = by_name(result, "stack_outputs")["base"], described(aws, "app")
    assert (app["RoleARN"], app["NotificationARNs"]) == (made["Role"], [made["Topic"]])
    assert aws("s3").list_objects_v2(Bucket=made["Bucket"])["KeyCount"] == 1
    assert not tasks([task])[0]["changed"]

    aws("s3").delete_object(
        Bucket=made["Bucket"], Key=aws("s3").list_objects_v2(Bucket=made["Bucket"])["Contents"][0]["Key"]
    )
    teardown = Task("cloudformation_stacks", {**task.options, "state": "absent"})
    tasks([teardown])
    assert operations_in(sandbox) == ["Delete app", "Delete base"]
    assert "msg" not in tasks([teardown])[0]


def test_a_setting_takes_no_secret(sandbox, stacks):
    base = entry("base", template({"S": SECRET}, {"It": {"Value": {"Ref": "S"}}}), template_parameters={"S": "hunter2"})
    stacks(
        base, entry("app", role_arn=output("base", "It")), fails="role_arn takes an output that is built from a secret"
    )
    assert sandbox.writes == []
