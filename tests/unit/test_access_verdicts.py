import itertools
import re

import pytest
from ansible_collections.steady.aws.plugins.module_utils._policy import compare as judgement
from ansible_collections.steady.aws.plugins.module_utils._policy.compare import combine, judge
from ansible_collections.steady.aws.plugins.module_utils._policy.model import budget
from ansible_collections.steady.aws.plugins.module_utils._policy.model.change import PolicyChange
from ansible_collections.steady.aws.plugins.module_utils._values.unknown import UNKNOWN, unknown_text
from ansible_collections.steady.aws.plugins.module_utils.access import PolicyError, allows, compare
from ansible_collections.steady.aws.tests.unit.policy_builders import (
    BUCKET,
    FRIEND,
    OWN,
    ROLE,
    allow,
    bounded,
    change,
    deny,
    labelled,
    policy,
    trust,
    when,
)

NAME, HOME = unknown_text("Name"), BUCKET + "/${aws:username}"
SESSION = f"arn:aws:sts::{OWN}:assumed-role/web/job"
PRESENT = when("Null", "false")


def on(*resources):
    return allow(resource=list(resources))


def both(*statements):
    return allow(Condition={name: keys for one in statements for name, keys in one["Condition"].items()})


def unless(statement):
    return [allow(), {**statement, "Effect": "Deny"}]


SAME = {
    "the case of actions, and spaces": (allow(" S3:getobject "), allow()),
    "a redundant action": (allow(["s3:*", "s3:GetObject"]), allow("s3:*")),
    "every action, in two spellings": (allow("*"), allow("*:*")),
    "NotAction and a Deny": (allow(NotAction="iam:*"), [allow("*"), deny("iam:*")]),
    "NotResource and a Deny": (allow(NotResource=BUCKET), [allow(), deny(resource=BUCKET)]),
    "a Deny of what nothing allows": (allow(), [allow(), deny("iam:*")]),
    "a short ARN": (on("arn:aws:s3"), on("arn:aws:s3:*:*:*")),
    "wildcards in either order": (on("a*?"), on("a?*")),
    "a pattern that two others share": (on("a*"), on("a", "a?*")),
    "an account and its root": (trust(OWN), trust(f"arn:aws:iam::{OWN}:root")),
    "an account and its role": (trust(OWN), trust([OWN, ROLE])),
    "ArnEquals and ArnLike": (when("ArnEquals", f"{BUCKET}*"), when("ArnLike", f"{BUCKET}*")),
    "ArnNotEquals and ArnNotLike": (when("ArnNotEquals", f"{BUCKET}*"), when("ArnNotLike", f"{BUCKET}*")),
    "the case of keys": (when("StringEquals", "a", "K"), when("StringEquals", "a")),
    "every case": (when("StringEqualsIgnoreCase", "a1"), when("StringEquals", ["a1", "A1"])),
    "an escaped star": (when("StringLike", "a${*}${?}${$}"), when("StringEquals", "a*?$")),
    "a negation and a Deny": (when("StringNotLike", "a*"), unless(when("StringLike", "a*"))),
    "IfExists spelt out": (when("StringEqualsIfExists", "a"), [when("StringEquals", "a"), when("Null", True)]),
    "Null either way": (when("Null", [True, "False"]), allow()),
    "ForAnyValue with IfExists": (when("ForAnyValue:StringLikeIfExists", "a"), when("ForAnyValue:StringLike", "a")),
    "all, and not any": (when("ForAllValues:StringEquals", "a"), unless(when("ForAnyValue:StringNotEquals", "a"))),
    "a key that has one value": (
        when("ForAnyValue:StringEquals", OWN, "aws:SourceAccount"),
        when("StringEquals", OWN, "aws:SourceAccount"),
    ),
    **{
        f"{key} is true or false": (when("Bool", True, key), unless(when("BoolIfExists", "False", key)))
        for key in (
            "aws:SecureTransport",
            "aws:MultiFactorAuthPresent",
            "aws:ViaAWSService",
            "aws:PrincipalIsAWSService",
        )
    },
    "a star in a principal is text": (trust(ROLE + "*"), trust([ROLE + "*", f"{SESSION[:-4]}*/job"])),
    "at most": (when("NumericLessThanEquals", 2), [when("NumericLessThan", "2.0"), when("NumericEquals", 2)]),
    "a date in seconds": (when("DateEquals", "1970-01-01T01:01:00.5+0100"), when("DateEquals", "60.5")),
    "a month": (when("DateLessThan", "2020-02"), when("DateLessThan", "2020-02-01T00:00Z")),
    "two halves of a network": (when("IpAddress", "10.0.0.9/8"), when("IpAddress", ["10.0.0.0/9", "10.128.0.0/9"])),
    "the case of a variable": (on(HOME), on(BUCKET + "/${ AWS:UserName }")),
    "a variable has a value": (on(HOME), when("Null", "false", "aws:username", resource=HOME)),
    "text before 2012": ({"Statement": when("StringEquals", "${a}")}, when("StringEquals", "${$}{a}")),
    "a named unknown": (on(NAME), [on(NAME), allow(resource=NAME, Sid="Again")]),
    "an unknown address": (when("IpAddress", NAME), when("IpAddress", NAME, action=["s3:getobject"])),
    "an unknown action": (allow(f"S3:{NAME}"), allow(f"s3:{NAME}")),
    "a comparison of two types": (allow(), [allow(), both(when("NumericLessThan", 1), when("StringEquals", "0"))]),
}

WIDER = {
    "the first statement": ([], allow()),
    "an action": (allow(), allow(["s3:GetObject", "s3:PutObject"])),
    "a letter to any one character": (allow("s3:GetA"), allow("s3:Get?")),
    "a pattern and a smaller one beside it": (allow(NotAction=["a:b*", "c:*"]), allow(NotAction="c:*")),
    "a literal beside where two patterns meet": ([on("a*", "c"), deny(resource=["*b", "d"])], on("a*", "c")),
    "a letter of either case": (when("StringEqualsIgnoreCase", "x"), when("StringLike", "?")),
    "one character to many": (allow("s3:Get?"), allow("s3:Get*")),
    "a service to all": (allow("s3:Get*"), allow("*:Get*")),
    "less in NotAction": (allow(NotAction=["iam:*", "kms:*"]), allow(NotAction="iam:*")),
    "less in a Deny": ([allow("*"), deny("iam:*")], [allow("*"), deny("iam:Get*")]),
    "a Deny of every service": ([allow(), deny("*")], allow()),
    "more in a Deny's NotAction": ([allow("*"), deny(NotAction="a:b")], [allow("*"), deny(NotAction=["a:b", "a:c"])]),
    "the case of a resource": (on(BUCKET), on(BUCKET, BUCKET + "/A")),
    "a wildcard that stays in its field": (on("arn:aws:sqs:*:1:q"), on("arn:aws:sqs:*:*:*q")),
    "a colon in the last field": (on("arn:aws:sqs:r:1:a:b"), on("arn:aws:sqs:r:1:a?b")),
    "every ARN to anything": (on("arn:*:*:*:*:*"), allow()),
    "a gain that no sample shows": (on("a*e", "a*r", "a"), on("a*")),
    "where two patterns meet": ([on("*a*"), deny(resource="*b")], on("*a*")),
    "a session to its role": (trust(SESSION), trust(ROLE)),
    "a role to its account": (trust(ROLE), trust(OWN)),
    "an account to anyone": (trust(OWN), trust("*")),
    "a service to all services": (trust({"Service": "a"}), trust({"Service": "*"})),
    "less in NotPrincipal": (allow(NotPrincipal={"AWS": [OWN, FRIEND]}), allow(NotPrincipal={"AWS": OWN})),
    "a condition less": (both(when("StringEquals", "a"), when("Bool", True, "j")), when("StringEquals", "a")),
    "Equals to Like": (when("StringEquals", "a*"), when("StringLike", "a*")),
    "any case": (when("StringEquals", "a"), when("StringEqualsIgnoreCase", "a")),
    "IfExists": (when("StringEquals", "a"), when("StringEqualsIfExists", "a")),
    "a missing key under a negation": (both(when("StringNotEquals", "a"), PRESENT), when("StringNotEquals", "a")),
    "a missing key under ForAllValues": (
        both(when("ForAllValues:StringEquals", "a"), PRESENT),
        when("ForAllValues:StringEquals", "a"),
    ),
    "all to any": (both(when("ForAllValues:StringEquals", "a"), PRESENT), when("ForAnyValue:StringEquals", "a")),
    "two values together": (
        [when("ForAllValues:StringEquals", "a"), when("ForAllValues:StringEquals", "b")],
        when("ForAllValues:StringEquals", ["a", "b"]),
    ),
    "a second value": ([], [when("ForAnyValue:StringLike", "a*"), when("StringLike", "*", Effect="Deny")]),
    "several tag keys": (
        when("StringEquals", "a", "aws:TagKeys"),
        unless(when("StringNotEquals", "a", "aws:TagKeys")),
    ),
    "a variable that one pattern does without": (
        when("Null", "false", "j", resource=["a", "${j}"]),
        on("a", "${j}"),
    ),
    "a short unknown ARN": ([on(f"arn:{NAME}"), deny(resource="arn:aws:s3:::a")], on(f"arn:{NAME}")),
    "two patterns that meet, beside a literal": (
        [on("a*"), deny(resource=["*b", "arn:x"])],
        [on("a*"), deny(resource="arn:x")],
    ),
    "a variable that is missing": ([], when("Null", True, "j", NotResource=["a/${j}", "*${k}*"])),
    "two variables that are equal": ([], when("StringEquals", ["${a}"], "b", resource="${b}")),
    "the bound itself": (when("NumericGreaterThan", 1), when("NumericGreaterThanEquals", 1)),
    "a fraction": (when("NumericLessThanEquals", -0.25), when("NumericLessThan", -0.2)),
    "above": (when("NumericEquals", 1), when("NumericGreaterThanEquals", 1)),
    "below": (when("DateEquals", "0"), when("DateLessThanEquals", "0")),
    "what is no number": ([when("NumericLessThan", 1), when("NumericGreaterThanEquals", 1)], PRESENT),
    "a later date": (when("DateLessThan", "2020-01-01"), when("DateLessThan", "2020-01-01T00:00:01Z")),
    "a network": (when("IpAddress", "10.0.0.0/32"), when("IpAddress", "10.0.0.0/31")),
    "IPv6": (when("IpAddress", "0.0.0.0/0"), when("IpAddress", ["0.0.0.0/0", "::"])),
    "an address less in NotIpAddress": (when("NotIpAddress", ["::1", "::2"]), when("NotIpAddress", "::1")),
    "one network more among hundreds": tuple(
        when("IpAddress", [f"10.{n // 250}.{n % 250}.0/24" for n in range(count)]) for count in (400, 401)
    ),
    "a number as text": (when("StringEquals", "1"), when("NumericEquals", 1)),
    "a variable to a wildcard": (on(HOME), on(f"{BUCKET}/*")),
    "more below a variable": (on(f"{HOME}/a/*"), on(f"{HOME}/*")),
    "a default": (on(HOME), on(HOME, BUCKET + "/${aws:username, 'guest'}")),
    "a variable in a field": (on("arn:aws:kms:*:${aws:PrincipalAccount}:key/*"), on("arn:aws:kms:*:*:key/*")),
    "a Deny that needs one value": ([on(f"{BUCKET}/ann/x"), deny(resource=f"{HOME}/*")], on(f"{BUCKET}/ann/x")),
    "a variable that is tested too": ([], when("StringEquals", "ann", "aws:username", resource=HOME)),
    "more below an unknown": (on(f"{NAME}/a/*"), on(f"{NAME}/*")),
    "an unknown to anything": (on(UNKNOWN), allow()),
    "an unknown bucket to all buckets": (on(f"arn:aws:s3:::{NAME}"), on("arn:aws:s3:::*")),
    "an unknown account to anyone": (trust(f"arn:aws:iam::{NAME}:root"), trust("*")),
    "a Deny that may have covered it": ([on(BUCKET), deny(resource=NAME)], on(BUCKET)),
    "a Deny that may have had the action": ([allow(), deny(NAME)], allow()),
    "a key's statement that had no Resource": (allow("kms:*", None, Principal="*"), allow("kms:*", Principal="*")),
}

MIXED = {
    "another action": (allow(), allow("s3:PutObject")),
    "a principal with a star": (trust("a*"), trust("ab")),
    "another kind of principal": (trust({"Service": "a"}), trust({"Federated": "a"})),
    "Bool": (when("Bool", True), when("Bool", False)),
    "BinaryEquals": (when("BinaryEquals", "QQ=="), when("BinaryEquals", "qq==")),
    "a variable and a value": (when("StringEquals", "${aws:PrincipalAccount}"), when("StringEquals", OWN)),
    "two variables": (when("ArnLike", "${aws:SourceArn}"), when("ArnLike", "${aws:PrincipalArn}")),
    "the version": ({"Statement": on(HOME)}, on(HOME)),
    "two unknowns without a name": (on(UNKNOWN), on(UNKNOWN)),
    "two unknown keys": (when("StringEquals", "a", UNKNOWN), when("StringEquals", "a", UNKNOWN)),
    "two unknown numbers": (when("NumericEquals", UNKNOWN), when("NumericEquals", UNKNOWN)),
    "two versions of a name": (on(unknown_text("A", "old")), on(unknown_text("A", "new"))),
}

NO_SURE_REPLAY = [
    *(case for case, pair in {**WIDER, **MIXED}.items() if UNKNOWN in str(pair)),
    *("a second value", "several tag keys", "a key's statement that had no Resource"),
]

UNDECIDED = {
    "Statment is not a field of a policy": {"Statement": [], "Statment": []},
    "2012 is not a version of the policy language": {"Version": "2012", "Statement": []},
    "a statement has no Effect of Allow or Deny": allow(Effect="allow"),
    "Conditions is not a field of a statement": allow(Conditions={}),
    "a statement needs either Action or NotAction": allow(None),
    "a Condition is not a mapping of operators to keys": allow(Condition={"Bool": []}),
    "Resource holds something other than text": allow(resource=[1]),
    "StringIs is not a condition operator": when("StringIs", "a"),
    "Null of k is neither true nor false": when("Null", "no"),
    "NumericEquals cannot compare with 'one'": when("NumericEquals", "one"),
    "DateEquals cannot compare with '2020-13-01'": when("DateEquals", "2020-13-01"),
    "IpAddress cannot compare with '10/8'": when("IpAddress", "10/8"),
    "a value is longer than 10,240 characters": on("a" * 10_241),
}


def verdicts(before, after):
    return [compare(policy(a), policy(b))["verdict"] for a, b in ((before, after), (after, before))]


@pytest.mark.parametrize("case", SAME)
def test_the_same_access(case):
    assert verdicts(*SAME[case]) == ["same", "same"]


@pytest.mark.parametrize("case", WIDER)
def test_more_access(case):
    assert verdicts(*WIDER[case]) == ["wider", "narrower"]


@pytest.mark.parametrize("case", MIXED)
def test_other_access(case):
    assert verdicts(*MIXED[case]) == ["mixed", "mixed"]


@pytest.mark.parametrize("case", [case for case in (*WIDER, *MIXED) if case not in NO_SURE_REPLAY])
def test_the_example_shows_the_gain(case):
    before, after = map(policy, {**WIDER, **MIXED}[case])
    example = compare(before, after)["gained"][0]["example"]
    assert not allows(before, **example)
    assert allows(after, **example)


@pytest.mark.parametrize("reason", UNDECIDED)
def test_what_cannot_be_read_is_unknown(reason):
    expected = {"verdict": "unknown", "gained": [], "lost": [], "reason": f"in the policy, {reason}"}
    assert compare(None, policy(UNDECIDED[reason])) == expected


@pytest.mark.parametrize(
    ("before", "after", "reason"),
    [
        (
            when("ForAllValues:StringEquals", "a"),
            when("StringEquals", "a"),
            "k can have several values, and is tested without ForAnyValue or ForAllValues",
        ),
        ([], both(when("NumericEquals", 1), when("StringLike", "0*")), "k is compared as more than one type"),
        (
            [],
            both(when("StringEquals", "a", "j"), when("StringLike", "${j}"), when("StringNotEquals", "a")),
            "the answer depends on the value of ${j}",
        ),
    ],
)
def test_what_cannot_be_decided_is_unknown_either_way(before, after, reason):
    assert verdicts(before, after) == ["unknown", "unknown"]
    assert compare(policy(before), policy(after))["reason"] == reason


def test_a_doubt_beside_a_sure_gain_leaves_the_verdict():
    result = compare(None, policy([allow("a:b"), both(when("NumericEquals", 1), when("StringLike", "0*"))]))
    assert result["verdict"] == "wider"
    assert result["reason"] == "k is compared as more than one type"


def test_past_the_budget_the_verdict_is_unknown(monkeypatch):
    monkeypatch.setattr(budget, "STEPS", 20_000)
    # Seven keys cannot have different values out of six, and only trying them all shows that.
    keys, values = "abcdefg", "123456"
    clashes = [
        deny(Condition={"StringEquals": dict.fromkeys(pair, value)})
        for pair in itertools.combinations(keys, 2)
        for value in values
    ]
    result = compare(None, policy([allow(Condition={"StringEquals": {key: list(values) for key in keys}}), *clashes]))
    assert result["verdict"] == "unknown"
    assert result["reason"] == "the policies are too intricate to compare"


def test_where_no_sample_fits_the_example_is_the_shortest_text():
    after = both(when("StringLike", "?"), when("StringNotEqualsIgnoreCase", ["1", "X", "z"]))
    assert compare(None, policy(after))["gained"][0]["example"]["context"] == {"k": "q"}


def test_long_patterns_count_against_the_budget():
    before, after = (on(*("*a" * 4000 + f"{name}{n}" for n in range(60))) for name in "xy")
    assert compare(policy(before), policy(after))["reason"] == "the policies are too intricate to compare"


@pytest.mark.parametrize("form", ["{}", "arn:aws:s3:::{}"])
def test_small_patterns_are_compared_as_trying_every_text_would(form):
    patterns = ["".join(letters) for size in (1, 2, 3) for letters in itertools.product("a*?", repeat=size)][::2]
    texts = ["".join(letters) for size in range(5) for letters in itertools.product("ab", repeat=size)]
    matched = {
        p: {text for text in texts if re.fullmatch(p.replace("*", ".*").replace("?", "."), text)} for p in patterns
    }
    for old, new, denied in itertools.islice(itertools.permutations(patterns, 3), 0, None, 23):
        before, after = on(form.format(old)), [on(form.format(new)), deny(resource=form.format(denied))]
        result = compare(policy(before), policy(after))
        assert bool(result["gained"]) == bool(matched[new] - matched[denied] - matched[old])
        assert bool(result["lost"]) == bool(matched[old] - (matched[new] - matched[denied]))


@pytest.mark.parametrize(
    ("before", "after", "verdict"),
    [
        (bounded(allow("*"), allow("s3:*")), bounded(allow("*"), None), "wider"),
        (bounded(allow(), allow("s3:*")), bounded(allow(), None), "same"),
        (bounded(allow("*"), allow("s3:*")), bounded(allow("*"), [allow("s3:*"), allow("sqs:*")]), "wider"),
        (bounded(allow(), allow("s3:*")), bounded([allow(), allow("iam:*")], allow("s3:*")), "same"),
        (bounded(allow(), on(BUCKET)), bounded([allow(), allow("s3:Put*", "a")], on(BUCKET)), "same"),
        (bounded(allow("a:b"), allow("*")), bounded(allow("a:*"), allow(["a:b", "*:c"])), "wider"),
        (bounded([], None), bounded([], allow("*")), "same"),
        (bounded(allow(), None), bounded(allow(), []), "narrower"),
        (bounded(allow(), allow("*")), bounded(allow(), [allow("*"), deny()]), "narrower"),
        (labelled({"a": policy(allow())}), labelled({"b": policy(allow())}), "same"),
        (labelled({"a": policy(allow()), "b": policy(deny())}), labelled({"a": policy(allow())}), "wider"),
    ],
)
def test_a_role_is_judged_whole(before, after, verdict):
    assert judge(change(before, after))["verdict"] == verdict


def test_a_deny_counts_by_itself_where_other_policies_may_allow():
    assert judge(change(deny(), [], partial=True))["verdict"] == "wider"
    assert judge(change([], deny(), partial=True))["verdict"] == "narrower"
    assert judge(change(deny(), [], partial=False))["verdict"] == "same"


def test_an_unread_policy_gives_unknown_with_the_reasons():
    result = judge(change(labelled({}, unread=("a is denied.", "b")), labelled({}, unread=("b", "c"))))
    assert result == {"verdict": "unknown", "gained": [], "lost": [], "reason": "a is denied; b; c"}


def test_one_change_to_many_subjects_is_analysed_once(monkeypatch):
    analysed = []
    monkeypatch.setattr(judgement, "judge_uncached", lambda change: analysed.append(change) or {"gained": []})
    for name in ("a", "b"):
        result = judge(PolicyChange(name, "identity", labelled({}), labelled({"only here": {}})))
        assert result == {"gained": []}
        result["gained"].append("a caller's own note")
    assert len(analysed) == 1


def test_results_combine():
    wider, narrower = judge(change([], allow())), judge(change(allow("a:b"), []))
    unknown = judge(change([], labelled({}, unread=("why",))))
    assert combine([]) == {"verdict": "same", "gained": [], "lost": []}
    assert combine(iter([wider, narrower])) == {"verdict": "mixed", "gained": wider["gained"], "lost": narrower["lost"]}
    assert combine([unknown, wider, unknown]) == {**wider, "verdict": "unknown", "reason": "why"}


@pytest.mark.parametrize(
    ("statements", "request_", "expected"),
    [
        (allow(), {}, True),
        ([allow(), deny()], {}, False),
        ([], {}, False),
        (on(BUCKET), {}, False),
        (on(HOME), {"resource": f"{BUCKET}/ann", "context": {"AWS:UserName": "ann"}}, True),
        (on(HOME), {"resource": f"{BUCKET}/ann", "context": {"aws:username": "*"}}, False),
        (on(HOME), {"resource": f"{BUCKET}/ann", "context": {"aws:username": ["ann", "bob"]}}, False),
        (allow(NotResource=HOME), {"resource": f"{BUCKET}/"}, True),
        (on("a/${k, 'b'}"), {"resource": "a/b"}, True),
        (when("StringEqualsIgnoreCase", "${j}"), {"context": {"k": "a", "j": "A"}}, True),
        (when("Bool", "${j}"), {"context": {"k": "true", "j": "true"}}, False),
        (when("Bool", "true"), {"context": {"k": True}}, True),
        (when("Null", "true"), {"context": {"k": None}}, True),
        (when("StringEquals", "a"), {"context": {"k": ["a", "a"]}}, True),
        (when("ArnLike", "*"), {"context": {"k": "text"}}, False),
        (when("ArnLike", "arn:?:s3:::a"), {"context": {"k": "arn:::s3:::a"}}, False),
        (when("NumericNotEquals", 1), {"context": {"k": 1.0}}, False),
        (when("NumericLessThan", 5), {"context": {"k": "1970-01-01"}}, False),
        (when("DateGreaterThan", "2020-01-01"), {"context": {"k": "2019-12-31T23:30:00-01:00"}}, True),
        (allow(Principal={"AWS": OWN}), {"principal": OWN}, True),
        (allow(Principal={"AWS": OWN}), {}, False),
        (allow(Principal="*"), {}, True),
        (allow(Principal={"AWS": f"arn:aws:iam::{OWN}:role/a/b/web"}), {"principal": SESSION}, True),
        (allow(Principal={"Service": "a"}), {"principal": {"Service": "a"}}, True),
        ([allow(), allow("a:b", UNKNOWN)], {}, True),
    ],
)
def test_one_request(statements, request_, expected):
    assert allows(policy(statements), "S3:GetObject", **request_) is expected


@pytest.mark.parametrize(
    ("statements", "arguments", "message"),
    [
        ([], ["s3:Get*"], "'s3:Get*' is not one action, such as s3:GetObject"),
        ([], ["s3:Get?"], "'s3:Get?' is not one action, such as s3:GetObject"),
        ([], ["GetObject"], "'GetObject' is not one action, such as s3:GetObject"),
        ([], ["a:b", ["*"]], "the resource must be text, and the context a mapping of condition keys to values"),
        ([], ["a:b", "*", "k"], "the resource must be text, and the context a mapping of condition keys to values"),
        ([], ["a:b", "*", {}, {}], "the principal must be an ARN, or one pair such as {Service: ec2.amazonaws.com}"),
        (allow(UNKNOWN), ["a:b"], "the answer depends on text that is not known yet"),
        (
            when("StringEquals", "a"),
            ["s3:GetObject", "*", {"k": ["a", "b"]}],
            "k has several values, and AWS does not define StringEquals for that",
        ),
    ],
)
def test_a_request_without_a_sure_answer_is_an_error(statements, arguments, message):
    with pytest.raises(PolicyError) as refusal:
        allows(policy(statements), *arguments)
    assert str(refusal.value) == message


@pytest.mark.parametrize("limited_by", ["a boundary", "an earlier NotAction"])
def test_a_narrower_action_is_listed_where_it_is_gained_on_more_than_its_wildcard(limited_by):
    logs, data = f"{BUCKET}/logs/*", f"{BUCKET}/data/*"
    everything = {"all": policy(allow("*", [logs, data]))}
    if limited_by == "a boundary":
        before = labelled(everything, policy(allow("sqs:SendMessage", "arn:aws:sqs:*")))
        after = labelled(everything, policy([allow("*", logs), allow("s3:PutObject", data)]))
    else:
        before = labelled({"all": policy({"Effect": "Allow", "NotAction": "s3:PutObject", "Resource": data})})
        after = labelled(everything)
    gained = judge(PolicyChange("role web", "identity", before, after))["gained"]
    assert any("s3:PutObject" in entry["actions"] and data in entry["resources"] for entry in gained)
