"""The judge sees all of the model: tags, paths, whole resource policies, what runs as a role, and other hosts."""

import io
import json
import threading
import zipfile

import pytest
from ansible_collections.steady.aws.plugins.module_utils._values.parallel import Once
from ansible_collections.steady.aws.tests.functional.reviews import (
    ADMIN,
    Task,
    deploying,
    entered_by,
    fleet,
    gains,
    role,
    stack_role,
)
from ansible_collections.steady.aws.tests.sandbox import faults
from ansible_collections.steady.aws.tests.support import (
    ACCOUNT,
    IAM,
    S3_READ,
    allow,
    both,
    create_bucket,
    create_instance,
    deny,
    policy,
    template,
    trusting,
    trusting_service,
    when,
)

from tests.support import SQS_READ, TRUST, github_trust, granting

GUARD = {"never": ["iam:*"], "trusted_accounts": []}
LISTING = "iam:GetAccountAuthorizationDetails"
OUTSIDE = "999999999999"
ASSUME = allow("sts:AssumeRole", f"{IAM}role/admin")
OBJECTS = "arn:aws:s3:::logs/*"
PUBLIC = {"Sid": "Open", "Effect": "Allow", "Principal": "*", "Action": "s3:GetObject", "Resource": OBJECTS}
FENCE = {
    **PUBLIC,
    "Sid": "Fence",
    "Effect": "Deny",
    "Condition": {"StringNotEquals": {"aws:PrincipalAccount": ACCOUNT}},
}
ODD_DATE = {"DateLessThan": {"aws:CurrentTime": "2030-01-01 00:00:00"}}


def admin(trust=None, **options):
    return entered_by(trust or trusting(ACCOUNT), "admin", managed_policies=[ADMIN], **options)


def user(**options):
    return Task("iam_user", {"name": "ann", **options})


def on_bucket(*statements, bucket="logs", **options):
    return Task("s3_bucket_policy", {"bucket": bucket, "policy": policy(*statements), **options})


def own(*statements, **options):
    return on_bucket(*statements, purge_statements=False, **options)


def said(result):
    return " ".join(result["diff"][0].get("prepared", "").split())


@pytest.fixture
def refusal(sandbox, tasks):
    """Return why the guard refuses the last of some tasks. It does so in a check and in a real run alike."""

    def refusal(*listed):
        checked, applied = (tasks(listed, check=check, guard=GUARD)[-1] for check in (True, False))
        assert sandbox.writes == []
        assert checked["msg"] == applied["msg"]
        return applied["msg"]

    return refusal


@pytest.mark.parametrize(
    "lifting",
    [own(FENCE, state="absent"), own({**FENCE, "Action": "s3:PutObject"})],
    ids=["removed", "loosened"],
)
def test_lifting_ones_own_deny_is_judged_with_the_allows_of_others(aws, tasks, verdict, refusal, lifting):
    create_bucket(aws, "logs")
    tasks([own(FENCE), own(PUBLIC)])
    assert "guard.trusted_accounts refuses the change: bucket logs grants s3:GetObject" in refusal(lifting)
    assert f"bucket logs grants s3:GetObject on {OBJECTS} to anyone" in said(verdict(lifting))


def test_the_condition_values_of_other_owners_are_not_shown(aws, tasks, verdict):
    create_bucket(aws, "logs")
    tasks([own(FENCE), own({**PUBLIC, "Condition": {"StringEquals": {"aws:SourceVpc": "vpc-marlin"}}})])
    result = verdict(own(FENCE, state="absent"))
    assert "aws:SourceVpc" in said(result)
    assert "marlin" not in json.dumps([result["access"], result["diff"]])


def bucket_stack(*statements, **properties):
    resources = {
        "Logs": {"Type": "AWS::S3::Bucket", "Properties": properties},
        "Policy": {
            "Type": "AWS::S3::BucketPolicy",
            "Properties": {"Bucket": {"Ref": "Logs"}, "PolicyDocument": policy(*statements)},
        },
    }
    return deploying(["Logs"], **resources)


READER = {**PUBLIC, "Sid": "Reader", "Principal": {"AWS": ACCOUNT}}


def test_a_stack_that_rewrites_a_policy_loses_the_statements_of_others_and_the_next_task_sees_that(tasks):
    tasks([bucket_stack(READER, BucketName="logs"), own(FENCE)])
    widened = bucket_stack({**READER, "Action": "s3:Get*"}, BucketName="logs")
    stack, fence = tasks([widened, own(FENCE)], check=True, diff=True)
    assert "bucket Logs in stack app no longer denies s3:GetObject" in said(stack)
    assert "caveats" not in stack["access"]
    assert [step["reason"] for step in fence["plan"]] == ["set statement Fence"]
    assert [result["changed"] for result in tasks([widened, own(FENCE)])] == [True, True]


def test_a_stacks_policy_that_cannot_be_read_is_judged_from_the_template_and_says_so(sandbox, tasks, verdict):
    tasks([bucket_stack(READER, BucketName="logs")])
    sandbox.on("s3:GetBucketPolicy", faults.deny)
    [caveat] = verdict(bucket_stack(PUBLIC, BucketName="logs"))["access"]["caveats"]
    assert caveat["reason"].endswith("template alone, since this caller may not call s3:GetBucketPolicy")


@pytest.mark.parametrize("properties", [{"BucketName": "logs"}, {}], ids=["named", "unnamed"])
def test_a_task_that_replaces_a_new_stacks_policy_shows_the_deny_that_is_lost(verdict, properties):
    replacing = Task("s3_bucket_policy", lambda outputs: on_bucket(READER, bucket=outputs["Logs"]).options)
    assert "no longer denies s3:GetObject" in said(verdict(bucket_stack(FENCE, **properties), replacing))


def test_lifting_a_deny_counts_even_without_an_allow_since_a_resource_may_name_the_role(tasks, verdict):
    tasks([role(inline_policies={"a": deny(["s3:PutObject", "ec2:*"])})])
    result = verdict(role(inline_policies={}))
    assert gains(result) == {("role web", "s3:PutObject")}
    assert "where a resource's own policy allows it" in said(result)


def test_so_it_does_outside_the_boundary_which_does_not_limit_what_a_resource_grants_to_anyone(tasks, verdict):
    tasks([role(inline_policies={"a": deny("s3:PutObject")}, boundary=SQS_READ)])

    assert gains(verdict(role(inline_policies={}))) == {("role web", "s3:PutObject")}


OF_OPS = when(allow("iam:*"), StringEquals={"aws:PrincipalTag/team": "ops"})


@pytest.mark.parametrize("holder", [role, user])
def test_the_tag_that_a_principals_policy_tests_is_a_gain(tasks, verdict, refusal, holder):
    tasks([holder(inline_policies={"a": OF_OPS}, tags={"team": "web"})])
    assert "gains iam:* on * when aws:PrincipalTag/team" in refusal(holder(tags={"team": "ops"}))
    assert verdict(holder(tags={"team": "data", "cost": "ops"}), guard=GUARD)["access"]["verdict"] == "same"


def test_losing_the_tag_that_a_deny_tests_is_a_gain(tasks, refusal):
    fence = when(deny("*"), StringEquals={"aws:PrincipalTag/state": "locked"})
    tasks([role(inline_policies={"a": both(allow("iam:*"), fence)}, tags={"state": "locked"})])
    assert "role web gains iam:*" in refusal(role(tags={}))


def test_a_tag_that_is_a_policys_variable_is_a_gain(tasks, verdict):
    tasks([role(inline_policies={"a": allow("s3:*", "arn:aws:s3:::${aws:PrincipalTag/team}/*")}, tags={"team": "a"})])
    [entry] = verdict(role(tags={"team": "payroll"}))["access"]["gained"]
    assert entry["example"]["resource"].startswith("arn:aws:s3:::payroll/")


def test_letting_callers_tag_their_sessions_gains_what_the_tags_guard(tasks, refusal):
    tasks([entered_by(trusting(ACCOUNT), "web", inline_policies={"a": OF_OPS})])
    tagging = policy({**trusting(ACCOUNT)["Statement"][0], "Action": ["sts:AssumeRole", "sts:TagSession"]})
    assert "role web gains iam:*" in refusal(entered_by(tagging, "web"))


def test_the_tag_that_a_stack_gives_to_its_roles_is_a_gain(tasks, refusal):
    stack = deploying(App=stack_role(OF_OPS))
    tasks([stack])
    assert "role App in stack app gains iam:*" in refusal(
        stack._replace(options={**stack.options, "tags": {"team": "ops"}})
    )


def test_the_tag_that_the_policies_of_a_roles_callers_test_opens_a_path(tasks, verdict, refusal):
    tasks([admin(), user(inline_policies={"a": when(ASSUME, StringEquals={"aws:ResourceTag/env": "dev"})})])
    assert "user ann can become an administrator: role admin" in refusal(admin(tags={"env": "dev"}))
    assert verdict(admin(tags={"env": "prod"}), guard=GUARD)["access"]["verdict"] == "same"


def trusting_arns(pattern):
    return when(trusting("*"), ArnLike={"aws:PrincipalArn": f"{IAM}{pattern}"})


def test_a_user_who_moves_to_a_trusted_path_opens_one(tasks, refusal):
    tasks([admin(trusting_arns("user/ops/*")), user()])
    assert "user ann can become an administrator" in refusal(user(path="/ops/"))


def test_a_new_service_role_whose_name_a_trust_lets_in_opens_a_path(tasks, verdict, refusal):
    tasks([admin(trusting_arns("role/ci-*"))])
    assert "role ci-new can become an administrator" in refusal(role("ci-new"))
    assert "msg" not in verdict(role("other"), guard=GUARD)


def test_that_trust_may_be_one_that_the_same_run_has_written(tasks):
    exempt = {**GUARD, "exempt": [{"subject": "role admin", "reason": "r"}]}
    results = tasks([admin(trusting_arns("role/ci-*")), role("ci-new")], check=True, guard=exempt)
    assert "role ci-new can become an administrator" in results[1]["msg"]


def test_a_statement_that_cannot_be_parsed_hides_no_path_and_no_administrator(aws, tasks, run, refusal):
    tasks([admin(), user()])
    trust = both(trusting(ACCOUNT), when(trusting(OUTSIDE), **ODD_DATE))
    aws("iam").update_assume_role_policy(RoleName="admin", PolicyDocument=json.dumps(trust))
    assert "user ann can become an administrator" in refusal(user(inline_policies={"a": ASSUME}))
    audit = run("iam_access_info")
    assert {one["name"]: one["certain"] for one in audit["principals"]} == {
        "role admin": True,
        f"account {OUTSIDE}": False,
    }
    assert "Some policies of role admin cannot be read or parsed." in audit["warnings"][0]
    assert "doubt/" not in json.dumps(audit)


def test_a_path_through_a_policy_that_cannot_be_read_is_refused(sandbox, tasks, verdict):
    tasks([admin(), entered_by(trusting(ACCOUNT), "reader", managed_policies=[S3_READ]), user()])
    sandbox.on("iam:GetPolicyVersion", faults.deny)
    message = verdict(user(inline_policies={"a": allow("sts:AssumeRole", f"{IAM}role/reader")}), guard=GUARD)["msg"]
    assert "user ann can become role reader: sts:AssumeRole. What that allows cannot be judged" in message


def test_an_audit_lists_what_a_session_tag_allows_under_its_condition(tasks, run):
    tagging = policy({**trusting(ACCOUNT)["Statement"][0], "Action": ["sts:AssumeRole", "sts:TagSession"]})
    tasks([entered_by(tagging, "web", inline_policies={"a": OF_OPS})])
    found = run("iam_access_info", action="iam:CreateUser")["principals"]
    assert [(one["name"], one["condition"]) for one in found] == [("role web", OF_OPS["Statement"][0]["Condition"])]


def test_a_second_administrator_is_refused_to_one_who_reaches_the_first_only_with_mfa(tasks, refusal):
    def second(trust):
        return entered_by(trust, "second", managed_policies=[ADMIN])

    with_mfa = when(trusting(ACCOUNT), Bool={"aws:MultiFactorAuthPresent": "true"})
    tasks([admin(with_mfa), second(trusting_service("ec2")), user(inline_policies={"a": allow("sts:AssumeRole")})])
    message = refusal(second(when(trusting(ACCOUNT), Null={"sts:ExternalId": "true"})))
    assert "user ann can become an administrator: role second (AdministratorAccess). That allows" in message


@pytest.mark.parametrize("service", ["rolesanywhere", "lambda"])
def test_a_service_that_a_role_newly_trusts_gains_what_the_role_may_do(tasks, verdict, refusal, service):
    tasks([admin(), role()])
    trust = both(trusting(ACCOUNT), trusting_service(service))
    assert f"service {service}.amazonaws.com can become an administrator: role admin" in refusal(admin(trust))
    assert "msg" not in verdict(entered_by(trust, "web"), guard=GUARD)


def test_a_role_that_gains_names_the_outsiders_who_can_enter_it(tasks, verdict):
    def vendor(**options):
        return entered_by(trusting(ACCOUNT, OUTSIDE), "vendor", **options)

    tasks([vendor()])
    gaining = vendor(inline_policies={"a": allow("s3:*")})
    result = verdict(gaining)
    assert f"role vendor is open to account {OUTSIDE}" in said(result)
    assert result["access"]["open_to"] == [{"subject": "role vendor", "caller": f"account {OUTSIDE}"}]
    assert "open_to" not in verdict(gaining, guard={"trusted_accounts": [OUTSIDE]})["access"]


def test_an_instance_gains_what_its_role_can_reach(aws, tasks, refusal):
    instance = create_instance(aws)[0]["InstanceId"]
    tasks([admin(), role(inline_policies={"a": ASSUME}, instance_profiles=["hosts"])])
    message = refusal(Task("ec2_instance_access", {"instance_id": instance, "instance_profile": "hosts"}))
    assert f"instance {instance} can become an administrator: role web -> role admin" in message


def function(given_role, **more):
    properties = {"Role": given_role, "Runtime": "python3.12", "Handler": "index.run", "Code": {"ZipFile": "pass"}}
    return {"Type": "AWS::Lambda::Function", "Properties": {**properties, **more}}


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("admin", "resource Job in stack app gains iam:*"),
        ("web", "resource Job in stack app can become an administrator: role web -> role admin"),
        ("missing", "resource Job in stack app cannot be judged, since role missing does not exist yet"),
    ],
)
def test_a_stacks_resource_gains_what_its_existing_role_can_reach(tasks, refusal, name, words):
    tasks([admin(), role(inline_policies={"a": ASSUME})])
    assert words in refusal(deploying(Job=function(f"{IAM}role/{name}")))


def test_so_it_does_with_a_role_that_is_imported(tasks, refusal):
    exported = {"Arn": {"Value": {"Fn::GetAtt": ["Boss", "Arn"]}, "Export": {"Name": "boss"}}}
    body = template(None, exported, Boss=stack_role(ManagedPolicyArns=[ADMIN]))
    tasks([Task("cloudformation_stack", {"stack_name": "base", "template_body": body})])
    assert "resource Job in stack app gains iam:*" in refusal(deploying(Job=function({"Fn::ImportValue": "boss"})))


def test_a_role_that_comes_with_its_resource_is_judged_once_and_one_that_stays_not_again(tasks, verdict):
    def stack(**more):
        return deploying(Role=stack_role(allow("s3:*")), Job=function({"Fn::GetAtt": ["Role", "Arn"]}, **more))

    assert {subject for subject, *_actions in gains(verdict(stack()))} == {"role Role in stack app"}
    tasks([stack()])
    assert verdict(stack(Timeout=9))["access"]["verdict"] == "same"


def create_function(aws, name, role_name):
    code = io.BytesIO()
    with zipfile.ZipFile(code, "w") as archive:
        archive.writestr("index.py", "")
    settings = {"Runtime": "python3.12", "Handler": "index.run", "Code": {"ZipFile": code.getvalue()}}
    aws("lambda").create_function(FunctionName=name, Role=f"{IAM}role/{role_name}", **settings)


UPDATING = allow("lambda:UpdateFunctionCode", f"arn:aws:lambda:us-east-1:{ACCOUNT}:function:etl")


def paths(result):
    assert "msg" not in result
    return [line for line in result["diff"][0]["prepared"].splitlines() if " become " in line]


def test_a_named_function_leads_to_its_own_role_and_one_that_cannot_be_read_is_one_line(sandbox, aws, tasks, verdict):
    tasks([fleet(role("ci"), *(entered_by(trusting_service("lambda"), f"f{number}") for number in range(80)))])
    create_function(aws, "etl", "f7")
    updating = role("ci", inline_policies={"a": UPDATING})
    assert paths(verdict(updating)) == ["role ci can become role f7: lambda:UpdateFunctionCode"]
    sandbox.on("lambda:*", faults.deny)
    assert paths(verdict(updating)) == [
        "role ci may become role f0, or one of 79 others: lambda:UpdateFunctionCode, "
        "uncertain since it needs a function that runs as the role"
    ]


def test_a_stack_that_gives_a_named_function_a_role_opens_a_path_for_whoever_may_update_it(tasks, verdict):
    tasks([role("ci", inline_policies={"a": UPDATING}), entered_by(trusting_service("lambda"), "data")])
    assert paths(verdict(deploying(Job=function(f"{IAM}role/data", FunctionName="etl")))) == [
        "role ci can become role data: lambda:UpdateFunctionCode"
    ]


def test_a_named_instance_leads_to_the_role_of_its_profile(aws, tasks, refusal):
    instance = create_instance(aws)[0]["InstanceId"]
    given = Task("ec2_instance_access", {"instance_id": instance, "instance_profile": "hosts"})
    tasks([admin(trusting_service("ec2"), instance_profiles=["hosts"]), given, user()])
    session = allow("ssm:StartSession", f"arn:aws:ec2:us-east-1:{ACCOUNT}:instance/{instance}")
    assert "user ann can become an administrator" in refusal(user(inline_policies={"a": session}))


def test_uncertain_paths_stand_below_the_certain_ones(tasks, verdict):
    tasks([admin(trusting_service("lambda")), entered_by(trusting(ACCOUNT), "reader"), user()])
    found = paths(verdict(user(inline_policies={"a": allow(["lambda:UpdateFunctionCode", "sts:AssumeRole"])})))
    assert [line.split(":")[0] for line in found] == [
        "user ann can become role reader",
        "user ann may become an administrator",
    ]


def test_the_policies_of_aws_are_never_listed_and_each_is_read_once_in_a_run(sandbox, tasks, run):
    tasks([admin(), role(managed_policies=[S3_READ]), user()])
    requests = []
    for number, (module, options) in enumerate([user(tags={"a": "b"}), user(inline_policies={"a": ASSUME})]):
        run(module, diff=True, same_run=number > 0, briefing={"span": str(number)}, **options)
        requests += sandbox.requests
    assert [one for one in requests if "AWSManagedPolicy" in str(one.params)] == []
    assert [one.action for one in requests].count("iam:GetPolicyVersion") == 2


HALVES = [user(inline_policies={"a": ASSUME}), admin()]


def test_a_host_is_judged_on_what_another_is_about_to_write_while_that_write_goes_on(sandbox, tasks, run):
    tasks([user(), admin(trusting_service("ec2"))])
    results = []

    def with_the_other_host(request, proceed):
        other = threading.Thread(
            target=lambda: results.append(run("iam_role", same_run=True, fails=None, guard=GUARD, **admin().options))
        )
        other.start()
        other.join()
        return proceed()

    sandbox.on("iam:PutUserPolicy", with_the_other_host)
    assert tasks(HALVES[:1], guard=GUARD)[0]["changed"]
    assert "user ann can become an administrator" in results[0]["msg"]


def test_what_a_host_failed_to_write_no_longer_counts(sandbox, tasks, run):
    tasks([user(), admin(trusting_service("ec2"))])
    sandbox.on("iam:PutUserPolicy", faults.deny)
    run("iam_user", guard=GUARD, fails="(AccessDenied)", **HALVES[0].options)
    assert run("iam_role", same_run=True, guard=GUARD, **admin().options)["changed"]


def test_of_two_hosts_with_the_same_change_the_one_that_writes_it_reports_it(sandbox, tasks, run):
    options, results = role(inline_policies={"a": allow("s3:*")}).options, []

    def after_the_other_host(request, proceed):
        if not results:
            results.append(None)
            results.append(run("iam_role", same_run=True, diff=True, **options))
        return proceed()

    sandbox.on("iam:CreateRole", after_the_other_host)
    run("iam_role", diff=True, **options)
    assert ("role web", "s3:*") in gains(results[1])


@pytest.mark.parametrize("check", [True, False])
def test_the_items_of_a_loop_share_one_listing_and_read_back_nothing(sandbox, tasks, run, check):
    tasks([admin(), user()])
    memory, calls = Once(), []
    items = [*(entered_by(trusting(ACCOUNT), f"r{number}") for number in range(20)), HALVES[0]]
    for number, (module, options) in enumerate(items):
        result = run(module, check, diff=True, same_run=number > 0, memory=memory, **options)
        calls += sandbox.calls
    assert paths(result) == ["user ann can become an administrator: role admin (AdministratorAccess)"]
    assert calls.count(LISTING) == 1
    assert calls.count("iam:ListAttachedRolePolicies") == 0


def test_whether_an_external_id_is_needed_is_no_secret_and_a_plan_pins_it(tasks, reviewed):
    def needing(answer):
        return entered_by(when(trusting(ACCOUNT), Null={"sts:ExternalId": answer}), "web")

    gaining = Task("iam_role", {"name": "web", "inline_policies": {"a": allow("s3:*")}})
    tasks([needing("false")])
    approved = reviewed(gaining)
    tasks([needing("true")])

    assert "trust policy differs" in tasks([gaining], approved=approved)[-1]["msg"]


def tagging_sessions(*keys):
    limit = {"ForAllValues:StringEquals": {"aws:TagKeys": list(keys)}} if keys else {}
    tagging = granting("sts:TagSession", ACCOUNT)
    return both(trusting(ACCOUNT), when(tagging, **limit) if keys else tagging)


@pytest.mark.parametrize("keys", [(), ("project",)])
def test_a_roles_own_tag_is_a_gain_although_sessions_may_be_tagged(tasks, refusal, keys):
    of_ops = when(trusting(ACCOUNT), StringEquals={"aws:PrincipalTag/team": "ops"})
    tagged = (entered_by(tagging_sessions(*keys), name, tags={"team": "web"}) for name in ("web", "ci"))
    tasks([admin(of_ops), *tagged, Task("iam_role", {"name": "web", "inline_policies": {"a": OF_OPS}})])
    tasks([Task("iam_role", {"name": "ci", "inline_policies": {"a": ASSUME}})])

    assert "role web gains iam:*" in refusal(Task("iam_role", {"name": "web", "tags": {"team": "ops"}}))
    assert "role ci can become an administrator" in refusal(Task("iam_role", {"name": "ci", "tags": {"team": "ops"}}))


def test_a_session_tag_is_open_only_for_the_keys_that_the_trust_allows(tasks, verdict, refusal):
    tasks([entered_by(trusting(ACCOUNT), "web", inline_policies={"a": OF_OPS})])
    assert "msg" not in verdict(entered_by(tagging_sessions("project"), "web"), guard=GUARD)

    tasks([entered_by(tagging_sessions("project"), "web")])
    assert "role web gains iam:*" in refusal(entered_by(tagging_sessions("project", "Team"), "web"))


def test_one_unknown_tag_leaves_the_others_known(tasks, verdict):
    tasks([role(inline_policies={"a": OF_OPS}, tags={"team": "web"})])

    assert verdict(role(tags={"team": "web", "queue": "known-after-apply"}), guard=GUARD)["access"]["verdict"] == "same"
    assert "gains iam:*" in verdict(role(tags={"team": "known-after-apply"}), guard=GUARD)["msg"]


def test_a_service_that_may_newly_tag_its_sessions_is_no_new_way_in(tasks, verdict):
    tasks([role(inline_policies={"a": allow("iam:PassRole", f"{IAM}role/task")})])
    tagging = policy({**TRUST["Statement"][0], "Action": ["sts:AssumeRole", "sts:TagSession"]})

    assert "msg" not in verdict(entered_by(tagging, "web"), guard=GUARD)


def test_a_group_that_moves_to_where_a_user_may_join_it_opens_a_path(tasks, refusal):
    joining = user(inline_policies={"a": allow("iam:AddUserToGroup", f"{IAM}group/self/*")})
    tasks([joining, Task("iam_group", {"name": "admins", "managed_policies": [ADMIN]})])

    assert "user ann can become an administrator" in refusal(Task("iam_group", {"name": "admins", "path": "/self/"}))


def test_a_renamed_function_is_a_new_one(tasks, refusal):
    def named(name):
        return deploying(Job=function(f"{IAM}role/admin", FunctionName=name))

    tasks([admin(trusting_service("lambda")), named("old")])

    assert "resource Job in stack app gains iam:*" in refusal(named("etl"))


@pytest.mark.parametrize(
    ("kind", "properties"),
    [
        ("Glue::Job", {"Role": "admin"}),
        ("Redshift::Cluster", {"IamRoles": [f"{IAM}role/admin"]}),
        ("Batch::ComputeEnvironment", {"ComputeResources": {"InstanceRole": "hosts"}}),
        ("ElasticBeanstalk::Environment", {"OptionSettings": [{"OptionName": "IamInstanceProfile", "Value": "hosts"}]}),
        ("SSM::Association", {"Parameters": {"AutomationAssumeRole": [f"{IAM}role/admin"]}}),
    ],
)
def test_a_role_is_found_wherever_a_resource_takes_it(tasks, verdict, kind, properties):
    tasks([admin(instance_profiles=["hosts"])])

    result = verdict(deploying(Job={"Type": f"AWS::{kind}", "Properties": properties}), guard=GUARD)

    assert "resource Job in stack app gains iam:*" in result["msg"]


def test_a_role_that_only_moves_within_a_list_is_not_given_anew(tasks, verdict):
    def rule(*targets):
        properties = {"ScheduleExpression": "rate(1 day)", "Targets": list(targets)}
        return deploying(Rule={"Type": "AWS::Events::Rule", "Properties": properties})

    plain = {"Id": "a", "Arn": f"arn:aws:sqs:us-east-1:{ACCOUNT}:jobs"}
    with_role = {**plain, "Id": "b", "RoleArn": f"{IAM}role/admin"}
    tasks([admin(), rule(plain, with_role)])

    assert verdict(rule(with_role), guard=GUARD)["access"]["verdict"] == "same"


def with_secret(value, **resources):
    options = deploying(parameters={"P": {"Type": "String", "NoEcho": True}}, **resources).options
    return Task("cloudformation_stack", {**options, "template_parameters": {"P": value}})


def test_a_secret_in_a_tag_reaches_no_example(tasks, verdict):
    own_bucket = allow("s3:*", "arn:aws:s3:::${aws:PrincipalTag/team}/*")
    tagged = stack_role(own_bucket, Tags=[{"Key": "team", "Value": {"Ref": "P"}}])
    tasks([with_secret("marlin", Role=tagged)])

    result = verdict(with_secret("swordfish", Role=tagged))

    assert gains(result) == {("role Role in stack app", "s3:*")}
    assert "marlin" not in json.dumps(result)


def test_a_secret_in_a_trust_reaches_no_path_without_the_report_either(tasks, verdict):
    trust = github_trust({"Fn::Sub": "repo:${P}/r:pull_request"})
    stack = with_secret("marlin", Role=stack_role(RoleName="web", AssumeRolePolicyDocument=trust))
    tasks([admin(), stack])
    kept = stack._replace(options={**stack.options, "update_no_echo": "on_create"})

    result = verdict(kept, Task("iam_role", {"name": "web", "inline_policies": {"a": ASSUME}}))

    assert "a caller whom role web trusts can become an administrator" in said(result)
    assert "marlin" not in json.dumps([result["access"], result["diff"]])
