"""No state between two writes lets a user do more than before or after. The sandbox's evaluator judges."""

import functools
import random

import pytest

from tests.sandbox import faults
from tests.sandbox.evaluator import allows
from tests.support import allow, both, deny, operations, planned, policy, seeds

ACTIONS = ["s3:GetObject", "s3:PutObject", "sqs:SendMessage"]
WRITES = "iam:[ACDPRSTU]*"
NO_ORDER = "No safe order was found for the writes to "


@pytest.fixture
def fleet(run):
    return functools.partial(run, "iam_roles", concurrency=1)


@pytest.fixture
def access(aws):
    """Return each user with each action that it may take."""

    def access():
        account = aws("iam").get_account_authorization_details(Filter=["User", "Group", "LocalManagedPolicy"])
        managed = {
            one["Arn"]: version["Document"]
            for one in account["Policies"]
            for version in one["PolicyVersionList"]
            if version["IsDefaultVersion"]
        }
        groups = {group["GroupName"]: group for group in account["GroupDetailList"]}

        def documents(holder):
            inline = holder.get("UserPolicyList", []) + holder.get("GroupPolicyList", [])
            attached = [managed[one["PolicyArn"]] for one in holder["AttachedManagedPolicies"]]
            return attached + [one["PolicyDocument"] for one in inline]

        granted = set()
        for user in account["UserDetailList"]:
            held = [one for holder in (user, *map(groups.get, user["GroupList"])) for one in documents(holder)]
            boundary = managed.get(user.get("PermissionsBoundary", {}).get("PermissionsBoundaryArn"))
            granted.update((user["UserName"], one) for one in ACTIONS if allows(held, one, "*", boundary=boundary))
        return granted

    return access


@pytest.fixture
def safely(sandbox, fleet, access):
    """Run a task, with one write failing if `failing` gives its number, and look at the users after each write."""

    def safely(failing=None, **options):
        states = [access()]

        def look(request, proceed):
            response = faults.deny(request) if len(states) == failing else proceed()
            states.append(access())
            return response

        sandbox.on(WRITES, look)
        result = fleet(**options, fails=None)
        sandbox.heal()
        if NO_ORDER in result.get("msg", ""):
            assert len(states) == 1
            return result
        assert failing or not result.get("failed"), result["msg"]
        # From halfway, the rest may be a change of another kind, with no safe order.
        if failing and NO_ORDER in fleet(**options, fails=None).get("msg", ""):
            return result
        for state in states:
            assert state - states[0] - access() == set(), result["plan"]
        return result

    return safely


def holder(name, *documents, **options):
    return {"name": name, "inline_policies": {f"p{n}": one for n, one in enumerate(documents)}, **options}


def targets(result):
    return [step["target"].partition("/")[2] for step in result["plan"]]


def test_a_group_loses_its_deny_only_after_its_member_has_lost_the_allow(fleet, safely):
    fleet(
        groups=[holder("staff", both(deny("s3:*"), allow("sqs:*")), users=["ann"])],
        users=[holder("ann", allow("s3:*"))],
    )
    assert targets(safely(groups=[holder("staff", allow("ec2:*"))], users=[holder("ann")])) == ["ann", "staff"]


def test_a_member_and_its_group_that_restrict_each_other_are_refused(fleet, safely):
    fleet(groups=[holder("staff", users=["ann"])], users=[holder("ann")])
    groups = [holder("staff", both(allow("s3:*"), deny("sqs:*")))]
    refused = safely(groups=groups, users=[holder("ann", both(allow("sqs:*"), deny("s3:Put*")))])
    assert f"{NO_ORDER}group staff and user ann" in refused["msg"]
    assert "Split the task" in refused["msg"]


def test_a_user_without_an_entry_joins_the_group_that_denies_first(fleet, safely):
    documents = {"all": allow("s3:*"), "fence": deny("s3:Put*")}
    policies = [{"name": name, "policy": one} for name, one in documents.items()]
    fleet(
        policies=policies,
        groups=[{"name": name, "managed_policies": [name]} for name in documents],
        users=[holder("ann")],
    )
    assert targets(safely(groups=[{"name": name, "users": ["ann"]} for name in documents])) == ["fence", "all"]
    assert targets(safely(groups=[{"name": name, "users": []} for name in documents])) == ["all", "fence"]


def test_a_policy_that_may_not_be_read_may_deny_anything(sandbox, fleet, safely):
    policies = [{"name": name, "policy": allow("s3:*")} for name in "ab"]
    fleet(
        policies=policies, groups=[{"name": name, "managed_policies": [name]} for name in "ab"], users=[holder("ann")]
    )
    joining = [{"name": name, "users": ["ann"]} for name in "ab"]
    assert "iam:GetPolicyVersion" in fleet(groups=joining, check=True)["required_permissions"]
    sandbox.on("iam:GetPolicy", faults.deny)
    assert NO_ORDER in fleet(groups=joining, fails=True)["msg"]
    fleet(groups=joining[:1])
    assert targets(fleet(groups=[{"name": "a", "users": []}, joining[1]])) == ["b", "a"]


def test_two_users_who_swap_two_changing_groups_are_refused(fleet, safely):
    def options(actions, places):
        groups = [holder(name, allow(action)) for name, action in zip("ab", actions, strict=True)]
        return {"groups": groups, "users": [{"name": user, "groups": [group]} for user, group in places.items()]}

    fleet(**options(ACTIONS[:2], {"ann": "a", "bob": "b"}))
    assert NO_ORDER in safely(**options(ACTIONS[1:], {"ann": "b", "bob": "a"}))["msg"]


def test_a_policy_that_a_user_holds_through_a_group_waits_for_that_user(fleet, safely):
    group = {"name": "staff", "managed_policies": ["p"], "users": ["ann"]}
    fleet(policies=[{"name": "p", "policy": allow("sqs:*")}], groups=[group], users=[holder("ann")])
    result = safely(policies=[{"name": "p", "policy": allow("*")}], users=[holder("ann", deny("s3:Put*"))])
    assert operations(planned(result)) == ["PutUserPolicy", "CreatePolicyVersion"]


def test_nothing_grants_beside_an_entry_that_could_not_be_planned(sandbox, fleet):
    group = holder("staff", managed_policies=["p"], users=["ann"])
    fleet(policies=[{"name": "p", "policy": allow("sqs:*")}], groups=[group], users=[holder("ann")])
    fenced = holder("ann", deny("s3:Put*"), managed_policies=["misspelt"])
    widened = {"policies": [{"name": "p", "policy": allow("*")}], "groups": [holder("staff", allow("s3:*"))]}
    assert "IAM has no managed policy misspelt" in fleet(**widened, users=[fenced], fails=True)["msg"]
    assert sandbox.writes == []


def random_policy(rng):
    allowing = {"Effect": "Allow", "Action": rng.choice([*ACTIONS, "s3:*", "*"]), "Resource": "*"}
    denying = {"Effect": "Deny", "Action": rng.choice(ACTIONS), "Resource": "*"}
    return policy(*rng.choice([[allowing], [allowing], [denying], [allowing, denying]]))


def random_edit(rng, users, groups, policies):
    def some(names):
        return rng.sample(names, rng.randint(0, len(names)))

    def random_holder(name, **choices):
        choices |= {
            "managed_policies": some(policies),
            "inline_policies": {one: random_policy(rng) for one in some(["a"])},
        }
        return {"name": name, **{key: choices[key] for key in some(list(choices))}}

    # Memberships are written from one end, so that no two entries disagree.
    is_by_user = rng.random() < 0.5

    def of_user():
        return {"boundary": rng.choice(["", "", *policies]), **({"groups": some(groups)} if is_by_user else {})}

    return {
        "policies": [{"name": name, "policy": random_policy(rng)} for name in some(policies)],
        "groups": [random_holder(name, **({} if is_by_user else {"users": some(users)})) for name in some(groups)],
        "users": [random_holder(name, **of_user()) for name in some(users)],
    }


@pytest.mark.parametrize("seed", seeds(36))
def test_no_order_of_the_writes_lets_a_user_do_more(fleet, safely, seed):
    rng = random.Random(seed)
    users, groups, policies = ["ann", "bob"], ["g0", "g1", "g2"], ["p0", "p1"]
    fleet(
        policies=[{"name": name, "policy": random_policy(rng)} for name in policies],
        groups=[holder(name, random_policy(rng), users=rng.sample(users, 1)) for name in groups],
        users=list(map(holder, users)),
    )
    for _edit in range(6):
        safely(**random_edit(rng, users, groups, policies), failing=rng.choice([None, None, 1, 2, 3]))
