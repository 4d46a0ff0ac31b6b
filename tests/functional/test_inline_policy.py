"""iam_policy, which manages one inline policy."""

import functools
import json

import pytest

from tests.functional.reviews import Task, role
from tests.support import READS, TRUST, allow, deny

READ, WRITE = allow("s3:GetObject"), allow("s3:PutObject")


@pytest.fixture(params=["role", "user", "group"])
def kind(request):
    return request.param


@pytest.fixture
def policy(run, kind):
    """The task for the policy app of a holder that has another, and a managed one."""
    trust = {"assume_role_policy_document": TRUST} if kind == "role" else {}
    run(
        f"iam_{kind}",
        name="web",
        inline_policies={"other": READ},
        managed_policies=["AmazonSQSReadOnlyAccess"],
        **trust,
    )
    return functools.partial(run, "iam_policy", iam_type=kind, iam_name="web", policy_name="app")


def test_it_writes_its_own_policy_once_and_returns_the_keys_of_amazon_aws(sandbox, policy, kind):
    for check in (True, False):
        result = policy(policy_json=json.dumps(WRITE), check=check)
        assert sandbox.writes == ([] if check else [f"iam:Put{kind.title()}Policy"])
        assert (result["changed"], result[f"{kind}_name"], result["policy_names"]) == (True, "web", ["app", "other"])
        assert result["diff"] == {"before": {}, "after": {"app": WRITE}}
    sandbox.allowed = READS
    assert not policy(policy_json=WRITE)["changed"]
    sandbox.allowed = None
    assert policy(state="absent")["policy_names"] == ["other"]
    assert sandbox.writes == [f"iam:Delete{kind.title()}Policy"]
    assert not policy(state="absent")["changed"]


def test_a_duplicate_is_skipped_only_if_asked(policy):
    assert not policy(policy_json=READ, skip_duplicates=True)["changed"]
    assert policy(policy_json=READ)["changed"]


def test_it_is_judged_and_guarded(sandbox, policy):
    assert "gains   s3:PutObject" in policy(policy_json=WRITE, check=True, diff=True)["diff"]["prepared"]
    policy(policy_json=deny("s3:*"))
    policy(state="absent", guard={"no_new_access": True}, fails="a Deny in inline policy app no longer covers it")
    assert sandbox.writes == []


def test_it_never_creates_the_holder(sandbox, policy, kind):
    policy(iam_name="typo", policy_json=READ, fails=f"IAM has no {kind} typo")
    assert sandbox.writes == []
    assert "IAM has no" in policy(iam_name="typo", policy_json=READ, check=True)["warnings"][0]
    assert not policy(iam_name="typo", state="absent")["changed"]


def test_its_messages_name_its_own_options(policy):
    policy(policy_json="absent", fails="policy_json")
    policy(policy_json=READ, policy_name="a b", fails="policy_name")
    policy(policy_json=READ, policy_name="steady.aws-interim", fails="this collection keeps for itself")


def test_it_returns_no_other_policy_of_the_holder(policy):
    policy(policy_name="secret", policy_json=allow("s3:GetObject", "arn:aws:s3:::hunter2"))
    policy(policy_json=WRITE)
    result = policy(policy_name="APP", policy_json=allow("sqs:SendMessage"), diff=True)
    assert list(result["diff"]["before"].values()) == [WRITE]
    assert "hunter2" not in str(result)


def test_it_follows_the_task_that_makes_the_role_and_is_held_to_the_plan(tasks, reviewed):
    def listed(document):
        return role(), Task(
            "iam_policy", {"iam_type": "role", "iam_name": "web", "policy_name": "a", "policy_json": document}
        )

    approved = reviewed(*listed(READ))
    assert "does not cover role web" in tasks(listed(WRITE), approved=approved)[-1]["msg"]
    assert tasks(listed(READ), approved=approved)[-1]["policy_names"] == ["a"]
