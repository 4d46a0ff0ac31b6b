"""Each kind of step in the catalogue opens a path, and its near misses do not."""

import pytest
from ansible_collections.steady.aws.plugins.module_utils._access.entries import ManagedPolicy
from ansible_collections.steady.aws.plugins.module_utils._access.paths import catalogue
from ansible_collections.steady.aws.plugins.module_utils._access.paths.audit import Audit
from ansible_collections.steady.aws.plugins.module_utils._account.relations import address_of
from ansible_collections.steady.aws.tests.unit.account_builders import (
    ADMIN,
    IAM,
    OWN,
    account,
    admin,
    allow,
    deny,
    document,
    group,
    role,
    service,
    trusts,
    user,
    ways_to_administrator,
)

TARGET = f"{IAM}role/admin"
SELF = f"{IAM}role/ci"
FENCE = f"{IAM}policy/fence"

# The service that the role trusts, and the actions beside iam:PassRole.
PASSING = [
    ("ec2", "ec2:RunInstances"),
    ("ec2", "ec2:RequestSpotInstances"),
    ("lambda", "lambda:CreateFunction"),
    ("cloudformation", "cloudformation:CreateStack"),
    ("cloudformation", "cloudformation:CreateStackSet cloudformation:CreateStackInstances"),
    ("codebuild", "codebuild:CreateProject codebuild:StartBuild"),
    ("codebuild", "codebuild:CreateProject codebuild:StartBuildBatch"),
    ("ecs-tasks", "ecs:RunTask"),
    ("ecs-tasks", "ecs:StartTask"),
    ("ecs-tasks", "ecs:RegisterTaskDefinition ecs:UpdateService"),
    ("glue", "glue:CreateSession glue:RunStatement"),
    ("states", "states:CreateStateMachine states:StartExecution"),
    ("ecs-tasks", "ecs:RegisterTaskDefinition ecs:CreateService"),
    ("glue", "glue:CreateDevEndpoint"),
    ("glue", "glue:CreateJob glue:StartJobRun"),
    ("glue", "glue:CreateJob glue:CreateTrigger"),
    ("sagemaker", "sagemaker:CreateNotebookInstance"),
    ("sagemaker", "sagemaker:CreateTrainingJob"),
    ("sagemaker", "sagemaker:CreateProcessingJob"),
    ("tasks.apprunner", "apprunner:CreateService"),
    ("datapipeline", "datapipeline:CreatePipeline datapipeline:PutPipelineDefinition datapipeline:ActivatePipeline"),
    (
        "bedrock-agentcore",
        "bedrock-agentcore:CreateCodeInterpreter bedrock-agentcore:StartCodeInterpreterSession "
        "bedrock-agentcore:InvokeCodeInterpreter",
    ),
]
# The same for those that need something to exist. These name iam:PassRole where they take it.
USING = [
    ("cloudformation", "iam:PassRole cloudformation:UpdateStackSet"),
    ("glue", "iam:PassRole glue:UpdateJob glue:StartJobRun"),
    ("lambda", "lambda:UpdateFunctionCode"),
    ("cloudformation", "cloudformation:UpdateStack"),
    ("cloudformation", "cloudformation:CreateChangeSet cloudformation:ExecuteChangeSet"),
    ("codebuild", "codebuild:StartBuild"),
    ("ecs-tasks", "ecs:ExecuteCommand"),
    ("ec2", "ssm:SendCommand"),
    ("ec2", "ssm:StartSession"),
    ("ec2", "ec2-instance-connect:SendSSHPublicKey"),
    ("ec2", "ec2:ModifyInstanceAttribute ec2:StopInstances ec2:StartInstances"),
    ("ec2", "ec2:CreateLaunchTemplateVersion ec2:ModifyLaunchTemplate"),
    ("glue", "glue:UpdateDevEndpoint"),
    ("sagemaker", "sagemaker:CreatePresignedNotebookInstanceUrl"),
    (
        "sagemaker",
        "sagemaker:CreateNotebookInstanceLifecycleConfig sagemaker:UpdateNotebookInstance "
        "sagemaker:StartNotebookInstance",
    ),
    ("tasks.apprunner", "apprunner:UpdateService"),
    ("bedrock-agentcore", "bedrock-agentcore:StartCodeInterpreterSession bedrock-agentcore:InvokeCodeInterpreter"),
]


def by(actions):
    *others, last = actions
    return f"{', '.join(others)} and {last}" if others else last


def to_service_role(name, *statements, **fields):
    return ways_to_administrator(role("ci", *statements), admin(service(name), **{"profiles": ("p",), **fields}))


def test_the_tables_have_every_action_of_every_way_through_a_service():
    tested = {(name, action) for name, actions in (*PASSING, *USING) for action in actions.split()}
    listed = {(way.service, one) for way in catalogue.WAYS_IN for options in way.further for one in options}
    assert listed - tested == {("ec2", "iam:CreateInstanceProfile"), ("ec2", "iam:AddRoleToInstanceProfile")}


@pytest.mark.parametrize(("name", "actions"), PASSING)
def test_passing_a_role(name, actions):
    further = actions.split()
    passing = allow("iam:PassRole", TARGET, StringEquals={"iam:PassedToService": f"{name}.amazonaws.com"})
    how = by(["iam:PassRole", *further])
    assert to_service_role(name, passing, allow(further)) == [
        f"role ci can become an administrator: role admin (AdministratorAccess) by {how}"
    ]


@pytest.mark.parametrize(("name", "actions"), PASSING)
def test_near_misses_of_passing_a_role(name, actions):
    further, passing = actions.split(), allow("iam:PassRole")
    elsewhere = {"iam:PassedToService": "rds.amazonaws.com"}
    misses = {
        "no PassRole": to_service_role(name, allow(further)),
        "another role": to_service_role(name, allow("iam:PassRole", f"{IAM}role/admin-*"), allow(further)),
        "to another service": to_service_role(name, allow("iam:PassRole", StringEquals=elsewhere), allow(further)),
        "denied": to_service_role(name, passing, allow(further), deny("iam:PassRole", TARGET)),
        "not trusted": to_service_role("rds", passing, allow(further)),
        "in another account": to_service_role(name, passing, allow(further, "arn:aws:*:*:999999999999:*")),
        **{f"no {one}": to_service_role(name, passing, allow(further), deny(one)) for one in further},
    }
    assert {miss: paths for miss, paths in misses.items() if any(" can " in path for path in paths)} == {}


@pytest.mark.parametrize(("name", "actions"), USING)
def test_using_what_holds_a_role_is_uncertain(name, actions):
    [path] = to_service_role(name, allow(actions.split()))
    start = f"role ci may become an administrator: role admin (AdministratorAccess) by {by(actions.split())}"
    assert path.startswith(f"{start}, uncertain since it needs a")


@pytest.mark.parametrize(("name", "actions"), USING)
def test_near_misses_of_using_what_holds_a_role(name, actions):
    assert to_service_role("rds", allow(actions.split())) == []
    for action in actions.split():
        assert to_service_role(name, allow(actions.split()), deny(action)) == []


def test_an_instance_needs_a_profile_or_the_right_to_make_one():
    launching = allow(["iam:PassRole", "ec2:RunInstances"])
    assert to_service_role("ec2", launching, profiles=()) == []
    assert to_service_role("ec2", launching, allow("iam:CreateInstanceProfile"), profiles=()) == []
    [path] = to_service_role("ec2", launching, allow("iam:*InstanceProfile"), profiles=())
    assert "iam:CreateInstanceProfile, iam:AddRoleToInstanceProfile and ec2:RunInstances" in path


@pytest.mark.parametrize(
    ("condition", "verb"),
    [
        ({"StringEquals": {"aws:SourceAccount": OWN}}, "can"),
        ({"StringEquals": {"aws:SourceAccount": "999999999999"}}, None),
        ({"ArnLike": {"aws:SourceArn": f"arn:aws:glue:eu-west-1:{OWN}:*"}}, "can"),
        ({"ArnLike": {"aws:SourceArn": "arn:aws:glue:*:999999999999:*"}}, None),
        ({"ArnEquals": {"aws:SourceArn": f"arn:aws:glue:eu-west-1:{OWN}:job/one"}}, "may"),
    ],
)
def test_the_services_trust_is_held_to_its_conditions(condition, verb):
    paths = ways_to_administrator(
        role("ci", allow(["iam:PassRole", "glue:CreateDevEndpoint"])), admin(service("glue", **condition))
    )
    assert [path.split()[2] for path in paths if path.startswith("role ci")] == ([verb] if verb else [])


def test_a_deny_on_all_functions_holds_and_one_on_some_does_not():
    creating = allow(["iam:PassRole", "lambda:CreateFunction"])
    assert to_service_role("lambda", creating, deny("lambda:*", "arn:aws:lambda:*:*:function:*")) == []
    assert to_service_role("lambda", creating, deny("lambda:*", "arn:aws:lambda:*:*:function:prod-*")) != []


def test_in_china_a_service_has_a_second_name():
    passing = allow("iam:PassRole", StringEquals={"iam:PassedToService": "ec2.amazonaws.com.cn"})
    target = admin(trusts("ec2.amazonaws.com.cn", "Service"), profiles=("p",))
    assert ways_to_administrator(role("ci", passing, allow("ec2:RunInstances")), target, partition="aws-cn") != []


ASSUME = allow("sts:AssumeRole", TARGET)
SESSION = f"arn:aws:sts::{OWN}:assumed-role/ci/deploy"
ONLY_CI = {"ArnLike": {"aws:PrincipalArn": f"{IAM}role/c*"}}
TEAM = {"StringEquals": {"aws:ResourceTag/team": "${aws:PrincipalTag/team}"}}


@pytest.mark.parametrize(
    ("caller", "trust", "opens"),
    [
        (role("ci", ASSUME), [trusts(OWN)], True),
        (role("ci", allow("sts:*", f"{IAM}role/ad*")), [trusts(f"{IAM}root")], True),
        (role("ci", {"Effect": "Allow", "NotAction": "iam:*", "NotResource": SELF}), [trusts(OWN)], True),
        (role("ci"), [trusts(OWN)], False),
        (role("ci", allow("sts:AssumeRole", f"{IAM}role/other")), [trusts(OWN)], False),
        (role("ci", ASSUME), [service("ec2")], False),
        (role("ci", ASSUME), [trusts(f"{IAM}role/other")], False),
        (role("ci", ASSUME, deny("sts:*")), [trusts(OWN)], False),
        (role("ci", ASSUME), [trusts(OWN), trusts(SELF, effect="Deny")], False),
        (role("ci", ASSUME, boundary=FENCE), [trusts(OWN)], False),
        (role("ci", ASSUME), [trusts(OWN, action="sts:TagSession")], False),
        # A caller that is named needs no policy of its own.
        (role("ci"), [trusts(SELF)], True),
        (role("ci", path="/apps/"), [trusts(f"{IAM}role/apps/ci")], True),
        (role("ci", deny("sts:AssumeRole")), [trusts(SELF)], False),
        (role("ci", boundary=FENCE), [trusts(SELF)], False),
        (role("ci", boundary=FENCE), [trusts(SESSION)], True),
        (user("ci", boundary=FENCE), [trusts(f"{IAM}user/ci")], True),
        (user("ci"), [trusts(SELF)], False),
        (role("ci"), [trusts("*", **ONLY_CI)], True),
        (role("app"), [trusts("*", **ONLY_CI)], False),
        (role("app", ASSUME), [trusts(OWN, **ONLY_CI)], False),
        (role("ci", allow("sts:AssumeRole", **TEAM), tags={"Team": "ops"}), [trusts(OWN)], True),
        (role("ci", allow("sts:AssumeRole", **TEAM), tags={"team": "web"}), [trusts(OWN)], False),
        (role("ci", allow("sts:AssumeRole", **TEAM)), [trusts(OWN)], False),
        (role("ci", allow("sts:AssumeRole", DateLessThan={"aws:CurrentTime": "2020-01-01"})), [trusts(OWN)], False),
        (role("ci", ASSUME, path="/aws-service-role/x/"), [trusts(OWN)], False),
    ],
)
def test_assuming_a_role(caller, trust, opens):
    paths = ways_to_administrator(caller, admin(*trust, tags={"team": "ops"}), fence=[allow("s3:*")])
    assert paths == [f"{caller.title} can become an administrator: role admin (AdministratorAccess)"] * opens


def test_a_condition_that_a_request_can_meet_is_named_and_leaves_the_path_certain():
    with_mfa = trusts(OWN, Bool={"aws:MultiFactorAuthPresent": "true"})
    [path] = ways_to_administrator(user("ann", ASSUME), admin(with_mfa))
    assert path.endswith(
        "can become an administrator: role admin (AdministratorAccess), under a condition on aws:MultiFactorAuthPresent"
    )
    without = deny("sts:*", Bool={"aws:MultiFactorAuthPresent": "true"})
    assert ways_to_administrator(user("ann", ASSUME, without), admin(with_mfa)) == []


def test_editing_a_trust():
    editing = role("ci", allow("iam:UpdateAssumeRolePolicy", TARGET))
    assert ways_to_administrator(editing, admin()) == [
        "role ci can become an administrator: role admin (AdministratorAccess) by iam:UpdateAssumeRolePolicy"
    ]
    assert ways_to_administrator(editing, admin(name="other")) == []
    anywhere = role("ci", allow("iam:UpdateAssumeRolePolicy"))
    assert ways_to_administrator(anywhere, admin(path="/aws-reserved/sso.amazonaws.com/")) == []
    bounded = role("ci", allow("iam:UpdateAssumeRolePolicy", StringEquals={"iam:PermissionsBoundary": FENCE}))
    assert ways_to_administrator(bounded, admin()) == []


@pytest.mark.parametrize("action", ["iam:CreateAccessKey", "iam:CreateLoginProfile", "iam:UpdateLoginProfile"])
def test_taking_over_a_user(action):
    boss = user("boss", attached=(ADMIN,))
    assert ways_to_administrator(user("ann", allow(action)), boss) == [
        f"user ann can become an administrator: user boss (AdministratorAccess) by {action}"
    ]
    assert ways_to_administrator(user("ann", allow(action, IAM + "user/${aws:username}")), boss) == []


@pytest.mark.parametrize(
    ("make", "action", "resource"),
    [
        (role, "iam:PutRolePolicy", "role/ci"),
        (role, "iam:AttachRolePolicy", "role/ci"),
        (user, "iam:PutUserPolicy", "user/ci"),
        (user, "iam:AttachUserPolicy", "user/ci"),
        (user, "iam:PutGroupPolicy", "group/devs"),
        (user, "iam:AttachGroupPolicy", "group/devs"),
        (role, "iam:CreatePolicyVersion", "policy/held"),
        (user, "iam:AddUserToGroup", "group/admins"),
    ],
)
def test_editing_ones_own_access(make, action, resource):
    def paths(on, **fields):
        caller = make("ci", allow(action, on), attached=(f"{IAM}policy/held",), **fields)
        caller = caller._replace(groups=("devs",) if make is user else ())
        others = group("devs"), group("admins", attached=(ADMIN,)), group(f"{resource.partition('/')[2]}2")
        return ways_to_administrator(caller, *others, held=[allow("s3:*")], fence=[allow("ec2:*"), allow(action, on)])

    assert paths(IAM + resource) == [f"{make('ci').title} can become an administrator: {action}"]
    assert paths(f"{IAM}{resource}2") == []
    assert paths(IAM + resource, boundary=FENCE) == []


def test_attaching_is_held_to_the_policies_that_it_may_name():
    def attaching(*names):
        arns = [ADMIN if name == "AdministratorAccess" else f"{IAM}policy/{name}" for name in names]
        caller = role("ci", allow("iam:AttachRolePolicy", ArnEquals={"iam:PolicyARN": arns}))
        return ways_to_administrator(caller, reads=[allow("s3:Get*")], ops=[allow("iam:*")])

    assert attaching("reads") == []
    assert attaching("reads", "ops") == attaching("AdministratorAccess") != []


def test_no_version_can_be_added_to_a_policy_of_aws():
    reading = "arn:aws:iam::aws:policy/ReadOnlyAccess"
    whole = account(role("ci", allow("iam:CreatePolicyVersion"), attached=(reading,)))
    whole.entries[address_of(reading)] = ManagedPolicy(reading, document(allow("s3:Get*")))
    assert Audit(whole).administrators() == []


def test_going_back_to_an_earlier_version_is_uncertain():
    caller = role("ci", allow("iam:SetDefaultPolicyVersion"))
    assert ways_to_administrator(caller, held=[allow("s3:*")]) == []
    [path] = ways_to_administrator(caller._replace(attached=(f"{IAM}policy/held",)), held=[allow("s3:*")])
    assert path.startswith("role ci may become an administrator: iam:SetDefaultPolicyVersion, uncertain")


@pytest.mark.parametrize(
    ("action", "resource"),
    [
        ("iam:DeleteRolePermissionsBoundary", SELF),
        ("iam:PutRolePermissionsBoundary", SELF),
        ("iam:CreatePolicyVersion", FENCE),
    ],
)
def test_lifting_ones_boundary(action, resource):
    caller = role("ci", attached=(ADMIN,), boundary=FENCE)
    assert ways_to_administrator(caller, fence=[allow(action, resource)]) == [
        f"role ci can become an administrator: {action}"
    ]
    assert ways_to_administrator(caller, fence=[allow(action, f"{resource}2")]) == []


def test_a_boundary_that_may_only_be_put_back_is_not_lifted():
    keeping = allow("iam:PutRolePermissionsBoundary", StringEquals={"iam:PermissionsBoundary": FENCE})
    assert ways_to_administrator(role("ci", attached=(ADMIN,), boundary=FENCE), fence=[keeping]) == []


def test_removing_a_deny():
    def all_but(action):
        return {"Effect": "Deny", "NotAction": action, "Resource": "*"}

    inline = role("ci", all_but("iam:DeleteRolePolicy"), attached=(ADMIN,))
    assert ways_to_administrator(inline) == ["role ci can become an administrator: iam:DeleteRolePolicy"]
    managed = role("ci", attached=(ADMIN, FENCE))
    assert ways_to_administrator(managed, fence=[all_but("iam:DetachRolePolicy")]) == [
        "role ci can become an administrator: iam:DetachRolePolicy"
    ]
    assert ways_to_administrator(managed, fence=[all_but("iam:DeleteRolePolicy")]) == []
    member = user("ann", attached=(ADMIN,), groups=("fenced",))
    assert ways_to_administrator(member, group("fenced", all_but("iam:RemoveUserFromGroup"))) == [
        "user ann can become an administrator: iam:RemoveUserFromGroup"
    ]
    assert ways_to_administrator(member, group("fenced", all_but("iam:DeleteUserPolicy"))) == []


@pytest.mark.parametrize(
    ("target", "edit", "entry"),
    [
        (role("app", trust=[trusts(OWN)]), "iam:AttachRolePolicy", "sts:AssumeRole"),
        (role("app"), "iam:PutRolePolicy", "iam:UpdateAssumeRolePolicy"),
        (user("app"), "iam:PutUserPolicy", "iam:CreateAccessKey"),
    ],
)
def test_editing_a_principal_and_then_entering_it(target, edit, entry):
    arn = f"{IAM}{target.kind.name}/app"
    assert ways_to_administrator(role("ci", allow([edit, entry], arn)), target) == [
        f"role ci can become an administrator: {target.title} with more access by {edit} and {entry}"
    ]
    other = target._replace(name="other")
    apart = role("ci", allow(edit, arn), allow(entry, arn.replace("app", "other")))
    assert ways_to_administrator(apart, target, other) == []
    bounded = target._replace(boundary=FENCE)
    assert ways_to_administrator(role("ci", allow([edit, entry], arn)), bounded, fence=[allow("s3:*")]) == []


def test_making_a_role_or_a_user_and_granting_to_it():
    def making(actions, resource, **condition):
        return ways_to_administrator(role("ci", allow(actions, IAM + resource, **condition)), fence=[allow("s3:*")])

    for_roles = ["iam:CreateRole", "iam:AttachRolePolicy"]
    assert making(for_roles, "role/apps/app-*") == [
        "role ci can become an administrator: a new role with more access by iam:CreateRole and iam:AttachRolePolicy"
    ]
    assert making(for_roles, "role/app-*", StringEquals={"iam:PermissionsBoundary": FENCE}) == []
    assert making(["iam:CreateRole"], "role/*") == []
    assert making(["iam:CreateUser", "iam:PutUserPolicy"], "user/*") == []
    assert making(["iam:CreateUser", "iam:PutUserPolicy", "iam:CreateAccessKey"], "user/*") != []


def test_steps_of_several_kinds_make_a_chain():
    vendor = role("vendor", trust=[trusts("999999999999")])
    ci = role("ci", allow(["iam:PassRole", "lambda:CreateFunction"]), trust=[trusts(f"{IAM}role/vendor")])
    etl = role("etl", allow("iam:CreateAccessKey"), trust=[service("lambda")])
    ann = user("ann", allow("iam:AddUserToGroup"))
    assert ways_to_administrator(vendor, ci, etl, ann, group("admins", attached=(ADMIN,)))[0] == (
        "account 999999999999 can become an administrator: role vendor -> role ci"
        " -> role etl by iam:PassRole and lambda:CreateFunction"
        " -> user ann by iam:CreateAccessKey -> user ann with more access by iam:AddUserToGroup"
    )


def test_a_certain_path_is_preferred_to_a_shorter_one_that_is_not():
    ci = role("ci", allow("lambda:UpdateFunctionCode"))
    hop = role("hop", trust=[trusts(SELF)])
    paths = ways_to_administrator(ci, hop, admin(service("lambda"), trusts(f"{IAM}role/hop")))
    assert paths[0] == "role ci can become an administrator: role hop -> role admin (AdministratorAccess)"
