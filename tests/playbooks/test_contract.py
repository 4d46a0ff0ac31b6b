"""What a whole run owes its approved plan, and what the page says of a run, through ansible-playbook."""

import json
import re
import sys
import time
from datetime import UTC, datetime, timedelta

import pytest
from ansible_collections.steady.aws.plugins.plugin_utils.report.document import checksum

from tests.functional.reviews import ADMIN, SHARED, stack_policy, stack_role
from tests.playbooks.fixtures import as_module
from tests.running import COLLECTIONS
from tests.support import ACCOUNT, READS, TRUST, allow, deny, granting, queue, task, template, trusting

OTHER = "222222222222"


def role(name="web", keywords=None, **options):
    return task("iam_role", keywords, **{"name": name, "assume_role_policy_document": TRUST, **options})


@pytest.mark.parametrize(
    ("keywords", "arguments"),
    [({}, ["--tags", "other"]), ({}, ["--tags", "nothing"]), ({"check_mode": True}, [])],
    ids=["tags", "all skipped", "check_mode"],
)
def test_a_run_that_skips_a_reviewed_revocation_fails_and_names_it(
    playbook, files, reporting, approved, keywords, arguments
):
    def listed(**more):
        return [role(keywords=more, managed_policies=[]), role("other", {"tags": ["other"]})]

    playbook([role(managed_policies=[ADMIN])])
    playbook(listed(), "--check", environment=reporting)
    output = playbook(listed(**keywords), *approved, *arguments, environment=reporting, status=1).output
    assert re.search(r"Reviewed, but not done\n.*role web: iam:DetachRolePolicy", output)
    assert "role web: iam:DetachRolePolicy" in files[1].read_text()
    assert "not done" not in playbook(listed(), *approved, environment=reporting).output


def test_previews_writes_of_the_review_and_writes_that_are_made_already_are_not_missed(
    play, files, reporting, approved
):
    tasks = [
        role("preview", {"check_mode": True}, managed_policies=[ADMIN]),
        role("forced", {"check_mode": False}),
        role("maybe", {"check_mode": "{{ dry | default(omit) }}"}),
        task("iam_role", name="maybe", tags={"a": "b"}),
        role("by-hand"),
    ]
    play(tasks, "--check", environment=reporting)
    gained, _heading, previewed = files[1].read_text().partition("### Only previewed")
    assert "role preview" not in gained
    assert "role preview gains every action" in previewed
    play([role("by-hand")])
    assert play(tasks, *approved, environment=reporting).changed == [True, False, True, True, False]
    assert (
        "did not have it" in play([role("preview", managed_policies=[ADMIN])], *approved, fails=True).results[0]["msg"]
    )


def test_a_plan_expires(sandbox, playbook, files, reporting, approved):
    playbook([role()], "--check", environment=reporting)
    plan = json.loads(files[0].read_text())
    plan["created"] = (datetime.now(UTC) - timedelta(days=7, hours=1)).isoformat()
    files[0].write_text(json.dumps({**plan, "checksum": checksum(plan)}))
    ages = [None, 60, "a week", 8 * 86400]
    tasks = [role(keywords={"vars": {"steady_aws_plan_max_age": age}} if age else None) for age in ages]
    default, short, wrong, long = playbook(tasks, *approved, ignore_errors=True).results
    assert "has expired: it is 7.04 days old, and steady_aws_plan_max_age allows 7 days" in default["msg"]
    assert "allows 60 s" in short["msg"]
    assert "must be a whole number of seconds" in wrong["msg"]
    assert long["changed"]


@pytest.fixture
def two_accounts(tmp_path, playbook):
    (tmp_path / "hosts").write_text(
        f"dev account={ACCOUNT}\nprod account={OTHER}\n[all:vars]\nansible_connection=local"
    )
    inventory = ("-i", tmp_path / "hosts", "-e", f"ansible_python_interpreter={sys.executable}")
    defaults = {"group/steady.aws.aws": {"access_key": "{{ account }}", "secret_key": "dummy"}}
    return lambda tasks, *more, **options: playbook(
        tasks, *inventory, *more, hosts="all", module_defaults=defaults, **options
    )


@pytest.mark.parametrize("on_controller", [True, as_module(False)])
def test_drift_stops_the_run_in_its_own_account_with_nothing_written(
    sandbox, aws, two_accounts, reporting, approved, on_controller
):
    two_accounts([role("later", inline_policies={})])
    tasks = [role("first"), role("later", inline_policies={"a": allow("s3:*")})]
    two_accounts(tasks, "--check", environment=reporting)
    aws("iam", OTHER).put_role_policy(RoleName="later", PolicyName="stop", PolicyDocument=json.dumps(deny("*")))
    output = two_accounts(tasks, *approved, "-e", f"steady_aws_run_on_controller={on_controller}", fails=True).output
    assert (
        f"does not cover account {OTHER}: AWS has changed since the review, in role later (inline policy stop is new)"
        in output
    )
    assert {request.access_key for request in sandbox.requests if request.is_write} == {ACCOUNT}


def test_the_page_of_many_stacks_in_several_places_can_be_read(two_accounts, files, reporting):
    arn = {"Fn::Sub": "arn:aws:sqs:${AWS::Region}:${AWS::AccountId}:jobs"}
    body = template(Queue=queue(), Role=stack_role(allow("sqs:SendMessage", arn)))
    loop = {"loop": "{{ range(11) | product(['us-east-1', 'eu-west-1']) }}", "tags": ["stacks"]}
    tasks = [task("cloudformation_stack", loop, stack_name="s{{ item.0 }}", region="{{ item.1 }}", template_body=body)]
    guard = json.dumps({"steady_aws_guard": {"never": ["iam:*"]}})
    two_accounts(tasks, "--check", "--limit", "dev,prod", "--tags", "stacks", "-e", guard, environment=reporting)
    page = files[1].read_text()
    first_screen = "\n".join(page.splitlines()[:25])
    assert f"Accounts:    {ACCOUNT} (dev), {OTHER} (prod)" in first_screen
    assert "Limited to:  --limit dev,prod --tags stacks" in first_screen
    assert "Guards:      steady_aws_guard: never iam:*" in first_screen
    assert (
        "in dev, prod (eu-west-1, us-east-1) gains sqs:SendMessage on arn:aws:sqs:<its region>:<its account>"
        in first_screen
    )
    assert page.count("<details>") == 1
    assert len(page.splitlines()) < 150


def test_a_real_run_keeps_apart_what_was_applied_refused_and_held_back(playbook, files, reporting):
    entries = [
        {"name": name, "assume_role_policy_document": TRUST, "inline_policies": {"a": allow(action)}}
        for name, action in (("bad", "iam:*"), ("fine", "sqs:SendMessage"))
    ]
    tasks = [
        role(inline_policies={"a": allow("s3:GetObject")}),
        task("iam_roles", roles=entries, guard={"never": ["iam:*"]}),
    ]
    output = playbook(tasks, environment=reporting, fails=True).output
    assert "1 created, 1 refused, 1 held back." in output
    sections = {part.partition("\n")[0]: part for part in files[1].read_text().split("### ")}
    named = {heading.split(",")[0]: set(re.findall(r"role (\w+)", text)) for heading, text in sections.items()}
    assert named["Refused"] == {"bad"}
    assert named["Held back"] == {"fine"}
    assert named["Access gained"] == named["Changes"] == named["Details"] == {"web"}


@pytest.mark.parametrize("no_log", [False, True])
def test_undetermined_is_not_drift(sandbox, playbook, reporting, no_log):
    body = template({"P": {"Type": "String", "NoEcho": True}})
    options = {"stack_name": "app", "template_body": body, "template_parameters": {"P": "hush-hush"}}
    stack = task("cloudformation_stack", {"no_log": no_log}, **options)
    playbook([stack])
    sandbox.allowed = READS
    nightly = {**reporting, "STEADY_AWS_FAIL_ON_CHANGE": "true"}
    assert "to change" not in playbook([stack], "--check", environment=nightly, status=11).output
    playbook([stack, role()], "--check", environment=nightly, status=10)
    protected = task("cloudformation_stack", {"no_log": no_log}, **options, termination_protection=True)
    playbook([protected], "--check", environment=nightly, status=10)


def test_tasks_of_other_collections_are_named_as_not_covered(tmp_path, playbook, files, reporting):
    actions = tmp_path / "collections/ansible_collections/other/cloud/plugins/action"
    actions.mkdir(parents=True)
    (actions / "admin.py").write_text(
        "from ansible.plugins.action import ActionBase\n"
        "class ActionModule(ActionBase):\n"
        "    def run(self, tmp=None, task_vars=None):\n"
        "        return dict(self._task.args)\n"
    )
    tasks = [
        {"name": "Make an administrator", "other.cloud.admin": {"changed": True}},
        {"name": "Converged", "other.cloud.admin": {"changed": False}},
        {"name": "By hand", "command": "true"},
        {"name": "Never", "command": "true", "when": False},
        {"name": "Local", "copy": {"content": "a", "dest": str(tmp_path / "a")}},
        role(state="absent"),
    ]
    collections = f"{COLLECTIONS}:{tmp_path / 'collections'}"
    playbook(tasks, "--check", environment=reporting, collections=collections)
    page = files[1].read_text()
    assert "Not covered: task Make an administrator (other.cloud.admin) reports a change on localhost" in page
    assert "task By hand (ansible.builtin.command) has no check mode" in page
    assert not re.search("No changes|Converged|Never|Local", page)


def test_a_stack_its_policies_and_its_role_are_reviewed_and_applied_with_least_privilege(
    sandbox, play, files, reporting, approved
):
    sending = allow("sqs:SendMessage", {"Fn::GetAtt": ["Queue", "Arn"]})
    resources = {"A": stack_policy(sending), "B": stack_policy(allow("s3:GetObject")), "Role": stack_role(sending)}
    outputs = {name: {"Value": {"Ref": name}} for name in resources}
    outputs["Arn"] = {"Value": {"Fn::GetAtt": ["Role", "Arn"]}}
    body = template(outputs=outputs, Queue=queue(), **resources)
    tasks = [
        task("cloudformation_stack", {"register": "s"}, stack_name="app", template_body=body),
        role(
            managed_policies=["{{ s.stack_outputs.A }}", "{{ s.stack_outputs.B }}"],
            assume_role_policy_document=trusting("{{ s.stack_outputs.Arn }}", OTHER),
            tags={"peer": "{{ s.stack_outputs.Role }}"},
        ),
        task("iam_role", name="{{ s.stack_outputs.Role }}", managed_policies=[ADMIN], purge_policies=False),
    ]
    play(tasks, "--check", "--diff", environment=reporting)
    assert "Administrators:\n  role <us-east-1.app.Role> gains every action" in files[1].read_text()
    sandbox.policy = json.loads(files[0].read_text())["policies"][ACCOUNT]
    assert play(tasks, *approved, environment=reporting).changed == [True] * 3
    assert play(tasks, *approved, environment=reporting).changed == [False] * 3


@pytest.fixture
def regions(tmp_path, playbook):
    (tmp_path / "hosts").write_text("east r=us-east-1\nwest r=eu-west-1\n[all:vars]\nansible_connection=local")
    inventory = ("-i", tmp_path / "hosts", "-e", f"ansible_python_interpreter={sys.executable}")
    return lambda tasks, *more, **options: playbook(tasks, *inventory, *more, hosts="all", **options)


def test_two_hosts_of_one_account_plan_the_same_role_at_once(sandbox, regions, reporting, approved):
    """Both hosts find the role missing, and one is still reading its policy when the other has made it."""
    regions([task("iam_managed_policy", name="shared", policy=allow("s3:GetObject"))], "--limit", "east")
    tasks = [role(managed_policies=[SHARED], region="{{ r }}")]
    regions(tasks, "--check", "--forks", "1", environment=reporting)
    delays = [4]

    def slow(request, proceed):
        time.sleep(delays.pop() if delays else 0)
        return proceed()

    sandbox.on("iam:GetPolicyVersion", slow)
    regions(tasks, *approved, environment=reporting)


def test_a_finished_run_with_a_handler_is_repeated_and_one_whose_write_was_undone_is_named(
    aws, playbook, reporting, approved
):
    tasks = [role(keywords={"notify": "more"})]
    handlers = [{**role("other", managed_policies=[ADMIN]), "name": "more"}]
    playbook(tasks, "--check", environment=reporting, handlers=handlers)
    assert playbook(tasks, *approved, environment=reporting, handlers=handlers).changed == [True, True]

    again = playbook(tasks, *approved, environment=reporting, handlers=handlers)
    assert (again.changed, "not done" in again.output) == ([False], False)

    aws("iam").detach_role_policy(RoleName="other", PolicyArn=ADMIN)
    undone = playbook(tasks, *approved, environment=reporting, handlers=handlers, status=1)
    assert "has left reviewed writes to role other undone" in undone.output


def test_the_page_says_where_an_unknown_name_may_stop_the_run(playbook, reporting, files):
    document = granting("s3:GetObject", ACCOUNT, Resource="*")

    playbook([task("s3_bucket_policy", bucket="known-after-apply", policy=document)], "--check", environment=reporting)

    assert (
        "its name. The run is refused if that turns out to be something with a policy to lose" in files[1].read_text()
    )


@pytest.mark.parametrize("strategy", ["linear", "free"])
def test_a_plan_of_hosts_that_share_a_role_applies_with_any_strategy(sandbox, regions, reporting, approved, strategy):
    regions([role(inline_policies={})], "--limit", "east")
    own = {"purge_inline_policies": False, "inline_policies": "{{ {r: document} }}"}
    tasks = [task("iam_role", name="web", **own), task("iam_group", name="ops", **own)]
    play = {"vars": {"document": allow("s3:GetObject", "arn:aws:s3:::{{ r }}/*")}}
    regions(tasks, "--check", "--forks", "1", environment=reporting, **play)
    sandbox.latency = 0.02

    outcome = regions(tasks, *approved, environment=reporting, strategy=strategy, order="reverse_inventory", **play)

    assert outcome.changed == [True] * 4
