"""A policy in JSON text is judged only if nothing that is put into it could end a string."""

import json

import pytest
from ansible_collections.steady.aws.plugins.module_utils._values.unknown import UNKNOWN, unknown_text
from ansible_collections.steady.aws.tests.unit.policy_builders import allow, policy
from ansible_collections.steady.aws.tests.unit.template_builders import (
    SECRET,
    changes,
    get,
    ref,
    resource,
    role,
    said,
    verdicts,
)

STATEMENT = allow(resource="arn:aws:s3:::${Value}")
KEPT = [{"P": unknown_text("P")}] * 2
NEIGHBOURS = {
    "Bucket": resource("S3::Bucket"),
    "Queue": resource("SQS::Queue"),
    "Table": resource("DynamoDB::Table"),
    "Api": resource("ApiGateway::RestApi", Name="shop"),
    "Alarm": resource("CloudWatch::Alarm", AlarmName=ref("P")),
    "Setting": resource("SSM::Parameter", Value="a"),
    "Custom": {"Type": "Custom::Setup"},
}


def spliced(value, statement=STATEMENT):
    return {"Fn::Sub": [json.dumps(policy(statement)), {"Value": value}]}


def serialized(value):
    return {"Fn::ToJsonString": policy(allow(resource={"Fn::Sub": ["arn:aws:s3:::${Value}", {"Value": value}]}))}


def role_with(document):
    return {**NEIGHBOURS, "Web": role(Policies=[{"PolicyName": "app", "PolicyDocument": document}])}


def said_of(after, before=None):
    return said(before or NEIGHBOURS, after, KEPT, **SECRET)


@pytest.mark.parametrize(
    ("value", "shown"),
    [
        (ref("P"), "<P>"),
        ("{{resolve:ssm:/name:1}}", "<ssm>"),
        ("{{resolve:secretsmanager:name}}", "<secretsmanager>"),
        ({"Fn::ImportValue": "name"}, "<name>"),
        (get("Setting.Value"), "<Setting.Value>"),
        (ref("Custom"), "<Custom>"),
        (get("Custom.Arn"), "<Custom.Arn>"),
        (get("Alarm.Arn"), "<Alarm.Arn>"),
        ({"Fn::Select": [0, {"Fn::Split": [",", ref("P")]}]}, "<Select>"),
        (UNKNOWN, UNKNOWN),
    ],
)
def test_text_that_could_hold_a_quote_makes_the_policy_unknown(value, shown):
    [line] = said_of(role_with(spliced(value)))
    assert line.endswith(f"inline policy app is JSON text, in which {shown} could end a string and add statements")


@pytest.mark.parametrize(
    "document",
    [
        spliced(ref("Bucket")),
        spliced(get("Bucket.Arn")),
        spliced(ref("Queue")),
        spliced(ref("Api")),
        spliced(get("Table.StreamArn")),
        spliced(ref("AWS::StackName")),
        spliced({"Fn::Select": [2, {"Fn::Split": ["/", ref("AWS::StackId")]}]}),
        serialized(ref("P")),
    ],
)
def test_text_that_cannot_is_judged(document):
    [line] = said_of(role_with(document))
    assert line.startswith("role Web gains s3:GetObject on arn:aws:s3:::")


def test_a_dynamic_reference_is_not_escaped_by_to_json_string():
    assert "<ssm> could end a string" in said_of(role_with(serialized("{{resolve:ssm:/name:1}}")))[0]


def test_the_same_text_without_to_json_string_is_a_change():
    assert "<P> could end a string" in said_of(role_with(spliced(ref("P"))), role_with(serialized(ref("P"))))[0]


def test_a_secret_that_is_kept_changes_nothing():
    resources = role_with(spliced(ref("P")))
    assert changes(resources, resources, KEPT, **SECRET) == []
    assert "unknown" in verdicts(resources, resources, **SECRET)


def test_a_known_value_that_adds_a_statement_is_read_as_aws_would():
    value = 'a"}, {"Effect": "Allow", "Action": "iam:*", "Resource": "*'
    lines = said_of(role_with(spliced(value, [STATEMENT])))
    assert "role Web gains iam:* on * (in inline policy app)" in lines


TEXT = spliced(ref("P"), {**STATEMENT, "Principal": {"Service": "sns.amazonaws.com"}})


@pytest.mark.parametrize(
    ("resources", "label"),
    [
        ({"It": role(AssumeRolePolicyDocument=TEXT)}, "the trust policy"),
        ({"It": resource("IAM::ManagedPolicy", PolicyDocument=TEXT)}, "the policy"),
        (
            {"It": role(PermissionsBoundary=ref("M")), "M": resource("IAM::ManagedPolicy", PolicyDocument=TEXT)},
            "the policy",
        ),
        ({"It": resource("SSO::PermissionSet", InlinePolicy=TEXT)}, "the inline policy"),
        ({"It": resource("S3::BucketPolicy", Bucket="assets", PolicyDocument=TEXT)}, "policy It"),
        ({"It": resource("Logs::Destination", DestinationPolicy=TEXT)}, "the DestinationPolicy"),
    ],
)
def test_every_place_of_a_policy_is_covered(resources, label):
    lines = said_of({**NEIGHBOURS, **resources})
    assert f"{label} is JSON text, in which <P> could end a string" in lines[0]
    assert all("cannot be judged" in line for line in lines)
