"""Paths, guards, the approved plan and the audit across linked accounts."""

import itertools
import json

import pytest

from tests.functional.reviews import ADMIN, PROVIDER, Task, deploying, entered_by, role, stack_role, suggested
from tests.sandbox import faults
from tests.support import (
    ACCOUNT,
    IAM,
    allow,
    both,
    create_role,
    deny,
    github_trust,
    granting,
    trusting,
    trusting_service,
)

DEV, PROD, SPARE = ACCOUNT, "222222222222", "333333333333"
LINKS = [f"arn:aws:iam::{account}:role/audit" for account in (DEV, PROD, SPARE)]
GUARD = {"no_new_administrators": True}
LISTING = "iam:GetAccountAuthorizationDetails"
MAIN = "repo:o/app:ref:refs/heads/main"
PROD_ADMIN = f"role admin in account {PROD}"


def arn(account, name):
    return f"arn:aws:iam::{account}:role/{name}"


def within(account, task, links=LINKS):
    return Task(task.module, {**task.options, "access_key": account, "secret_key": "x", "linked_accounts": links})


def deployer(*documents, subject=MAIN):
    inline = {f"p{number}": document for number, document in enumerate(documents)}
    return within(DEV, entered_by(github_trust(subject, "StringLike"), "deployer", inline_policies=inline))


def admin(*trusted):
    return within(PROD, entered_by(trusting(*trusted), "admin", managed_policies=[ADMIN]))


def reader(*documents, trusted=DEV):
    inline = {f"p{number}": one for number, one in enumerate((allow("s3:GetObject"), *documents))}
    return within(PROD, entered_by(trusting(trusted), "reader", inline_policies=inline))


TO_ADMIN, TO_READER = (allow("sts:AssumeRole", arn(PROD, name)) for name in ("admin", "reader"))


def lines(result):
    return [line for line in result["diff"][0].get("prepared", "").splitlines() if " become " in line]


def deny_linked_roles(request, proceed):
    return proceed() if request.access_key == DEV else faults.deny(request, proceed)


def assumed(sandbox):
    return sorted(request.params["RoleArn"] for request in sandbox.requests if request.action == "sts:AssumeRole")


@pytest.fixture(autouse=True)
def accounts(aws, tasks):
    for account in (DEV, PROD, SPARE):
        create_role(aws, "audit", account)
    tasks([PROVIDER, deployer(), admin(PROD), reader(trusted=PROD)])


@pytest.fixture
def ask(run):
    def ask(account, **options):
        return run("iam_access_info", access_key=account, secret_key="x", **{"linked_accounts": LINKS, **options})

    return ask


def names(result):
    return [principal["name"] for principal in result["principals"]]


def test_a_wider_trust_is_refused_for_what_it_reaches_in_another_account(sandbox, tasks):
    tasks([admin(DEV), deployer(TO_ADMIN)])
    [result] = tasks([deployer(TO_ADMIN, subject="repo:o/*")], guard=GUARD)
    assert f"repo:o/* can become an administrator: role deployer -> {PROD_ADMIN} (AdministratorAccess)" in result["msg"]
    assert sandbox.writes == []


@pytest.mark.parametrize("check", [True, False])
@pytest.mark.parametrize(
    ("steps", "reason"),
    [
        ((admin(arn(DEV, "deployer")), deployer(TO_ADMIN)), f"role deployer can become an administrator: {PROD_ADMIN}"),
        (
            (deployer(TO_ADMIN), admin(arn(DEV, "deployer"))),
            f"role deployer in account {DEV} can become an administrator",
        ),
    ],
)
def test_the_runs_own_writes_in_the_other_account_count(tasks, steps, reason, check):
    guard = {**GUARD, "exempt": [{"subject": "role admin", "principals": [DEV], "reason": "Deployments."}]}
    first, second = tasks(steps, check=check, guard=guard)
    assert "msg" not in first
    assert reason in second["msg"]


def test_a_pasted_exemption_passes_a_step_from_a_linked_account(tasks, verdict):
    tasks([deployer(TO_ADMIN)])
    offered = suggested(verdict(admin(DEV), guard=GUARD))
    assert [one["subject"] for one in offered] == ["role admin", f"role deployer in account {DEV}"]
    assert "msg" not in verdict(admin(DEV), guard={**GUARD, "exempt": offered})


@pytest.mark.parametrize(
    ("trusted", "document"),
    [
        (PROD, TO_ADMIN),
        (arn(DEV, "audit"), TO_ADMIN),
        (arn(DEV, "deployer"), allow("sts:AssumeRole", f"{IAM}role/admin")),
        (DEV, both(TO_ADMIN, deny("sts:AssumeRole", arn(PROD, "*")))),
        (DEV, allow(["iam:UpdateAssumeRolePolicy", "iam:PutRolePolicy"], arn(PROD, "admin"))),
    ],
)
def test_a_step_across_takes_both_the_trust_and_the_callers_own_allow(tasks, verdict, trusted, document):
    tasks([admin(trusted)])
    assert lines(verdict(deployer(document))) == []


def test_a_path_goes_on_within_a_linked_account_and_into_a_third(tasks, verdict):
    boss = within(SPARE, entered_by(trusting(PROD), "boss", managed_policies=[ADMIN]))
    etl = within(
        PROD,
        entered_by(
            trusting_service("lambda"), "etl", inline_policies={"p": allow("sts:AssumeRole", arn(SPARE, "boss"))}
        ),
    )
    tasks([boss, etl, reader(allow(["iam:PassRole", "lambda:CreateFunction"]))])
    assert (
        f"role deployer can become an administrator: role reader in account {PROD} -> role etl in account {PROD} by "
        f"iam:PassRole and lambda:CreateFunction -> role boss in account {SPARE} (AdministratorAccess)"
    ) in lines(verdict(deployer(TO_READER)))


def test_what_a_source_holds_at_home_makes_up_for_nothing_elsewhere(tasks, verdict):
    tasks([reader(), deployer(allow("s3:*"))])
    assert "That allows s3:GetObject" in verdict(deployer(allow("s3:*"), TO_READER), guard={"never": ["s3:*"]})["msg"]


def test_an_outsider_who_rules_a_linked_account_is_still_one_here(tasks, verdict):
    tasks([reader(allow("sts:AssumeRole"), trusted="999999999999")])
    data = within(DEV, entered_by(trusting(arn(PROD, "reader")), "data"))
    assert "account 999999999999 can become role data" in verdict(data, guard={"trusted_accounts": [PROD]})["msg"]


def test_an_account_is_read_only_when_a_path_enters_it_or_comes_from_it(sandbox, verdict):
    verdict(deployer(allow("sts:AssumeRole", f"{IAM}role/audit")), guard=GUARD)
    assert assumed(sandbox) == []
    result = verdict(deployer(TO_ADMIN), guard=GUARD)
    assert assumed(sandbox) == [arn(PROD, "audit")]
    assert "sts:AssumeRole" in result["required_permissions"]
    verdict(reader(trusted=SPARE), guard=GUARD)
    assert assumed(sandbox) == [arn(SPARE, "audit")]


def test_a_converged_task_assumes_no_role(sandbox, verdict):
    assert not verdict(deployer(), guard=GUARD)["changed"]
    assert assumed(sandbox) == []


@pytest.mark.parametrize(
    ("resource", "place"),
    [(arn("999999999999", "x"), "account 999999999999, which is not linked"), ("*", "accounts that are not linked")],
)
def test_a_step_into_an_account_that_is_not_linked_is_not_covered(verdict, resource, place):
    result = verdict(deployer(allow("sts:AssumeRole", resource)), guard=GUARD)
    reason = f"it may now assume roles in {place}, so no path is followed there"
    assert result["access"]["caveats"] == [{"subject": "role deployer", "reason": reason}]
    assert "caveats" not in verdict(deployer(TO_READER))["access"]


@pytest.mark.parametrize("denied", ["sts:AssumeRole", LISTING])
def test_a_linked_account_that_cannot_be_read_is_unknown(sandbox, tasks, verdict, ask, denied):
    tasks([within(DEV, role("ci", inline_policies={"p": TO_READER}))])
    sandbox.on(denied, deny_linked_roles if denied == LISTING else faults.deny)
    cause = f"linked account {PROD} cannot be read"
    assert (
        f"the paths that role deployer opens were not checked, since {cause}"
        in verdict(deployer(TO_ADMIN), guard=GUARD)["msg"]
    )
    assert cause in verdict(deployer(TO_ADMIN))["access"]["caveats"][0]["reason"]
    ask(DEV, fails=f"The question cannot be answered, since {cause}")


def test_a_link_needs_the_arn_of_a_role(sandbox, verdict):
    assert "linked_accounts '222222222222' is not valid" in verdict(within(DEV, role(), [PROD]))["msg"]
    assert sandbox.calls == []


class TestTheApprovedPlan:
    PEOPLE = within(
        DEV, Task("iam_user", {"name": "alice", "inline_policies": {"p": allow("sts:AssumeRole", f"{IAM}role/*")}})
    )
    HUB = within(DEV, entered_by(trusting(DEV), "hub", inline_policies={"p": allow("sts:AssumeRole", arn(PROD, "*"))}))

    @pytest.mark.parametrize("opening", [admin(DEV), reader(), reader(allow("iam:PutRolePolicy"))])
    @pytest.mark.parametrize(("reviewed_order", "real_order"), list(itertools.product([1, -1], repeat=2)))
    def test_applies_whichever_account_comes_first(self, tasks, reviewed, opening, reviewed_order, real_order):
        tasks(
            [
                self.PEOPLE,
                within(DEV, entered_by(trusting(DEV), "hub")),
                within(DEV, role("boss", managed_policies=[ADMIN])),
            ]
        )
        plan = reviewed(*[self.HUB, opening][::reviewed_order])
        results = tasks([self.HUB, opening][::real_order], approved=plan)
        assert [result.get("msg") or result["changed"] for result in results] == [True, True]

    def test_applies_where_a_stack_makes_the_role_in_the_other_account(self, tasks, reviewed):
        steps = [
            within(PROD, deploying(Worker=stack_role(allow("s3:*"), AssumeRolePolicyDocument=trusting(DEV)))),
            self.HUB,
        ]
        results = tasks(steps, approved=reviewed(*steps))
        assert [result.get("msg") or result["changed"] for result in results] == [True, True]

    @pytest.mark.parametrize("order", [1, -1])
    def test_applies_in_another_order_where_the_accounts_trust_each_other(self, tasks, reviewed, order):
        steps = [
            within(DEV, entered_by(trusting(PROD), "hub", inline_policies={"p": allow("sts:AssumeRole")})),
            reader(),
        ][::order]
        results = tasks(steps[::-1], approved=reviewed(*steps))
        assert [result.get("msg") or result["changed"] for result in results] == [True, True]

    def test_refuses_a_run_without_the_links_of_its_review(self, tasks, reviewed):
        tasks([reader()])
        plan = reviewed(deployer(TO_READER))
        [result] = tasks([within(DEV, deployer(TO_READER), links=[])], approved=plan)
        assert f"its paths lead through account {PROD}, which is not linked now" in result["msg"]

    def test_pins_the_policies_at_the_end_of_a_path(self, aws, sandbox, tasks, reviewed):
        tasks([reader()])
        plan = reviewed(deployer(TO_READER))
        aws("iam", PROD).put_role_policy(
            RoleName="reader", PolicyName="more", PolicyDocument=json.dumps(allow("kms:*"))
        )
        [result] = tasks([deployer(TO_READER)], approved=plan)
        assert f"inline policy more of role reader in account {PROD} is new" in result["msg"]
        assert sandbox.writes == []

    def test_refuses_a_path_that_the_review_did_not_have(self, tasks, reviewed):
        plan = reviewed(deployer(TO_ADMIN))
        tasks([admin(DEV)])
        [result] = tasks([deployer(TO_ADMIN)], approved=plan)
        assert f"it now opens a path from role deployer to {PROD_ADMIN}" in result["msg"]

    def test_a_path_to_an_administrator_elsewhere_covers_none_at_home(self, tasks, reviewed):
        tasks([admin(DEV)])
        anywhere = deployer(allow("sts:AssumeRole"))
        plan = reviewed(anywhere)
        tasks([within(DEV, entered_by(trusting(DEV), "data"))])
        assert "it now opens a path from role deployer to role data" in tasks([anywhere], approved=plan)[0]["msg"]

    def test_refuses_if_the_linked_account_can_no_longer_be_read(self, sandbox, tasks, reviewed):
        plan = reviewed(deployer(TO_ADMIN))
        sandbox.on(LISTING, deny_linked_roles)
        assert "can no longer be checked" in tasks([deployer(TO_ADMIN)], approved=plan)[0]["msg"]


class TestTheAudit:
    @pytest.fixture(autouse=True)
    def opened(self, accounts, tasks):
        tasks([admin(arn(DEV, "deployer")), reader(), deployer(TO_ADMIN, allow("sqs:SendMessage"))])

    def test_names_who_comes_from_a_linked_account(self, sandbox, ask):
        assert f"role deployer in account {DEV}" not in names(ask(PROD, linked_accounts=[]))
        found = names(ask(PROD))
        assert f"role deployer in account {DEV}" in found
        assert any(MAIN in name for name in found)
        assert assumed(sandbox) == [arn(DEV, "audit")]

    def test_names_who_can_become_an_administrator_elsewhere(self, ask):
        outsider, own = ask(DEV)["principals"]
        assert MAIN in outsider["name"]
        assert (own["name"], [step["to"] for step in own["path"]]) == ("role deployer", [PROD_ADMIN])

    def test_reads_the_policy_of_a_resource_in_a_linked_account(self, aws, tasks, ask):
        aws("sqs", PROD).create_queue(QueueName="jobs")
        queue = f"arn:aws:sqs:us-east-1:{PROD}:jobs"
        tasks([within(DEV, role("ci", inline_policies={"p": allow("sqs:*")})), within(DEV, role("idle"))])
        question = {"action": "sqs:SendMessage", "resource": queue}
        assert "role ci" not in names(ask(DEV, **question))

        tasks(
            [
                within(
                    PROD,
                    Task(
                        "sqs_queue_policy",
                        {"queue": "jobs", "policy": granting("sqs:SendMessage", DEV, Resource=queue)},
                    ),
                )
            ]
        )
        result = ask(DEV, **question)
        assert {"role ci", PROD_ADMIN} <= set(names(result))
        assert "role idle" not in names(result)
        assert result["warnings"] == []

    def test_says_what_one_principal_can_do_and_become(self, ask):
        about = ask(DEV, principal="deployer")["principal"]
        assert {action for entry in about["can"] for action in entry["actions"]} == {
            "sts:AssumeRole",
            "sqs:SendMessage",
        }
        [end] = about["becomes"]
        assert (end["name"], end["administrator"], end["certain"]) == (PROD_ADMIN, True, True)
        assert end["can"][0]["actions"] == ["*"]
        assert ask(PROD, principal=arn(DEV, "deployer"))["principal"]["becomes"][0]["name"] == "role admin"

    @pytest.mark.parametrize("question", [{"action": "kms:Decrypt"}, {"action": "s3:GetObject"}, {}])
    @pytest.mark.parametrize("principal", ["deployer", arn(PROD, "admin")])
    def test_answers_for_one_principal_in_every_account_that_it_reaches(self, ask, principal, question):
        assert len(ask(DEV, principal=principal, **question)["principals"]) == 1
        assert ask(DEV, principal="audit", **question)["principals"] == []

    def test_finds_the_account_of_a_bucket(self, aws, ask):
        aws("s3", PROD).create_bucket(Bucket="theirs")
        result = ask(DEV, action="s3:GetObject", resource="arn:aws:s3:::theirs/*")
        assert {f"role reader in account {PROD}", "role deployer"} <= set(names(result))

    def test_fails_for_a_principal_that_is_not_there(self, ask):
        ask(DEV, principal="nobody", fails=f"Account {DEV} has no role or user nobody.")
        ask(DEV, principal=arn("999999999999", "x"), fails="account 999999999999 is not linked")
