"""The report and the approved plan, through ansible-playbook."""

import json
import re
import sys

from tests.sandbox import faults
from tests.support import ACCOUNT, IAM, READS, ROOT, S3_READ, TRUST, allow, create_role, deny, queue, task, template

OTHER = "222222222222"


def role(name="web", keywords=None, **options):
    return task("iam_role", keywords, name=name, assume_role_policy_document=TRUST, **options)


def test_a_first_deployment_is_reviewed_and_applied_with_least_privilege(sandbox, play, files, reporting, approved):
    body = template(
        {"Password": {"Type": "String", "NoEcho": True}},
        {"Arn": {"Value": {"Fn::GetAtt": ["Queue", "Arn"]}}},
        Queue=queue(Tags=[{"Key": "a", "Value": {"Ref": "Password"}}]),
    )
    tasks = [
        task(
            "cloudformation_stack",
            {"register": "s"},
            stack_name="app",
            template_body=body,
            template_parameters={"Password": "{{ password }}"},
        ),
        task(
            "iam_managed_policy",
            name="send",
            path="/team/",
            policy=allow("sqs:SendMessage", "{{ s.stack_outputs.Arn }}"),
        ),
        role("{{ item }}", {"loop": ["a", "b"]}, managed_policies=["send"]),
    ]
    sandbox.allowed = READS
    review = play(tasks, "--check", "-e", "password=correct-horse", environment=reporting)
    assert "4 to create." in review.output
    assert "each of 2 roles (a, b) gains sqs:SendMessage" in review.output
    assert "Resource: known-after-apply" in files[1].read_text()
    assert "_steady_aws" not in json.dumps(review.results)
    plan = files[0].read_text()
    assert "correct-horse" not in plan + files[1].read_text()

    sandbox.allowed, sandbox.policy = None, json.loads(plan)["policies"][ACCOUNT]
    applied = play(tasks, *approved, "-e", "password=another-one", environment=reporting)
    assert "4 created." in applied.output
    assert files[0].read_text() == plan
    sandbox.policy = None
    assert not any(play(tasks, *approved, "-e", "password=another-one").changed)


def test_an_emergency_deny_survives_the_approved_run(sandbox, aws, play, reporting, approved):
    play([role(inline_policies={})])
    tasks = [role(inline_policies={"app": allow("s3:GetObject")})]
    play(tasks, "--check", environment=reporting)
    aws("iam").put_role_policy(RoleName="web", PolicyName="emergency", PolicyDocument=json.dumps(deny("*")))
    assert "inline policy emergency is new" in play(tasks, *approved, fails=True).results[0]["msg"]
    assert sandbox.writes == []


def test_hosts_accounts_regions_and_background_tasks_are_gathered(tmp_path, aws, playbook, files, reporting):
    (tmp_path / "hosts").write_text(f"one account={ACCOUNT}\ntwo account={OTHER}\n[all:vars]\nansible_connection=local")
    create_role(aws, "stray", OTHER)
    stack = {"stack_name": "app", "template_body": template(), "region": "{{ item }}"}
    tasks = [
        task("iam_roles", roles=[{"name": "web", "assume_role_policy_document": TRUST}], report_unmanaged=True),
        role("later", {"async": 60, "poll": 1, "run_once": True, "vars": {"ansible_async_dir": str(tmp_path)}}),
        task(
            "cloudformation_stack", {"loop": ["us-east-1", "eu-west-1"], "run_once": True, "check_mode": True}, **stack
        ),
    ]
    defaults = {"group/steady.aws.aws": {"access_key": "{{ account }}", "secret_key": "dummy"}}
    output = playbook(
        tasks,
        "-i",
        tmp_path / "hosts",
        "-e",
        f"ansible_python_interpreter={sys.executable}",
        hosts="all",
        module_defaults=defaults,
        environment=reporting,
    ).output
    report = json.loads(files[0].read_text())
    assert sorted((r["account"], r["region"], r["name"]) for r in report["resources"]) == [
        (ACCOUNT, "", "later"),
        (ACCOUNT, "", "web"),
        (ACCOUNT, "eu-west-1", "app"),
        (ACCOUNT, "us-east-1", "app"),
        (OTHER, "", "web"),
    ]
    assert sorted(report["policies"]) == sorted(report["maintenance_policies"]) == [ACCOUNT, OTHER]
    assert f"role stray in {OTHER}, no use on record" in output


def test_failed_undetermined_and_hidden_tasks_are_never_converged(sandbox, playbook, files, reporting, approved):
    stack = task(
        "cloudformation_stack",
        stack_name="app",
        template_body=template({"P": {"Type": "String", "NoEcho": True}}),
        template_parameters={"P": "hush-hush"},
    )
    playbook([stack])
    sandbox.allowed = READS
    tasks = [
        stack,
        role("classified", {"no_log": True}, tags={"code": "swordfish"}),
        role("web", {"ignore_errors": True}, path="bad"),
        role("{{ undefined_name }}", {"ignore_errors": True}),
    ]
    output = playbook(tasks, "--check", environment=reporting).output
    assert [r["status"] for r in json.loads(files[0].read_text())["resources"]] == ["undetermined"] * 2 + ["failed"] * 2
    assert "2 undetermined, 2 failed" in output
    written = files[0].read_text() + files[1].read_text() + output.partition("AWS REPORT")[2]
    assert not re.search("classified|swordfish|hush-hush", written)
    assert "a check that failed" in playbook([role()], *approved, fails=True).results[0]["msg"]


def test_a_file_that_cannot_be_trusted_is_refused(sandbox, tmp_path, playbook, files, reporting):
    playbook([role()], "--check", environment=reporting)
    good = files[0].read_text()
    playbook([role("other")], environment=reporting)
    texts = {
        "real run": files[0].read_text(),
        "is damaged, or is not": good[:200],
        "was edited": good.replace("ec2.", "ecs."),
        "Upgrade steady.aws": good.replace('"format": 3', '"format": 4'),
    }
    for index, text in enumerate(texts.values()):
        (tmp_path / f"{index}.json").write_text(text)
    paths = [*(str(tmp_path / f"{index}.json") for index in range(len(texts))), str(tmp_path / "missing"), "", None]
    tasks = [role("web", {"vars": {"steady_aws_approved_plan": path}}) for path in paths]
    results = playbook(tasks, ignore_errors=True).results
    for result, words in zip(results, [*texts, "cannot be read", "names no file", "names no file"], strict=True):
        assert words in result["msg"]
    assert sandbox.calls == []

    (tmp_path / "saved.json").write_bytes(
        b"\xef\xbb\xbf" + json.dumps(json.loads(good), indent=4).replace("\n", "\r\n").encode()
    )
    assert playbook([role()], "-e", json.dumps({"steady_aws_approved_plan": str(tmp_path / "saved.json")})).changed == [
        True
    ]


def test_a_plan_in_format_1_can_be_applied(playbook):
    """The stored file stands for what users keep. It is never made anew."""
    plan = json.dumps({"steady_aws_approved_plan": str(ROOT / "tests/playbooks/stored/plan-format-1.json")})
    assert playbook(ROOT / "tests/playbooks/stored/planned.yml", "-e", plan).changed == [True] * 2


def test_a_plan_in_format_2_can_be_applied(aws, playbook):
    """This one is never made anew either, so it has expired."""
    aws("s3").create_bucket(Bucket="assets")
    plan = {"steady_aws_approved_plan": str(ROOT / "tests/playbooks/stored/plan-format-2.json")}
    variables = json.dumps({**plan, "steady_aws_plan_max_age": 10**10})
    assert playbook(ROOT / "tests/playbooks/stored/planned-3.0.yml", "-e", variables).changed == [True] * 4


def test_drift_fails_the_run_after_all_is_reported(tmp_path, playbook, files):
    settings = (
        f"[defaults]\ncallbacks_enabled=steady.aws.report\n[steady_aws]\nfail_on_change=true\nreport={files[0]}\n"
    )
    (tmp_path / "ansible.cfg").write_text(settings)
    assert "2 to create" in playbook([role("a"), role("b")], "--check", status=10).output
    assert json.loads(files[0].read_text())["changed"]
    assert list((tmp_path / ".ansible/tmp").iterdir()) == []
    assert "No changes" in playbook([role(state="absent")], "--check").output


def test_a_report_that_cannot_be_written_fails_the_run(tmp_path, playbook, reporting):
    (tmp_path / "plan.json").mkdir()
    assert "could not write" in playbook([role()], "--check", environment=reporting, status=1).output
    assert not list(tmp_path.glob(".plan*"))


def test_a_later_task_waits_for_reads_to_show_an_earlier_write(sandbox, aws, play):
    create_role(aws, "web")
    sandbox.on("iam:ListAttachedRolePolicies", faults.edit(r"<member>[\s\S]*</member>", ""), skip=2, times=2)
    assert play([role(managed_policies=[S3_READ]), role(managed_policies=[])]).changed == [True, True]


def test_after_the_tasks_timeout_no_new_write_starts(sandbox, play):
    """The second task gives the first one's writers time to go on, and marks the log."""
    sandbox.latency = 0.2
    roles = [{"name": f"r{n}", "assume_role_policy_document": TRUST} for n in range(300)]
    tasks = [
        task("iam_roles", {"timeout": 4, "ignore_errors": True}, roles=roles),
        {"wait_for": {"timeout": 1}},
        task("aws_caller_info"),
        {"wait_for": {"timeout": 1}},
    ]
    assert play(tasks).results[0]["timedout"]
    assert len(sandbox.writes) < 300
    assert sandbox.calls[-1] == "sts:GetCallerIdentity"


def test_a_caller_with_just_the_reports_policy_completes_an_example(sandbox, aws, playbook, files, reporting):
    create_role(aws, "deploy-2")
    example = ROOT / "examples/github_actions.yml"
    playbook(example, "--check", environment=reporting)
    sandbox.policy = json.loads(files[0].read_text())["maintenance_policies"][ACCOUNT]
    playbook(example)
    assert playbook(example, "-e", "subject=repo:example/shop:environment:live").changed == [False, True, False, False]
    assert f"{IAM}role/deploy-2" in playbook([role("deploy-2")], fails=True).results[0]["msg"]


def test_two_tasks_on_one_role_are_reviewed_as_they_will_run(sandbox, play, reporting, approved):
    """Neither task alone lets the role do anything new."""
    tasks = [
        role(path="/apps/", boundary=S3_READ, create_instance_profile=True),
        task("iam_role", name="web", inline_policies={"all": allow("*")}, create_instance_profile=True),
        role(boundary="", tags={"a": "b"}),
    ]
    review = play(tasks, "--check", environment=reporting)
    assert "role web gains every action" in review.output
    assert "1 to create, 1 to change." in review.output
    play(tasks, *approved)
    assert sandbox.writes == [step["action"] for result in review.results for step in result["plan"]]
    preview = role("other", {"check_mode": True})
    assert play([preview, preview]).changed == [True, True]


def test_a_role_and_its_boundary_can_be_torn_down_and_built_again(sandbox, playbook, reporting, approved):
    fence = task("iam_managed_policy", name="fence", policy=allow("s3:*"))
    playbook([fence, role(boundary="fence", managed_policies=["fence"])])
    tasks = [role(state="absent"), task("iam_managed_policy", name="fence", state="absent"), role(path="/new/")]
    review = playbook(tasks, "--check", environment=reporting)
    playbook(tasks, *approved)
    assert sandbox.writes == [step["action"] for result in review.results for step in result["plan"]]


def test_leaving_out_an_earlier_task_on_the_same_role_is_refused(playbook, reporting, approved):
    playbook([role()])
    tasks = [role(inline_policies={"stop": deny("s3:Get*")}), role(managed_policies=[S3_READ])]
    playbook(tasks, "--check", environment=reporting)
    assert "inline policy stop of role web is gone" in playbook(tasks[1:], *approved, fails=True).results[0]["msg"]


def test_the_report_says_what_is_missing_and_what_really_wrote_and_nothing_of_no_log(playbook, files, reporting):
    tasks = [
        task("iam_managed_policy", {"no_log": True}, name="p", policy=allow("s3:GetObject", "arn:aws:s3:::hush/*")),
        role(managed_policies=["p"]),
        role("forced", {"check_mode": False}),
    ]
    output = playbook(tasks, "--check", environment=reporting).output
    assert "1 to create, 1 created, 2 undetermined" in output
    assert "hush" not in output + files[0].read_text() + files[1].read_text()
    strict = {**reporting, "STEADY_AWS_FAIL_ON_CHANGE": "true"}
    assert (
        "does not exist" in playbook([task("iam_role", name="gone")], "--check", environment=strict, status=10).output
    )
