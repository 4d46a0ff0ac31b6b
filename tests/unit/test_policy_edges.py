"""The edges of the policy code: its limits, rare spellings, and input that is not well formed."""

import pytest
from ansible_collections.steady.aws.plugins.module_utils._policy.compare import judge, sentences
from ansible_collections.steady.aws.plugins.module_utils._policy.explain import known_actions
from ansible_collections.steady.aws.plugins.module_utils._policy.guard.breaches import refusals
from ansible_collections.steady.aws.plugins.module_utils._policy.guard.settings import Guard
from ansible_collections.steady.aws.plugins.module_utils._policy.language.alignment import aligned
from ansible_collections.steady.aws.plugins.module_utils._policy.language.document import MAX_DEPTH, PolicyError, parse
from ansible_collections.steady.aws.plugins.module_utils._policy.language.statements import has_deny, principals
from ansible_collections.steady.aws.plugins.module_utils._policy.lint import mistakes
from ansible_collections.steady.aws.plugins.module_utils._policy.model.patterns import text_pattern
from ansible_collections.steady.aws.plugins.module_utils._values.unknown import UNKNOWN
from ansible_collections.steady.aws.plugins.module_utils.access import allows
from ansible_collections.steady.aws.plugins.module_utils.policy import equivalent
from ansible_collections.steady.aws.tests.unit.policy_builders import (
    FRIEND,
    OWN,
    ROLE,
    allow,
    change,
    deny,
    oidc,
    policy,
    trust,
    when,
)


def gained(after, before=(), kind="identity"):
    return judge(change(before or [], after, kind))["gained"]


@pytest.mark.parametrize("nest", [lambda inner: [inner], lambda inner: {"k": inner}])
def test_a_document_may_be_nested_just_so_deep(nest):
    value = 1
    for _level in range(MAX_DEPTH - 1):
        value = nest(value)
    assert parse({"k": value}) == {"k": value}
    with pytest.raises(PolicyError, match="nested more than"):
        parse({"k": nest(value)})


@pytest.mark.parametrize(
    ("document", "message"),
    [
        ({"a": {"b": {1}}}, "^a.b holds a set that JSON"),
        ('{"a": {"b": 1, "b": 2}}', "^duplicate key at a.b$"),
        ('{"a": ' + "1" * 5000 + "}", "^invalid JSON: "),
    ],
    ids=["a set", "a duplicate", "a huge number"],
)
def test_a_refusal_names_the_place_from_the_top(document, message):
    with pytest.raises(PolicyError, match=message):
        parse(document)


def test_a_number_keeps_its_digits():
    assert parse('{"a": 1.5, "b": 1.10}') == {"a": 1.5, "b": "1.10"}
    assert parse({"a": 1.5}) == {"a": 1.5}


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        (allow(NotPrincipal={"AWS": OWN}), allow(NotPrincipal={"AWS": f"arn:aws-cn:iam::{OWN}:root"}), True),
        (trust({"Service": OWN}), trust({"Service": f"arn:aws:iam::{OWN}:root"}), False),
        (when("ForAnyValue:NumericEquals", "1.0"), when("ForAnyValue:NumericEquals", "1"), True),
        (when("NumericEquals", "0.10"), when("NumericEquals", "0.1"), True),
        (when("NumericEquals", "0.10"), when("NumericEquals", "1"), False),
        (when("StringEquals", "${aws:UserName}"), when("StringEquals", "${aws:username}"), True),
        (allow([1]), allow([2]), False),
        (allow(Condition="a"), allow(Condition="b"), False),
    ],
)
def test_rare_spellings(first, second, expected):
    assert equivalent(policy(first), policy(second)) is expected


def test_a_negated_list_is_aligned_like_any_other():
    before, after = (policy(allow(NotAction=actions)) for actions in (["a:b", "a:c", "a:d"], ["a:c", "a:b"]))
    assert aligned(before, after)["Statement"]["NotAction"] == ["a:c", "a:d", "a:b"]


def test_what_goes_stays_after_the_item_that_it_followed():
    before, after = (policy(allow(actions)) for actions in (["a:x", "a:b", "a:y", "a:c"], ["a:b", "a:c"]))
    assert aligned(before, after) == before


def test_a_statement_is_set_beside_the_one_that_shares_most_with_it():
    large, small = allow([f"a:{n}" for n in range(9)], "r"), allow(["a:0", "a:1"], "r")
    after = [allow(["a:0", "a:1", "a:2"], "r"), allow("b:b", "other")]
    assert aligned(policy([large, small]), policy(after))["Statement"] == [small, large]


def test_the_widest_entry_comes_first_wherever_it_is_written():
    found = gained([allow("a:Get", "r"), allow("a:Put", "s"), allow("a:*", "t")])
    assert [entry["actions"] for entry in found] == [["a:*"], ["a:Put"], ["a:Get"]]


def test_twenty_entries_are_all_shown():
    found = gained([allow(f"a:{n}", f"r{n}") for n in range(20)])
    assert [entry["resources"] for entry in found] == [[f"r{n}"] for n in range(20)]
    assert "because" not in found[-1]


def test_a_whole_service_is_wider_than_a_prefix():
    assert gained(allow(["a:Put*", "b:*"]))[0]["actions"] == ["b:*", "a:Put*"]


def test_a_lifted_deny_and_its_allow_both_give_their_conditions():
    grant = when("StringEquals", "1", "a")
    [entry] = gained([grant], [grant, when("StringEquals", "2", "b", Effect="Deny")])
    assert entry["condition"] == {"StringEquals": {"a": "1", "b": "2"}}


def test_a_loss_says_that_the_condition_is_new():
    [entry] = judge(change(allow(), when("StringEquals", "a")))["lost"]
    assert entry["because"].startswith("now only when")
    assert entry["example"]["principal"] is None


def test_only_an_outright_deny_is_an_exception_to_a_wildcard():
    [entry] = gained([allow("a:*"), deny("a:b"), deny("a:c", "r")])
    assert entry["except_actions"] == ["a:b"]


@pytest.mark.parametrize(
    ("key", "value", "caller"),
    [
        ("aws:PrincipalAccount", OWN, f"arn:aws:iam::{OWN}:role/example"),
        ("kms:CallerAccount", OWN, f"arn:aws:iam::{OWN}:role/example"),
        ("aws:PrincipalArn", ROLE, ROLE),
    ],
)
def test_the_caller_in_an_example_agrees_with_its_keys(key, value, caller):
    [entry] = gained(when("StringEquals", value, key, Principal="*"), kind="resource")
    assert entry["example"]["principal"] == caller


def test_an_example_is_spelt_as_the_catalogue_has_it(monkeypatch):
    monkeypatch.setattr(
        known_actions, "actions_of", lambda service: {"edge:getx": "edge:GetX"} if service == "edge" else {}
    )
    assert gained(allow("edge:G*"))[0]["example"]["action"] == "edge:GetX"


def arn(text):
    return text_pattern(text, "wildcards", True, "resource")


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ("a*", "ab", True),
        ("a*", "b*", False),
        ("arn:*:s3:::a*", "arn:aws:s3:::ab", True),
        ("arn:*:s3:::a*", "arn:aws:s3:::b", False),
        ("arn:*:s3:::a", "arn:aws:sqs:::a", False),
        ("arn:*:s3:::a", "arn:aws:s3x:::a", False),
        ("arn:*:s3*:::a", "arn:aws:s3x:::a", True),
        ("arn:*:s3:::a", "arn*", True),
        ("arn:*:s3:::a", "arn:${a}", True),
    ],
)
def test_patterns_that_cannot_meet_are_told_apart_without_a_search(first, second, expected):
    assert arn(first).may_overlap(arn(second)) is expected
    assert arn(second).may_overlap(arn(first)) is expected


@pytest.mark.parametrize(
    ("wide", "narrow", "expected"),
    [
        ("arn:aws:s3:*:1:a", "arn:aws:s3:${r}:1:a", True),
        ("arn:aws:s3:?:1:a", "arn:aws:s3:r:1:a", True),
        ("arn:aws:s3:?:1:a", "arn:aws:s3:*:1:a", False),
        ("arn:aws:s3", "arn:aws:s3:r:1:a:b", True),
        ("arn:aws:s3:r:1", "arn:aws:s3:r:1:a:b", True),
        ("arn:aws:s3:r:1:", "arn:aws:s3:r:1:a", False),
    ],
)
def test_a_wildcard_stays_in_its_field_and_a_short_arn_is_padded(wide, narrow, expected):
    assert arn(wide).covers(arn(narrow)) is expected


@pytest.mark.parametrize(
    ("pattern", "text", "filling"),
    [
        ("a/${v}/c", "a/b/c", ["b"]),
        ("a/${v}", "a/bc", ["bc"]),
        ("a/${v}*", "a/bc", ["b"]),
        ("a/${v}", "a/", [""]),
        ("a/${v}", "b", []),
    ],
)
def test_what_a_variable_must_hold_for_a_pattern_to_match(pattern, text, filling):
    assert [value for _symbol, value in arn(pattern).bindings(text)] == filling


@pytest.mark.parametrize(("action", "expected"), [("a:Get1", True), ("a:Get12", False)])
def test_a_question_mark_in_an_action_is_one_character(action, expected):
    assert allows(policy(allow("a:Get?")), action) is expected


def test_the_same_unknown_text_may_stand_for_two_things():
    resource = f"arn:aws:s3:::{UNKNOWN}"
    assert judge(change(allow("a:b", resource), allow(["a:b", "a:c"], resource)))["verdict"] != "same"
    assert judge(change(allow("a:b", resource), allow("a:b", resource)))["verdict"] != "same"


def test_a_deny_that_is_added_to_a_part_of_the_policies_is_a_loss():
    assert judge(change([], deny(), partial=True))["verdict"] == "narrower"


@pytest.mark.parametrize("guard", [Guard(never=("s3:*",)), Guard(within=policy([allow("*"), deny("s3:*")]))])
def test_a_deny_that_leaves_a_part_of_the_policies_is_held_to_the_guard(guard):
    assert refusals(guard, change(deny(), [], partial=True), OWN)


@pytest.mark.parametrize(
    ("statement", "refused"),
    [
        (oidc("own.example"), False),
        (oidc("own.example", account=FRIEND), True),
        (trust({"Service": "sns.amazonaws.com"}, StringNotEquals={"aws:SourceAccount": FRIEND}), False),
        (trust({"Service": "sns.amazonaws.com"}, StringEquals={"aws:SourceAccount": FRIEND}), True),
    ],
)
def test_who_comes_from_the_own_account(statement, refused):
    assert bool(refusals(Guard(trusted_accounts=()), change([], statement, "trust"), OWN)) == refused


def test_what_a_caller_does_to_an_answer_does_not_reach_the_next():
    gained(allow("edge:Once"))[0]["actions"].clear()
    assert gained(allow("edge:Once"))[0]["actions"] == ["edge:Once"]


def test_only_the_values_of_a_condition_that_are_new_are_named():
    [entry] = gained(when("StringEquals", ["a", "b"]), when("StringEquals", "a"))
    assert entry["condition"] == {"StringEquals": {"k": ["b"]}}


def test_a_sentence_joins_the_parts_of_a_condition():
    [(_verb, rest)] = sentences(judge(change([], allow(Condition={"StringEquals": {"a": "1", "b": "2"}}))))
    assert rest == "s3:GetObject on * when a is 1 and b is 2"


@pytest.mark.parametrize(
    ("document", "message"),
    [
        ({"Version": "1", "Statement": allow(Principal="*")}, "Version is '1', and must be 2012-10-17"),
        (policy(allow(Principal={"AWS": [UNKNOWN, "nobody"]})), "holds 'nobody'"),
        (policy(when("NullIfExists", "true", Principal="*")), "unknown operator NullIfExists"),
    ],
)
def test_rare_mistakes(document, message):
    [found] = mistakes(document, "resource")
    assert message in found


def test_a_policy_may_have_an_id_and_a_statement_a_sid():
    assert allows({**policy(allow(Sid="One")), "Id": "x"}, "s3:GetObject")


@pytest.mark.parametrize(("action", "expected"), [("a:b", False), ("a:c", True)])
def test_an_action_that_is_left_out_is_not_allowed(action, expected):
    assert allows(policy(allow(NotAction="a:b*")), action) is expected


def test_a_resource_that_is_left_out_is_not_allowed():
    document = policy(allow(NotResource="a"))
    assert allows(document, "s3:GetObject", "b")
    assert not allows(document, "s3:GetObject", "a")


@pytest.mark.parametrize(
    ("operator", "expected"),
    [
        ("NumericLessThan", False),
        ("NumericLessThanEquals", True),
        ("NumericGreaterThan", False),
        ("NumericGreaterThanEquals", True),
    ],
)
def test_a_bound_is_inside_only_where_the_operator_says_so(operator, expected):
    assert allows(policy(when(operator, "5")), "s3:GetObject", context={"k": "5"}) is expected


def test_a_deny_is_found_among_the_statements():
    assert has_deny(policy([allow(), deny()]))
    assert not has_deny(policy(allow()))


def test_a_bare_star_is_an_aws_principal():
    assert list(principals(policy(allow(Principal="*")))) == ["*"]


def test_a_key_statement_without_a_resource_is_not_taken_to_have_an_effect():
    before, after = (allow("kms:Decrypt", resource, Principal={"AWS": OWN}) for resource in (None, "*"))
    assert judge(change(before, after, "resource"))["gained"]


@pytest.mark.parametrize(
    "statements",
    [
        [oidc("own.example"), trust(FRIEND)],
        [
            oidc(StringEquals={"sub": "repo:octo/app:ref:main"}),
            oidc(account=FRIEND, StringEquals={"sub": "repo:octo/app:ref:main"}),
        ],
    ],
)
def test_a_provider_of_the_own_account_vouches_for_nobody_else(statements):
    [refusal] = refusals(Guard(trusted_accounts=()), change([], statements, "trust"), OWN)
    assert "guard.trusted_accounts" in refusal
