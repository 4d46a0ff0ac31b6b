"""Approval goes by outcome: what was reviewed applies in any harmless order, and nothing unseen is overwritten."""

import itertools
import json

import pytest
from ansible_collections.steady.aws.plugins.module_utils._values.parallel import Once

from tests.functional.many_stacks import link, output
from tests.functional.reviews import ADMIN, Task, deploying, entered_by, fleet, role, stack, stack_policy, stack_role
from tests.support import (
    ACCOUNT,
    IAM,
    allow,
    create_bucket,
    create_key,
    deny,
    granting,
    policy,
    template,
    trusting,
    trusting_service,
    when,
)

UNKNOWN = "known-after-apply"
OBJECTS = "arn:aws:s3:::logs/*"
READER = {
    "Sid": "Reader",
    "Effect": "Allow",
    "Principal": {"AWS": ACCOUNT},
    "Action": "s3:GetObject",
    "Resource": OBJECTS,
}
EMERGENCY = {**READER, "Sid": "Emergency", "Effect": "Deny", "Principal": "*"}
OUTSIDE = {**READER, "Sid": "Outside", "Principal": {"AWS": "999999999999"}}


def failures(results):
    return [result["msg"] for result in results if result.get("failed")]


def on_bucket(*statements, bucket="logs", **options):
    return Task("s3_bucket_policy", {"bucket": bucket, "policy": policy(*statements), **options})


def own(*statements, **options):
    return on_bucket(*statements, purge_statements=False, **options)


def many(*entries):
    return Task("cloudformation_stacks", {"stacks": list(entries)})


@pytest.fixture
def refusal(sandbox, tasks):
    def refusal(approved, *listed):
        [message] = failures(tasks(listed, approved=approved))
        assert sandbox.writes == []
        return message

    return refusal


def test_an_unknown_name_stands_for_a_bucket_only_while_that_has_no_policy_to_lose(aws, tasks, reviewed, refusal):
    create_bucket(aws, "logs")
    approved = reviewed(on_bucket(READER, bucket=UNKNOWN))
    tasks([on_bucket(EMERGENCY)])

    assert "(statement Emergency is new)" in refusal(approved, on_bucket(READER))

    aws("s3").delete_bucket_policy(Bucket="logs")
    assert tasks([on_bucket(READER)], approved=approved)[0]["changed"]


def test_so_it_does_for_a_key_whose_policy_is_the_default(aws, tasks, reviewed, refusal):
    def of_key(key, sid):
        return Task("kms_key_policy", {"key_id": key, "policy": granting(["kms:*", sid], ACCOUNT, Resource="*")})

    approved = reviewed(of_key(UNKNOWN, "kms:A"))
    plain, guarded = (create_key(aws)["KeyId"] for _key in range(2))
    tasks([of_key(guarded, "s3:B")])

    assert "is new" in refusal(approved, of_key(guarded, "kms:A"))
    assert tasks([of_key(plain, "kms:A")], approved=approved)[0]["changed"]


def test_a_stack_overwrites_no_statement_that_has_come_since_the_review(aws, tasks, reviewed, refusal):
    def with_policy(statement, bucket="logs"):
        properties = {"Bucket": {"Ref": "Name"}, "PolicyDocument": policy(statement)}
        body = template(
            {"Name": {"Type": "String"}}, Policy={"Type": "AWS::S3::BucketPolicy", "Properties": properties}
        )
        return stack(template_body=body, template_parameters={"Name": bucket})

    create_bucket(aws, "logs")
    by_name, unnamed = (reviewed(with_policy(READER, name)) for name in ("logs", UNKNOWN))
    tasks([own(EMERGENCY)])

    for approved in (by_name, unnamed):
        assert "statement Emergency of bucket logs is new" in refusal(approved, with_policy(READER))

    aws("s3").delete_bucket_policy(Bucket="logs")
    assert failures(tasks([with_policy(READER)], approved=unnamed)) == []


def test_a_repeat_does_not_restore_a_policy_that_only_the_deployed_template_had(aws, tasks, reviewed, refusal):
    properties = {"Bucket": "logs", "PolicyDocument": policy(OUTSIDE)}
    opening = {"Type": "AWS::S3::BucketPolicy", "Properties": properties}
    queue, topic = {"Type": "AWS::SQS::Queue"}, {"Type": "AWS::SNS::Topic"}
    create_bucket(aws, "logs")
    tasks([deploying(Policy=opening, Queue=queue), on_bucket(READER)])
    playbook = [deploying(Policy=opening, Queue=queue, Topic=topic), deploying(Queue=queue)]
    approved = reviewed(*playbook)
    assert failures(tasks(playbook, approved=approved)) == []

    assert "it now also affects bucket logs" in refusal(approved, *playbook)


def test_a_deny_is_not_lifted_from_an_allow_that_another_owner_has_added_since(aws, tasks, reviewed, refusal):
    create_bucket(aws, "logs")
    tasks([own(READER), own(EMERGENCY), own({**OUTSIDE, "Sid": "Puts", "Action": "s3:PutObject"})])
    lifting = own(EMERGENCY, state="absent")
    approved = reviewed(lifting)
    tasks([own(OUTSIDE)])

    assert "bucket logs would gain s3:GetObject" in (message := refusal(approved, lifting))
    assert "statement Outside of bucket logs is new" in message

    tasks([own(OUTSIDE, state="absent"), own({**OUTSIDE, "Sid": "Puts", "Action": "s3:DeleteObject"})])
    assert failures(tasks([lifting], approved=approved)) == []


def test_a_role_that_only_looks_like_the_one_that_a_stack_makes_gets_nothing(tasks, reviewed, refusal):
    def widening(name):
        return Task("iam_role", lambda outputs: {"name": name or outputs["Role"], "managed_policies": [ADMIN]})

    making = deploying(["Role"], Role=stack_role())
    approved = reviewed(making, widening(None))
    tasks([role("twin")])

    assert "no stack of this run holds this one" in refusal(approved, making, widening("twin"))
    assert failures(tasks([making, widening(None)], approved=approved)) == []


def test_a_reference_to_an_output_is_pinned_although_its_value_is_free(tasks, reviewed, refusal):
    tasks([many(link("live"))])
    approved = reviewed(many(link("scratch"), link("app", "scratch")))

    assert "with another OutputReferences" in refusal(approved, many(link("scratch"), link("app", "live")))
    assert "with another OutputReferences" in refusal(
        approved, many(link("scratch"), link("app", output("scratch", "Passed")))
    )
    assert failures(tasks([many(link("scratch"), link("app", "scratch"))], approved=approved)) == []


def joining(user, *groups):
    return Task("iam_user", {"name": user, "groups": list(groups), "purge_groups": False})


def group(name, document, **options):
    return Task("iam_group", {"name": name, "inline_policies": {"a": document}, **options})


def test_a_run_that_is_cut_off_after_a_user_has_joined_a_group_goes_on(tasks, reviewed):
    tasks([group("ops", allow("s3:A")), joining("ann")])
    listed = [group("ops", allow("s3:B")), joining("ann", "ops"), role("last")]
    approved = reviewed(*listed)
    tasks(listed[:2], approved=approved)

    assert [result["changed"] for result in tasks(listed, approved=approved)] == [False, False, True]


def adding(name, document):
    return Task("iam_role", {"name": "web", "inline_policies": {name: document}, "purge_inline_policies": False})


def by_stack(name, action):
    body = template(Policy=stack_policy(allow(action), "Policy", PolicyName=name, Roles=["web"]))
    return Task("cloudformation_stack", {"stack_name": name, "template_body": body})


FENCED = policy(*allow("s3:*")["Statement"], *deny("iam:*")["Statement"])
HOSTS = {
    "users join a group with a Deny": ([group("ops", FENCED)], [joining(name, "ops") for name in ("ann", "bob", "cy")]),
    "a user joins groups with a Deny": (
        [group("a", FENCED), group("b", policy(*allow("sqs:*")["Statement"], *deny("kms:*")["Statement"]))],
        [joining("ann", name) for name in "ab"],
    ),
    "each widens its policy": (
        [role(inline_policies={name: allow(f"s3:{name}") for name in "abc"})],
        [adding(name, allow([f"s3:{name}", f"sqs:{name}"])) for name in "abc"],
    ),
    "each adds by a stack": ([role()], [by_stack(name, f"s3:{name}") for name in "ab"]),
    "roles with a path between them": (
        [],
        [
            role("ci", inline_policies={"a": allow("sts:AssumeRole", f"{IAM}role/ops")}),
            entered_by(trusting(ACCOUNT), "ops", inline_policies={"a": allow("s3:*")}),
        ],
    ),
}


@pytest.mark.parametrize(
    ("setup", "hosts", "order"),
    [
        pytest.param(setup, hosts, order, id=f"{name} {order}")
        for name, (setup, hosts) in HOSTS.items()
        for order in list(itertools.permutations(range(len(hosts))))[1::2]
    ],
)
def test_hosts_come_in_another_order_than_in_the_review(tasks, reviewed, setup, hosts, order):
    tasks(setup)
    approved = reviewed(*hosts)

    results = tasks([hosts[position] for position in order], approved=approved)

    assert failures(results) == []
    assert all(result["changed"] for result in results)


def test_a_path_that_only_another_order_opens_is_refused(tasks, reviewed, refusal):
    passing, creating = allow("iam:PassRole"), allow("lambda:CreateFunction")
    tasks(
        [role(inline_policies={"a": passing}), entered_by(trusting_service("lambda"), "etl", managed_policies=[ADMIN])]
    )
    approved = reviewed(adding("a", "absent"), adding("b", creating))

    message = refusal(approved, adding("b", creating))

    assert "role web would gain iam:PassRole in a state that the review did not have" in message
    assert "inline policy a of role web is new" in message


def test_a_run_goes_on_that_was_cut_off_between_closing_one_way_to_a_role_and_opening_another(tasks, reviewed):
    outsider = trusting("999999999999")
    vault = {"inline_policies": {"data": allow("s3:GetObject")}}
    tasks([entered_by(outsider, "door"), entered_by(outsider, "vault", **vault)])
    closing = entered_by(trusting(f"{IAM}root"), "vault")
    opening = entered_by(outsider, "door", inline_policies={"on": allow("sts:AssumeRole")})
    approved = reviewed(fleet(closing, opening))
    tasks([closing])

    assert failures(tasks([fleet(closing, opening)], approved=approved)) == []


def test_a_tag_that_a_policy_has_come_to_test_is_part_of_the_state(aws, tasks, reviewed, refusal):
    tasks([role()])
    of_ops = Task(
        "iam_managed_policy",
        {"name": "shared", "policy": when(allow("iam:*"), StringEquals={"aws:PrincipalTag/team": "ops"})},
    )
    tasks([of_ops._replace(options={"name": "shared", "policy": allow("s3:A")}), role(managed_policies=["shared"])])
    approved = reviewed(of_ops)
    aws("iam").tag_role(RoleName="web", Tags=[{"Key": "cost", "Value": "a"}, {"Key": "Team", "Value": "ops"}])

    assert "(tested tag team of role web is new)" in refusal(approved, of_ops)

    aws("iam").untag_role(RoleName="web", TagKeys=["Team"])
    assert failures(tasks([of_ops], approved=approved)) == []


def test_a_queue_of_a_new_stack_in_another_region_gets_its_policy(tasks, reviewed):
    making = stack(
        template_body=template(outputs={"Arn": {"Value": {"Fn::GetAtt": ["Queue", "Arn"]}}}), region="eu-west-1"
    )
    document = granting("sqs:SendMessage", ACCOUNT, Resource="*")
    listed = [making, Task("sqs_queue_policy", lambda outputs: {"queue": outputs["Arn"], "policy": document})]

    results = tasks(listed, approved=reviewed(*listed))

    assert (failures(results), [result["changed"] for result in results]) == ([], [True, True])


def test_a_plan_is_used_again_after_a_stack_in_the_middle_has_rolled_back(aws, tasks, reviewed):
    middle = link("middle", "first")
    middle["template_body"]["Resources"]["Role"] = stack_role(ManagedPolicyArns=[f"{IAM}policy/late"])
    task = many(link("first"), middle, link("last", "middle"))
    approved = reviewed(task)
    assert "ROLLBACK_COMPLETE" in failures(tasks([task], approved=approved))[0]
    aws("iam").create_policy(PolicyName="late", PolicyDocument=json.dumps(allow("s3:A")))

    [result] = tasks([task], approved=approved)

    assert result.get("msg") is None
    assert [one["changed"] for one in result["stacks"]] == [False, True, True]


def test_a_loop_on_one_group_reads_no_more_under_its_plan_than_in_its_review(sandbox, run, tasks, notes):
    tasks([group("ops", allow("s3:A")), *(joining(f"u{number}") for number in range(20))])
    adding_members = [{"name": "ops", "users": [f"u{number}"], "purge_users": False} for number in range(20)]

    def reads(check, **briefing):
        memory, count = Once(), 0
        for number, options in enumerate(adding_members):
            run("iam_group", check, same_run=number > 0, memory=memory, briefing=dict(briefing), **options)
            count += len(sandbox.calls) - len(sandbox.writes)
        return count

    in_review = reads(True, reported=True)

    assert reads(False, approved=json.loads(json.dumps(notes["records"]))) <= 2 * in_review


def test_a_loop_that_adds_to_one_role_reads_each_of_its_policies_once(sandbox, run, tasks, reviewed):
    tasks([role()])
    items = [adding(f"p{number}", allow(f"s3:A{number}")) for number in range(10)]
    approved, calls = reviewed(*items), []

    for number, (module, options) in enumerate(items):
        result = run(module, same_run=number > 0, briefing={"approved": approved, "span": "loop"}, **options)
        calls += sandbox.calls

    assert len(result["iam_role"]["inline_policies"]) == calls.count("iam:GetRolePolicy") == 10
