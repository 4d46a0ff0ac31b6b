"""The gate's rules, and the order in which plans are applied."""

from dataclasses import replace
from pathlib import Path
from types import MappingProxyType, SimpleNamespace

import pytest
from ansible_collections.steady.aws.plugins.module_utils._engine.apply.order import Stage, dependencies
from ansible_collections.steady.aws.plugins.module_utils._engine.journal.store import Journal
from ansible_collections.steady.aws.plugins.module_utils._engine.model.approved import ApprovedPlan
from ansible_collections.steady.aws.plugins.module_utils._engine.model.findings import Findings
from ansible_collections.steady.aws.plugins.module_utils._engine.model.kinds import Address
from ansible_collections.steady.aws.plugins.module_utils._engine.model.mode import Mode
from ansible_collections.steady.aws.plugins.module_utils._engine.model.plan import (
    Blocker,
    Call,
    Outgoing,
    Plan,
    Planned,
)
from ansible_collections.steady.aws.plugins.module_utils._engine.model.record import ANYTHING, PlanRecord
from ansible_collections.steady.aws.plugins.module_utils._engine.model.resource_change import (
    Replacement,
    ResourceChange,
)
from ansible_collections.steady.aws.plugins.module_utils._engine.review.approval import approve
from ansible_collections.steady.aws.plugins.module_utils._engine.review.compatibility import is_compatible
from ansible_collections.steady.aws.plugins.module_utils._engine.review.digests import digest_of
from ansible_collections.steady.aws.plugins.module_utils._engine.review.gate import Rule, check_plan, secrets_to_mask
from ansible_collections.steady.aws.plugins.module_utils._engine.review.record import record_of, stored_record
from ansible_collections.steady.aws.plugins.module_utils._policy.guard import Guard
from ansible_collections.steady.aws.plugins.module_utils._policy.model.change import PolicyChange
from ansible_collections.steady.aws.tests.unit.planning import allow, trusting
from ansible_collections.steady.aws.tests.unit.policy_builders import labelled

UNKNOWN = "known-after-apply"
AWS = SimpleNamespace(
    identity=SimpleNamespace(account="123456789012"),
    connection=SimpleNamespace(partition=lambda service: "aws"),
    task=SimpleNamespace(journal=Journal(Path("no journal"))),
)
KEY = Address("role", "web", "123456789012")
THERE = MappingProxyType({"settings": {"path": "/"}})


def call(reason="set x", action="iam:Put", target="role/web", **params):
    return Call(action, target, reason, params)


def planned(*calls, before=THERE, after=THERE, between=(), policies=(), key=KEY, **plan):
    return Planned(key, "role web", Plan(None, calls or (call(),), **plan), before, after, between, Findings(policies))


def tagged(**tags):
    return {**THERE, "tag": tags}


def resting_on(before, after, unread=()):
    return (PolicyChange("role web", "identity", labelled(before, unread=unread), labelled(after)),)


def objection_to(plan, *reviewed):
    return approve(record_of(plan), [stored_record(one) for one in reviewed]).objection or None


def judge(aws, plan, mode):
    refusals, hints, _record = check_plan(aws, plan, mode)
    return [refusal.message for refusal in refusals], hints


def writing(document):
    return planned(Call("iam:Put", "t", "r", {}, writes=Outgoing("policy", "identity", document)))


def test_a_plain_plan_passes():
    assert judge(
        AWS,
        planned(resource_changes=(ResourceChange("remove", "A", "Q"),), policies=resting_on({}, {"a": allow("*")})),
        Mode(),
    ) == (
        [],
        [],
    )


def test_a_mistake_is_refused_and_a_doubt_is_only_said():
    [refusal], hints = judge(AWS, writing(allow("GetObject")), Mode(approved=ApprovedPlan()))
    assert refusal.startswith("AWS would refuse policy of role web: ")
    assert hints == []
    assert judge(AWS, writing(allow("s3:GetObject")), Mode()) == ([], [])


def test_losses_are_refused_where_the_task_forbids_them():
    plan = planned(
        resource_changes=(
            ResourceChange("modify", "A", "Q", replacement=Replacement.POSSIBLE),
            ResourceChange("remove", "B", "Q"),
            ResourceChange("modify", "C", "Q"),
        ),
        forbids_losses=True,
    )
    assert "role web may replace A (Q) and would remove B (Q), so it was not started" in judge(AWS, plan, Mode())[0][0]
    assert judge(AWS, planned(forbids_losses=True), Mode()) == ([], [])


@pytest.mark.parametrize(("account", "refusals"), [("123456789012", 0), ("222222222222", 1)])
def test_the_guard_knows_the_callers_own_account(account, refusals):
    change = PolicyChange("role web", "trust", labelled({}), labelled({"t": trusting(account)}))
    assert len(judge(AWS, planned(policies=(change,)), Mode(guards=(Guard(trusted_accounts=()),)))[0]) == refusals


def test_an_empty_approval_covers_nothing_and_a_secret_is_free():
    assert (
        "does not cover role web: the reviewed playbook did not have it"
        in judge(AWS, planned(), Mode(approved=ApprovedPlan()))[0][0]
    )
    approved = [stored_record(planned(call(V="a first-secret")), ["first-secret"])]
    assert "first-secret" not in str(approved)
    assert judge(AWS, planned(call(V="a other-secret")), Mode(approved=ApprovedPlan(approved))) == ([], [])


@pytest.mark.parametrize(
    ("reviewed", "actual", "expected"),
    [
        ("a", "a", True),
        ("a", "ab", False),
        (1, True, False),
        (UNKNOWN, {"any": ["thing"]}, True),
        ([UNKNOWN], ["x"], True),
        ([UNKNOWN], [["x"]], False),
        ([UNKNOWN], ["x", "y"], False),
        (["a", "b"], ["b", "a"], False),
        (f"a/{UNKNOWN}/b", "a/x/y/b", True),
        (f"a/{UNKNOWN}/b", "a/b", False),
        (f"a/{UNKNOWN}/b", "c/x/b", False),
        (f"a/{UNKNOWN}/b", "a/x/c", False),
        (f"{UNKNOWN}:{UNKNOWN}:{UNKNOWN}", "::", True),
        (f"{UNKNOWN}:{UNKNOWN}:{UNKNOWN}", "a:b", False),
        (f"a{UNKNOWN}ab{UNKNOWN}b", "aabb", True),
        (f"a{UNKNOWN}ab{UNKNOWN}b", "abb", False),
        (f"a{UNKNOWN}ab{UNKNOWN}b", "aab", False),
        (f"{UNKNOWN}-{UNKNOWN}", "a-b-", True),
        ({f"{UNKNOWN}:sub": "a", "k": 1}, {"k": 1, "issuer:sub": "a"}, True),
        ({f"{UNKNOWN}:sub": "a"}, {"issuer:sub": "b"}, False),
        ({f"{UNKNOWN}:sub": "a"}, {"issuer:aud": "a"}, False),
        ({f"{UNKNOWN}:sub": ["a", "b"]}, {"issuer:sub": ["b", "a"]}, False),
        ({"a": 1}, {"a": 1, "b": 2}, False),
        ({"a": ["x", "y"]}, {"a": ["y", "x"]}, False),
        (allow("s3:A", ["z", f"a/{UNKNOWN}"]), allow(["S3:a"], ["a/x", "z"]), True),
        (allow("s3:A", ["m", UNKNOWN]), allow("s3:A", ["z", "m"]), True),
        (allow("s3:A", ["m", UNKNOWN]), allow("s3:A", ["y", "z"]), False),
        (allow("s3:A", UNKNOWN), allow("s3:A", ["y", "z"]), False),
        (allow("s3:A"), None, False),
        (UNKNOWN, None, False),
        (None, "x", False),
        (None, None, True),
        (UNKNOWN, "*", False),
        (f"arn:aws:s3:::{UNKNOWN}/logs/*", "arn:aws:s3:::*/logs/*", False),
        (UNKNOWN, "arn:aws:sqs:*:123456789012:jobs", False),
        (UNKNOWN, "arn:aws:sqs:us-east-1:123456789012:*", False),
        (UNKNOWN, "arn:aws:logs:us-east-1:123456789012:log-group:app:*", True),
        (ANYTHING, None, True),
        (ANYTHING, "*", True),
        ({"a": ANYTHING}, {"a": ["x"]}, True),
        (allow("s3:A", ["m", ANYTHING]), allow("s3:A", ["y", "m", "z"]), True),
        (allow("s3:A", ["m", ANYTHING]), allow("s3:A", "m"), True),
        (allow("s3:A", ["m", ANYTHING]), allow("s3:A", ["y", "z"]), False),
        (digest_of(allow("s3:A")), allow(["S3:a"]), True),
        (digest_of(allow("s3:A")), allow("s3:B"), False),
        (allow("s3:A", [UNKNOWN, f"{UNKNOWN}/*"]), allow("s3:A", ["arn:a/*", "arn:b"]), True),
        (allow("s3:A", [UNKNOWN, UNKNOWN]), allow(["s3:a"], ["arn:a", "arn:b"]), True),
        (f"a/{UNKNOWN}<Queue.Arn@1>", "a/x", True),
    ],
)
def test_an_unknown_value_frees_only_its_own_place(reviewed, actual, expected):
    assert is_compatible(reviewed, actual) is expected


@pytest.mark.parametrize("other", [{"kind": "policy"}, {"name": "web2"}, {"account": "2"}, {"region": "eu-west-1"}])
def test_approval_is_for_one_resource(other):
    key = KEY._replace(**other)
    place = f"account {key.account} in eu-west-1" if key.region else f"account {key.account}"
    assert f"did not have it in {place}, or" in objection_to(planned(key=key), planned())
    assert objection_to(planned(), planned(key=KEY._replace(name=f"w{UNKNOWN}"))) is None


A, B = call("set a", K="a"), call("set b", K="b")
REVIEWED = planned(
    A,
    B,
    before=tagged(a="0", b="0", c="0"),
    after=tagged(a="1", b="1", c="0"),
    between=(tagged(a="0", b="half", c="0"),),
)


@pytest.mark.parametrize(
    ("before", "calls", "after", "expected"),
    [
        (REVIEWED.before, (A, B), REVIEWED.after, None),
        (tagged(a="1", b="half", c="0"), (B,), REVIEWED.after, None),
        (tagged(a="0", b="2", c="0"), (A, B), REVIEWED.after, "AWS has changed since the review (tag b differs)"),
        (tagged(a="0", b="0"), (A, B), REVIEWED.after, "AWS has changed since the review (tag c is gone)"),
        (tagged(a="0", b="0", c="0", d="0"), (A, B), REVIEWED.after, "AWS has changed since the review (tag d is new)"),
        (
            {},
            (A, B),
            REVIEWED.after,
            "AWS has changed since the review (path is gone, tag a is gone, tag b is gone and 1 more)",
        ),
        (
            tagged(),
            (A, B),
            REVIEWED.after,
            "AWS has changed since the review (tag a is gone, tag b is gone, tag c is gone)",
        ),
        (
            REVIEWED.before,
            (A,),
            tagged(a="1", b="0", c="0"),
            "the playbook has changed since the review (tag b would not end as reviewed)",
        ),
        (
            REVIEWED.before,
            (A, A),
            REVIEWED.after,
            "the playbook has changed since the review: it would call iam:Put (set a), which was not planned",
        ),
        (
            REVIEWED.before,
            (call("set a", K="z", L=1),),
            REVIEWED.after,
            "the playbook has changed since the review: it would call iam:Put (set a), with another K, L",
        ),
        (
            REVIEWED.before,
            (call("set a", target="x", K="a"),),
            REVIEWED.after,
            "the playbook has changed since the review: it would call iam:Put (set a), which was not planned",
        ),
        (
            REVIEWED.before,
            (call("set a", action="iam:Drop", K="a"),),
            REVIEWED.after,
            "the playbook has changed since the review: it would call iam:Drop (set a), which was not planned",
        ),
    ],
)
def test_the_same_writes_from_the_same_state(before, calls, after, expected):
    assert objection_to(planned(*calls, before=before, after=after), REVIEWED) == expected


def test_one_record_must_cover_the_whole_plan():
    first = planned(A, before=tagged(), after=tagged(a="1"))
    second = planned(B, before=tagged(a="1"), after=tagged(a="1", b="1"))
    unaware = planned(B, before=tagged(), after=tagged(b="1"))
    converged = Planned(KEY, "role web", Plan(None), THERE, THERE, ())
    assert objection_to(second, converged, first, second) is None
    assert "tag a is new" in objection_to(second, first, unaware)
    assert "tag a is gone" in objection_to(unaware, first, second)
    assert "with another K" in objection_to(planned(call("set a", K="z")), converged, first)


def test_a_record_with_an_unknown_name_does_not_speak_for_one_that_is_named():
    nameless = planned(before={}, blocker=Blocker("missing"), key=KEY._replace(name=UNKNOWN))
    assert objection_to(planned(before=tagged(a="1")), nameless) is None
    assert "tag a is new" in objection_to(planned(before=tagged(a="1")), nameless, planned(before=tagged()))


def test_a_state_is_free_only_where_the_resource_was_yet_to_be_made():
    actual = planned(before=tagged(a="1"))
    assert objection_to(actual, planned(before={}, after={"settings": {"z": "1"}}, blocker=Blocker("missing"))) is None
    assert "tag a is new" in objection_to(actual, planned(before={}, after=tagged()))
    assert "tag a is new" in objection_to(actual, planned(before=tagged(), blocker=Blocker("missing")))


def test_a_fact_with_an_unknown_name_may_have_been_written():
    reviewed = planned(before=tagged(), after=tagged(**{f"x-{UNKNOWN}": "1"}))
    assert objection_to(planned(before=tagged(**{"x-1": "1"})), reviewed) is None
    assert "tag y-1 is new" in objection_to(planned(before=tagged(**{"y-1": "1"})), reviewed)


OLD, NEW = {"policy a": allow("s3:A")}, {"policy a": allow("s3:A"), "policy b": allow("s3:B")}


@pytest.mark.parametrize(
    ("reviewed", "actual", "expected"),
    [
        (resting_on(OLD, NEW), resting_on(NEW, NEW), None),
        (resting_on(OLD, NEW), (), None),
        (resting_on(OLD, NEW), resting_on({}, NEW), "(policy a is gone)"),
        (
            resting_on(OLD, NEW),
            resting_on(OLD, {**NEW, "policy b": allow("*")}),
            "AWS has changed since the review (policy b differs)",
        ),
        (resting_on(OLD, NEW), resting_on({}, {}, unread=("denied",)), "its policies can no longer be read"),
        (resting_on({}, {}, unread=("denied",)), resting_on(OLD, NEW), None),
        (resting_on({}, {"policy b": allow("s3:B", UNKNOWN)}), resting_on({}, {"policy b": allow("s3:B", "x")}), None),
    ],
)
def test_the_policies_that_were_judged_are_part_of_the_state(reviewed, actual, expected):
    found = objection_to(planned(policies=actual), planned(policies=reviewed))
    assert found is None if expected is None else expected in found


def graph(**resources):
    """Each resource is its change, the names that each of its calls needs, and the names that it uses."""

    def run(name, change, needs=((),), uses=()):
        calls = tuple(Call("a", "t", "r", {}, needs=tuple(Address("role", other) for other in one)) for one in needs)
        before, after = {"create": ({}, THERE), "delete": (THERE, {})}.get(change, (THERE, THERE))
        plan = Planned(
            KEY, name, Plan(None, calls, uses=tuple(Address("role", other) for other in uses)), before, after, ()
        )
        failed = change == "failed"
        return SimpleNamespace(
            resource=SimpleNamespace(address=Address("role", name)),
            error=failed,
            planned=plan,
            plans=[plan] * (not failed),
        )

    def name(stage: Stage):
        return ("create " if stage.is_first else "") + list(resources)[stage.run]

    found = dependencies([run(key, *described) for key, described in resources.items()])
    return {name(stage): sorted(map(name, earlier)) for stage, earlier in found.items()}


@pytest.mark.parametrize(
    ("resources", "expected"),
    [
        ({"a": ("create", ["bz"]), "b": ("create",)}, {"a": ["create b"], "b": ["create b"], "create b": []}),
        ({"a": ("create", ["b"]), "b": ("update",)}, {"a": [], "b": []}),
        ({"a": ("create", ["b"], "b"), "b": ("update", [])}, {"a": []}),
        ({"a": ("create", ["b"]), "b": ("failed",)}, {"a": ["create b"], "b": ["create b"], "create b": []}),
        (
            {"a": ("create", ["", "b"], "p"), "b": ("create", ["a"]), "p": ("update",)},
            {"create a": ["p"], "create b": ["create a"], "a": ["create a", "create b"], "b": ["create b"], "p": []},
        ),
        ({"a": ("update", [""], "pz"), "p": ("delete",)}, {"a": [], "p": ["a"]}),
        ({"a": ("delete", [""], "ap"), "p": ("update",)}, {"a": [], "p": []}),
    ],
)
def test_the_order(resources, expected):
    assert graph(**resources) == expected


def test_roles_that_trusted_each_other_go_in_some_order():
    assert graph(a=("delete", [""], "b"), b=("delete", [""], "a")) in ({"a": ["b"], "b": []}, {"a": [], "b": ["a"]})


def test_each_policy_of_a_plan_is_linted_and_a_hint_refuses_nothing():
    def putting(*documents):
        calls = (Call("iam:Put", "t", "r", {}, writes=Outgoing("trust", "trust", one)) for one in documents)
        return judge(AWS, planned(*calls), Mode())

    refusals, hints = putting(trusting("*"), trusting("nobody"), trusting("1" * 12))
    assert [refusal.partition(": ")[0] for refusal in refusals] == ["AWS would refuse trust of role web"]
    assert [hint.partition(",")[0] for hint in hints] == ["trust: anyone can assume this role"]
    assert putting(trusting("*")) == ([], hints)
    assert putting(trusting(["*", "nobody"]))[1] == []


def test_only_a_guard_on_accounts_asks_who_the_caller_is():
    plan = planned(policies=resting_on({}, {"a": allow("*")}))
    assert len(judge(None, plan, Mode(guards=(Guard(no_new_access=True),)))[0]) == 1


def test_a_record_whose_name_was_not_known_is_found():
    approved = ApprovedPlan([record_of(planned(key=KEY._replace(name=f"w{UNKNOWN}")))])
    assert judge(AWS, planned(), Mode(approved=approved)) == ([], [])


def test_any_one_record_may_cover_the_plan():
    elsewhere = planned(before=tagged(a="1"), after=tagged(a="1"))
    plan = planned(before=tagged(), after=tagged())
    assert objection_to(plan, elsewhere)
    assert objection_to(plan, elsewhere, plan) is None


def test_what_was_yet_to_be_made_must_still_get_the_reviewed_tags():
    reviewed = planned(before={}, after=tagged(a="1"), blocker=Blocker("missing"))
    assert objection_to(planned(after={**tagged(a="1"), "settings": {"path": "/a/"}}), reviewed) is None
    assert "tag a would not end as reviewed" in objection_to(planned(after=tagged(a="2")), reviewed)


def test_policies_that_the_review_could_not_read_free_nothing_else():
    reviewed = planned(before=tagged(a="1"), policies=resting_on({}, {}, unread=("denied",)))
    assert "tag a differs" in objection_to(planned(before=tagged(a="2"), policies=resting_on(OLD, NEW)), reviewed)


@pytest.mark.parametrize(("check", "reported", "refusals"), [(True, True, 1), (True, False, 0), (False, True, 0)])
def test_a_review_is_refused_if_a_mask_would_hide_a_grant(check, reported, refusals):
    plan = replace(planned(policies=resting_on({}, {"a": allow("iam:*")})), secrets=("iam:*", "hunter2"))
    found = check_plan(AWS, plan, Mode(check=check, reported=reported)).refusals
    assert [refusal.rule for refusal in found] == [Rule.MASKING] * refusals
    assert all("a part of what role web is granted" in refusal.message for refusal in found)


def test_a_secret_that_the_source_spells_out_is_masked_unless_it_is_part_of_a_grant():
    resource = SimpleNamespace(secrets=lambda state: [*state, "given"], written_secrets=lambda state: state)
    policies = resting_on({}, {"a": allow("iam:*")})
    assert secrets_to_mask(resource, ["iam:*", "hunter2"], policies) == ("hunter2", "given")
    assert secrets_to_mask(resource, ["iam:*"], ()) == ("iam:*", "given")


def test_a_refusal_names_its_rule():
    plan = planned(
        resource_changes=(ResourceChange("remove", "A", "Q"),), forbids_losses=True, policies=resting_on({}, NEW)
    )
    refusals = check_plan(AWS, plan, Mode(guards=(Guard(no_new_access=True),), approved=ApprovedPlan())).refusals
    assert {refusal.rule for refusal in refusals} == {Rule.LOSS, Rule.GUARD, Rule.APPROVAL}


def test_a_record_reads_back_as_it_was_stored():
    record = stored_record(planned(call(V="1"), between=(tagged(a="1"),), policies=resting_on(OLD, NEW)))
    assert [entry.subject for entry in record.basis.subjects] == ["role web"]
    assert PlanRecord.from_json(record.to_json()) == record


def test_a_precaution_alone_is_covered_by_a_review_that_found_nothing_to_do():
    converged = Planned(KEY, "role web", Plan(None), THERE, THERE, ())
    assert objection_to(planned(Call("iam:Untag", "t", "r", {}, precaution=True)), converged) is None
