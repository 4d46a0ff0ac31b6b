"""Exemptions and linked accounts as a playbook spells them, and what the page says of them."""

import textwrap

import pytest
import yaml

from tests.support import ACCOUNT, IAM, TRUST, allow, create_bucket, create_role, granting, task, trusting, when

ADMIN = "arn:aws:iam::aws:policy/AdministratorAccess"
GROUP = "group/steady.aws.aws"
PROD = "222222222222"
LINKS = [f"arn:aws:iam::{account}:role/audit" for account in (ACCOUNT, PROD)]
TO_PROD = allow("sts:AssumeRole", f"arn:aws:iam::{PROD}:role/admin")


def guarded(path, tasks, exemptions=""):
    """Save a playbook whose guard ends in this text."""
    guard = "no_new_administrators: true\ntrusted_accounts: []\nexempt:\n" + exemptions
    start = f"- hosts: localhost\n  gather_facts: false\n  module_defaults:\n    {GROUP}:\n      guard:\n"
    listed = yaml.safe_dump({"tasks": tasks}).replace("'{{ x }}'", "!unsafe '{{ x }}'")
    path.write_text(start + textwrap.indent(guard, " " * 8) + "\n" + textwrap.indent(listed, "  "))
    return path


@pytest.fixture
def accounts(aws, tmp_path):
    """The arguments for an inventory with a host for each account."""
    for account in (ACCOUNT, PROD):
        create_role(aws, "audit", account)
    hosts = {"dev": {"account": ACCOUNT}, "prod": {"account": PROD}}
    inventory = {"all": {"hosts": hosts, "vars": {"ansible_connection": "local"}}}
    (tmp_path / "inventory.yml").write_text(yaml.safe_dump(inventory))
    return "-i", tmp_path / "inventory.yml"


def test_the_end_of_a_refusal_can_be_pasted(aws, tmp_path, play, reporting, files):
    objects = f"{create_bucket(aws, 'site')}/it's/*"
    public = when(granting("s3:GetObject", "*", Resource=objects), StringEquals={"s3:prefix": "{{ x }}"})
    site = tmp_path / "site.yml"
    tasks = [task("s3_bucket_policy", bucket="site", policy=public)]
    outcome = play(guarded(site, tasks), "--check", environment=reporting, fails=True)

    line = outcome.results[0]["msg"].splitlines()[-1]
    assert f"add to guard.exempt:\n{line}\n" in outcome.output
    assert f"add to guard.exempt:\n{line}\n" in files[1].read_text()
    assert play(guarded(site, tasks, line)).changed == [True]


def test_the_page_says_which_exemptions_have_limits(tmp_path, play, reporting, files):
    exemptions = (
        "- {subject: role a, reason: Old.}\n- {subject: role b, reason: New., actions: ['iam:*'], until: 2999-06-30}"
    )
    tasks = [task("iam_role", name=name, assume_role_policy_document=TRUST, managed_policies=[ADMIN]) for name in "ab"]
    play(guarded(tmp_path / "site.yml", tasks, exemptions), "--check", environment=reporting)

    page = files[1].read_text()
    assert "guard exempts role a (without limits)\n" in page
    assert "guard exempts role b (only iam:*, until 2999-06-30)\n" in page
    assert "role a: Old. (without limits)\nrole b: New. (only iam:*, until 2999-06-30)\n" in page


@pytest.mark.parametrize("arguments", [["--check"], []])
def test_two_hosts_cannot_each_add_half_of_a_path(sandbox, playbook, accounts, arguments):
    connection = {"access_key": "{{ account }}", "secret_key": "x", "linked_accounts": LINKS}
    halves = {
        "dev": {"name": "deployer", "assume_role_policy_document": TRUST, "inline_policies": {"p": TO_PROD}},
        "prod": {"name": "admin", "assume_role_policy_document": trusting(ACCOUNT), "managed_policies": [ADMIN]},
    }
    exempt = [{"subject": "role admin", "reason": "Deployments."}]
    defaults = {GROUP: {**connection, "guard": {"no_new_administrators": True, "exempt": exempt}}}
    # The links of the play hold in a block that gives the group other defaults.
    inner = {GROUP: {**connection, "linked_accounts": []}}
    block = {"module_defaults": inner, "block": [task("iam_roles", roles=["{{ halves[inventory_hostname] }}"])]}
    sandbox.latency = 0.02

    play = {"hosts": "all", "module_defaults": defaults, "vars": {"halves": halves}}
    outcome = playbook([block], *accounts, *arguments, fails=True, **play)

    [refused] = [result for result in outcome.results if result["failed"]]
    assert "role deployer" in refused["msg"].partition(" can become an administrator")[0]


def test_the_page_of_an_audit(run, playbook, reporting, files):
    people = [{"name": name, "groups": ["ops"]} for name in ("alice", "bob")]
    people += [
        {"name": name, "inline_policies": {"p": allow("iam:PutUserPolicy", f"{IAM}user/${{aws:username}}")}}
        for name in ("carol", "dave")
    ]
    boss = {"name": "boss", "assume_role_policy_document": trusting(ACCOUNT), "managed_policies": [ADMIN]}
    run(
        "iam_roles",
        roles=[boss],
        users=people,
        groups=[{"name": "ops", "inline_policies": {"p": allow("sts:AssumeRole")}}],
    )
    vendor = task("iam_role", name="ci", assume_role_policy_document=TRUST, inline_policies={"p": TO_PROD})
    questions = [{}, {"principal": "alice"}, {"principal": "role ci", "action": "s3:*"}]

    playbook([vendor, *(task("iam_access_info", **one) for one in questions)], environment=reporting)

    page = files[1].read_text()
    assert "  2 users (alice, bob): through role boss; an administrator by managed policy AdministratorAccess\n" in page
    assert "  2 users (carol, dave): through itself with more access by iam:PutUserPolicy; " in page
    assert "What user alice can do and become:\n  holds inline policy p of group ops\n  can become an admin" in page
    assert "Whether role ci can call s3:* on *:\n  no\n" in page
    assert f"Not covered: role ci: it may now assume roles in account {PROD}, which is not linked" in page
