"""The gate's rules, and the order in which plans are applied."""

from dataclasses import replace
from pathlib import Path
from types import MappingProxyType, SimpleNamespace

import pytest
from ansible_collections.steady.aws.plugins.module_utils._engine.journal.store import Journal
from ansible_collections.steady.aws.plugins.module_utils._engine.model.findings import Findings
from ansible_collections.steady.aws.plugins.module_utils._engine.model.kinds import Address
from ansible_collections.steady.aws.plugins.module_utils._engine.model.mode import Mode
from ansible_collections.steady.aws.plugins.module_utils._engine.model.plan import (
    Call,
    JudgedPlan,
    Outgoing,
    Plan,
)
from ansible_collections.steady.aws.plugins.module_utils._engine.model.planning import Planning
from ansible_collections.steady.aws.plugins.module_utils._engine.model.resource_change import (
    Replacement,
    ResourceChange,
)
from ansible_collections.steady.aws.plugins.module_utils._engine.model.secrets import Secrets
from ansible_collections.steady.aws.plugins.module_utils._engine.review.gate import check_plan
from ansible_collections.steady.aws.plugins.module_utils._engine.schedule.coordination import in_linked_order
from ansible_collections.steady.aws.plugins.module_utils._engine.secrets.masking import (
    secrets_in_grants,
    secrets_to_mask,
)
from ansible_collections.steady.aws.plugins.module_utils._policy.guard.settings import Guard
from ansible_collections.steady.aws.plugins.module_utils._policy.model.change import PolicyChange
from ansible_collections.steady.aws.tests.unit.planning import allow, trusting
from ansible_collections.steady.aws.tests.unit.policy_builders import labelled

UNKNOWN = "known-after-apply"
AWS = SimpleNamespace(
    identity=SimpleNamespace(account="123456789012"),
    connection=SimpleNamespace(partition=lambda service: "aws"),
    task=SimpleNamespace(journal=Journal(Path("no journal"))),
)
NOTHING_APPROVED = SimpleNamespace(objection=lambda aws, planned: "it was not reviewed")
KEY = Address("role", "web", "123456789012")
THERE = MappingProxyType({"settings": {"path": "/"}})


def call(reason="set x", action="iam:Put", target="role/web", **params):
    return Call(action, target, reason, params)


def planned(*calls, before=THERE, after=THERE, between=(), policies=(), key=KEY, **plan):
    return JudgedPlan(
        key, "role web", Plan(None, calls or (call(),), **plan), before, after, between, Findings(policies)
    )


def resting_on(before, after, unread=()):
    return (PolicyChange("role web", "identity", labelled(before, unread=unread), labelled(after)),)


def judge(aws, plan, mode):
    return tuple(check_plan(aws, plan, mode)[:2])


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
    [refusal], hints = judge(AWS, writing(allow("GetObject")), Mode(approved=NOTHING_APPROVED))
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


NEW = {"policy a": allow("s3:A"), "policy b": allow("s3:B")}


def graph(**resources):
    """Each resource is its change, the names that each of its calls needs, and the names that it uses."""

    def planning(name, change, needs=((),), uses=()):
        calls = tuple(Call("a", "t", "r", {}, needs=tuple(Address("role", other) for other in one)) for one in needs)
        before, after = {"create": ({}, THERE), "delete": (THERE, {})}.get(change, (THERE, THERE))
        plan = JudgedPlan(
            KEY, name, Plan(None, calls, uses=tuple(Address("role", other) for other in uses)), before, after, ()
        )
        resource = SimpleNamespace(address=Address("role", name), title=name)
        return (
            Planning(resource, error=Exception())
            if change == "failed"
            else Planning(resource, judged=plan, calls=calls)
        )

    def name(stage):
        return ("create " if stage.is_first else "") + list(resources)[stage.position]

    found = in_linked_order([planning(key, *described) for key, described in resources.items()], ()).prerequisites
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


@pytest.mark.parametrize(("check", "reported", "refusals"), [(True, True, 1), (True, False, 0), (False, True, 0)])
def test_a_review_is_refused_if_a_mask_would_hide_a_grant(check, reported, refusals):
    plan = replace(planned(policies=resting_on({}, {"a": allow("iam:*")})), secrets=("iam:*", "hunter2"))
    found = check_plan(AWS, plan, Mode(check=check, reported=reported)).refusals
    assert len(found) == refusals
    assert all("a part of what role web is granted" in refusal for refusal in found)


def test_a_secret_that_the_source_spells_out_is_masked_unless_it_is_part_of_a_grant():
    secrets = Secrets(["iam:*", "hunter2", "given"], written=["iam:*", "hunter2"])
    policies = resting_on({}, {"a": allow("iam:*")})
    assert secrets_to_mask(secrets, policies) == ("hunter2", "given")
    assert secrets_to_mask(secrets, ()) == ("iam:*", "hunter2", "given")


def test_each_rule_that_a_plan_breaks_has_its_refusal():
    plan = planned(
        resource_changes=(ResourceChange("remove", "A", "Q"),), forbids_losses=True, policies=resting_on({}, NEW)
    )
    loss, guard, *_more_of_the_guard, approval = check_plan(
        AWS, plan, Mode(guards=(Guard(no_new_access=True),), approved=NOTHING_APPROVED)
    ).refusals
    assert "fail_on_replacement" in loss
    assert "no_new_access" in guard
    assert approval == "The approved plan does not cover role web: it was not reviewed. Review the run again."


@pytest.mark.parametrize(
    ("secret", "elements", "hides"),
    [
        ("iam:*", {"Action": "iam:*"}, True),
        ("Allow", {}, True),
        ("999999999999", {"Principal": {"AWS": ["999999999999"]}}, True),
        ("999999999999", {"Resource": "arn:aws:iam::999999999999:role/a"}, True),
        ("hunter2", {"Resource": "arn:aws:s3:::hunter2/*"}, False),
        ("hunter2", {"NotResource": ["hunter2"]}, False),
        ("logs/*", {"Resource": "arn:aws:s3:::logs/*"}, True),
        ("logs/*", {"NotResource": "arn:aws:s3:::logs/*"}, True),
        ("hunter2", {"Sid": "hunter2"}, False),
        ("hunter2", {"Condition": {"StringEquals": {"s3:prefix": "hunter2"}}}, False),
        ("hunter*", {"Condition": {"StringLike": {"s3:prefix": "hunter*"}}}, True),
        ("hunter*", {"Condition": {"StringEquals": {"sts:ExternalId": "hunter*"}}}, False),
        ("*", {"Resource": "a", "Condition": {"StringLike": {"sts:ExternalId": "*"}}}, True),
        ("o-hunter2", {"Condition": {"StringEquals": {"aws:PrincipalOrgID": "o-hunter2"}}}, True),
        ("hunter2", {"Condition": {"StringEquals": {"issuer:sub": ["repo:hunter2"]}}}, True),
        ("hunter2", {"Condition": UNKNOWN}, False),
        ("hunter2", {"Condition": {"StringEquals": UNKNOWN}}, False),
    ],
)
@pytest.mark.parametrize("side", ["before", "after"])
def test_a_secret_may_be_masked_only_where_that_hides_no_grant(secret, elements, hides, side):
    document = {"Statement": [UNKNOWN, {"Effect": "Allow", "Action": "s3:A", "Resource": "*", **elements}]}
    change = replace(
        PolicyChange("role a", "resource", labelled({}), labelled({})), **{side: labelled({"p": document})}
    )
    assert secrets_in_grants([change], [secret, "absent"]) == ({secret: "role a"} if hides else {})
