"""An approved plan is a contract: all that its verdicts rested on is pinned, and what was reviewed applies."""

import json

import pytest

from tests.functional.policy_holders import NAMED
from tests.functional.reviews import (
    ADMIN,
    PROVIDER,
    SHARED,
    WIDENED,
    Task,
    adding,
    deploying,
    fleet,
    managed,
    role,
    stack,
    stack_policy,
    stack_role,
)
from tests.functional.subjects import SUBJECTS
from tests.sandbox import faults
from tests.support import (
    ACCOUNT,
    allow,
    create_key,
    create_profile,
    create_role,
    deny,
    github_trust,
    granting,
    queue,
    template,
    trusting,
)

UNKNOWN = "known-after-apply"
QUEUE = stack(template_body=template(outputs={"Arn": {"Value": {"Fn::GetAtt": ["Queue", "Arn"]}}}))
FIRST = role("first")


def messages(results):
    return [result["msg"] for result in results if result.get("failed")]


@pytest.fixture
def refusal(sandbox, tasks):
    """Apply the tasks, of which the last is refused before it writes."""

    def refusal(approved, *listed):
        results = tasks(listed, approved=approved)
        assert len(results) == len(listed)
        assert sandbox.writes == []
        return results[-1]["msg"]

    return refusal


def test_a_policy_that_was_to_be_narrowed_to_a_new_queue_is_not_attached_without_that(tasks, reviewed, refusal):
    tasks([managed(policy=allow("*"))])
    narrowing = Task("iam_managed_policy", lambda outputs: managed(policy=allow("sqs:*", outputs["Arn"])).options)
    listed = [QUEUE, narrowing, role(managed_policies=[SHARED])]
    approved = reviewed(*listed)
    assert "document of policy shared differs" in refusal(approved, QUEUE, listed[2])
    assert messages(tasks(listed, approved=approved)) == []


@pytest.mark.parametrize("holders", [[], ["web"]])
def test_a_policy_that_has_got_another_holder_is_not_widened(aws, tasks, reviewed, refusal, holders):
    tasks([managed(policy=allow("s3:GetObject")), *(role(name, managed_policies=[SHARED]) for name in holders)])
    approved = reviewed(FIRST, WIDENED)
    aws("iam").create_user(UserName="eve")
    aws("iam").attach_user_policy(UserName="eve", PolicyArn=SHARED)
    assert "policy shared (it now also affects user eve)" in refusal(approved, FIRST)
    assert "it now also affects user eve" in refusal(approved, WIDENED)


@pytest.mark.parametrize(
    ("skipped", "problem"),
    [
        (role(managed_policies=[]), "it now also affects role web"),
        (role(inline_policies={"stop": deny("s3:Put*")}), "inline policy stop of role web is gone"),
        (role(assume_role_policy_document=trusting(ACCOUNT)), "trust policy of role web differs"),
    ],
    ids=["detach", "deny", "trust"],
)
def test_a_policy_is_not_widened_without_the_earlier_write_to_its_holder(tasks, reviewed, refusal, skipped, problem):
    tasks([managed(policy=allow("s3:GetObject")), role(managed_policies=[SHARED])])
    assert problem in refusal(reviewed(skipped, WIDENED), WIDENED)


def test_a_provider_is_not_made_for_a_role_that_has_come_to_trust_it(tasks, reviewed, refusal):
    approved = reviewed(PROVIDER)
    tasks([role(assume_role_policy_document=github_trust("repo:octo/shop:pull_request"))])
    assert "it now also affects role web" in refusal(approved, PROVIDER)


def test_a_stack_does_not_drop_a_deny_from_a_role_that_has_got_more(aws, tasks, reviewed, refusal):
    tasks([deploying(Role=stack_role(deny("iam:*"), RoleName="worker"))])
    dropping = deploying(Role=stack_role(RoleName="worker"))
    approved = reviewed(FIRST, dropping)
    aws("iam").attach_role_policy(RoleName="worker", PolicyArn=ADMIN)
    assert f"managed policy {ADMIN} of role worker is new" in refusal(approved, dropping)
    assert f"role worker (managed policy {ADMIN} is new)" in refusal(approved, FIRST)


def test_holders_that_the_review_read_must_be_readable(sandbox, tasks, reviewed, refusal):
    tasks([managed(policy=allow("s3:GetObject")), role(managed_policies=[SHARED])])
    approved = reviewed(WIDENED)
    sandbox.on("iam:ListEntitiesForPolicy", faults.deny)
    sandbox.on("iam:ListRoles", faults.deny)
    assert "its policies can no longer be read" in refusal(approved, WIDENED)
    judged_alone = reviewed(WIDENED)
    sandbox.heal()
    assert messages(tasks([WIDENED], approved=judged_alone)) == []


def with_list(value, resource):
    body = template({"Arns": {"Type": "CommaDelimitedList"}}, Holder=resource)
    return stack(template_body=body, template_parameters={"Arns": value})


@pytest.mark.parametrize(
    "resource",
    [
        stack_role(allow("s3:GetObject", {"Ref": "Arns"})),
        queue(Tags=[{"Key": "a", "Value": {"Fn::Join": [" ", {"Ref": "Arns"}]}}]),
    ],
    ids=["role", "queue"],
)
def test_an_unknown_item_of_a_list_parameter_stays_one_item(tasks, reviewed, refusal, resource):
    approved = reviewed(with_list(f"arn:aws:s3:::{UNKNOWN}/logs/*", resource))
    assert "parameter Arns" in refusal(approved, with_list("arn:aws:s3:::a,*,arn:aws:s3:::b/logs/*", resource))
    assert messages(tasks([with_list("arn:aws:s3:::a/logs/*", resource)], approved=approved)) == []


@pytest.mark.parametrize("value", [UNKNOWN, f"{UNKNOWN},{UNKNOWN}"])
def test_a_list_parameter_that_is_unknown_takes_its_list(tasks, reviewed, value):
    resource = stack_role(allow("s3:GetObject", {"Ref": "Arns"}))
    approved = reviewed(with_list(value, resource))
    assert messages(tasks([with_list("arn:aws:s3:::a/*,arn:aws:s3:::b/*", resource)], approved=approved)) == []


def test_an_unknown_value_is_not_left_out_doubled_or_a_wildcard(tasks, reviewed, refusal):
    tasks([role()])
    approved = reviewed(role(boundary=UNKNOWN, tags={"a": "b"}))
    assert "boundary would not end as reviewed" in refusal(approved, role(tags={"a": "b"}))
    approved = reviewed(role(tags={f"{UNKNOWN}-team": "x"}))
    assert "would not end as reviewed" in refusal(approved, role(tags={"a-team": "x", "b-team": "x"}))
    approved = reviewed(role(inline_policies={"a": allow("sqs:*", UNKNOWN)}))
    assert "with another PolicyDocument" in refusal(approved, role(inline_policies={"a": allow("sqs:*", "*")}))


def test_a_record_with_an_unknown_name_covers_one_resource(aws, reviewed, refusal):
    def key_policy(key):
        return Task("kms_key_policy", {"key_id": key, "policy": granting("kms:*", ACCOUNT, Resource="*")})

    approved = reviewed(key_policy(UNKNOWN))
    first, second = (key_policy(create_key(aws)["KeyId"]) for _key in range(2))
    assert "an earlier task of this run has made this change already" in refusal(approved, first, second)


def test_a_record_is_used_once(tasks, reviewed, refusal):
    tasks([role(managed_policies=[])])
    grant, revoke = role(managed_policies=[ADMIN]), role(managed_policies=[])
    assert "has made this change already" in refusal(reviewed(grant, revoke), grant, revoke, grant)


def test_a_task_that_failed_can_be_tried_again_in_the_same_run(sandbox, run, reviewed):
    task = role(managed_policies=[ADMIN])
    briefing = {"approved": reviewed(task)}
    sandbox.on("iam:AttachRolePolicy", faults.error("Refused"), times=1)
    run(task.module, **task.options, briefing=briefing, fails="(Refused)")
    assert run(task.module, **task.options, briefing=briefing, same_run=True)["changed"]


def test_a_run_that_was_cut_off_after_two_tasks_on_one_role_goes_on(tasks, reviewed):
    tasks([role(tags={"k": "a"})])
    listed = [role(tags={"k": "b"}), role(tags={"k": "c"}), FIRST]
    approved = reviewed(*listed)
    tasks(listed[:2], approved=approved)
    assert messages(tasks(listed, approved=approved)) == []


DRIFTS = {
    **{kind: {"tags": {"by": "hand"}} for kind in SUBJECTS},
    "key": {"policy": granting("kms:*", ACCOUNT, Resource="*", Sid="ByHand")},
    "file system": {"policy": granting("e:C", ACCOUNT)},
    **{kind: {"policy": granting("e:C", ACCOUNT, Resource="*")} for kind in NAMED},
    "group": {"managed_policies": [ADMIN]},
    "instance": {"instance_profile": "c"},
}


@pytest.mark.parametrize("later_writes", [True, False])
@pytest.mark.parametrize("kind", SUBJECTS)
def test_drift_in_any_later_resource_stops_the_run_before_its_first_write(
    aws, tasks, reviewed, refusal, kind, later_writes
):
    subject = SUBJECTS[kind]
    for profile in "abc":
        create_profile(aws, profile)
    names = subject.arrange(aws, "subject")
    stages = list(subject.stages.values())
    if len(stages) == 1:
        stages.insert(0, {"policy": granting("kms:*", ACCOUNT, Resource="*", Sid="Theirs")})
    first, second = (Task(subject.module, {**names, **options}) for options in stages[:2])
    tasks([first])
    approved = reviewed(FIRST, second if later_writes else first)
    # Neither the reviewed start nor the reviewed end.
    other = DRIFTS.get(kind) if later_writes else stages[1]
    tasks([Task(subject.module, {**names, **stages[0], **other})])
    assert "Nothing was written there" in refusal(approved, FIRST)


def test_a_policy_that_a_later_task_attaches_is_checked_before_the_first_write(tasks, reviewed, refusal):
    tasks([managed(policy=allow("s3:GetObject"))])
    approved = reviewed(FIRST, role(managed_policies=[SHARED]))
    tasks([WIDENED])
    assert "policy shared (document differs)" in refusal(approved, FIRST)


def test_what_a_converged_task_leaves_alone_is_no_drift(aws, tasks, reviewed):
    tasks([role(description="a")])
    approved = reviewed(FIRST, role())
    tasks([role(description="b", managed_policies=[ADMIN], tags={"a": "b"})])
    assert messages(tasks([FIRST, role()], approved=approved)) == []


def test_the_account_is_checked_once_in_bulk_and_not_by_a_run_that_writes_nothing(sandbox, aws, tasks, reviewed):
    for number in range(30):
        create_role(aws, f"r{number}")
    listed = [FIRST, role("second"), fleet(*(role(f"r{number}") for number in range(30)))]
    approved = reviewed(*listed)
    tasks(listed[:1], approved=approved)
    assert len(sandbox.calls) < 12
    tasks([listed[0]], approved=approved)
    assert "iam:ListRoles" not in sandbox.calls
    tasks([role("first", state="absent")])
    tasks(listed[:2], approved=approved)
    assert "iam:GetAccountAuthorizationDetails" not in sandbox.calls


def test_a_task_that_may_not_read_another_resource_says_so_and_goes_on(sandbox, tasks, reviewed):
    approved = reviewed(FIRST, QUEUE)
    sandbox.allowed = ["iam:*"]
    [result] = tasks([FIRST], approved=approved)
    assert result["changed"]
    assert "may not read stack app" in result["warnings"][0]


@pytest.mark.parametrize("names", [({}, {}), ({"ManagedPolicyName": "a"}, {"ManagedPolicyName": "b"})])
def test_a_role_attaches_two_policies_of_a_new_stack(aws, tasks, reviewed, names):
    sending = allow("sqs:SendMessage", {"Fn::GetAtt": ["Queue", "Arn"]})
    policies = {"A": stack_policy(sending, **names[0]), "B": stack_policy(allow("s3:GetObject"), **names[1])}
    holder = Task("iam_role", lambda outputs: role(managed_policies=[outputs["A"], outputs["B"]]).options)
    listed = [deploying(["A", "B"], Queue=queue(), **policies), holder]
    approved = reviewed(*listed)
    assert {entry["actions"][0] for entry in approved[1]["access"][0]["gained"]} == {"sqs:SendMessage", "s3:GetObject"}
    assert messages(tasks(listed, approved=approved)) == []
    assert len(aws("iam").list_attached_role_policies(RoleName="web")["AttachedPolicies"]) == 2


def test_a_role_attaches_two_policies_that_are_wholly_unknown(tasks, reviewed):
    approved = reviewed(role(managed_policies=[UNKNOWN, UNKNOWN]))
    tasks([managed("a", policy=allow("s3:A")), managed("b", policy=allow("s3:B"))])
    assert messages(tasks([role(managed_policies=["a", "b"])], approved=approved)) == []


@pytest.mark.parametrize("name", [{}, {"RoleName": "worker"}], ids=["generated", "named"])
def test_a_stack_makes_a_role_and_a_task_adds_to_it(tasks, reviewed, name):
    sending = allow("sqs:SendMessage", {"Fn::GetAtt": ["Queue", "Arn"]})
    made = stack_role(sending, Description="d", MaxSessionDuration=7200, Tags=[{"Key": "a", "Value": "b"}], **name)
    listed = [stack(**deploying(["Role"], Queue=queue(), Role=made).options, tags={"c": "d"}), adding(allow("s3:*"))]
    approved = reviewed(*listed)
    assert [record["status"] for record in approved] == ["ok", "ok"]
    assert messages(tasks(listed, approved=approved)) == []


def with_secret(document, value=None, **declaration):
    parameters = {"P": {"Type": "String", "NoEcho": True, **declaration}}
    options = deploying(parameters=parameters, Role=stack_role(document)).options
    return stack(**options, template_parameters={"P": value} if value else {})


def test_nothing_in_a_plan_depends_on_a_secret_that_is_also_in_a_policy(reviewed, tasks):
    def with_bucket(secret):
        return with_secret(allow("s3:GetObject", [f"arn:aws:s3:::{secret}/*", {"Fn::If": ["C", secret, "b"]}]), secret)

    def simple(secret):
        return with_secret(allow("s3:GetObject", f"arn:aws:s3:::{secret}/*"), secret)

    assert reviewed(with_bucket("swordfish")) == reviewed(with_bucket("correct-horse"))
    approved = reviewed(simple("swordfish"))
    assert approved == reviewed(simple("correct-horse"))
    assert messages(tasks([simple("battery-staple")], approved=approved)) == []


@pytest.mark.parametrize(
    ("secret", "document"),
    [
        ("iam:*", allow("iam:*")),
        ("/*", allow("s3:GetObject", "arn:aws:s3:::logs /*")),
        ("999999999999", allow("sts:AssumeRole", "arn:aws:iam::999999999999:role/admin")),
    ],
)
def test_a_mask_never_hides_a_grant(tasks, reviewed, secret, document):
    [record] = reviewed(with_secret(document, Default=secret))
    assert secret in json.dumps(record["access"])
    assert "****" not in json.dumps(record["access"])
    [result] = tasks([with_secret(document, secret)], check=True, reported=True)
    assert "masking it would hide the grant" in result["msg"]
    assert secret not in result["msg"]


def with_external_id(value):
    trust = trusting("999999999999")
    trust["Statement"][0]["Condition"] = {"StringEquals": {"sts:ExternalId": value}}
    return trust


@pytest.mark.parametrize(
    "options", [{}, {"tags": {"a": "b"}}, {"managed_policies": [ADMIN]}], ids=["converged", "tagged", "widened"]
)
def test_a_plan_says_nothing_of_an_external_id_that_its_task_only_reads(tasks, reviewed, options):
    plans = []
    for value in ("swordfish", "correct-horse"):
        tasks([role(assume_role_policy_document=with_external_id(value))], no_log=True)
        plans.append(reviewed(Task("iam_role", {"name": "web", **options})))
    assert plans[0] == plans[1]
    assert messages(tasks([Task("iam_role", {"name": "web", **options})], approved=plans[1])) == []
