import json

import pytest
from ansible_collections.steady.aws.plugins.module_utils._policy.compare import judge
from ansible_collections.steady.aws.plugins.module_utils._policy.guard.breaches import refusals
from ansible_collections.steady.aws.plugins.module_utils._policy.guard.settings import Guard
from ansible_collections.steady.aws.plugins.module_utils._values.unknown import UNKNOWN, unknown_text
from ansible_collections.steady.aws.tests.unit.policy_builders import OTHER, OWN, allow, deny, policy, trust, when
from ansible_collections.steady.aws.tests.unit.template_builders import (
    MANAGED,
    READER,
    SECRET,
    UNJUDGED,
    WRITER,
    changes,
    get,
    holding,
    ref,
    resource,
    role,
    said,
    verdicts,
)

GET = "s3:GetObject on"
BUCKET, WEB = {"B": resource("S3::Bucket")}, {"Web": role()}
GUARDED = {**BUCKET, "P": holding("S3::BucketPolicy", deny(Principal="*"), Bucket=ref("B"))}
FENCE = {"Fence": holding("IAM::ManagedPolicy", allow("s3:*"))}
TEAM = {"Team": resource("IAM::Group", ManagedPolicyArns=[READER]), "Ann": resource("IAM::User")}
QUEUES = {"Q": resource("SQS::Queue"), "R": resource("SQS::Queue")}
OPEN = allow("sqs:*", Principal="*")

CASES = {
    "a new role": (
        None,
        {"Web": role(allow(), AssumeRolePolicyDocument=policy(trust({"AWS": ref("AWS::AccountId")})))},
        [f"role Web gains {GET} * (in inline policy app)", f"role Web trusts account {OWN}"],
    ),
    "a deleted stack": ({"Web": role(allow())}, None, [f"role Web loses {GET} * (was in inline policy app)"]),
    "a retained role": ({"Web": {**role(allow()), "DeletionPolicy": "Retain"}}, None, []),
    "a managed policy": (
        {"Web": role(ManagedPolicyArns=[READER])},
        {"Web": role(ManagedPolicyArns=[READER, WRITER, ref("AWS::NoValue")])},
        ["role Web gains s3:PutObject on * (in managed policy Writer)"],
    ),
    "one that cannot be read": (
        WEB,
        {"Web": role(ManagedPolicyArns=["arn:x"])},
        [f"role Web {UNJUDGED} policy arn:x does not exist yet, or this caller may not read it"],
    ),
    "a policy that moves out of its role": (
        {"Web": role(allow())},
        {**WEB, "P": holding("IAM::RolePolicy", allow(), PolicyName="p", RoleName=ref("Web"))},
        [],
    ),
    "a policy for roles inside and outside": (
        {"Web": role(RoleName="web")},
        {"Web": role(RoleName="web"), "P": holding("IAM::Policy", allow(), PolicyName="p", Roles=["web", "Web"])},
        [
            f"role Web gains {GET} * (in inline policy p)",
            f"role 'Web' outside stack app gains {GET} * (in inline policy p)",
        ],
    ),
    "a Deny on a role outside": (
        {"P": holding("IAM::Policy", deny(), PolicyName="p", Roles=["old"])},
        BUCKET,
        [f"role 'old' outside stack app gains {GET} * (a Deny in inline policy p no longer covers it)"],
    ),
    "one name for two policies": (
        {"Web": role(deny())},
        {"Web": role(deny()), "P": holding("IAM::Policy", allow(), PolicyName="app", Roles=[ref("Web")])},
        [f"role Web {UNJUDGED} inline policy app is defined twice"],
    ),
    "a managed policy by itself": (None, FENCE, ["managed policy Fence gains s3:* on *"]),
    "a managed policy that names its role": (
        WEB,
        {**WEB, "M": holding("IAM::ManagedPolicy", allow(), Roles=[ref("Web")])},
        [f"role Web gains {GET} * (in managed policy M)"],
    ),
    "a boundary in the template": (
        None,
        {**FENCE, "Web": role(allow(["s3:GetObject", "iam:*"]), PermissionsBoundary=ref("Fence"))},
        [f"role Web gains {GET} * (in inline policy app)"],
    ),
    "a boundary that goes": (
        {"Web": role(allow(["s3:GetObject", "a:b"]), PermissionsBoundary=READER)},
        {"Web": role(allow(["s3:GetObject", "a:b"]), PermissionsBoundary=WRITER)},
        [
            "role Web gains s3:PutObject on * (the boundary no longer keeps it out, where a resource's own policy "
            "allows it)",
            f"role Web loses {GET} * (the boundary now keeps it out)",
        ],
    ),
    "a user who joins a group": (
        TEAM,
        {**TEAM, "J": resource("IAM::UserToGroupAddition", GroupName=ref("Team"), Users=[ref("Ann")])},
        [f"user Ann gains {GET} * (in managed policy Reader of group Team)"],
    ),
    "a group outside": (
        TEAM,
        {**TEAM, "Ann": resource("IAM::User", Groups=["admins"])},
        [f"user Ann {UNJUDGED} group admins does not exist yet"],
    ),
    "a bucket's Deny that goes": (
        GUARDED,
        BUCKET,
        [f"bucket B no longer denies {GET} * to anyone (a Deny in policy P no longer covers it)"],
    ),
    "one that goes with its bucket": (GUARDED, None, []),
    "two policies for one bucket": (
        GUARDED,
        {**GUARDED, "Second": GUARDED["P"]},
        [f"bucket B {UNJUDGED} it has several policies, of which the last to be written wins"],
    ),
    "a policy for one more queue": (
        {**QUEUES, "P": holding("SQS::QueuePolicy", OPEN, Queues=[ref("Q")])},
        {**QUEUES, "P": holding("SQS::QueuePolicy", OPEN, Queues=[ref("Q"), ref("R")])},
        ["queue R grants sqs:* on * to anyone (in policy P)"],
    ),
    "a function's permission": (
        None,
        {
            "F": resource("Lambda::Function"),
            "P": resource(
                "Lambda::Permission",
                FunctionName=get("F.Arn"),
                Action="a:b",
                Principal="s3.amazonaws.com",
                SourceAccount=OWN,
            ),
        },
        [f"function F grants a:b on * to s3.amazonaws.com when aws:SourceAccount is {OWN} (in policy P)"],
    ),
    "a key that leaves its default": (
        {"K": resource("KMS::Key")},
        {"K": resource("KMS::Key", KeyPolicy=policy(allow("kms:*", Principal={"AWS": [OWN, OTHER]})))},
        [f"key K grants kms:* on * to account {OTHER}, such as kms:Decrypt"],
    ),
    "a policy as JSON text, in any resource": (
        None,
        {"R": resource("Made::Up", Deep={"Policy": json.dumps(policy(OPEN))}, Rule={"Statement": {"Match": 1}})},
        ["resource R grants sqs:* on * to anyone"],
    ),
    "a nested stack": (
        WEB,
        {**WEB, "Child": resource("CloudFormation::Stack", TemplateURL="https://a")},
        [f"stack app {UNJUDGED} Child deploys another template, whose policies are not read"],
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_a_change_to_a_stack(case):
    before, after, expected = CASES[case]
    assert said(before, after) == expected


@pytest.mark.parametrize(
    ("value", "target", "text"),
    [
        ({"Fn::Sub": "${T.Arn}/*"}, resource("S3::Bucket"), "arn:aws:s3:::<T>/*"),
        (get("T.Arn"), resource("S3::Bucket", BucketName={"Fn::Sub": "a-${AWS::Region}"}), "arn:aws:s3:::a-eu-west-1"),
        (get("T.Arn"), resource("IAM::User", Path="/a/"), f"arn:aws:iam::{OWN}:user/a/<T>"),
        (ref("T"), resource("SNS::Topic"), f"arn:aws:sns:eu-west-1:{OWN}:<T>"),
        (ref("T"), resource("IAM::OIDCProvider", Url="https://a.b"), f"arn:aws:iam::{OWN}:oidc-provider/a.b"),
        (get("T.Id"), resource("Made::Up"), "<T.Id>"),
        ({"Fn::ImportValue": "net-id"}, resource("Made::Up"), "<net-id>"),
        ("a{{resolve:secretsmanager:b}}", resource("Made::Up"), "a<secretsmanager>"),
    ],
)
def test_functions_stand_for_text(value, target, text):
    expected = f"role Web gains {GET} {text} (in inline policy app)"
    assert said({"T": target}, {"T": target, "Web": role(allow(resource=value))}) == [expected]


@pytest.mark.parametrize(
    ("value", "before", "after", "expected"),
    [
        (get("T.Arn"), resource("SQS::Queue"), resource("SQS::Queue", DelaySeconds=1), []),
        (get("T.Arn"), resource("SQS::Queue"), resource("SQS::Queue", QueueName="other"), ["mixed"]),
        (ref("T"), resource("Made::Up"), resource("Made::Up", Size=1), []),
        (ref("T"), resource("Made::Up"), resource("Made::Up", ThingName="other"), ["mixed"]),
        (get("T.Value"), resource("SSM::Parameter", Value="a"), resource("SSM::Parameter", Value="*"), ["mixed"]),
        (ref("T"), {"Type": "Custom::A"}, {"Type": "Custom::A", "Properties": {"Size": 1}}, ["mixed", "unknown"]),
        ({"Fn::ImportValue": "a"}, {}, {}, []),
        ({"Fn::GetStackOutput": {"StackName": "a"}}, {}, {}, ["mixed"]),
        ("{{resolve:ssm:a:1}}", {}, {}, []),
        ("{{resolve:ssm:a}}", {}, {}, ["mixed"]),
        (UNKNOWN, {}, {}, ["mixed"]),
    ],
)
def test_unknown_text_is_the_same_only_when_it_must_be(value, before, after, expected):
    assert verdicts(*({"T": target, "Web": role(allow(resource=value))} for target in (before, after))) == expected


def test_a_parameter_can_widen_a_template_that_stays():
    resources = {"Web": role(allow(ref("P")))}
    lines = said(
        resources, resources, ({"P": "a:b"}, {"P": "a:b, a:c"}), Parameters={"P": {"Type": "CommaDelimitedList"}}
    )
    assert lines == ["role Web gains a:c on * (in inline policy app)"]


def test_a_secret_is_never_shown_and_may_have_changed():
    resources = {"Web": role(when("StringEquals", ref("P")))}
    lines = said(resources, resources, ({"P": "hunter2"}, {"P": "hunter2"}), **SECRET)
    assert lines[0] == f"role Web gains {GET} * when k is <P> (depending on text that is not known yet)"
    assert changes(resources, resources, [{"P": unknown_text("P")}] * 2, **SECRET) == []


@pytest.mark.parametrize(
    "after",
    [
        {**role(allow()), "Condition": "C"},
        role([{"Fn::If": ["C", allow(), ref("AWS::NoValue")]}]),
        role(PermissionsBoundary={"Fn::If": ["C", READER, ref("AWS::NoValue")]}),
    ],
)
def test_a_condition_is_resolved_or_else_gives_unknown(after):
    sections = {"Parameters": {"P": {"Type": "String"}}, "Conditions": {"C": {"Fn::Equals": [ref("P"), "yes"]}}}
    assert "unknown" not in verdicts(WEB, {"Web": after}, [{"P": "no"}] * 2, **sections)
    assert "unknown" in verdicts(WEB, {"Web": after}, [{"P": UNKNOWN}] * 2, **sections)


def test_a_condition_key_that_may_be_left_out_confines_nothing():
    after = {"Web": role(when("StringLike", {"Fn::If": ["C", "a", ref("AWS::NoValue")]}, "a:k"))}
    assert verdicts({"Web": role(when("StringLike", "*", "a:k"))}, after) == ["mixed"]


def test_a_macro_gives_unknown_when_something_changed():
    assert verdicts(BUCKET, QUEUES, Transform=["AWS::Serverless-2016-10-31"]) == ["unknown"]
    transformed = {"B": resource("S3::Bucket", **{"Fn::Transform": {"Name": "Mine"}})}
    assert f"stack app {UNJUDGED} Mine can make policies that the template does not show" in said(BUCKET, transformed)
    assert verdicts(BUCKET, {"M": {"Type": "A::B::C::MODULE"}}) == ["unknown"]
    assert verdicts(BUCKET, BUCKET, Transform="Mine", **SECRET) == ["unknown"]
    assert verdicts(BUCKET, BUCKET, Transform="Mine") == []
    assert verdicts(BUCKET, QUEUES, Transform="AWS::LanguageExtensions") == []


def test_a_nested_stack_is_known_to_stay_only_if_its_content_is_fixed():
    fixed, loose = ({"C": resource("CloudFormation::Stack", TemplateURL=url)} for url in ("a?versionId=1", "a"))
    assert verdicts(fixed, fixed) == []
    assert verdicts(loose, loose) == ["unknown"]
    assert verdicts(fixed, loose, compared_separately=["C"]) == []


def test_a_file_system_without_a_policy_is_open_to_its_network():
    closed = resource(
        "EFS::FileSystem", FileSystemPolicy=policy(allow("elasticfilesystem:ClientMount", Principal={"AWS": OWN}))
    )
    assert verdicts({"F": closed}, {"F": resource("EFS::FileSystem")}) == ["mixed"]


def test_managed_policies_are_read_only_for_what_changed():
    stays = {"Stays": role(ManagedPolicyArns=[WRITER])}
    before, after = {**stays, **WEB}, {**stays, "Web": role(ManagedPolicyArns=[READER])}
    assert "unknown" not in verdicts(before, after, managed={READER: MANAGED[READER]})
    assert "unknown" in verdicts(before, after, managed={WRITER: MANAGED[WRITER]})


def test_a_stacks_own_role_and_bucket_pass_a_guard():
    grant = allow(resource={"Fn::Sub": "${B.Arn}/*"}, Principal={"AWS": get("Web.Arn")})
    found = changes(None, {**BUCKET, **WEB, "P": holding("S3::BucketPolicy", grant, Bucket=ref("B"))})
    guard = Guard(within=policy(allow(resource="arn:aws:s3:::*")), trusted_accounts=())
    assert [str(change.subject) for change in found if judge(change)["gained"]] == ["bucket B in stack app"]
    assert [refusal for change in found for refusal in refusals(guard, change, OWN)] == []
