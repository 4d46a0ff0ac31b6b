"""Which guards and account limits bind a task, through ansible-playbook."""

import json

import pytest

from tests.support import ACCOUNT, TRUST, allow, task, template

ADMIN = "arn:aws:iam::aws:policy/AdministratorAccess"
GROUP = "group/steady.aws.aws"
NO_IAM = {"never": ["iam:*"]}
NO_S3 = {"never": ["s3:*"]}
OTHER = "222222222222"


def admin(name="web", keywords=None, **options):
    return task("iam_role", keywords, name=name, assume_role_policy_document=TRUST, managed_policies=[ADMIN], **options)


def inside(defaults, *tasks):
    return {"module_defaults": defaults, "block": list(tasks)}


def test_nothing_inside_switches_the_plays_guard_off(sandbox, tmp_path, play):
    (tmp_path / "included.yml").write_text(json.dumps([admin()]))
    everyone = [{"subject": "*", "reason": "trust me"}]
    tasks = [
        inside({GROUP: {"region": "eu-west-1"}}, admin()),
        inside({GROUP: {"guard": None}}, inside({"steady.aws.iam_role": {"guard": {}}}, admin())),
        admin(guard={"never": ["none:*"]}),
        admin(guard={"never": ["iam:*"], "exempt": everyone}),
        admin(guard="{{ omit }}"),
        admin(keywords={"module_defaults": {GROUP: "{{ {'region': 'eu-west-1'} }}"}}),
        {"include_tasks": {"file": "included.yml", "apply": {"module_defaults": {GROUP: {}}}}},
    ]
    defaults = {GROUP: {"guard": {"never": ["{{ service }}:*"]}}}
    results = play(tasks, module_defaults=defaults, vars={"service": "iam"}, ignore_errors=True).results
    messages = [result["msg"] for result in results if result["failed"]]
    assert len(messages) == len(tasks)
    assert all(text.startswith("guard.never refuses the change: role web gains iam:*") for text in messages)
    assert sandbox.writes == []


def test_an_inner_guard_tightens_and_binds_only_its_own_module(playbook):
    s3_role = task("iam_role", name="web", assume_role_policy_document=TRUST, inline_policies={"a": allow("s3:*")})
    s3_policy = task("iam_managed_policy", name="p", policy=allow("s3:*"))
    tasks = [inside({"steady.aws.iam_role": {"guard": NO_S3}}, s3_role, s3_policy), s3_role]
    refused, policy, role = playbook(tasks, module_defaults={GROUP: {"guard": NO_IAM}}, ignore_errors=True).results
    assert "guard.never refuses the change: role web gains s3:*" in refused["msg"]
    assert policy["changed"]
    assert role["changed"]


@pytest.mark.parametrize(
    "extra", [json.dumps({"steady_aws_guard": NO_IAM}), f"steady_aws_guard='{json.dumps(NO_IAM)}'"]
)
def test_ci_sets_a_guard_that_the_playbook_cannot_lift(sandbox, play, extra):
    tasks = [admin(keywords={"vars": {"steady_aws_guard": {}}}, guard={"never": ["none:*"]})]
    [result] = play(tasks, "-e", extra, fails=True).results
    assert result["msg"].startswith("steady_aws_guard.never refuses the change: role web gains iam:*")
    assert sandbox.writes == []


def test_inner_vars_do_not_lift_the_guard_in_outer_ones(sandbox, playbook):
    tasks = [
        admin(keywords={"vars": {"steady_aws_guard": {}}}),
        {"vars": {"steady_aws_guard": NO_S3}, "block": [admin()]},
    ]
    for result in playbook(tasks, vars={"steady_aws_guard": NO_IAM}, ignore_errors=True).results:
        assert "steady_aws_guard.never refuses the change: role web gains iam:*" in result["msg"]
    assert sandbox.calls
    assert sandbox.writes == []


def test_a_guard_variable_that_cannot_be_used_stops_the_task(sandbox, playbook):
    causes = {
        "steady_aws_guard is set, but is empty": "",
        "steady_aws_guard: unsupported key steady_aws_guard.nevr": {"nevr": ["iam:*"]},
        "steady_aws_guard.never 'iam' is not valid": {"never": ["iam"]},
        "missing required arguments: reason": {**NO_IAM, "exempt": [{"subject": "role web"}]},
        "needs a subject": {**NO_IAM, "exempt": [{"subject": "role web", "reason": " "}]},
    }
    tasks = [admin(keywords={"vars": {"steady_aws_guard": value}}) for value in causes.values()]
    for cause, result in zip(causes, playbook(tasks, ignore_errors=True).results, strict=True):
        assert cause in result["msg"]
    assert sandbox.calls == []


def test_an_exemption_spares_its_subjects_and_the_report_says_why(tmp_path, play):
    guard = {**NO_IAM, "exempt": [{"subject": "role break-*", "reason": "For incidents, see SEC-12"}]}
    reporting = {"ANSIBLE_CALLBACKS_ENABLED": "steady.aws.report", "STEADY_AWS_REPORT_MARKDOWN": tmp_path / "plan.md"}
    tasks = [admin("Break-Glass"), admin("web"), admin("break-in", guard=NO_S3)]
    outcome = play(tasks, module_defaults={GROUP: {"guard": guard}}, ignore_errors=True, environment=reporting)
    spared, other, bound_by_another = outcome.results
    assert spared["access"]["exemptions"] == [{"subject": "role Break-Glass", "reason": "For incidents, see SEC-12"}]
    assert outcome.changed == [True, False, False]
    assert "role web gains iam:*" in other["msg"]
    assert "role break-in gains s3:*" in bound_by_another["msg"]
    for report in (outcome.output.partition("AWS REPORT")[2], (tmp_path / "plan.md").read_text()):
        assert "For incidents, see SEC-12" in report.partition("Exempt from a guard")[2]


def test_an_outer_account_limit_holds_until_an_inner_layer_gives_its_own(play):
    info = task("aws_caller_info")
    tasks = [
        inside({GROUP: {"region": "eu-west-1"}}, info),
        task("aws_caller_info", allowed_account_ids=None),
        inside({GROUP: {"allowed_account_ids": [ACCOUNT]}}, inside({GROUP: {"region": "eu-west-1"}}, info)),
        task("aws_caller_info", allowed_account_ids=[ACCOUNT]),
    ]
    results = play(tasks, module_defaults={GROUP: {"allowed_account_ids": [OTHER]}}, ignore_errors=True).results
    assert [f"permits only {OTHER}" in result.get("msg", "") for result in results] == [True, True, False, False]
    assert [result.get("account") for result in results[2:]] == [ACCOUNT, ACCOUNT]


def test_a_real_run_refuses_what_a_task_in_check_mode_could_not_know(sandbox, tmp_path, play):
    body = template(outputs={"Arn": {"Value": {"Fn::GetAtt": ["Queue", "Arn"]}}})
    unknown = "{{ preview.stack_outputs.Arn }}"
    (tmp_path / "child.json").write_text(json.dumps(template(outputs={"A": {"Value": "known-after-apply"}})))
    child = {"Type": "AWS::CloudFormation::Stack", "Properties": {"TemplateURL": "child.json"}}
    (tmp_path / "parent.json").write_text(json.dumps(template(Child=child)))
    (tmp_path / "policy.json").write_text(json.dumps(allow("Update:*", "known-after-apply")))
    options = {
        "inline_policies": task("iam_role", name="web", inline_policies={"send": allow("sqs:*", unknown)}),
        "roles": task("iam_roles", roles=[{"name": "web", "tags": {"queue": unknown}}]),
        "template_parameters": task("cloudformation_stack", stack_name="b", template_parameters={"Queue": unknown}),
        "template": task("cloudformation_stack", stack_name="c", template="parent.json", template_bucket="code"),
        "stack_policy": task("cloudformation_stack", stack_name="d", template_body=body, stack_policy="policy.json"),
    }
    preview = task(
        "cloudformation_stack", {"check_mode": True, "register": "preview"}, stack_name="a", template_body=body
    )
    results = play([preview, *options.values()], ignore_errors=True).results[1:]
    for option, result in zip(options, results, strict=True):
        assert result["msg"].startswith(f"{option} holds known-after-apply")
    assert sandbox.writes == []


def test_a_misspelt_variable_does_not_apply_an_unreviewed_run(sandbox, playbook):
    [result] = playbook([admin()], "-e", "steady_aws_aproved_plan=plan.json", fails=True).results
    assert "Did you mean steady_aws_approved_plan?" in result["msg"]
    assert sandbox.calls == []


def test_a_task_that_amazon_awss_defaults_do_not_reach_is_refused(sandbox, playbook):
    keys = {"aws_access_key": OTHER, "aws_secret_key": "not-to-be-shown"}
    refused = [
        {"group/aws": keys},
        {"group/aws": {"profile": "staging"}},
        {"group/aws": "{{ {'region': 'eu-west-1'} }}"},
        {"group/aws": {"access_key": "{{ not_set_yet }}"}},
        {"group/aws": keys, GROUP: {"region": "eu-west-1"}},
    ]
    passed = [
        {"group/aws": keys, GROUP: keys},
        {"group/aws": {"region": "eu-west-1"}, GROUP: {"aws_region": "eu-west-1"}},
        {"group/aws": {"validate_certs": True, "profile": "{{ omit }}"}},
    ]
    outcome = playbook([inside(one, task("aws_caller_info")) for one in (*refused, *passed)], ignore_errors=True)
    advice = "Give the same options to group/steady.aws.aws"
    assert [advice in result.get("msg", "") for result in outcome.results] == [True] * 5 + [False] * 3
    assert [result["account"] for result in outcome.results[5:]] == [OTHER, ACCOUNT, ACCOUNT]
    assert "not-to-be-shown" not in str([result.get("msg") for result in outcome.results])
