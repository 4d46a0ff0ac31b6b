"""A review shows the paths that a run opens, guards count them, and an approved plan pins them."""

import json

import pytest

from tests.functional.reviews import (
    ADMIN,
    PROVIDER,
    SHARED,
    Task,
    adding,
    deploying,
    entered_by,
    fleet,
    managed,
    role,
    stack_role,
)
from tests.sandbox import faults
from tests.support import (
    ACCOUNT,
    IAM,
    POWER_USER,
    allow,
    both,
    create_profile,
    deny,
    github_trust,
    policy,
    trusting,
    trusting_service,
    when,
)

LISTING = "iam:GetAccountAuthorizationDetails"
OUTSIDE = "999999999999"
FROM_OUTSIDE = "account 999999999999 can become an administrator: role vendor -> role break-glass (AdministratorAccess)"
FROM_INSIDE = "role vendor can become an administrator: role break-glass (AdministratorAccess)"
TO_ETL = "role ci can become role etl: iam:PassRole and lambda:CreateFunction"
ASSUME = allow("sts:AssumeRole", f"{IAM}role/break-glass")
PASS = allow(["iam:PassRole", "lambda:CreateFunction"])
TO_BOSS = allow("sts:AssumeRole", f"{IAM}role/boss")
NO_IAM = {"never": ["iam:Create*"]}
NO_OUTSIDERS = {"trusted_accounts": []}
GUARDS = [NO_IAM, NO_OUTSIDERS, {"within": allow(["s3:*", "sts:*"])}]


def vendor(*documents, **options):
    inline = {f"p{number}": document for number, document in enumerate(documents)}
    return entered_by(trusting(OUTSIDE), "vendor", inline_policies=inline, **options)


BREAK_GLASS = entered_by(trusting(ACCOUNT), "break-glass", managed_policies=[ADMIN])
ETL = entered_by(trusting_service("lambda"), "etl", inline_policies={"data": allow("s3:*")})


def lines(result):
    """Return the sentences of a task's diff that are about paths."""
    text = result["diff"][0].get("prepared", "")
    return [line for line in text.splitlines() if " become " in line or "raise its own" in line]


@pytest.fixture(autouse=True)
def account(tasks):
    tasks([fleet(vendor(), BREAK_GLASS, ETL, role("ci"))])


def test_the_diff_and_the_result_have_the_paths(verdict):
    result = verdict(fleet(vendor(ASSUME), role("ci", inline_policies={"a": PASS})))
    assert lines(result) == [FROM_OUTSIDE, FROM_INSIDE, TO_ETL]
    assert result["access"]["paths"][2] == {
        "source": "role ci",
        "from_outside": False,
        "certain": True,
        "administrator": "",
        "steps": [{"to": "role etl", "arn": f"{IAM}role/etl", "actions": ["iam:PassRole", "lambda:CreateFunction"]}],
    }


@pytest.mark.parametrize("check", [True, False])
@pytest.mark.parametrize("guard", GUARDS)
def test_each_guard_refuses_what_is_newly_reached(sandbox, tasks, guard, check):
    [result] = tasks([vendor(ASSUME)], check=check, guard=guard)
    assert f"guard.{next(iter(guard))} refuses the change: {FROM_OUTSIDE}" in result["msg"]
    assert sandbox.writes == []


def test_a_guard_passes_a_path_that_stays_within_its_limits(verdict):
    passing = role("ci", inline_policies={"a": PASS})
    assert "msg" not in verdict(passing, guard={"never": ["ec2:*"], **NO_OUTSIDERS})
    assert "msg" not in verdict(vendor(ASSUME), guard={"trusted_accounts": [OUTSIDE]})
    assert verdict(passing, guard={"never": ["s3:DeleteObject"]})["msg"].startswith(
        f"guard.never refuses the change: {TO_ETL}. That allows s3:DeleteObject.\n"
    )


def test_what_the_source_has_already_is_not_gained_through_a_path(tasks, verdict):
    tasks([role("ci", inline_policies={"data": allow("s3:*")})])
    result = verdict(role("ci", inline_policies={"data": allow("s3:*"), "a": PASS}), guard={"never": ["s3:*"]})
    assert lines(result) == [TO_ETL]
    assert "msg" not in result


@pytest.mark.parametrize("guard", GUARDS)
def test_a_path_that_was_open_before_refuses_nothing(tasks, verdict, guard):
    tasks([vendor(ASSUME)])
    result = verdict(vendor(allow("sts:AssumeRole")), guard=guard)
    assert "msg" not in result
    assert lines(result) == []


def test_what_the_source_has_through_several_principals_is_not_gained(tasks, verdict):
    def ci(*names):
        assuming = allow("sts:AssumeRole", [f"{IAM}role/{name}" for name in names])
        return role("ci", inline_policies={"a": both(assuming, allow("s3:PutObject"))})

    reader = entered_by(trusting(ACCOUNT), "reader", inline_policies={"a": allow("s3:GetObject")})
    editor = entered_by(trusting(ACCOUNT), "editor", inline_policies={"a": allow(["s3:GetObject", "s3:PutObject"])})
    tasks([reader, editor, ci("reader")])
    result = verdict(ci("reader", "editor"), guard={"never": ["s3:*"]})
    assert lines(result) == ["role ci can become role editor: sts:AssumeRole"]
    assert "msg" not in result


def test_an_outsider_that_is_an_administrator_already_gains_nothing(tasks, verdict):
    trust = when(trusting(OUTSIDE), StringEquals={"sts:ExternalId": "swordfish"})
    tasks([entered_by(trusting(ACCOUNT, OUTSIDE), "break-glass"), entered_by(trust, "vendor")])
    assert "msg" not in verdict(entered_by(trust, "vendor", inline_policies={"a": ASSUME}), guard=NO_OUTSIDERS)


def test_an_uncertain_path_is_shown_and_refuses_nothing(verdict):
    result = verdict(vendor(allow("lambda:UpdateFunctionCode")), guard={"never": ["s3:*"], **NO_OUTSIDERS})
    assert "msg" not in result
    assert lines(result)[1] == (
        "role vendor may become role etl: lambda:UpdateFunctionCode, "
        "uncertain since it needs a function that runs as the role"
    )


def test_a_new_role_for_a_service_is_judged_without_the_account(sandbox, tasks, verdict):
    tasks([vendor(PASS)])
    new = entered_by(trusting_service("lambda"), "new", managed_policies=[ADMIN], create_instance_profile=True)
    assert "msg" not in verdict(new, guard=NO_OUTSIDERS)
    assert LISTING not in sandbox.calls


def test_a_new_administrator_for_a_service_is_judged_alike_in_a_fleet(tasks, verdict):
    tasks([vendor(PASS)])
    new = entered_by(trusting_service("lambda"), "new", managed_policies=[ADMIN])
    assert "msg" not in verdict(fleet(new, vendor(PASS, TO_BOSS)), guard=NO_OUTSIDERS)


def test_an_exemption_spares_who_gains_and_not_what_is_reached(verdict):
    def message(subject):
        return verdict(vendor(ASSUME), guard={**NO_IAM, "exempt": [{"subject": subject, "reason": "r"}]}).get("msg")

    assert FROM_OUTSIDE in message("role break-glass")
    assert FROM_INSIDE in message(f"account {OUTSIDE}")
    assert message("role vendor") is None


def test_naming_a_role_in_a_trust_that_has_its_account_is_wider(verdict):
    naming = entered_by(trusting(ACCOUNT, f"{IAM}role/vendor"), "break-glass")
    assert verdict(naming)["access"]["verdict"] == "wider"
    assert FROM_OUTSIDE in verdict(naming, guard={"no_new_access": True})["msg"]


def test_never_counts_what_a_new_outsider_reaches(verdict):
    opening = entered_by(trusting(ACCOUNT, "888888888888"), "break-glass")
    assert "account 888888888888 can become an administrator" in verdict(opening, guard=NO_IAM)["msg"]


def denying_all_but(*accounts):
    anyone = trusting("*")["Statement"][0]
    others = {"StringNotEquals": {"aws:PrincipalAccount": list(accounts)}}
    return policy(anyone, {**anyone, "Effect": "Deny", "Condition": others})


def test_outsiders_who_differ_only_by_a_deny_are_told_apart(tasks, verdict):
    partner, stranger = denying_all_but("222222222222"), denying_all_but(OUTSIDE)
    tasks([entered_by(partner, "partner"), entered_by(stranger, "vendor")])
    assuming = entered_by(stranger, "vendor", inline_policies={"a": ASSUME})
    assert "role vendor -> role break-glass" in verdict(assuming, guard={"trusted_accounts": ["222222222222"]})["msg"]


def test_loosening_a_deny_in_a_trust_opens_a_path(tasks, verdict):
    tasks([entered_by(denying_all_but("222222222222"), "break-glass")])
    loosened = entered_by(denying_all_but("222222222222", OUTSIDE), "break-glass")
    assert "can become an administrator: role break-glass" in verdict(loosened, guard=NO_IAM)["msg"]


def attaching(arn):
    return when(allow("iam:AttachRolePolicy", f"{IAM}role/vendor"), ArnLike={"iam:PolicyARN": arn})


READING = managed(policy=allow("s3:GetObject"))
OPENED_UP = managed(policy=allow("*"))
DELEGATED = when(
    allow(["iam:CreateRole", "iam:PutRolePolicy"], f"{IAM}role/app-*"), StringEquals={"iam:PermissionsBoundary": SHARED}
)
LIFT = allow("iam:DeleteRolePermissionsBoundary", f"{IAM}role/vendor")
# Tasks that are there already, and one after which the vendor can give itself more.
RAISES = {
    "a boundary for delegates widens": ([READING, vendor(DELEGATED)], OPENED_UP),
    "a boundary that a delegate holds widens": (
        [READING, vendor(DELEGATED), role("app-1", boundary=SHARED)],
        OPENED_UP,
    ),
    "a policy that may be attached widens": ([READING, vendor(attaching(SHARED))], OPENED_UP),
    "a policy may be made and attached": ([], vendor(allow("iam:CreatePolicy"), attaching(f"{IAM}policy/team-*"))),
    "a policy of AWS that nobody holds may be attached": ([], vendor(attaching(POWER_USER))),
    "a policy lands behind a boundary that may be lifted": (
        [managed(policy=LIFT), vendor(LIFT, boundary=SHARED)],
        vendor(LIFT, boundary=SHARED, managed_policies=[ADMIN]),
    ),
    "a user appears who may be taken over": (
        [vendor(allow("iam:CreateAccessKey", f"{IAM}user/svc-*"))],
        Task("iam_user", {"name": "svc-data", "inline_policies": {"a": allow("s3:*")}}),
    ),
}


@pytest.mark.parametrize(("existing", "change"), RAISES.values(), ids=RAISES)
def test_a_change_to_what_an_old_step_leads_to_opens_a_path(tasks, verdict, existing, change):
    tasks(existing)
    message = verdict(change, guard=NO_OUTSIDERS)["msg"]
    assert message.startswith(f"guard.trusted_accounts refuses the change: account {OUTSIDE} can ")


def test_a_role_with_an_instance_profile_is_called_a_role(aws, verdict):
    create_profile(aws, "hosts")
    result = verdict(role("ci", inline_policies={"a": ASSUME}, instance_profiles=["hosts"]))
    assert lines(result) == [
        "role ci can become an administrator: role break-glass (AdministratorAccess)",
        "instance profile hosts can become an administrator: role ci -> role break-glass (AdministratorAccess)",
    ]


def group(**options):
    return Task("iam_group", {"name": "ops", **options})


def user(**options):
    return Task("iam_user", {"name": "ann", **options})


def stacks(*listed):
    entries = [{**task.options, "stack_name": f"s{number}"} for number, task in enumerate(listed)]
    return Task("cloudformation_stacks", {"stacks": entries})


def stack_admin(**properties):
    return stack_role(AssumeRolePolicyDocument=trusting(ACCOUNT), ManagedPolicyArns=[ADMIN], **properties)


EXEMPT = {**NO_IAM, "exempt": [{"subject": f"role {name}*", "reason": "r"} for name in ("boss", "host")]}
HOST = entered_by(trusting_service("ec2"), "host", managed_policies=[ADMIN])
GITHUB_ROLE = entered_by(github_trust("repo:o/r:pull_request"), "deploy", inline_policies={"a": ASSUME})
# Tasks that are there already, then a playbook whose last task opens a path, and words of that path.
SEQUENCES = {
    "a managed policy": (
        [managed(policy=allow("s3:*")), vendor(managed_policies=[SHARED])],
        [managed(policy=ASSUME)],
        FROM_OUTSIDE,
    ),
    "a lifted Deny": ([vendor(ASSUME, deny("sts:*"))], [vendor(ASSUME)], FROM_OUTSIDE),
    "a lifted boundary": (
        [managed(policy=allow("s3:*")), vendor(ASSUME, boundary=SHARED)],
        [vendor(ASSUME, boundary="")],
        FROM_OUTSIDE,
    ),
    "a user joins": ([], [group(inline_policies={"a": ASSUME}), user(groups=["ops"])], "user ann can become an"),
    "a group takes a user": (
        [user()],
        [group(inline_policies={"a": ASSUME}), group(users=["ann"])],
        "user ann can become an",
    ),
    "a provider": ([GITHUB_ROLE], [PROVIDER], "GitHub subject repo:o/r:pull_request can become an administrator"),
    "an instance profile": (
        [HOST, vendor(allow(["iam:PassRole", "ec2:RunInstances"]))],
        [Task("iam_role", {**HOST.options, "instance_profiles": ["hosts"]})],
        "role host (AdministratorAccess) by iam:PassRole and ec2:RunInstances",
    ),
    "the target first": (
        [],
        [entered_by(trusting(ACCOUNT), "boss", managed_policies=[ADMIN]), vendor(TO_BOSS)],
        "role vendor -> role boss",
    ),
    "the target last": (
        [],
        [vendor(TO_BOSS), entered_by(trusting(ACCOUNT), "boss", managed_policies=[ADMIN])],
        "role vendor -> role boss",
    ),
    "a stack makes the target": (
        [],
        [vendor(TO_BOSS), deploying(Boss=stack_admin(RoleName="boss"))],
        "role vendor -> role Boss in stack app",
    ),
    "a stack made the target": (
        [],
        [deploying(Boss=stack_admin(RoleName="boss")), vendor(TO_BOSS)],
        "role vendor -> role boss",
    ),
    "a task adds to a stack's role": ([], [deploying(["Role"], Role=stack_role()), adding(ASSUME)], "break-glass"),
    "within a stack": (
        [],
        [deploying(Boss=stack_admin(), App=stack_role(allow("sts:AssumeRole", {"Fn::GetAtt": ["Boss", "Arn"]})))],
        "role App in stack app can become an administrator: role Boss in stack app (AdministratorAccess). That",
    ),
    "across stacks": (
        [],
        [stacks(deploying(Boss=stack_admin(RoleName="boss")), deploying(App=stack_role(TO_BOSS)))],
        "role App in stack s1 can become an administrator: role boss",
    ),
}


@pytest.mark.parametrize("check", [True, False])
@pytest.mark.parametrize(("existing", "playbook", "words"), SEQUENCES.values(), ids=SEQUENCES)
def test_a_path_is_found_whichever_task_completes_it(tasks, existing, playbook, words, check):
    tasks(existing)
    results = tasks(playbook, check=check, guard=EXEMPT)
    assert len(results) == len(playbook)
    assert words in results[-1]["msg"]


@pytest.mark.parametrize(("existing", "playbook", "words"), SEQUENCES.values(), ids=SEQUENCES)
def test_a_reviewed_path_is_applied(tasks, reviewed, existing, playbook, words):
    tasks(existing)
    approved = reviewed(*playbook)
    assert any("paths" in judgement for record in approved for judgement in record["access"])
    assert [result.get("msg") for result in tasks(playbook, approved=approved)] == [None] * len(playbook)


@pytest.mark.parametrize("check", [True, False])
def test_a_run_of_fifty_such_changes_lists_the_account_once(sandbox, clock, run, check):
    calls = []
    for number in range(50):
        clock.sleep(1)
        trust = trusting(f"{IAM}role/r{number - 1}" if number else OUTSIDE)
        given = entered_by(trust, f"r{number}").options
        result = run("iam_role", check=check, diff=True, same_run=number > 0, **given)
        calls += sandbox.calls
    assert calls.count(LISTING) == 1
    assert len(calls) < 50 * 12
    assert lines(result)[0].startswith("account 999999999999 can become role r49: role r0 -> role r1 -> ")


def test_a_listing_is_not_trusted_beyond_its_span(aws, run):
    run("iam_role", diff=True, briefing={"span": "first"}, **vendor(TO_BOSS).options)
    aws("iam").create_role(RoleName="other", AssumeRolePolicyDocument=json.dumps(trusting(ACCOUNT)))
    widened = vendor(allow("sts:AssumeRole", f"{IAM}role/other")).options
    assert lines(run("iam_role", diff=True, same_run=True, briefing={"span": "second"}, **widened)) != []


def test_a_kept_listing_follows_the_runs_writes_to_policies_and_groups(sandbox, clock, tasks, run):
    tasks([managed(policy=allow("s3:*")), group(managed_policies=[SHARED]), user()])
    playbook = [vendor(TO_BOSS), managed(policy=ASSUME), group(users=["ann"]), vendor(allow("iam:CreateAccessKey"))]
    listings = 0
    for number, (module, options) in enumerate(playbook):
        clock.sleep(1)
        result = run(module, diff=True, same_run=number > 0, **options)
        listings += sandbox.calls.count(LISTING)
    assert "role vendor -> user ann by iam:CreateAccessKey -> role break-glass" in lines(result)[0]
    assert listings == 1


def test_a_change_without_a_step_does_not_list_the_account(sandbox, verdict):
    verdict(vendor(allow("s3:*"), description="b"), guard=NO_OUTSIDERS)
    assert not {LISTING, "iam:ListRoles"} & set(sandbox.calls)


@pytest.mark.parametrize("denied", [LISTING, "iam:ListRoles"])
def test_an_account_that_cannot_be_read_is_said_to_be_unchecked_and_a_guard_refuses(sandbox, verdict, denied):
    sandbox.on(denied, faults.deny)
    result, why = verdict(vendor(ASSUME)), f"not checked, since this caller may not call {denied}"
    assert result["access"]["caveats"] == [{"subject": "role vendor", "reason": f"paths were {why}"}]
    assert denied not in result["required_permissions"]
    for guard in GUARDS:
        assert f"the paths that role vendor opens were {why}" in verdict(vendor(ASSUME), guard=guard)["msg"]
    assert "msg" not in verdict(vendor(allow("lambda:UpdateFunctionCode")), guard=NO_IAM)
    assert "msg" not in verdict(vendor(ASSUME), guard={"never": []})


def test_a_stacks_role_that_is_known_only_from_its_template_is_unchecked(verdict):
    conditional = {**stack_role(ASSUME), "Condition": "On"}
    body = deploying(parameters={"Key": {"Type": "String", "NoEcho": True, "Default": "swordfish"}}, App=conditional)
    body.options["template_body"]["Conditions"] = {"On": {"Fn::Equals": [{"Ref": "Key"}, "x"]}}
    assert "role App in stack app" in verdict(body, guard=NO_IAM)["msg"]


def put(name, document):
    return lambda iam: iam.put_role_policy(RoleName=name, PolicyName="new", PolicyDocument=json.dumps(document))


def make_function_role(iam):
    iam.create_role(RoleName="later", AssumeRolePolicyDocument=json.dumps(trusting_service("lambda")))


def trust_outsider(iam):
    iam.update_assume_role_policy(
        RoleName="etl",
        PolicyDocument=json.dumps(both(trusting_service("lambda"), trusting(OUTSIDE))),
    )


@pytest.mark.parametrize(
    ("drift", "words"),
    [
        (put("etl", allow("kms:*")), "inline policy new of role etl is new"),
        (trust_outsider, "trust policy of role etl differs"),
        (make_function_role, "it now opens a path from role ci to role later"),
    ],
)
def test_an_approved_plan_is_refused_if_its_paths_lead_elsewhere_now(sandbox, aws, tasks, reviewed, drift, words):
    passing = role("ci", inline_policies={"a": PASS})
    approved = reviewed(passing)
    drift(aws("iam"))
    assert words in tasks([passing], approved=approved)[0]["msg"]
    assert sandbox.writes == []


def test_an_approved_plan_pins_the_boundary_that_limits_a_raise(aws, tasks, reviewed):
    tasks([READING])
    approved = reviewed(vendor(DELEGATED))
    aws("iam").create_policy_version(PolicyArn=SHARED, PolicyDocument=json.dumps(allow("*")), SetAsDefault=True)
    assert (
        "AWS has changed since the review (document of policy shared differs"
        in tasks([vendor(DELEGATED)], approved=approved)[0]["msg"]
    )


def test_an_approved_plan_pins_the_group_that_a_user_may_join(aws, tasks, reviewed):
    tasks([group(inline_policies={"a": allow("s3:GetObject")}), user()])
    joining = user(inline_policies={"a": allow("iam:AddUserToGroup", f"{IAM}group/ops")})
    approved = reviewed(joining)
    aws("iam").attach_group_policy(GroupName="ops", PolicyArn=ADMIN)
    assert f"managed policy {ADMIN} of group ops is new" in tasks([joining], approved=approved)[0]["msg"]


def test_a_target_that_the_review_could_not_know_is_applied(tasks, reviewed):
    def assuming(name):
        return role("ci", inline_policies={"a": allow("sts:AssumeRole", f"{IAM}role/{name}")})

    tasks([entered_by(trusting(ACCOUNT), "reader")])
    approved = reviewed(assuming("known-after-apply"))
    assert tasks([assuming("reader")], approved=approved)[0].get("msg") is None


def test_drift_on_a_later_tasks_path_is_found_before_the_first_write(sandbox, aws, tasks, reviewed):
    playbook = [role("first"), role("ci", inline_policies={"a": PASS})]
    approved = reviewed(*playbook)
    put("etl", allow("kms:*"))(aws("iam"))
    assert "role etl (inline policy new is new)" in tasks(playbook, approved=approved)[0]["msg"]
    assert sandbox.writes == []


def test_an_approved_plan_is_refused_if_it_opens_a_path_where_the_review_saw_none(aws, tasks, reviewed):
    approved = reviewed(vendor(TO_BOSS))
    aws("iam").create_role(RoleName="boss", AssumeRolePolicyDocument=json.dumps(trusting(ACCOUNT)))
    assert "it now opens a path from role vendor to role boss" in tasks([vendor(TO_BOSS)], approved=approved)[0]["msg"]


def test_an_approved_plan_does_not_rest_on_principals_off_its_paths(aws, tasks, reviewed):
    approved = reviewed(vendor(ASSUME))
    put("etl", allow("kms:*"))(aws("iam"))
    assert tasks([vendor(ASSUME)], approved=approved)[0].get("msg") is None


def test_a_run_must_be_able_to_check_the_paths_that_its_review_checked(sandbox, tasks, reviewed):
    checked = reviewed(vendor(ASSUME))
    sandbox.on(LISTING, faults.deny)
    unchecked = reviewed(vendor(ASSUME))
    assert "can no longer be checked" in tasks([vendor(ASSUME)], approved=checked)[0]["msg"]
    sandbox.heal()
    assert tasks([vendor(ASSUME)], approved=unchecked)[0].get("msg") is None


def test_a_review_has_no_value_from_the_policies_of_others(tasks, reviewed):
    trust = trusting(ACCOUNT)
    trust["Statement"][0]["Condition"] = {
        "StringEquals": {"sts:ExternalId": "swordfish", "aws:SourceVpc": "vpc-marlin"}
    }
    tasks([entered_by(trust, "break-glass")])
    text = json.dumps(reviewed(vendor(ASSUME)))
    assert "aws:SourceVpc" in text
    assert "swordfish" not in text
    assert "marlin" not in text


@pytest.mark.parametrize("check", [True, False])
@pytest.mark.parametrize(
    "last",
    [
        Task("iam_role", {"name": "deploy", "inline_policies": {"a": PASS}, "purge_inline_policies": False}),
        Task("iam_access_info", {"action": "sqs:SendMessage", "trusted_accounts": []}),
    ],
    ids=["a change", "an audit"],
)
def test_a_secret_parameter_in_an_outsiders_name_reaches_no_review(tasks, notes, last, check):
    trust = github_trust({"Fn::Sub": "repo:o/${Key}:pull_request"})
    deploy = stack_role(allow("sqs:*"), RoleName="deploy", AssumeRolePolicyDocument=trust)
    stack = deploying(parameters={"Key": {"Type": "String", "NoEcho": True}}, Deploy=deploy)
    stack.options["template_parameters"] = {"Key": "swordfish"}
    tasks([stack])
    tasks([stack, last], check=check, reported=True)
    text = json.dumps(notes, default=str)
    assert "a caller whom role deploy trusts" in text
    assert "swordfish" not in text
