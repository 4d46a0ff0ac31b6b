"""The planner for users and groups."""

import pytest
from ansible_collections.steady.aws.plugins.module_utils._account.users.credentials import CREDENTIAL_TYPES, Credential
from ansible_collections.steady.aws.plugins.module_utils._account.users.read import UserOrGroup
from ansible_collections.steady.aws.plugins.module_utils._engine.model.plan import OverwriteElsewhere
from ansible_collections.steady.aws.plugins.module_utils._iam.identity.holder import BRIDGE
from ansible_collections.steady.aws.plugins.module_utils._iam.identity.plan import Lookups
from ansible_collections.steady.aws.plugins.module_utils._iam.users.plan import UserOrGroupState, plan_user_or_group
from ansible_collections.steady.aws.plugins.module_utils._iam.users.spec import parse_group, parse_user
from ansible_collections.steady.aws.plugins.module_utils._kinds.iam import GROUP, POLICY, USER
from ansible_collections.steady.aws.plugins.module_utils._values.errors import TaskError
from ansible_collections.steady.aws.tests.unit.planning import IAM, allow, options

A, B = f"{IAM}policy/a", f"{IAM}policy/b"
ALICE, STAFF = UserOrGroup(USER, "Alice"), UserOrGroup(GROUP, "Staff")


def plan(kind, held, documents=None, unknown_partners=(), **wanted):
    parse, name = (parse_user, "Alice") if kind is USER else (parse_group, "Staff")
    spec = parse(options(f"iam_{kind.name}", name=name, **wanted))
    lookups = Lookups(spec.managed_policies or (), spec.boundary, documents=documents or {})
    return plan_user_or_group(UserOrGroupState(held, lookups, unknown_partners), spec)


def described(planned):
    return [(call.action, call.target, call.reason, call.params, call.shows) for call in planned.calls]


def meanings(call):
    return [(type(error).__name__, error.code) for error in call.errors]


def test_a_user_is_created_with_its_boundary_and_tags_and_then_joins():
    planned = plan(USER, None, path="/p/", boundary=A, tags={"k": "v"}, groups=["Staff"])
    created = {"UserName": "Alice", "Path": "/p/", "PermissionsBoundary": A, "Tags": [{"Key": "k", "Value": "v"}]}
    assert described(planned) == [
        ("iam:CreateUser", "user/Alice", "the user does not exist", created, ("settings", "_tags", "_id")),
        (
            "iam:AddUserToGroup",
            "user/Alice",
            "join group Staff",
            {"UserName": "Alice", "GroupName": "Staff"},
            (("in group", "staff"),),
        ),
    ]
    create, join = planned.calls
    assert create.implies == ("iam:TagUser",)
    assert meanings(create) == [
        ("Outdated", "EntityAlreadyExists"),
        ("Lagging", "EntityTemporarilyUnmodifiable"),
        ("Lagging", "NoSuchEntity"),
    ]
    assert (meanings(join), join.elsewhere) == (
        [("Lagging", "NoSuchEntity")],
        OverwriteElsewhere(GROUP.address("staff"), ("member", "alice"), None, True),
    )
    assert planned.after.held == ALICE._replace(path="/p/", boundary=A, tags={"k": "v"}, groups=("Staff",))
    assert set(planned.uses) == {POLICY.address("a"), GROUP.address("staff")}
    assert planned.later_reads == (
        "iam:GetUser",
        "iam:GetUserPolicy",
        "iam:ListUserPolicies",
        "iam:ListAttachedUserPolicies",
        "iam:ListGroupsForUser",
    )


def test_members_leave_before_a_groups_policies_change_and_join_afterwards():
    planned = plan(
        GROUP,
        STAFF._replace(members=("Old", "Stays"), attached=(A,)),
        users=["stays", "New"],
        managed_policies=[B],
        path="/p/",
    )
    group = {"GroupName": "Staff"}
    assert described(planned) == [
        (
            "iam:RemoveUserFromGroup",
            "group/Staff",
            "remove user Old",
            {**group, "UserName": "Old"},
            (("member", "old"),),
        ),
        ("iam:UpdateGroup", "group/Staff", "set path /p/", {**group, "NewPath": "/p/"}, (("settings", "path"),)),
        ("iam:AttachGroupPolicy", "group/Staff", "attach b", {**group, "PolicyArn": B}, (("managed policy", B),)),
        ("iam:DetachGroupPolicy", "group/Staff", "detach a", {**group, "PolicyArn": A}, (("managed policy", A),)),
        ("iam:AddUserToGroup", "group/Staff", "add user New", {**group, "UserName": "New"}, (("member", "new"),)),
    ]
    remove, move, *_others = planned.calls
    assert (meanings(remove), remove.elsewhere) == (
        [("Done", "NoSuchEntity")],
        OverwriteElsewhere(USER.address("old"), ("in group", "staff"), True, None),
    )
    assert meanings(move) == [("Lagging", "NoSuchEntity"), ("Lagging", "EntityTemporarilyUnmodifiable")]
    assert planned.after.held.members == ("New", "Stays")
    assert planned.later_reads == (
        "iam:GetGroup",
        "iam:GetGroupPolicy",
        "iam:ListGroupPolicies",
        "iam:ListAttachedGroupPolicies",
    )


def test_a_user_loses_its_credentials_first():
    credentials = (Credential(CREDENTIAL_TYPES[0]), Credential(CREDENTIAL_TYPES[1], "AKIA1"))
    planned = plan(USER, ALICE._replace(credentials=credentials, groups=("Staff",)), state="absent")
    user = {"UserName": "Alice"}
    assert described(planned) == [
        (
            "iam:DeleteLoginProfile",
            "user/Alice",
            "remove console password",
            user,
            (("credential", "console password"),),
        ),
        (
            "iam:DeleteAccessKey",
            "user/Alice",
            "remove access key AKIA1",
            {**user, "AccessKeyId": "AKIA1"},
            (("credential", "access key AKIA1"),),
        ),
        (
            "iam:RemoveUserFromGroup",
            "user/Alice",
            "leave group Staff",
            {**user, "GroupName": "Staff"},
            (("in group", "staff"),),
        ),
        ("iam:DeleteUser", "user/Alice", "the user is to be absent", user, ("settings", "_tags", "_id")),
    ]
    assert meanings(planned.calls[0]) == [("Done", "NoSuchEntity"), ("Lagging", "EntityTemporarilyUnmodifiable")]
    assert meanings(planned.calls[-1]) == [("Done", "NoSuchEntity"), ("Outdated", "DeleteConflict")]
    assert (planned.after, planned.uses) == (UserOrGroupState(None), (GROUP.address("staff"),))
    assert plan(USER, None, state="absent").calls == ()


def test_a_converged_one_needs_nothing():
    held = ALICE._replace(groups=("Staff",), attached=(A,))
    planned = plan(USER, held, groups=["STAFF"])
    assert (planned.calls, planned.uses, planned.blocker, planned.after.held) == ((), (), None, held)


def test_an_unknown_partner_blocks_the_plan():
    blocker = plan(USER, ALICE, unknown_partners=("group a", "group b"), groups=["a", "b"]).blocker
    assert blocker[:3] == (
        "IAM has no group a or group b, so user Alice was left alone. Check the spelling.",
        10,
        "group a or group b",
    )


def test_a_full_user_leaves_a_group_to_make_room():
    ten = [f"g{number}" for number in range(10)]
    leave, join = plan(USER, ALICE._replace(groups=tuple(ten)), groups=[*ten[1:], "new"]).calls
    assert (leave.reason, join.reason, leave.undo[0].reason) == ("leave group g0", "join group new", "join group g0")
    with pytest.raises(TaskError, match="User Alice would be in 11 groups, and IAM allows 10"):
        plan(USER, ALICE, groups=[*ten, "new"])


def crossing(allowed, denied):
    return {
        **allow(allowed),
        "Statement": [*allow(allowed)["Statement"], {"Effect": "Deny", "Action": denied, "Resource": "*"}],
    }


def test_a_groups_bridge_needs_no_tag_and_stays_until_a_task_gives_managed_policies():
    documents = {A: crossing("s3:*", "sqs:*"), B: crossing("sqs:*", "s3:*")}
    planned = plan(GROUP, STAFF, documents, managed_policies=[A, B])
    assert [call.action for call in planned.calls] == [
        "iam:PutGroupPolicy",
        *["iam:AttachGroupPolicy"] * 2,
        "iam:DeleteGroupPolicy",
    ]
    [interim] = planned.passes_through
    assert (list(interim.held.inline), interim.held.tags) == ([BRIDGE], {})

    left = plan(GROUP, interim.held, inline_policies={})
    assert (left.calls, left.warnings[0].startswith(f"Group Staff has the inline policy {BRIDGE}")) == ((), True)
    assert [call.action for call in plan(GROUP, interim.held, managed_policies=[]).calls] == ["iam:DeleteGroupPolicy"]
