"""What a line says of a change beside its outcome: old and new values, and ingress from the internet."""

import pytest
from ansible_collections.steady.aws.plugins.module_utils._cloudformation.changes.edits import edits_of
from ansible_collections.steady.aws.plugins.module_utils._cloudformation.changes.ingress import opened_ingress
from ansible_collections.steady.aws.tests.unit.policy_builders import allow, policy
from ansible_collections.steady.aws.tests.unit.template_builders import ref, resource

WITHHELD = "withheld-no-echo -> withheld-no-echo"


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("a", "b", ["P: a -> b"]),
        ("a", "", ['P: a -> ""']),
        ({"A": {"B": "1", "C": "2"}}, {"A": {"B": "3"}}, ["P.A.B: 1 -> 3", "P.A.C: 2 -> (none)"]),
        (["a"], ["a", "b"], ["P: [a] -> [a, b]"]),
        ([{"Key": "team", "Value": "a"}], [{"Key": "team", "Value": "b"}], ["P.team: a -> b"]),
        ([{"A": "1"}], [{"A": "2"}, {"A": "1"}], ["P.0: (none) -> {A: 2}"]),
        (ref("Old"), {"Fn::Join": ["", [{"Fn::GetAtt": ["Q", "Arn"]}, "/*"]]}, ["P: <Old> -> <Q.Arn>/*"]),
        ("hunter2", ref("Secret"), [f"P: {WITHHELD}"]),
        ({"DB_PASSWORD": "a"}, {"DB_PASSWORD": "b"}, [f"P.DB_PASSWORD: {WITHHELD}"]),
        (policy(allow("a:A")), policy(allow("a:B")), []),
        ("a\nb", "a\nc", []),
        ("a", "b" * 201, []),
    ],
)
def test_an_edit_has_both_values_or_is_left_to_the_diff(old, new, expected):
    assert list(map(str, edits_of({"Properties": {"P": old}}, {"Properties": {"P": new}}, ["Secret"]))) == expected


def rule(source="0.0.0.0/0", first="22", last=None, protocol="tcp"):
    return {"IpProtocol": protocol, "FromPort": first, "ToPort": last or first, "CidrIp": source}


def group(*rules):
    return {"G": resource("EC2::SecurityGroup", SecurityGroupIngress=list(rules))}


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ({}, group(rule(), rule(first="5432")), ["opens TCP port 22, TCP port 5432 to 0.0.0.0/0"]),
        ({}, group(rule(protocol="-1"), rule("::/0", protocol="-1")), ["opens all ports to 0.0.0.0/0 and ::/0"]),
        ({}, group(rule("0.0.0.0/1"), rule("128.0.0.0/1")), ["opens TCP port 22 to 0.0.0.0/1 and 128.0.0.0/1"]),
        (group(rule()), group(rule(last="23")), ["opens TCP ports 22-23 to 0.0.0.0/0"]),
        (group(rule()), group(rule(protocol="17")), ["opens UDP port 22 to 0.0.0.0/0"]),
        ({}, group(rule({"Fn::ImportValue": "world"})), ["opens TCP port 22 to 0.0.0.0/0"]),
        ({}, group(rule(ref("Cidr"))), ["may open TCP port 22 to <Cidr>"]),
        ({}, group({"Fn::If": ["C", rule(), ref("AWS::NoValue")]}), ["may open TCP port 22 to 0.0.0.0/0"]),
        ({}, group(rule("10.0.0.0/8"), rule("203.0.113.0/24"), rule({"Fn::GetAtt": ["Vpc", "CidrBlock"]})), []),
        (group(rule(ref("Cidr"))), group(rule(ref("Cidr"))), ["may open TCP port 22 to <Cidr>"]),
        (group(rule({"Fn::ImportValue": "a"})), group(rule({"Fn::ImportValue": "a"})), []),
        (group(rule(first="0", last="1024")), group(rule()), []),
        (group(rule()), {**group(), "R": resource("EC2::SecurityGroupIngress", GroupId=ref("G"), **rule())}, []),
    ],
)
def test_ingress_counts_if_it_is_new_and_may_be_public(old, new, expected):
    found = opened_ingress(old, new, {"world": "0.0.0.0/0"})
    assert [line for lines in found.values() for line in lines] == expected
