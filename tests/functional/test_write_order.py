"""No state between two writes grants what neither the old nor the new one does. The sandbox's evaluator judges."""

import functools
import json
import random

import pytest

from tests.sandbox import faults
from tests.sandbox.evaluator import allows
from tests.support import S3_READ, TRUST, allow, deny, operations, planned, policy, seeds, trusting

ADMIN = "arn:aws:iam::aws:policy/AdministratorAccess"
ACCOUNTS = ["111111111111", "222222222222", "333333333333"]
ACTIONS = ["s3:GetObject", "s3:PutObject", "sqs:SendMessage", "iam:CreateUser"]
CALLERS = [{"Service": "ec2.amazonaws.com"}, *(f"arn:aws:iam::{account}:root" for account in ACCOUNTS)]


def mixed(allowed, denied):
    return policy(*allow(allowed)["Statement"], *deny(denied)["Statement"])


@pytest.fixture
def role(run):
    return functools.partial(run, "iam_role", name="web")


@pytest.fixture
def managed(aws):
    def managed(name, document):
        return aws("iam").create_policy(PolicyName=name, PolicyDocument=json.dumps(document))["Policy"]["Arn"]

    return managed


@pytest.fixture
def access(aws):
    """Return each role, caller and action for which the caller can assume the role and then take the action."""
    iam = aws("iam")

    def document(arn):
        version = iam.get_policy(PolicyArn=arn)["Policy"]["DefaultVersionId"]
        return iam.get_policy_version(PolicyArn=arn, VersionId=version)["PolicyVersion"]["Document"]

    def access():
        granted = set()
        for detail in iam.get_account_authorization_details(Filter=["Role"])["RoleDetailList"]:
            documents = [document(one["PolicyArn"]) for one in detail["AttachedManagedPolicies"]]
            documents += [one["PolicyDocument"] for one in detail["RolePolicyList"]]
            boundary = detail.get("PermissionsBoundary", {}).get("PermissionsBoundaryArn")
            actions = [a for a in ACTIONS if allows(documents, a, "*", boundary=boundary and document(boundary))]
            callers = [c for c in CALLERS if allows(detail["AssumeRolePolicyDocument"], "sts:AssumeRole", "*", c)]
            granted.update((detail["RoleName"], str(caller), action) for caller in callers for action in actions)
        return granted

    return access


@pytest.fixture
def safely(sandbox, access):
    """Run a task, look at the account after each write, and return the writes."""

    def safely(task):
        states = [access()]

        def look(request, proceed):
            response = proceed()
            states.append(access())
            return response

        sandbox.on("iam:[ACDPRSTU]*", look)
        result = task()
        sandbox.heal()
        writes = operations(planned(result))
        for write, state in zip(writes, states[1:], strict=True):
            assert state - states[0] - states[-1] == set(), (write, result["plan"])
        assert not task()["changed"]
        return writes

    return safely


def test_a_deny_that_moves_to_another_inline_policy_arrives_before_it_leaves(role, safely):
    role(assume_role_policy_document=TRUST, inline_policies={"a": mixed("s3:*", "s3:Put*"), "z": allow("sqs:*")})
    moved = {"a": allow("s3:*"), "z": mixed("sqs:*", "s3:Put*")}
    assert safely(lambda: role(inline_policies=moved)) == ["PutRolePolicy"] * 2


def test_a_deny_is_attached_before_an_allow_and_detached_after_it(sandbox, role, managed, safely):
    arns = [managed("a-allow", allow("s3:*")), managed("z-deny", deny("s3:Put*"))]
    assert len(safely(lambda: role(assume_role_policy_document=TRUST, managed_policies=arns))) == 3
    role(managed_policies=[managed("a-deny", deny("s3:Put*")), managed("z-allow", allow("s3:*"))])
    assert safely(lambda: role(state="absent")) == ["DetachRolePolicy", "DetachRolePolicy", "DeleteRole"]


def test_an_outsider_is_trusted_only_once_admin_is_gone(sandbox, role, access):
    role(assume_role_policy_document=trusting(ACCOUNTS[0]), managed_policies=[ADMIN])
    change = {"assume_role_policy_document": trusting(*ACCOUNTS[:2]), "managed_policies": [S3_READ]}
    before = access()
    sandbox.on("iam:AttachRolePolicy", faults.deny, times=1)
    assert "iam:AttachRolePolicy failed" in role(**change, fails=True)["msg"]
    assert access() == before
    assert operations(planned(role(**change))) == ["AttachRolePolicy", "DetachRolePolicy", "UpdateAssumeRolePolicy"]


def test_where_callers_and_policies_both_change_those_who_stay_keep_their_access(sandbox, aws, role, access):
    role(assume_role_policy_document=trusting(*ACCOUNTS[:2]), inline_policies={"a": allow("s3:*")})
    change = {"assume_role_policy_document": trusting(*ACCOUNTS[1:]), "inline_policies": {"a": allow("sqs:*")}}
    sandbox.on("iam:PutRolePolicy", faults.deny, times=1)
    failed = role(**change, fails="(AccessDenied)")
    assert operations(planned(failed)) == ["UpdateAssumeRolePolicy", "PutRolePolicy", "UpdateAssumeRolePolicy"]
    assert {caller for _role, caller, _action in access()} == {CALLERS[2]}
    assert operations(planned(role(**change))) == ["PutRolePolicy", "UpdateAssumeRolePolicy"]


def test_inline_policies_that_restrict_each_other_take_one_more_write_and_no_other_permission(role, safely):
    role(assume_role_policy_document=TRUST)
    crossing = {"a": mixed("s3:*", "sqs:*"), "b": mixed("sqs:*", "s3:Put*")}
    assert safely(lambda: role(inline_policies=crossing)) == ["PutRolePolicy"] * 3


@pytest.fixture
def crossing(role, managed):
    role(assume_role_policy_document=TRUST)
    return [managed("a", mixed("s3:*", "sqs:*")), managed("b", mixed("sqs:*", "s3:Put*"))]


def test_managed_policies_that_restrict_each_other_are_bridged(role, crossing, safely):
    writes = ["TagRole", "PutRolePolicy", "{}RolePolicy", "{}RolePolicy", "DeleteRolePolicy", "UntagRole"]
    assert safely(lambda: role(managed_policies=crossing)) == [write.format("Attach") for write in writes]
    assert safely(lambda: role(managed_policies=[])) == [write.format("Detach") for write in writes]


@pytest.mark.parametrize("written", range(1, 6))
def test_a_bridge_that_an_approved_run_left_is_removed_by_the_next(sandbox, aws, notes, role, crossing, written):
    role(managed_policies=crossing, check=True, briefing={"reported": True})
    approved = {"briefing": {"approved": list(notes["records"])}}
    sandbox.on("iam:[ADPTU]*", faults.error("ProcessDied"), skip=written)
    role(managed_policies=crossing, **approved, fails="(ProcessDied)")
    sandbox.heal()
    assert role(managed_policies=crossing, **approved)["iam_role"]["tags"] == {}
    assert aws("iam").list_role_policies(RoleName="web")["PolicyNames"] == []


ATTACHING = ["iam:GetRole", "iam:ListAttachedRolePolicies", "iam:AttachRolePolicy"]


def test_policies_that_may_not_be_read_are_attached_with_a_warning(sandbox, role, crossing):
    sandbox.allowed = ATTACHING
    result = role(managed_policies=[*crossing, S3_READ])
    assert {policy["policy_arn"] for policy in result["iam_role"]["attached_policies"]} == {*crossing, S3_READ}
    assert "Could not read a, b, AmazonS3ReadOnlyAccess" in result["warnings"][0]


@pytest.mark.parametrize(("also_allowed", "denied"), [([], "iam:TagRole"), (["iam:*agRole"], "iam:PutRolePolicy")])
def test_a_precaution_that_may_not_be_written_is_not_left_out(sandbox, aws, role, crossing, also_allowed, denied):
    sandbox.allowed = [*ATTACHING, "iam:GetPolicy*", "iam:List*", *also_allowed]
    assert f"Allow {denied}" in role(managed_policies=crossing, fails=True)["msg"]
    assert "iam:AttachRolePolicy" not in sandbox.calls
    assert not aws("iam").get_role(RoleName="web")["Role"].get("Tags")


@pytest.mark.parametrize("check", [True, False])
def test_a_role_without_room_for_a_precaution_holds_back_its_whole_task(sandbox, run, role, crossing, check):
    role(inline_policies={"full": allow("s3:*", f"arn:aws:s3:::{'x' * 10100}")})
    roles = [{"name": "other", "assume_role_policy_document": TRUST}, {"name": "web", "managed_policies": crossing}]
    refused = run("iam_roles", roles=roles, check=check, fails=True, briefing={"reported": True})
    assert "No safe order was found for the writes to role web" in refused["msg"]
    assert sandbox.writes == []


def test_reading_the_policies_is_a_required_permission_only_where_it_changes_the_order(role, managed):
    harmless = [managed("a", allow("s3:*")), managed("b", allow("sqs:*"))]
    creation = functools.partial(role, assume_role_policy_document=TRUST, check=True)
    assert "iam:GetPolicy" not in creation(managed_policies=harmless)["required_permissions"]
    assert (
        "iam:GetPolicy" in creation(managed_policies=[*harmless, managed("z", deny("s3:Put*"))])["required_permissions"]
    )


def test_a_plan_that_was_approved_without_the_precaution_still_applies(notes, role):
    role(assume_role_policy_document=trusting(ACCOUNTS[0]), inline_policies={"a": allow("s3:*")})
    change = {"assume_role_policy_document": trusting(ACCOUNTS[1]), "inline_policies": {"a": allow("sqs:*")}}
    role(**change, check=True, briefing={"reported": True})
    [record] = notes["records"]
    stored = {**record, "calls": [call for call in record["calls"] if "precaution" not in call], "between": []}
    assert len(role(**change, briefing={"approved": [stored]})["plan"]) == len(stored["calls"]) + 1


def test_a_policy_widens_only_after_the_role_that_gives_it_up(run, safely):
    def fleet(document, holder):
        roles = [
            {"name": name, "assume_role_policy_document": TRUST, "managed_policies": ["p"] if name == holder else []}
            for name in ("old", "new")
        ]
        return run("iam_roles", policies=[{"name": "p", "policy": document}], roles=roles, concurrency=1)

    fleet(allow("s3:*"), "old")
    assert safely(lambda: fleet(allow("iam:*"), "new")) == [
        "DetachRolePolicy",
        "CreatePolicyVersion",
        "AttachRolePolicy",
    ]


DELETIONS = {
    "an Allow, while its holder's trust widens": {
        "policies": [{"name": "grant", "state": "absent"}],
        "roles": [{"name": "web", "assume_role_policy_document": trusting(*ACCOUNTS)}],
    },
    "a Deny, while an Allow narrows": {
        "policies": [{"name": "fence", "state": "absent"}, {"name": "grant", "policy": allow("s3:*")}]
    },
    "an Allow and a Deny": {"policies": [{"name": name, "state": "absent"} for name in ("fence", "grant")]},
    "two that restrict each other": {"policies": [{"name": name, "state": "absent"} for name in ("a", "b", "grant")]},
}


@pytest.mark.parametrize("deleted", DELETIONS)
def test_a_policy_that_is_deleted_takes_its_place_in_the_order(run, safely, deleted):
    documents = {
        "fence": deny("iam:*"),
        "grant": allow("*"),
        "a": mixed("s3:*", "sqs:*"),
        "b": mixed("sqs:*", "s3:Put*"),
    }
    web = {"name": "web", "assume_role_policy_document": trusting(ACCOUNTS[0]), "managed_policies": list(documents)}
    run("iam_roles", policies=[{"name": name, "policy": one} for name, one in documents.items()], roles=[web])
    assert "DeletePolicy" in safely(lambda: run("iam_roles", **DELETIONS[deleted], concurrency=1))


def test_a_task_that_says_nothing_of_managed_policies_leaves_the_bridge(sandbox, role, crossing, access):
    sandbox.on("iam:AttachRolePolicy", faults.deny, skip=1)
    role(managed_policies=crossing, fails="(AccessDenied)")
    before = access()
    result = role(description="new", inline_policies={}, tags={})
    assert operations(planned(result)) == ["UpdateRole"]
    assert "from a run that failed" in result["warnings"][0]
    assert access() == before


def test_a_restricted_policy_comes_back_when_the_next_write_fails(sandbox, role, access):
    first, second = mixed("s3:*", "sqs:*"), mixed("sqs:*", "s3:Put*")
    role(assume_role_policy_document=TRUST, inline_policies={"a": first, "b": second})
    swap, before = {"inline_policies": {"a": second, "b": first}, "guard": {"no_new_access": True}}, access()
    sandbox.on("iam:PutRolePolicy", faults.deny, skip=1, times=1)
    role(**swap, fails="(AccessDenied)")
    assert access() == before
    assert role(**swap)["changed"]


def test_an_everyday_edit_of_a_policy_and_its_holder_takes_no_extra_version(run, safely):
    def fleet(action, *others):
        web = {"name": "web", "assume_role_policy_document": TRUST, "managed_policies": ["p", *others]}
        return run("iam_roles", policies=[{"name": "p", "policy": allow(action)}], roles=[web])

    fleet("s3:*")
    assert safely(lambda: fleet("sqs:*", S3_READ)) == ["CreatePolicyVersion", "AttachRolePolicy"]


def random_policy(rng):
    patterns = [*ACTIONS, "s3:*", "*"]
    statements = [{"Effect": "Allow", "Action": rng.sample(patterns, rng.randint(1, 2)), "Resource": "*"}]
    statements.append({"Effect": "Deny", "Action": rng.choice(ACTIONS), "Resource": "*"})
    return policy(*rng.choice([statements, statements, statements[:1], statements[1:]]))


def random_role(rng, name, policies):
    return {
        "name": name,
        "assume_role_policy_document": trusting(*rng.sample(ACCOUNTS, rng.randint(1, 2))),
        "managed_policies": rng.sample(policies, rng.randint(0, 3)),
        "inline_policies": {inline: random_policy(rng) for inline in rng.sample("abc", rng.randint(0, 2))},
        "boundary": rng.choice(["", "", *policies[:2]]),
    }


@pytest.mark.parametrize("seed", seeds(6))
def test_no_order_of_a_roles_writes_grants_more(run, managed, safely, seed):
    rng = random.Random(seed)
    arns = [managed(f"p{number}", random_policy(rng)) for number in range(5)]
    for options in [*(random_role(rng, "web", arns) for _edit in range(6)), {"name": "web", "state": "absent"}]:
        safely(functools.partial(run, "iam_role", **options))


@pytest.mark.parametrize("seed", seeds(6))
def test_no_order_of_a_fleets_writes_grants_more(run, safely, seed):
    rng = random.Random(seed)
    names = ["p0", "p1", "p2"]
    for _edit in range(4):
        policies = [{"name": name, "policy": random_policy(rng), "only_version": seed % 2 == 1} for name in names]
        roles = [random_role(rng, name, names) for name in ("one", "two")]
        task = functools.partial(run, "iam_roles", policies=policies, roles=roles, concurrency=1)
        predicted = operations(planned(task(check=True)))
        assert safely(task) == predicted


@pytest.mark.parametrize("seed", seeds(6))
def test_an_approved_fleet_that_fails_at_any_write_can_go_on(sandbox, run, notes, seed):
    rng = random.Random(seed)
    names = ["p0", "p1", "p2"]

    def random_fleet():
        policies = [{"name": name, "policy": random_policy(rng)} for name in names]
        roles = [random_role(rng, name, names) for name in ("one", "two")]
        return functools.partial(run, "iam_roles", policies=policies, roles=roles, concurrency=1)

    random_fleet()()
    fleet = random_fleet()
    writes = len(fleet(check=True, briefing={"reported": True})["plan"])
    approved = {"briefing": {"approved": list(notes["records"])}}
    sandbox.on("iam:[ACDPRSTU]*", faults.error("Refused"), skip=rng.randrange(1, writes), times=1)
    fleet(**approved, fails="(Refused)")
    assert fleet(**approved)["changed"]
    assert not fleet(**approved)["changed"]
