import json

import pytest
from ansible_collections.steady.aws.plugins.module_utils._account.roles.read import TRUST_NOBODY, Profile, Role
from ansible_collections.steady.aws.plugins.module_utils._engine.model.kinds import Address
from ansible_collections.steady.aws.plugins.module_utils._iam.desired import circle_breakers
from ansible_collections.steady.aws.plugins.module_utils._iam.role.plan import RoleState, plan_role
from ansible_collections.steady.aws.plugins.module_utils._iam.role.spec import parse_role
from ansible_collections.steady.aws.plugins.module_utils._values.errors import TaskError
from ansible_collections.steady.aws.tests.unit.planning import IAM, actions, allow, options, role_state, trusting

TRUST, OTHER = trusting("ec2.amazonaws.com", "Service"), trusting(f"{IAM}role/ci")
FENCE, A, B, C = (f"{IAM}policy/{name}" for name in ("Fence", "a", "b", "c"))
ADMIN = "arn:aws:iam::aws:policy/AdministratorAccess"
LINKED = "/aws-service-role/x/"


def role(**fields):
    return Role("web", "/", TRUST, inline={}, profiles=())._replace(**fields)


def profile(name="web", holding="web", path="/"):
    return {name: Profile(name, path, "arn", holding)}


def sized(characters):
    """A document of just that size, as IAM counts."""
    return allow("s3:*", "x" * (characters - len(json.dumps(allow("s3:*", ""), separators=(",", ":")))))


def plan(current, state=None, **wanted):
    spec = parse_role(options("iam_role", name="web", **wanted)) if "absent" not in wanted else None
    spec = spec or parse_role(options("iam_role", name="web", state="absent", **wanted["absent"]))
    resolved = {"policy_arns": spec.managed_policies or (), "boundary_arn": spec.boundary}
    return plan_role(role_state(current, **resolved, **state or {}), spec)


def steps(planned):
    return [f"{call.action} {call.target}: {call.reason}" for call in planned.calls]


def test_the_boundary_comes_first_and_goes_last():
    first = plan(role(), boundary=FENCE, assume_role_policy_document=OTHER)
    assert actions(first) == ["PutRolePermissionsBoundary", "UpdateAssumeRolePolicy"]
    last = plan(role(boundary=FENCE, attached=(ADMIN,)), boundary="", managed_policies=[])
    assert actions(last) == ["DetachRolePolicy", "DeleteRolePermissionsBoundary"]


def test_additions_come_before_removals():
    current = role(attached=(A,), inline={"old": allow("s3:*")}, tags={"old": "1"}, profiles=("old",))
    wanted = {"managed_policies": [B], "inline_policies": {"new": allow("sqs:*")}, "tags": {"new": "1", "more": "2"}}
    planned = plan(
        current,
        **wanted,
        instance_profiles=["new"],
        description="x",
        max_session_duration=7200,
        boundary=FENCE,
        assume_role_policy_document=OTHER,
    )
    assert steps(planned) == [
        "iam:PutRolePermissionsBoundary role/web: set boundary Fence",
        "iam:RemoveRoleFromInstanceProfile role/web: leave instance profile old",
        "iam:UpdateAssumeRolePolicy role/web: for now, trust only those whom the old and the new policy both trust",
        "iam:UpdateRole role/web: set description and max_session_duration",
        "iam:TagRole role/web: set tags new, more",
        "iam:AttachRolePolicy role/web: attach b",
        "iam:PutRolePolicy role/web: put inline policy new",
        "iam:DeleteRolePolicy role/web: delete inline policy old",
        "iam:DetachRolePolicy role/web: detach a",
        "iam:UntagRole role/web: remove tags old",
        "iam:CreateInstanceProfile instance-profile/new: create the instance profile",
        "iam:AddRoleToInstanceProfile instance-profile/new: add the role",
        "iam:UpdateAssumeRolePolicy role/web: set the trust policy",
    ]
    web = {"RoleName": "web"}
    assert [call.params for call in planned.calls] == [
        {**web, "PermissionsBoundary": FENCE},
        {**web, "InstanceProfileName": "old"},
        {**web, "PolicyDocument": json.dumps(TRUST_NOBODY, separators=(",", ":"))},
        {**web, "Description": "x", "MaxSessionDuration": 7200},
        {**web, "Tags": [{"Key": "new", "Value": "1"}, {"Key": "more", "Value": "2"}]},
        {**web, "PolicyArn": B},
        {**web, "PolicyName": "new", "PolicyDocument": json.dumps(allow("sqs:*"), separators=(",", ":"))},
        {**web, "PolicyName": "old"},
        {**web, "PolicyArn": A},
        {**web, "TagKeys": ["old"]},
        {"InstanceProfileName": "new", "Path": "/"},
        {**web, "InstanceProfileName": "new"},
        {**web, "PolicyDocument": json.dumps(OTHER, separators=(",", ":"))},
    ]
    assert [call.shows for call in planned.calls if "Tag" in call.action or "Untag" in call.action] == [
        (("_tags", "new"), ("_tags", "more")),
        (("_tags", "old"),),
    ]
    assert planned.after.role == role(
        trust=OTHER,
        attached=(B,),
        inline=wanted["inline_policies"],
        tags=wanted["tags"],
        profiles=("new",),
        boundary=FENCE,
        description="x",
        max_session_duration=7200,
    )
    assert planned.after.profiles == {"new": Profile("new", "/", "", "web")}
    assert planned.passes_through[0].profiles == {"new": Profile("new", "/", "", None)}
    assert planned.passes_through[0].role == planned.after.role
    assert set(planned.uses) == {Address("policy", name) for name in ("a", "b", "fence")}


WHOLE = role(
    attached=(A,),
    inline={"App": allow("s3:*")},
    tags={"Team": "a", "aws:made": "x"},
    boundary=FENCE,
    description="d",
    profiles=("Web", "x"),
)


@pytest.mark.parametrize(
    ("wanted", "expected"),
    [
        ({}, []),
        ({"managed_policies": [A], "boundary": FENCE, "description": "d", "path": "/"}, []),
        ({"managed_policies": [B], "purge_policies": False}, ["AttachRolePolicy"]),
        ({"inline_policies": {"app": allow(["S3:*"])}}, []),
        ({"inline_policies": {"app": allow("sqs:*")}}, ["PutRolePolicy"]),
        ({"inline_policies": {"b": allow("s3:*")}, "purge_inline_policies": False}, ["PutRolePolicy"]),
        ({"inline_policies": {"APP": "absent"}}, ["DeleteRolePolicy"]),
        ({"inline_policies": {"b": "absent"}}, []),
        ({"inline_policies": {}}, ["DeleteRolePolicy"]),
        ({"tags": {"Team": "a"}}, []),
        ({"tags": {"team": "a"}}, ["TagRole"]),
        ({"tags": {}, "purge_tags": False}, []),
        ({"tags": {}, "ignore_tags": ["te*"]}, []),
        ({"description": ""}, ["UpdateRole"]),
        ({"instance_profiles": []}, ["RemoveRoleFromInstanceProfile"]),
    ],
)
def test_only_what_differs_is_written(wanted, expected):
    planned = plan(WHOLE, **wanted)
    assert actions(planned) == expected
    assert planned.blocker is None
    assert bool(planned.uses) == bool(expected)
    assert not plan(planned.after.role, **wanted).calls


def test_aws_tags_and_ignored_ones_are_never_purged():
    planned = plan(
        role(tags={"aws:made": "x", "cost:a": "1", "old": "1"}), tags={"cost:b": "2"}, ignore_tags=["cost:*"]
    )
    assert [call.params["TagKeys"] for call in planned.calls] == [["old"]]


def test_a_respelt_tag_is_known_to_replace_the_old_spelling():
    assert plan(WHOLE, tags={"team": "a"}).calls[0].shows == (("_tags", "team"), ("_tags", "Team"))


def test_tags_go_first_only_when_there_is_no_room_and_can_be_put_back():
    def swap(count):
        current = {f"k{n}": "v" for n in range(count)}
        return plan(role(tags=current), tags={**dict(list(current.items())[1:]), "new": "v"})

    assert actions(swap(49)) == ["TagRole", "UntagRole"]
    assert actions(swap(50)) == ["UntagRole", "TagRole"]
    assert swap(50).calls[0].undo[0].params["Tags"] == [{"Key": "k0", "Value": "v"}]
    with pytest.raises(TaskError, match="the role would have more than 50"):
        plan(role(tags={f"k{n}": "v" for n in range(50)}), tags={"new": "v"}, purge_tags=False)


def test_a_create_carries_all_that_it_can():
    wanted = {"path": "/a/", "description": "d", "max_session_duration": 7200, "boundary": FENCE, "tags": {"a": "b"}}
    planned = plan(
        None,
        {"trusted": ("ci",)},
        assume_role_policy_document=OTHER,
        managed_policies=[A],
        inline_policies={"i": allow("s3:*")},
        create_instance_profile=True,
        **wanted,
    )
    assert actions(planned) == [
        "CreateRole",
        "AttachRolePolicy",
        "PutRolePolicy",
        "CreateInstanceProfile",
        "AddRoleToInstanceProfile",
    ]
    create = planned.calls[0]
    assert create.params == {
        "RoleName": "web",
        "AssumeRolePolicyDocument": json.dumps(OTHER, separators=(",", ":")),
        "Path": "/a/",
        "Description": "d",
        "MaxSessionDuration": 7200,
        "PermissionsBoundary": FENCE,
        "Tags": [{"Key": "a", "Value": "b"}],
    }
    assert create.needs == (Address("role", "ci"),)
    assert planned.calls[3].params["Path"] == planned.after.profiles["web"].path == "/a/"
    assert planned.after.role.profiles == ("web",)
    assert planned.blocker is None


def test_a_role_that_precedes_those_it_trusts_starts_out_trusting_nobody():
    create, update = plan(None, {"trusted": ("ci",), "precedes_trusted": True}, assume_role_policy_document=OTHER).calls
    assert json.loads(create.params["AssumeRolePolicyDocument"]) == TRUST_NOBODY
    assert create.needs == ()
    assert update.needs == (Address("role", "ci"),)


def test_a_role_uses_its_own_policies_and_its_providers():
    trust = trusting(f"{IAM}oidc-provider/Example.com/id/1", "Federated")
    planned = plan(None, assume_role_policy_document=trust, managed_policies=[ADMIN])
    assert planned.uses == (Address("provider", "example.com/id/1"),)


@pytest.mark.parametrize(
    ("quota", "expected"),
    [
        (None, ["attach b", "attach c", "detach Fence", "detach a"]),
        (3, ["attach b", "detach Fence", "attach c", "detach a"]),
        (2, ["detach Fence", "attach b", "detach a", "attach c"]),
    ],
)
def test_a_full_role_gives_up_one_policy_for_each_addition(quota, expected):
    calls = plan(role(attached=(FENCE, A)), {"attachment_quota": quota}, managed_policies=[B, C]).calls
    assert [call.reason for call in calls] == expected
    for index, call in enumerate(calls):
        early = "detach" in call.reason and any("attach" in later.reason for later in calls[index:])
        assert [(undo.action, undo.params) for undo in call.undo] == [("iam:AttachRolePolicy", call.params)] * early


@pytest.mark.parametrize(
    ("held", "wanted", "expected"),
    [
        ({"a": 5000}, {"b": 5240}, ["put b", "delete a"]),
        ({"a": 5000}, {"b": 5241}, ["delete a", "put b"]),
        ({"a": 4000, "b": 4000}, {"c": 6000}, ["delete a", "put c", "delete b"]),
        ({"a": 4000, "b": 4000}, {"c": 10240}, ["delete a", "delete b", "put c"]),
        ({"a": 1000, "b": 9000}, {"a": 9000, "b": 1000}, ["put b", "put a"]),
        ({"a": 1000}, {"b": 200, "c": 300}, ["put b", "put c", "delete a"]),
        ({"a": 3000}, {"b": 4000, "c": 4000}, ["put b", "delete a", "put c"]),
    ],
)
def test_an_inline_policy_goes_early_only_to_make_room(held, wanted, expected):
    current = role(inline={name: sized(size) for name, size in held.items()})
    calls = plan(current, inline_policies={name: sized(size) for name, size in wanted.items()}).calls
    assert [call.reason.replace(" inline policy", "") for call in calls] == expected
    for index, call in enumerate(calls):
        early = "delete" in call.reason and any("put" in later.reason for later in calls[index:])
        restored = [(undo.params["PolicyName"], json.loads(undo.params["PolicyDocument"])) for undo in call.undo]
        assert restored == [
            (name, current.inline[name]) for name in held if early and name == call.params["PolicyName"]
        ]


@pytest.mark.parametrize(
    ("profiles", "expected"),
    [
        ({}, ["CreateInstanceProfile", "AddRoleToInstanceProfile"]),
        (profile(holding=None), ["AddRoleToInstanceProfile"]),
        (profile(holding="WEB"), []),
    ],
)
def test_a_profile_is_made_or_adopted(profiles, expected):
    assert actions(plan(role(), {"profiles": profiles}, create_instance_profile=True)) == expected


def test_a_delete_takes_the_role_apart_first():
    current = role(attached=(A,), inline={"i": {}}, profiles=("web",), trust=OTHER)
    state = {"profiles": {**profile(), **profile("x", holding="other")}}
    planned = plan(current, state, absent={"delete_instance_profile": True, "instance_profiles": ["x"], "path": "/"})
    assert steps(planned) == [
        "iam:RemoveRoleFromInstanceProfile role/web: leave instance profile web",
        "iam:DeleteInstanceProfile instance-profile/web: delete the profile",
        "iam:DetachRolePolicy role/web: detach a",
        "iam:DeleteRolePolicy role/web: delete inline policy i",
        "iam:DeleteRole role/web: the role is to be absent",
    ]
    assert planned.after == RoleState(None, profile("x", holding="other"))
    assert planned.passes_through == (RoleState(current, profile(holding=None)),)
    assert planned.uses == (Address("policy", "a"), Address("role", "ci"))
    assert plan(None, absent={}).calls == ()
    assert actions(plan(role(), {"profiles": profile(path="/x/")}, absent={"path": "/"})) == [
        "DeleteInstanceProfile",
        "DeleteRole",
    ]


@pytest.mark.parametrize(
    ("current", "state", "wanted", "message"),
    [
        (role(), {}, {"path": "/a/"}, "The path of role web is '/', not '/a/', and IAM cannot change it"),
        (role(), {}, {"absent": {"path": "/a/"}}, "The path of role web is '/', not '/a/', so it was not deleted"),
        (
            None,
            {"profiles": profile(holding=None)},
            {"absent": {"path": "/a/"}},
            "instance profile web is '/', not '/a/'",
        ),
        (role(), {"profiles": profile(holding="x")}, {"create_instance_profile": True}, "holds role x"),
        (role(), {}, {"inline_policies": {"a": sized(10241)}}, "would total 10241"),
        (role(path=LINKED), {}, {"absent": {}}, "delete-service-linked-role --role-name web"),
        (
            role(path=LINKED),
            {},
            {"managed_policies": [A], "tags": {"a": "b"}, "max_session_duration": 7200},
            "to: attach a; set max_session_duration.$",
        ),
        (None, {}, {"path": LINKED, "assume_role_policy_document": TRUST}, "only their service creates"),
    ],
)
def test_what_cannot_converge_is_refused(current, state, wanted, message):
    with pytest.raises(TaskError, match=message):
        plan(current, state, **wanted)


def test_a_service_linked_role_takes_a_description_and_tags():
    calls = plan(role(path=LINKED, tags={"x": "y"}), description="d", tags={"a": "b"}).calls
    assert calls[0].params == {"RoleName": "web", "Description": "d"}
    assert len(calls) == 3


def test_what_an_earlier_task_may_yet_make_blocks_for_a_short_while():
    unknown = plan(role(), {"unknown_policies": ("a", "b")}, managed_policies=[A]).blocker
    assert "no managed policy a or b, so role web" in unknown.message
    assert unknown.patience == 10
    assert unknown.cause == "a or b"
    assert not unknown.fails_check
    missing = plan(None, tags={"a": "b"})
    assert "needs assume_role_policy_document" in missing.blocker.message
    assert missing.blocker.patience == 10
    assert actions(missing) == ["TagRole"]


@pytest.mark.parametrize(
    ("wanted", "more"),
    [
        ({}, []),
        ({"inline_policies": {}}, ["ListRolePolicies", "GetRolePolicy"]),
        ({"instance_profiles": ["a"]}, ["ListInstanceProfilesForRole", "GetInstanceProfile"]),
        ({"absent": {"inline_policies": {}}}, ["ListRolePolicies", "ListInstanceProfilesForRole"]),
    ],
)
def test_the_reads_after_the_writes_are_known_beforehand(wanted, more):
    assert plan(role(), **wanted).later_reads == tuple(
        f"iam:{name}" for name in ("GetRole", "ListAttachedRolePolicies", *more)
    )


@pytest.mark.parametrize(
    ("trusts", "breakers"),
    [
        ({"a": ["b"], "b": []}, ""),
        ({"a": ["a"], "b": ["a"]}, "a"),
        ({"c": ["b"], "b": ["c"], "a": ["b"]}, "b"),
        ({"a": ["b"], "b": ["a", "c"], "c": ["b"]}, "ab"),
    ],
)
def test_one_role_of_each_circle_goes_first(trusts, breakers):
    assert circle_breakers(trusts) <= set(breakers)
    assert bool(circle_breakers(trusts)) == bool(breakers)


def test_an_inline_deny_comes_before_the_managed_policy_that_it_reins_in():
    deny = {"Version": "2012-10-17", "Statement": {"Effect": "Deny", "Action": "iam:*", "Resource": "*"}}
    planned = plan(role(), managed_policies=[ADMIN], inline_policies={"reins": deny}, tags={"a": "b"})
    assert actions(planned) == ["TagRole", "PutRolePolicy", "AttachRolePolicy"]


def test_an_adopted_profile_keeps_its_path():
    planned = plan(role(), {"profiles": profile(holding=None, path="/x/")}, create_instance_profile=True)
    assert planned.after.profiles == profile(path="/x/")


def test_a_plain_create_passes_through_no_other_state():
    planned = plan(None, assume_role_policy_document=TRUST)
    assert planned.after.role == role()
    assert planned.passes_through == ()
