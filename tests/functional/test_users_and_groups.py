"""iam_user and iam_group, alone and in a fleet."""

import functools
from datetime import datetime

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from tests.functional.reviews import ADMIN, Task, deploying, gains, managed, role
from tests.sandbox import faults
from tests.sandbox.evaluator import allows
from tests.support import IAM, POWER_USER, READS, S3_READ, SQS_READ, allow, deny, planned, policy, trusting


def user(name="alice", **options):
    return Task("iam_user", {"name": name, **options})


def group(name="staff", **options):
    return Task("iam_group", {"name": name, **options})


def account(*listed, **options):
    """Return one iam_roles task with the options of these tasks."""
    modules = {"roles": "iam_role", "policies": "iam_managed_policy", "users": "iam_user", "groups": "iam_group"}
    entries = {key: [task.options for task in listed if task.module == module] for key, module in modules.items()}
    return Task("iam_roles", {**entries, **options})


def holding(*documents):
    return {"inline_policies": {f"p{number}": one for number, one in enumerate(documents)}}


@pytest.fixture
def do(run):
    return lambda task, **options: run(task.module, **{**task.options, **options})


def test_a_user_is_made_whole_and_converges_with_read_access(sandbox, do):
    do(group())
    options = {"user_name": "alice", "managed_policy": ["AmazonS3ReadOnlyAccess"], "permissions_boundary": POWER_USER}
    task = Task(
        "iam_user", {**options, **holding(allow("sqs:*")), "groups": ["staff"], "tags": {"a": "b"}, "path": "/p/"}
    )
    predicted, made = do(task, check=True)["user"], do(task)["user"]
    assert {**predicted, "user_id": made["user_id"], "create_date": made["create_date"]} == made
    assert (made["arn"], made["groups"], made["tags"]) == (f"{IAM}user/p/alice", ["staff"], {"a": "b"})
    assert not {"iam:CreateLoginProfile", "iam:CreateAccessKey"} & {*sandbox.calls}

    sandbox.allowed = READS
    assert (do(task)["user"], do(user())["user"]) == (made, made)


def test_what_is_left_out_stays_and_what_is_given_is_purged(do):
    do(account(user(), user("bob"), group(users=["alice"], managed_policies=[S3_READ]), group("other")))
    assert not do(group())["changed"]
    assert planned(do(group(users=["bob"], purge_users=False))) == ["iam:AddUserToGroup"]
    purging = group(users=["BOB"], managed_policies=[SQS_READ], purge_users=True, purge_policies=True)
    assert do(purging)["iam_group"]["users"] == [{"user_name": "bob"}]
    assert do(user("bob", groups=["other"], purge_groups=False))["user"]["groups"] == ["other", "staff"]
    assert do(user("bob", groups=[]))["user"]["groups"] == []


@pytest.mark.parametrize("make", [user, group])
def test_a_new_path_takes_no_more_than_the_reports_policy(sandbox, do, reported_policy, make):
    do(make(path="/old/"))
    moved = make(path="/new/", managed_policies=[S3_READ])
    sandbox.policy = reported_policy(functools.partial(do, moved))
    assert "/new/" in str(do(moved)["plan"])
    assert not do(moved)["changed"]
    sandbox.heal()
    assert "was not deleted" in do(make(path="/old/", state="absent"), fails=True)["msg"]


def test_deleting_a_user_lists_and_removes_each_credential(aws, do, tasks, reviewed):
    iam, named = aws("iam"), {"UserName": "alice"}
    do(
        account(
            user(groups=["staff"], managed_policies=[S3_READ], boundary=POWER_USER, **holding(allow("s3:*"))), group()
        )
    )
    iam.create_login_profile(**named, Password="not-shown-anywhere")
    key = iam.create_access_key(**named)["AccessKey"]["AccessKeyId"]
    service = iam.create_service_specific_credential(**named, ServiceName="codecommit.amazonaws.com")
    ssh = iam.upload_ssh_public_key(**named, SSHPublicKeyBody="ssh-rsa AAAA")["SSHPublicKey"]["SSHPublicKeyId"]
    certificate = iam.upload_signing_certificate(**named, CertificateBody=self_signed())["Certificate"]["CertificateId"]
    iam.enable_mfa_device(**named, SerialNumber="123456789", AuthenticationCode1="111111", AuthenticationCode2="222222")
    approved = reviewed(user(state="absent"))

    extra = iam.create_access_key(**named)["AccessKey"]["AccessKeyId"]
    assert f"access key {extra} is new" in tasks([user(state="absent")], approved=approved)[0]["msg"]
    iam.delete_access_key(**named, AccessKeyId=extra)
    [result] = tasks([user(state="absent")], approved=approved)
    assert [step["reason"] for step in result["plan"]][:6] == [
        "remove console password",
        f"remove access key {key}",
        f"remove service credential {service['ServiceSpecificCredential']['ServiceSpecificCredentialId']}",
        f"remove SSH key {ssh}",
        f"remove signing certificate {certificate}",
        "remove MFA device 123456789",
    ]
    assert iam.list_users()["Users"] == []


def self_signed():
    key, name = ec.generate_private_key(ec.SECP256R1()), x509.Name.from_rfc4514_string("CN=alice")
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, datetime(2020, 1, 1), datetime(2040, 1, 1))
    return builder.sign(key, hashes.SHA256()).public_bytes(serialization.Encoding.PEM).decode()


@pytest.mark.parametrize(
    ("task", "message"),
    [
        (user(groups=["stuff"], tags={"a": "b"}), "IAM has no group stuff"),
        (group(users=["alicia"], managed_policies=[S3_READ]), "IAM has no user alicia"),
        (user(**holding(allow("s3:*", "arn:aws:s3:::" + "x" * 2048))), "IAM allows 2048"),
        (user(groups=["a b"]), "groups 'a b' is not valid"),
        (account(user(groups=[f"g{n}" for n in range(11)]), *(group(f"g{n}") for n in range(11))), "IAM allows 10"),
        (account(user(groups=[]), group(users=["alice"])), "disagree"),
        (account(user(groups=["staff"]), group(users=[])), "disagree"),
        (account(user(groups=["staff"]), group(state="absent")), "disagree"),
        (account(user(state="absent"), group(users=["alice"])), "disagree"),
    ],
)
def test_a_mistake_is_found_before_the_first_write_to_it(sandbox, do, task, message):
    assert message in do(task, fails=True)["msg"]
    assert set(sandbox.writes) <= ({"iam:CreateGroup"} if "allows 10" in message else set())


@pytest.mark.parametrize(
    "task",
    [
        user(groups=["fenced", "readers"]),
        group("readers", users=["alice"]),
        account(user(), group("readers", users=["alice"])),
    ],
)
def test_joining_a_group_is_a_gain(do, verdict, task):
    do(
        account(
            user(groups=["fenced"]),
            group("fenced", **holding(deny("iam:*"))),
            group("readers", **holding(allow("s3:Get*"))),
        )
    )
    assert gains(verdict(task)) == {("user alice", "s3:Get*")}


@pytest.mark.parametrize(
    "task",
    [
        user(groups=[]),
        group(users=[], purge_users=True),
        group(state="absent"),
        group(inline_policies={}),
        account(user(), group(users=[])),
    ],
)
def test_leaving_a_group_that_denies_is_a_gain_that_a_guard_refuses(sandbox, do, verdict, task):
    do(account(user(groups=["staff"], managed_policies=[ADMIN]), group(**holding(deny("iam:*")))))
    assert ("user alice", "iam:*") in gains(verdict(task))
    assert "user alice" in do(task, guard={"never": ["iam:*"]}, fails=True)["msg"]
    assert sandbox.writes == []


def test_a_verdict_is_unknown_where_a_group_or_a_member_cannot_be_read(sandbox, do, verdict):
    do(account(user(), group(managed_policies=[ADMIN])))
    for hidden, task in (("iam:*GroupPolicies", user(groups=["staff"])), ("iam:*UserPolicies", group(users=["alice"]))):
        sandbox.heal()
        sandbox.on(hidden, faults.deny)
        sandbox.on("iam:ListRoles", faults.deny)
        assert verdict(task)["access"]["verdict"] == "unknown"


def test_later_tasks_know_the_users_of_earlier_ones(tasks, reviewed, verdict):
    listed = [managed(policy=allow("s3:GetObject")), group(managed_policies=["shared"]), user(groups=["staff"])]
    widened = managed(policy=allow("s3:*"))
    assert "user alice" in {subject for subject, *_actions in gains(verdict(*listed, widened))}
    listed += [widened, role(assume_role_policy_document=trusting(f"{IAM}user/alice")), managed(state="absent")]
    assert [result["warnings"] for result in tasks(listed, check=True)] == [[]] * 6
    assert [result.get("msg") for result in tasks(listed, approved=reviewed(*listed))] == [None] * 6


def test_a_task_can_add_to_a_stacks_group(tasks, reviewed):
    stack = deploying(
        Staff={"Type": "AWS::IAM::Group", "Properties": {"GroupName": "staff", "ManagedPolicyArns": [S3_READ]}}
    )
    listed = [stack, user(groups=["staff"])]
    assert [result.get("msg") for result in tasks(listed, approved=reviewed(*listed))] == [None, None]


def test_a_guard_sees_a_membership_that_iam_does_not_list_yet(sandbox, tasks):
    tasks([account(user(), group())])
    sandbox.realism.clock.time += 10
    sandbox.on("iam:GetGroup", faults.stale(5))
    *_earlier, result = tasks([user(groups=["staff"]), group(managed_policies=[S3_READ])], diff=True)
    assert "user alice" in {entry["subject"] for entry in result["access"]["gained"]}


@pytest.fixture
def never_allowed(sandbox, aws, do):
    """Run a task, and fail if alice may make this request after any of its writes."""

    def may(action):
        iam = aws("iam")
        details = iam.get_account_authorization_details(Filter=["User", "Group"])
        [alice] = details["UserDetailList"]
        groups = [one for one in details["GroupDetailList"] if one["GroupName"] in alice["GroupList"]]
        inline = [
            *alice.get("UserPolicyList", ()),
            *(one for held in groups for one in held.get("GroupPolicyList", ())),
        ]
        return allows([one["PolicyDocument"] for one in inline], action, "*")

    def never_allowed(action, task):
        seen = []

        def look(request, proceed):
            response = proceed()
            seen.append(may(action))
            return response

        sandbox.heal()
        sandbox.on("iam:[ACDPRTU]*", look)
        do(task)
        assert len(seen) > 1
        assert not any(seen)

    return never_allowed


def both(allowed, denied):
    return policy(*allow(allowed)["Statement"], *deny(denied)["Statement"])


@pytest.mark.parametrize(
    ("before", "after"), [([], ["a-allows", "z-denies"]), (["a-denies", "z-allows"], []), (["old"], ["new"])]
)
def test_no_state_between_two_sets_of_groups_allows_more(do, never_allowed, before, after):
    documents = {
        "allows": allow("iam:*"),
        "denies": deny("iam:*"),
        "old": both("*", "iam:*"),
        "new": both("iam:Get*", "iam:Get*"),
    }
    do(
        account(
            *(group(name, **holding(documents[name.split("-")[-1]])) for name in {*before, *after}), user(groups=before)
        )
    )
    never_allowed("iam:GetUser", user(groups=after))


@pytest.mark.parametrize("in_fleet", [False, True])
@pytest.mark.parametrize("joins", [False, True])
def test_a_member_never_has_the_groups_policies_of_the_wrong_time(do, never_allowed, joins, in_fleet):
    sides = [
        {"users": ["alice"], **holding(allow("s3:*"))},
        {"users": [], "purge_users": True, **holding(allow("iam:*"))},
    ]
    before, after = sides[::-1] if joins else sides
    do(account(user(), group(**before)))
    never_allowed("iam:GetUser", account(user(), group(**after), concurrency=1) if in_fleet else group(**after))


WHOLE = (
    role(assume_role_policy_document=trusting(f"{IAM}user/alice")),
    user(groups=["staff"], boundary="shared", tags={"a": "b"}),
    user("bob", managed_policies=["shared"], path="/ops/"),
    group(users=["alice", "bob"], managed_policies=["shared"], **holding(allow("sqs:*"))),
    managed(policy=allow("s3:GetObject")),
)


def test_one_task_builds_and_tears_down_an_account_under_its_plan(aws, tasks, reviewed):
    gone = [Task(module, {"name": options["name"], "state": "absent"}) for module, options in WHOLE]
    for task in (account(*WHOLE), account(*gone)):
        approved = reviewed(task)
        [result] = tasks([task], approved=approved)
        assert (result.get("msg"), result["warnings"]) == (None, [])
        assert sum(step["action"].endswith(("UserToGroup", "UserFromGroup")) for step in result["plan"]) == 2
        assert not tasks([task], approved=approved)[0]["changed"]
    assert aws("iam").list_users()["Users"] == aws("iam").list_groups()["Groups"] == []


def test_an_export_is_converged_and_builds_the_account_again(sandbox, run, do):
    do(account(*WHOLE))
    export = run("iam_export")
    lists = {key: export[key] for key in ("roles", "policies", "users", "groups")}
    assert export["users"][1] == {
        "name": "bob",
        "path": "/ops/",
        "groups": ["staff"],
        "managed_policies": ["shared"],
        "inline_policies": {},
    }
    assert not run("iam_roles", **lists)["changed"]
    part = run("iam_export", names=["bob"])
    assert [[one["name"] for one in part[key]] for key in lists] == [[], ["shared"], ["bob"], ["staff"]]

    sandbox.reset()
    run("iam_roles", **lists)
    assert run("iam_export")["vars_file"] == export["vars_file"]


def test_users_groups_and_saml_providers_can_be_unmanaged(sandbox, aws, do):
    do(account(user(), user("intruder"), user("svc-1"), group(), group("hidden")))
    aws("iam").create_saml_provider(Name="theirs", SAMLMetadataDocument="x" * 1000)
    task = account(user(), group(), report_unmanaged=True, ignore_unmanaged=["svc-*"])

    def names(result):
        return {key: [one["name"] for one in found] for key, found in result["unmanaged"].items() if found}

    assert names(do(task)) == {"users": ["intruder"], "groups": ["hidden"], "saml_providers": ["theirs"]}
    sandbox.on("iam:ListSAMLProviders", faults.deny)
    result = do(task)
    assert names(result) == {"users": ["intruder"], "groups": ["hidden"]}
    assert "SAML providers were not listed" in result["warnings"][0]


def test_a_thousand_converged_users_take_few_calls(sandbox, aws, do):
    do(group())
    for number in range(1000):
        aws("iam").create_user(UserName=f"u{number}")
    users = [user(f"u{number}", groups=[], managed_policies=[], inline_policies={}) for number in range(1000)]
    assert not do(account(*users, group(users=[])))["changed"]
    assert len(sandbox.calls) < 25


def test_a_groups_managed_deny_comes_before_its_users_allow(sandbox, do):
    do(account(managed("fence", policy=deny("iam:*")), group(), user(groups=["staff"])))
    do(account(group(managed_policies=["fence"]), user(**holding(allow("iam:*"))), concurrency=1))
    assert sandbox.writes == ["iam:AttachGroupPolicy", "iam:PutUserPolicy"]
    do(account(group(managed_policies=[]), user(inline_policies={}), concurrency=1))
    assert sandbox.writes == ["iam:DeleteUserPolicy", "iam:DetachGroupPolicy"]


def test_a_user_without_an_entry_joins_the_denying_group_first_and_leaves_it_last(do, never_allowed):
    do(account(user(), group("admins", **holding(allow("*"))), group("fence", **holding(deny("iam:*")))))
    never_allowed(
        "iam:GetUser", account(group("admins", users=["alice"]), group("fence", users=["alice"]), concurrency=1)
    )
    never_allowed(
        "iam:GetUser", account(group("fence", state="absent"), group("admins", state="absent"), concurrency=1)
    )


def test_a_stacks_group_keeps_its_path_and_a_name_its_case_under_a_plan(do, tasks, reviewed):
    do(user("Alice"))
    stack = deploying(Staff={"Type": "AWS::IAM::Group", "Properties": {"GroupName": "staff", "Path": "/team/"}})
    listed = [stack, group(managed_policies=[S3_READ], users=["Alice"])]
    results = tasks(listed, approved=reviewed(*listed), guard={"never": ["iam:*"]})
    assert [result.get("msg") for result in results] == [None, None]


@pytest.mark.parametrize("check", [True, False])
@pytest.mark.parametrize(
    ("module", "option", "purge", "first", "second", "removed"),
    [
        ("iam_group", "users", "purge_users", "ann", "bob", "user ann"),
        ("iam_group", "managed_policies", "purge_policies", S3_READ, SQS_READ, "policy AmazonS3ReadOnlyAccess"),
        ("iam_user", "managed_policies", "purge_policies", S3_READ, SQS_READ, "policy AmazonS3ReadOnlyAccess"),
    ],
)
def test_a_task_that_would_purge_has_to_say_so(sandbox, aws, run, check, module, option, purge, first, second, removed):
    for name in ("ann", "bob"):
        aws("iam").create_user(UserName=name)
    run(module, name="it", **{option: [first]})
    message = run(module, name="it", **{option: [second]}, check=check, fails=True)["msg"]
    assert f"would take {removed} from {module[4:]} it. Set {purge}: true" in message
    assert sandbox.writes == []
    assert len(run(module, name="it", **{option: [second], purge: False}, check=True)["plan"]) == 1
    assert len(run(module, name="it", **{option: [second], purge: True}, check=True)["plan"]) == 2
    assert len(run("iam_roles", **{f"{module[4:]}s": [{"name": "it", option: [second]}]})["plan"]) == 2


def test_more_groups_than_iam_allows_are_refused_before_any_call(sandbox, run):
    refused = run("iam_user", name="ann", groups=[f"g{number}" for number in range(300)], fails=True)
    assert refused["msg"] == "User ann would be in 300 groups, and IAM allows 10."
    assert sandbox.calls == []
