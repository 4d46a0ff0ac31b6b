"""What the executor and a review are told about each write: what its errors mean, and where its effect shows."""

import json

import pytest
from ansible_collections.steady.aws.plugins.module_utils._account.policies.model import Policy
from ansible_collections.steady.aws.plugins.module_utils._account.roles.read import Profile, Role
from ansible_collections.steady.aws.plugins.module_utils._ec2.instance import InstanceAccess, InstanceAccessResource
from ansible_collections.steady.aws.plugins.module_utils._engine.model.kinds import Address
from ansible_collections.steady.aws.plugins.module_utils._engine.model.plan import Done, Explained, Lagging, Outdated
from ansible_collections.steady.aws.plugins.module_utils._engine.model.view import differences
from ansible_collections.steady.aws.plugins.module_utils._iam.identity.rules import require_name
from ansible_collections.steady.aws.plugins.module_utils._iam.policy.plan import plan_policy
from ansible_collections.steady.aws.plugins.module_utils._iam.policy.resource import ManagedPolicyResource
from ansible_collections.steady.aws.plugins.module_utils._iam.policy.spec import parse_managed_policy
from ansible_collections.steady.aws.plugins.module_utils._iam.provider import OidcProvider, OidcProviderResource
from ansible_collections.steady.aws.plugins.module_utils._iam.role.plan import plan_role
from ansible_collections.steady.aws.plugins.module_utils._iam.role.resource import RoleResource
from ansible_collections.steady.aws.plugins.module_utils._iam.role.spec import parse_role
from ansible_collections.steady.aws.plugins.module_utils._resource_policies.efs import FileSystemPolicyResource
from ansible_collections.steady.aws.plugins.module_utils._resource_policies.kms import KeyPolicyResource
from ansible_collections.steady.aws.plugins.module_utils._resource_policies.resource import PolicyState
from ansible_collections.steady.aws.plugins.module_utils._values.errors import AwsError, TaskError
from ansible_collections.steady.aws.tests.unit.planning import IAM, allow, options, role_state, trusting

OWN, ADMIN = f"{IAM}policy/own", "arn:aws:iam::aws:policy/AdministratorAccess"
TRUST, OLD, NEW = trusting(f"{IAM}role/ci"), allow("s3:Old"), allow("s3:New")
ISSUER, PROFILE, THUMBPRINT = f"{IAM}oidc-provider/a.example", f"{IAM}instance-profile/path/a", "2" * 40
TAGS = {"tags": {"k": "v"}}
ABSENT = {"state": "absent"}


def role(there=True, profiles=None, held=None, **wanted):
    spec = parse_role(options("iam_role", name="Web", **wanted))
    current = Role("Web", "/", trusting("1" * 12), inline={}, profiles=())._replace(**held or {}) if there else None
    state = role_state(current, profiles, policy_arns=spec.managed_policies or (), boundary_arn=spec.boundary)
    return RoleResource(spec, None), state, plan_role(state, spec)


def policy(there=True, versions=None, attachments=None, **wanted):
    spec = parse_managed_policy(options("iam_managed_policy", name="own", **wanted))
    summary = {"PolicyName": "own", "Arn": OWN, "Path": "/", "PolicyId": "ANPA1", "DefaultVersionId": "v1"}
    state = Policy(OWN, summary, OLD, versions or {}, attachments=attachments) if there else Policy(OWN)
    return ManagedPolicyResource(spec, None), state, plan_policy(state, spec)


def planning(resource, state):
    return resource, state, resource.plan(state)


def provider(there=True, client_ids_held=("a",), **wanted):
    state = OidcProvider(ISSUER, True, client_ids_held, ("1" * 40,), {}) if there else OidcProvider(ISSUER)
    return planning(OidcProviderResource(options("iam_openid_connect_provider", url="a.example", **wanted)), state)


def instance(held=None, **wanted):
    state = InstanceAccess("123456789012", "eni-1", frozenset(["sg-1"]), association_id="assoc", **held or {})
    return planning(InstanceAccessResource(options("ec2_instance_access", instance_id="i-1", **wanted)), state)


def key(there=True, **wanted):
    resource = KeyPolicyResource(options("kms_key_policy", key_id="alias/a", policy=TRUST, **wanted))
    return planning(resource, PolicyState("id", there, {}))


def file_system(held, there=True, **wanted):
    resource = FileSystemPolicyResource(options("efs_file_system_policy", file_system_id="fs-0123abcd", **wanted))
    return planning(resource, PolicyState("arn:aws:elasticfilesystem:r:1:file-system/fs-0123abcd", there, held))


# For each write, a task whose plan ends with it.
TASKS = {
    "iam:CreateRole": lambda: role(False, assume_role_policy_document=TRUST, boundary=OWN, **TAGS),
    "iam:DeleteRole": lambda: role(**ABSENT),
    "iam:UpdateAssumeRolePolicy": lambda: role(assume_role_policy_document=TRUST),
    "iam:UpdateRole": lambda: role(description="d"),
    "iam:PutRolePermissionsBoundary": lambda: role(boundary=ADMIN),
    "iam:DeleteRolePermissionsBoundary": lambda: role(held={"boundary": OWN}, boundary=""),
    "iam:AttachRolePolicy": lambda: role(managed_policies=[ADMIN]),
    "iam:DetachRolePolicy": lambda: role(held={"attached": (OWN,)}, managed_policies=[]),
    "iam:PutRolePolicy": lambda: role(inline_policies={"a": NEW}),
    "iam:DeleteRolePolicy": lambda: role(held={"inline": {"a": OLD}}, inline_policies={}),
    "iam:TagRole": lambda: role(**TAGS),
    "iam:UntagRole": lambda: role(held=TAGS, tags={}),
    "iam:AddRoleToInstanceProfile": lambda: role(instance_profiles=["Pro"]),
    "iam:RemoveRoleFromInstanceProfile": lambda: role(held={"profiles": ("Pro",)}, instance_profiles=[]),
    "iam:DeleteInstanceProfile": lambda: role(
        False, {"Web": Profile("Web", "/", "", None)}, delete_instance_profile=True, **ABSENT
    ),
    "iam:CreatePolicy": lambda: policy(False, policy=NEW, **TAGS),
    "iam:DeletePolicy": lambda: policy(**ABSENT),
    "iam:CreatePolicyVersion": lambda: policy(policy=NEW),
    "iam:SetDefaultPolicyVersion": lambda: policy(versions={"v2": NEW}, policy=NEW),
    "iam:DeletePolicyVersion": lambda: policy(versions={"v2": NEW}, only_version=True),
    "iam:CreateOpenIDConnectProvider": lambda: provider(False, client_ids=["a"], thumbprints=[THUMBPRINT], **TAGS),
    "iam:DeleteOpenIDConnectProvider": lambda: provider(**ABSENT),
    "iam:AddClientIDToOpenIDConnectProvider": lambda: provider(client_ids=["a", "b"]),
    "iam:RemoveClientIDFromOpenIDConnectProvider": lambda: provider(client_ids=[]),
    "iam:UpdateOpenIDConnectProviderThumbprint": lambda: provider(thumbprints=[THUMBPRINT]),
    "iam:TagOpenIDConnectProvider": lambda: provider(**TAGS),
    "ec2:ModifyNetworkInterfaceAttribute": lambda: instance(security_groups=["sg-3", "sg-2"]),
    "ec2:AssociateIamInstanceProfile": lambda: instance(instance_profile="b"),
    "ec2:ReplaceIamInstanceProfileAssociation": lambda: instance({"profile": "b"}, instance_profile=PROFILE),
    "ec2:DisassociateIamInstanceProfile": lambda: instance({"profile": PROFILE}, instance_profile=""),
    "kms:PutKeyPolicy": key,
    "elasticfilesystem:PutFileSystemPolicy": lambda: file_system({}, policy=TRUST),
    "elasticfilesystem:DeleteFileSystemPolicy": lambda: file_system(TRUST, **ABSENT),
}


def last(task):
    return task[2].calls[-1]


def call_of(name):
    [task] = [task for action, task in TASKS.items() if action.endswith(f":{name}")]
    return last(task())


@pytest.mark.parametrize("action", TASKS)
def test_a_write_names_where_its_effect_shows(action):
    resource, state, planned = TASKS[action]()
    before, after = resource.view(state), resource.view(planned.after)
    changed = set(differences(before, after))
    places = {place for call in planned.calls for place in call.shows}
    assert planned.calls[-1].action == action
    assert places & {*changed, *(fact[0] for fact in changed)}
    if state != planned.after and not action.startswith(("iam:Delete", "iam:Remove", "iam:Set", "iam:CreatePolicyV")):
        assert {fact for fact in changed if fact[0] != "tag" and not places & {fact, fact[0]}} == set()
    if not action.startswith("iam:Remove"):
        assert {place if isinstance(place, str) else place[0] for place in places} <= {*before, *after}


GONE, CONFLICT, TAKEN = "NoSuchEntity", "DeleteConflict", "EntityAlreadyExists"
NO_POLICY = f"{GONE}: Policy x does not exist or is not attachable."
NO_PRINCIPAL = 'MalformedPolicyDocument: Invalid principal in policy: "AWS":"x"'
KMS = "MalformedPolicyDocumentException"
NO_PROFILE = "InvalidParameterValue: Invalid IAM Instance Profile name"
MEANINGS = {
    "CreateRole": {
        TAKEN: Outdated,
        NO_PRINCIPAL: Lagging,
        NO_POLICY: Lagging,
        GONE: None,
        "MalformedPolicyDocument": None,
    },
    "DeleteRole": {GONE: Done, CONFLICT: Outdated},
    "UpdateAssumeRolePolicy": {GONE: Lagging, NO_PRINCIPAL: Lagging},
    "UpdateRole": {GONE: Lagging},
    "PutRolePermissionsBoundary": {NO_POLICY: Explained, GONE: Lagging},
    "DeleteRolePermissionsBoundary": {GONE: Done},
    "AttachRolePolicy": {NO_POLICY: Explained, GONE: Lagging},
    "DetachRolePolicy": {GONE: Done},
    "PutRolePolicy": {GONE: Lagging},
    "DeleteRolePolicy": {GONE: Done},
    "TagRole": {GONE: Lagging},
    "UntagRole": {GONE: Lagging},
    "AddRoleToInstanceProfile": {
        GONE: Lagging,
        NO_PROFILE: Lagging,
        "LimitExceeded": Outdated,
        "InvalidParameterValue": None,
    },
    "RemoveRoleFromInstanceProfile": {GONE: Done},
    "DeleteInstanceProfile": {GONE: Done, CONFLICT: Outdated},
    "CreatePolicy": {TAKEN: Outdated},
    "DeletePolicy": {GONE: Done, CONFLICT: Outdated},
    "CreatePolicyVersion": {GONE: Outdated, "LimitExceeded: Cannot exceed quota for PolicySize": None},
    "SetDefaultPolicyVersion": {GONE: Outdated},
    "DeletePolicyVersion": {GONE: Done, CONFLICT: Outdated},
    "CreateOpenIDConnectProvider": {TAKEN: Outdated},
    "DeleteOpenIDConnectProvider": {GONE: Done},
    "AddClientIDToOpenIDConnectProvider": {GONE: Lagging},
    "UpdateOpenIDConnectProviderThumbprint": {GONE: Lagging},
    "ModifyNetworkInterfaceAttribute": {"InvalidGroup.NotFound": Lagging},
    "AssociateIamInstanceProfile": {NO_PROFILE: Lagging, "IncorrectState": Outdated},
    "DisassociateIamInstanceProfile": {"InvalidAssociationID.NotFound": Done, "IncorrectState": Outdated},
    "PutKeyPolicy": {
        f"{KMS}: The new key policy will not allow you to update the key policy in the future.": Explained,
        f"{KMS}: Policy contains a statement with one or more invalid principals.": Lagging,
        KMS: None,
        "NotFoundException": Lagging,
    },
    "PutFileSystemPolicy": {
        "InvalidPolicyException: Policy contains invalid Principal block.": Lagging,
        "InvalidPolicyException": Explained,
        "IncorrectFileSystemLifeCycleState": Lagging,
    },
    "DeleteFileSystemPolicy": {"PolicyNotFound": Done, "IncorrectFileSystemLifeCycleState": Lagging},
}


def meaning(call, error):
    code, reason = error.partition(": ")[::2]
    return AwsError(call.action, call.target, code, reason).first_of(call.errors)


@pytest.mark.parametrize("name", MEANINGS)
def test_what_each_error_means(name):
    call = call_of(name)
    found = {error: meaning(call, error) for error in MEANINGS[name]}
    assert {error: match and type(match) for error, match in found.items()} == MEANINGS[name]
    assert meaning(call, "AccessDenied") is None


@pytest.mark.parametrize(
    ("name", "error", "advice"),
    [
        ("AttachRolePolicy", NO_POLICY, "AWS has no such policy"),
        ("PutKeyPolicy", f"{KMS}: will not allow you to update the key policy", "bypass_policy_lockout_safety_check"),
        ("PutKeyPolicy", f"{KMS}: invalid principals", "role/ci"),
        ("PutFileSystemPolicy", "InvalidPolicyException", "bypass_policy_lockout_safety_check"),
        ("PutFileSystemPolicy", "InvalidPolicyException: invalid Principal", "role/ci"),
    ],
)
def test_a_final_error_comes_with_advice(name, error, advice):
    assert advice in meaning(call_of(name), error).advice


def test_a_profile_that_another_made_meanwhile_is_planned_for_again():
    create = role(instance_profiles=["Pro"])[2].calls[0]
    assert isinstance(meaning(create, TAKEN), Outdated)


ON_ISSUER, AT_ISSUER = {"OpenIDConnectProviderArn": ISSUER}, "oidc-provider/a.example"
PUT = {"Policy": json.dumps(TRUST, separators=(",", ":")), "BypassPolicyLockoutSafetyCheck": False}


@pytest.mark.parametrize(
    ("name", "said", "params"),
    [
        (
            "CreateOpenIDConnectProvider",
            f"{AT_ISSUER}: the provider does not exist",
            {
                "Url": "https://a.example",
                "ClientIDList": ["a"],
                "ThumbprintList": [THUMBPRINT],
                "Tags": [{"Key": "k", "Value": "v"}],
            },
        ),
        ("DeleteOpenIDConnectProvider", f"{AT_ISSUER}: the provider is to be absent", ON_ISSUER),
        ("AddClientIDToOpenIDConnectProvider", f"{AT_ISSUER}: add client id b", {**ON_ISSUER, "ClientID": "b"}),
        (
            "UpdateOpenIDConnectProviderThumbprint",
            f"{AT_ISSUER}: set the thumbprints",
            {**ON_ISSUER, "ThumbprintList": [THUMBPRINT]},
        ),
        (
            "ModifyNetworkInterfaceAttribute",
            "eni-1: set groups sg-2, sg-3",
            {"NetworkInterfaceId": "eni-1", "Groups": ["sg-2", "sg-3"]},
        ),
        (
            "AssociateIamInstanceProfile",
            "i-1: set profile b",
            {"InstanceId": "i-1", "IamInstanceProfile": {"Name": "b"}},
        ),
        (
            "ReplaceIamInstanceProfileAssociation",
            "i-1: set profile a",
            {"AssociationId": "assoc", "IamInstanceProfile": {"Arn": PROFILE}},
        ),
        ("DisassociateIamInstanceProfile", "i-1: remove profile a", {"AssociationId": "assoc"}),
        ("PutKeyPolicy", "alias/a: the policy differs", {"KeyId": "id", "PolicyName": "default", **PUT}),
        ("PutFileSystemPolicy", "fs-0123abcd: the policy differs", {"FileSystemId": "fs-0123abcd", **PUT}),
        ("DeleteFileSystemPolicy", "fs-0123abcd: the policy is to be absent", {"FileSystemId": "fs-0123abcd"}),
        ("DeleteRolePermissionsBoundary", "role/Web: remove boundary own", {"RoleName": "Web"}),
        ("DeletePolicy", "policy/own: the policy is to be absent", {"PolicyArn": OWN}),
        ("DeletePolicyVersion", "policy/own: delete version v2", {"PolicyArn": OWN, "VersionId": "v2"}),
        (
            "SetDefaultPolicyVersion",
            "policy/own: version v2 already holds this document",
            {"PolicyArn": OWN, "VersionId": "v2"},
        ),
    ],
)
def test_what_is_said_and_sent(name, said, params):
    call = call_of(name)
    assert f"{call.target}: {call.reason}" == said
    assert call.params == params


@pytest.mark.parametrize(
    ("name", "said"),
    [
        ("CreateRole", "role/Web: the role does not exist"),
        ("CreatePolicy", "policy/own: the policy does not exist"),
        ("CreatePolicyVersion", "policy/own: the document differs"),
    ],
)
def test_a_create_says_why(name, said):
    call = call_of(name)
    assert f"{call.target}: {call.reason}" == said


def test_a_bare_create_sends_and_needs_nothing_more():
    bare_role, bare_provider = last(role(False, assume_role_policy_document=TRUST)), last(provider(False))
    assert list(bare_role.params) == ["RoleName", "AssumeRolePolicyDocument"]
    assert bare_role.implies == ()
    assert list(bare_provider.params) == ["Url"]
    assert bare_provider.implies == ()
    assert provider(False)[2].after.thumbprints == ("known-after-apply",)


@pytest.mark.parametrize(
    ("name", "implied"),
    [
        ("CreateRole", "iam:TagRole"),
        ("CreateOpenIDConnectProvider", "iam:TagOpenIDConnectProvider"),
        ("AddRoleToInstanceProfile", "iam:PassRole"),
        ("AssociateIamInstanceProfile", "iam:PassRole"),
    ],
)
def test_what_else_aws_checks(name, implied):
    assert call_of(name).implies == (implied,)


@pytest.mark.parametrize(
    ("name", "written"),
    [
        ("CreateRole", ("assume_role_policy_document", "trust", TRUST)),
        ("UpdateAssumeRolePolicy", ("assume_role_policy_document", "trust", TRUST)),
        ("PutRolePolicy", ("inline_policies.a", "identity", NEW)),
        ("PutKeyPolicy", ("policy", "resource", TRUST)),
    ],
)
def test_each_policy_that_is_written_goes_to_the_lint(name, written):
    assert call_of(name).writes == written


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("PutKeyPolicy", {**PUT, "KeyId": "alias/a", "PolicyName": "default", "Policy": TRUST}),
        ("ModifyNetworkInterfaceAttribute", {"security_groups": ["sg-3", "sg-2"], "purge_security_groups": True}),
        ("TagRole", {}),
    ],
)
def test_a_review_holds_what_the_task_says_where_aws_fills_in_the_rest(name, content):
    assert call_of(name).content == content


def test_a_write_says_what_it_changes_in_a_view_that_its_task_does_not_read():
    detach = policy(attachments={"Role": ["Web"]}, **ABSENT)[2].calls[0]
    assert detach.elsewhere == (Address("role", "web"), ("managed policy", OWN), "attached", None)
    assert isinstance(meaning(detach, GONE), Done)
    leave = call_of("RemoveRoleFromInstanceProfile")
    assert leave.elsewhere == (Address("role", "web"), ("instance profile pro", "role"), "web", None)
    join = call_of("AddRoleToInstanceProfile")
    assert join.elsewhere == (Address("role", "web"), ("in instance profile", "pro"), None, True)


def test_a_provider_at_its_limit_takes_back_the_client_that_made_room():
    full = tuple(f"{n:03}" for n in range(100))
    room = provider(client_ids_held=full, client_ids=[*full[1:], "new"])[2].calls[0]
    assert room.action == "iam:RemoveClientIDFromOpenIDConnectProvider"
    assert [(call.action, call.params) for call in room.undo] == [
        ("iam:AddClientIDToOpenIDConnectProvider", room.params)
    ]
    with pytest.raises(TaskError, match="would have more than 100"):
        provider(client_ids_held=full, client_ids=["new"], purge_client_ids=False)


def test_a_stopped_instance_passes_through_no_profile_and_gets_the_old_one_back_on_failure():
    planned = instance({"profile": PROFILE, "stopped": True}, instance_profile="b")[2]
    remove, give = planned.calls
    assert [call.params["IamInstanceProfile"] for call in remove.undo] == [{"Arn": PROFILE}]
    assert give.repeatable is False
    assert [state.profile for state in planned.passes_through] == [""]
    assert instance({"profile": PROFILE}, instance_profile="b")[2].passes_through == ()
    assert call_of("DisassociateIamInstanceProfile").undo == ()


def test_a_group_is_known_by_its_id_or_its_name():
    known = {"group_ids": {"web": "sg-2"}}
    assert instance(known, security_groups=["web", "new"])[2].after.groups == {"sg-2", "known-after-apply"}
    assert instance(known, security_groups=["web"], purge_security_groups=False)[2].after.groups == {"sg-1", "sg-2"}
    assert instance({"profile": PROFILE}, instance_profile=PROFILE)[2].calls == ()


def test_what_is_missing_blocks():
    assert "AWS has no a and no b." in instance({"missing": ("a", "b")}, instance_profile="b")[2].blocker.message
    assert instance(instance_profile="b")[2].blocker is None
    assert "KMS has no key alias/a" in key(False)[2].blocker.message
    assert key(False)[2].after == PolicyState("id", True, TRUST)


def test_the_reads_after_the_writes_are_known_beforehand():
    assert key()[2].later_reads == ("kms:GetKeyPolicy",)
    plain, profiled = instance(security_groups=["sg-2"])[2].later_reads, instance(instance_profile="b")[2].later_reads
    assert "ec2:DescribeInstances" in plain
    assert set(profiled) - set(plain) == {"iam:GetInstanceProfile"}


@pytest.mark.parametrize("name", [None, "", "a b", "abcde"])
def test_a_name_that_iam_would_refuse(name):
    require_name("name", "a+@.", 4)
    with pytest.raises(TaskError, match=r"^name.*use 1 to 4 of"):
        require_name("name", name, 4)


def test_a_spare_version_does_not_show_in_the_document():
    resource, _state, planned = policy(policy=NEW, make_default=False)
    [place] = planned.calls[0].shows
    assert place != "document"
    assert resource.view(planned.after)[place]


def test_what_the_task_omits_is_predicted_to_stay():
    after = instance({"profile": PROFILE}, security_groups=["sg-2"])[2].after
    assert after.profile == PROFILE
    assert after.account == "123456789012"


def test_a_converged_policy_is_predicted_as_it_was_read():
    assert file_system(TRUST, policy=TRUST)[2].after.document == TRUST
