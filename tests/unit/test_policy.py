import datetime
import json

import pytest
from ansible_collections.steady.aws.plugins.module_utils.policy import (
    PolicyError,
    equivalent,
    normalize,
    parse,
    serialize,
)

ROOT = "arn:aws:iam::123456789012:root"
BLUE, GREEN = "arn:aws:iam::123456789012:role/blue", "arn:aws:iam::123456789012:role/green"


def doc(version="2012-10-17", **fields):
    return {"Version": version, "Statement": [{"Effect": "Allow", "Action": "s3:GetObject", **fields}]}


def when(operator, **tests):
    return doc(Condition={operator: {key.replace("_", ":"): value for key, value in tests.items()}})


SAME = {
    "no version is 2008": ({"Statement": doc()["Statement"]}, doc("2008-10-17")),
    "a YAML date": (doc(datetime.date(2012, 10, 17)), doc()),
    "one statement or a list": ({**doc(), "Statement": doc()["Statement"][0]}, doc()),
    "a repeated statement": ({**doc(), "Statement": doc()["Statement"] * 2}, doc()),
    "one item or a list": (doc(Action=["s3:GetObject"]), doc()),
    "order and repeats": (doc(Principal={"AWS": [BLUE, GREEN, BLUE]}), doc(Principal={"AWS": [GREEN, BLUE]})),
    "an empty Sid": (doc(Sid=""), doc()),
    "an empty Condition": (doc(Condition={}), doc()),
    "the case of actions": (doc(Action="S3:getobject"), doc()),
    "the case of condition keys": (when("StringEquals", AWS_Tag="a"), when("StringEquals", aws_tag="a")),
    "the order of condition keys": (
        when("StringEquals", i_sub="a", i_aud="b"),
        when("StringEquals", i_aud="b", i_sub="a"),
    ),
    "the case of variables": (doc(Resource="b/${AWS:UserName}"), doc(Resource="b/${aws:username}")),
    "an unquoted Null": (when(None, a_b=True), when("Null", a_b=True)),
    "Null, as a module gets it": (when("null", a_b=True), when("Null", a_b=True)),
    "the case of NotAction": (doc(NotAction="S3:A"), doc(NotAction=["s3:a"])),
    "the order of NotResource": (doc(NotResource=["a", "b"]), doc(NotResource=["b", "a"])),
    "a variable with a default": (doc(Resource="${A, 'b'}"), doc(Resource="${a, 'b'}")),
    "a variable in an ARN condition": (when("ArnLike", a_b="${A}"), when("ArnLike", a_b="${a}")),
    "a boolean": (when("Bool", aws_Secure=True), when("Bool", aws_Secure="true")),
    "an integer": (when("NumericLessThan", aws_Age=900), when("NumericLessThan", aws_Age="900")),
    "a float": (when("NumericLessThan", s3_Tls=1.2), when("NumericLessThan", s3_Tls="1.20")),
    "an account id": (doc(Principal={"AWS": "123456789012"}), doc(Principal={"AWS": ROOT})),
    "an account number": (doc(NotPrincipal={"AWS": 123456789012}), doc(NotPrincipal={"AWS": ROOT})),
    "an account in China": (
        doc(Principal={"AWS": "123456789012"}),
        doc(Principal={"AWS": ROOT.replace("aws", "aws-cn")}),
    ),
    "anyone, in a resource policy": (doc(Principal="*"), doc(Principal={"AWS": "*"})),
    "text with a BOM and CRLF": ("\ufeff" + json.dumps(doc(), indent=2).replace("\n", "\r\n"), doc()),
}

DIFFERENT = {
    "no version and 2012": ({"Statement": doc()["Statement"]}, doc()),
    "any root and anything": (doc(Resource="arn:aws:iam::*:root"), doc(Resource="*")),
    "TLS versions": (when("NumericLessThan", s3_Tls=1.2), when("NumericLessThan", s3_Tls=1.3)),
    "10 and 100": (when("NumericEquals", a_b=10), when("NumericEquals", a_b=100)),
    "digits that a float would lose": (
        when("NumericEquals", a_b="0.1"),
        when("NumericEquals", a_b="0.1" + "0" * 40 + "1"),
    ),
    "numbers compared as text": (when("StringEquals", a_b="1.10"), when("StringEquals", a_b="1.1")),
    "Sid": (doc(Sid="A"), doc(Sid="B")),
    "Id": ({**doc(), "Id": "A"}, doc()),
    "unknown keys": ({"rules": {"a": 1}}, {"rules": {"a": 2}}),
    "true and 1 under an unknown key": ({"rules": True}, {"rules": 1}),
    "a document and none": ({"rules": {"a": 1}}, ""),
    "an unknown field": (doc(Note="x"), doc()),
    "the case of Effect": (doc(Effect="allow"), doc()),
    "the case of resources": (doc(Resource="arn:aws:s3:::A"), doc(Resource="arn:aws:s3:::a")),
    "the case of principals": (doc(Principal={"AWS": BLUE}), doc(Principal={"AWS": BLUE.replace("blue", "Blue")})),
    "the case of values": (when("StringEquals", a_b="X"), when("StringEquals", a_b="x")),
    "the case of operators": (when("stringequals", a_b="x"), when("StringEquals", a_b="x")),
    "IfExists": (when("StringEqualsIfExists", a_b="x"), when("StringEquals", a_b="x")),
    "keys that fold together": (when("StringEquals", a_B="x", a_b="y"), when("StringEquals", a_b="y")),
    "two tests and one with two values": (when("StringEquals", a_B="x", a_b="y"), when("StringEquals", a_b=["x", "y"])),
    "K and the Kelvin sign": (doc(Action="\u212ams:Decrypt"), doc(Action="kms:Decrypt")),
    "variables before 2012": (doc("2008-10-17", Resource="${A}"), doc("2008-10-17", Resource="${a}")),
    "a variable's default": (doc(Resource="${aws:x, 'A'}"), doc(Resource="${aws:x, 'a'}")),
    "a variable within a default": (doc(Resource="${x, '${A}'}"), doc(Resource="${x, '${a}'}")),
    "partitions": (doc(Principal={"AWS": ROOT}), doc(Principal={"AWS": ROOT.replace("aws", "aws-cn")})),
    "an account in Resource": (doc(Resource="123456789012"), doc(Resource=ROOT)),
    "an account in a condition": (when("StringEquals", a_b="123456789012"), when("StringEquals", a_b=ROOT)),
    "a unique id and an ARN": (doc(Principal={"AWS": "AROAEXAMPLE0000000001"}), doc(Principal={"AWS": BLUE})),
    "regional services": (
        doc(Principal={"Service": "s3.amazonaws.com"}),
        doc(Principal={"Service": "s3.x.amazonaws.com"}),
    ),
    "anyone, in a trust policy": (
        doc(Action="sts:AssumeRole", Principal="*"),
        doc(Action="sts:AssumeRole", Principal={"AWS": "*"}),
    ),
    "an empty list and none": (when("ForAllValues:StringEquals", a_b=[]), doc()),
    "Resource and NotResource": (doc(Resource="*"), doc(NotResource="*")),
}


def bomb():
    node = ["lol"]
    for _level in range(20):
        node = [node] * 9
    return {"Statement": node}


REFUSED = {
    "line 2, column 11": '{\n"Version" "x"}',
    r"duplicate key at Statement\[0\].Effect": '{"Statement": [{"Effect": "Deny", "Effect": "Allow"}]}',
    r"Statement\[0\].Principal.AWS\[1\] is the number 1402433619": doc(Principal={"AWS": [ROOT, 0o12345670123]}),
    "aws:SourceAccount is the number": when("StringEquals", aws_SourceAccount=0o12345670123),
    "larger than 1 MB": json.dumps(doc(Resource="x" * 2**20)),
    "than 1 MB": bomb(),
    "more than 32 deep": '{"a":' * 33 + "1" + "}" * 33,
    "32 deep": "[" * 200_000,
    "not list": [doc()],
    "cannot express": '{"a": NaN}',
}


@pytest.mark.parametrize("case", SAME)
def test_spellings_of_one_policy(case):
    a, b = SAME[case]
    assert equivalent(a, b)
    assert equivalent(*reversed((a, b)))


@pytest.mark.parametrize("case", DIFFERENT)
def test_policies_that_only_look_alike(case):
    a, b = DIFFERENT[case]
    assert not equivalent(a, b)
    assert not equivalent(*reversed((a, b)))


@pytest.mark.parametrize("message", REFUSED)
def test_bad_input_is_refused_with_its_place(message):
    with pytest.raises(PolicyError, match=message):
        normalize(REFUSED[message])


def test_an_account_becomes_its_root_in_the_partition():
    assert normalize(doc(Principal={"AWS": "123456789012"}))["Statement"][0]["Principal"] == {"AWS": [ROOT]}
    assert "arn:aws-cn:" in str(normalize(doc(Principal={"AWS": "123456789012"}), "aws-cn"))


@pytest.mark.parametrize("last", ["x", 1])
def test_the_size_limit_is_exact(last):
    # Each value counts two more than its text, and a key counts its text.
    fitting = ["x" * (2**20 - 7 - (3 if last == "x" else 2)), last]
    assert parse({"a": fitting})
    with pytest.raises(PolicyError, match="larger than 1 MB"):
        parse({"ab": fitting})


def test_the_depth_limit_is_exact():
    assert parse('{"a":' * 32 + "1" + "}" * 32)
    assert parse('{"a":' + "[" * 31 + "1" + "]" * 31 + "}")


def test_aws_is_sent_the_document_as_written_with_version_first():
    written = '{"Statement": {"Action": ["S3:b", "S3:a"], "X": 1.10}, "Version": "2012-10-17"}'
    assert serialize(parse(written)) == '{"Version":"2012-10-17","Statement":{"Action":["S3:b","S3:a"],"X":"1.10"}}'


@pytest.mark.parametrize("end", ["", "'}", ","])
def test_unclosed_variables_are_read_once(end):
    # Starting again at each ${ would take half an hour at this size.
    resource = "${" * 500_000 + "A" + end
    assert normalize(doc(Resource=resource))["Statement"][0]["Resource"] == [resource]
