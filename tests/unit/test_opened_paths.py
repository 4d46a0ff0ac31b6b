"""Which paths a change opens, and which changes are worth a look at the whole account."""

import pytest
from ansible_collections.steady.aws.plugins.module_utils._access.changes import Comparison
from ansible_collections.steady.aws.plugins.module_utils._access.found import AsFound
from ansible_collections.steady.aws.plugins.module_utils._access.paths import rulebook
from ansible_collections.steady.aws.plugins.module_utils._access.paths.suspects import suspects_in
from ansible_collections.steady.aws.plugins.module_utils._policy.model.budget import ExhaustedError
from ansible_collections.steady.aws.tests.unit.account_builders import (
    ADMIN,
    IAM,
    OWN,
    account,
    admin,
    allow,
    deny,
    document,
    group,
    opened,
    role,
    service,
    trusts,
    user,
    ways_to_administrator,
)

OUTSIDE = "999999999999"
GITHUB = "token.actions.githubusercontent.com"
FENCE = f"{IAM}policy/fence"
ASSUME = allow("sts:AssumeRole")
PASS = allow(["iam:PassRole", "lambda:CreateFunction"])
VENDOR = role("vendor", trust=[trusts(OUTSIDE)])
BREAK_GLASS = admin(trusts(OWN), name="break-glass")
ETL = role("etl", allow("s3:*"), trust=[service("lambda")])
MFA = {"Bool": {"aws:MultiFactorAuthPresent": "true"}}


def having(principal, *statements):
    return principal._replace(inline={"own": document(*statements)})


def github(*subjects):
    tests = {f"{GITHUB}:sub": list(subjects)}
    return trusts(f"{IAM}oidc-provider/{GITHUB}", "Federated", "sts:AssumeRoleWithWebIdentity", StringLike=tests)


def test_paths_from_outside_and_to_an_administrator_come_first():
    assert opened([VENDOR, BREAK_GLASS, ETL, role("ci")], [having(VENDOR, ASSUME), role("ci", PASS)]) == [
        "account 999999999999 can become an administrator: role vendor -> role break-glass (AdministratorAccess)",
        "role vendor can become an administrator: role break-glass (AdministratorAccess)",
        "role ci can become role etl: iam:PassRole and lambda:CreateFunction",
    ]


def test_everyone_upstream_and_everything_downstream_counts_shortest_first():
    ci = role("ci", trust=[trusts(f"{IAM}user/ann")])
    reports = role("reports", trust=[trusts(f"{IAM}role/etl")])
    assert opened([user("ann"), ci, ETL, reports], [having(ci, PASS)]) == [
        "role ci can become role etl: iam:PassRole and lambda:CreateFunction",
        "role ci can become role reports: role etl by iam:PassRole and lambda:CreateFunction -> role reports",
        "user ann can become role etl: role ci -> role etl by iam:PassRole and lambda:CreateFunction",
        "user ann can become role reports: role ci -> role etl by iam:PassRole and lambda:CreateFunction"
        " -> role reports",
    ]


def test_a_second_way_to_the_same_role_is_no_news():
    etl = ETL._replace(trust=document(service("lambda"), trusts(OWN)))
    assert opened([role("ci", PASS), etl], [role("ci", PASS, ASSUME)]) == []


def test_a_step_of_its_own_is_new_whatever_other_paths_its_source_has():
    assert opened([role("ci", ASSUME), BREAK_GLASS, ETL], [role("ci", ASSUME, PASS)]) == [
        "role ci can become role etl: iam:PassRole and lambda:CreateFunction"
    ]


def test_whoever_could_become_an_administrator_gains_nothing_by_what_others_are_given():
    job = role("job", trust=[trusts(OWN)])
    assert opened(
        [role("ci", ASSUME), BREAK_GLASS, ETL, job], [having(job, PASS), role("new", trust=[trusts(OWN)])]
    ) == ["role job can become role etl: iam:PassRole and lambda:CreateFunction"]


OFFICE = {"IpAddress": {"aws:SourceIp": "10.0.0.0/8"}}
WIDER_OFFICE = {"IpAddress": {"aws:SourceIp": ["10.0.0.0/8", "11.0.0.0/8"]}}
NOT_FROM_LAB = trusts("*", effect="Deny", IpAddress={"aws:SourceIp": "10.1.0.0/16"})


@pytest.mark.parametrize(
    ("before", "after", "is_new"),
    [
        ([trusts(OWN, **MFA, **OFFICE)], [trusts(OWN, **OFFICE)], True),
        ([trusts(OWN, **OFFICE)], [trusts(OWN, **MFA, **OFFICE)], False),
        ([trusts(OWN, **MFA)], [trusts(OWN, BoolIfExists=MFA["Bool"])], True),
        ([trusts(OWN, **OFFICE)], [trusts(OWN, **WIDER_OFFICE)], True),
        ([trusts(OWN, **WIDER_OFFICE)], [trusts(OWN, **OFFICE)], False),
        ([trusts(OWN, **MFA)], [trusts(OWN, **MFA), trusts(OWN, **OFFICE)], True),
        (
            [trusts(OWN, **OFFICE), trusts(OWN, IpAddress={"aws:SourceIp": "11.0.0.0/8"})],
            [trusts(OWN, **WIDER_OFFICE)],
            False,
        ),
        ([trusts(OWN, **OFFICE), NOT_FROM_LAB], [trusts(OWN, **OFFICE)], True),
        ([trusts(OWN, **OFFICE)], [trusts(OWN, **OFFICE), NOT_FROM_LAB], False),
        (
            [trusts(OWN, StringEquals={"sts:ExternalId": "a"})],
            [trusts(OWN, StringEquals={"sts:ExternalId": "b"})],
            False,
        ),
    ],
)
def test_a_path_is_new_when_more_requests_can_take_it(before, after, is_new):
    assert len(opened([user("ann", ASSUME), admin(*before)], [admin(*after)])) == is_new


@pytest.mark.parametrize(
    ("condition", "proviso"),
    [
        ({"Null": {"sts:ExternalId": "true"}}, ""),
        ({"BoolIfExists": MFA["Bool"]}, ""),
        ({"Null": {"sts:ExternalId": "false"}}, ", under a condition on sts:ExternalId"),
        ({"Null": {"sts:ExternalId": "true"}, **OFFICE}, ", under a condition on aws:SourceIp"),
    ],
)
def test_a_condition_that_a_caller_meets_by_leaving_out_its_key_is_no_safeguard(condition, proviso):
    existing = [user("ann", ASSUME), admin(trusts(OWN, **MFA), name="first"), admin(name="second")]
    assert opened(existing, [admin(trusts(OWN, **condition), name="second")]) == [
        f"user ann can become an administrator: role second (AdministratorAccess){proviso}"
    ]


def test_no_token_is_years_old_so_a_test_of_that_decides_by_itself():
    ancient = {"DateLessThan": {"aws:TokenIssueTime": "2020-01-01T00:00:00Z"}}
    assert ways_to_administrator(role("ci", allow("sts:AssumeRole", **ancient)), BREAK_GLASS) == []
    assert ways_to_administrator(role("ci", ASSUME, deny("*", **ancient)), BREAK_GLASS) == [
        "role ci can become an administrator: role break-glass (AdministratorAccess)"
    ]


def test_session_tags_are_unknown_and_not_absent():
    tagged = allow("sts:AssumeRole", StringEquals={"aws:PrincipalTag/team": "ops"})
    tagging = trusts(OUTSIDE, action=["sts:AssumeRole", "sts:TagSession"])
    assert ways_to_administrator(role("ci", tagged, tags={"team": "web"}), BREAK_GLASS) == []
    assert ways_to_administrator(role("ci", tagged, trust=[tagging], tags={"team": "web"}), BREAK_GLASS)[1] == (
        "role ci can become an administrator: role break-glass (AdministratorAccess), "
        "under a condition on aws:PrincipalTag/team"
    )


def test_a_roles_tags_do_not_keep_it_from_being_passed():
    fence = deny("iam:PassRole", StringEquals={"aws:ResourceTag/tier": "high"})
    assert ways_to_administrator(role("ci", PASS, fence), admin(service("lambda"), tags={"tier": "high"})) != []


def test_app_runner_is_passed_a_role_under_its_own_name():
    passing = allow("iam:PassRole", StringEquals={"iam:PassedToService": "apprunner.amazonaws.com"})
    assert (
        ways_to_administrator(role("ci", passing, allow("apprunner:CreateService")), admin(service("tasks.apprunner")))
        != []
    )


def test_a_change_set_can_create_its_stack():
    ci = role("ci", allow(["iam:PassRole", "cloudformation:CreateChangeSet", "cloudformation:ExecuteChangeSet"]))
    [path] = ways_to_administrator(ci, admin(service("cloudformation")))
    assert path.startswith("role ci can become an administrator")


ODD_DATE = {"DateLessThan": {"aws:CurrentTime": "2030-01-01 00:00:00"}}
IN_DOUBT = ", depending on a policy that cannot be read or parsed"


@pytest.mark.parametrize(
    ("ci", "trust", "verb", "proviso"),
    [
        (role("ci", ASSUME), [trusts(OWN), trusts(OUTSIDE, **ODD_DATE)], "can", ""),
        (role("ci", ASSUME, allow("s3:*", **ODD_DATE)), [trusts(OWN)], "can", ""),
        (role("ci", ASSUME), [trusts(OWN, **ODD_DATE)], "may", IN_DOUBT),
        (role("ci", ASSUME, deny("*", **ODD_DATE)), [trusts(OWN)], "may", IN_DOUBT),
        (role("ci", {"Effect": "Allow", "Actoin": "s3:*"}), [trusts(OWN)], "may", IN_DOUBT),
        (role("ci", attached=(f"{IAM}policy/unread",)), [trusts(OWN)], "may", IN_DOUBT),
    ],
)
def test_what_cannot_be_read_or_parsed_may_allow_anything_and_deny_nothing(ci, trust, verb, proviso):
    paths = ways_to_administrator(ci, admin(*trust))
    assert f"role ci {verb} become an administrator: role admin (AdministratorAccess){proviso}" in paths


def test_a_path_that_becomes_surer_is_new():
    assert opened([role("ci", allow("lambda:UpdateFunctionCode")), ETL], [role("ci", PASS)]) == [
        "role ci can become role etl: iam:PassRole and lambda:CreateFunction"
    ]
    with_mfa = admin(trusts(OWN, **MFA), name="break-glass")
    assert opened([user("ann", ASSUME), with_mfa], [BREAK_GLASS]) == [
        "user ann can become an administrator: role break-glass (AdministratorAccess)"
    ]
    assert opened([user("ann", ASSUME), BREAK_GLASS], [with_mfa]) == []


def test_a_role_that_becomes_an_administrator_does_so_for_all_who_can_enter_it():
    assert opened([VENDOR], [VENDOR._replace(attached=(ADMIN,))]) == [
        "account 999999999999 can become an administrator: role vendor (AdministratorAccess)",
        "role vendor is an administrator (AdministratorAccess)",
    ]


def test_a_new_service_role_opens_a_path_only_with_a_new_permission_to_pass_it():
    assert opened([role("ci", PASS)], [ETL]) == []
    assert opened([role("ci")], [role("ci", PASS), ETL]) == [
        "role ci can become role etl: iam:PassRole and lambda:CreateFunction"
    ]


@pytest.mark.parametrize(
    ("before", "after", "is_new"),
    [
        (github("repo:o/a:*", "repo:o/b:*"), github("repo:o/a:*"), False),
        (github("repo:o/a:*"), github("repo:o/a:*", "repo:o/b:*"), True),
        (trusts(OUTSIDE), trusts(f"arn:aws:iam::{OUTSIDE}:role/one"), False),
        (trusts(f"arn:aws:iam::{OUTSIDE}:role/one"), trusts(OUTSIDE), True),
        (trusts(OUTSIDE), trusts(f"arn:aws:iam::{OUTSIDE}:root"), False),
        (
            trusts(OUTSIDE, StringEquals={"sts:ExternalId": "a"}),
            trusts(OUTSIDE, StringEquals={"sts:ExternalId": "b"}),
            False,
        ),
        (trusts(OUTSIDE, StringEquals={"sts:ExternalId": "a"}), trusts(OUTSIDE), True),
        (service("ec2"), trusts("*", StringEquals={"aws:PrincipalAccount": OWN}), False),
        (service("ec2"), trusts("*"), True),
        (service("ec2"), trusts("AROADELETED0123456789"), False),
    ],
)
def test_an_outsider_is_new_only_if_the_trust_lets_more_callers_in(before, after, is_new):
    assert len(opened([admin(before)], [admin(after)])) == is_new


@pytest.mark.parametrize(
    ("issuer", "operator", "subject"),
    [
        (GITHUB, "ForAnyValue:StringLike", "repo:o/r:ref:refs/heads/main"),
        ("oidc.eks.us-east-1.amazonaws.com/id/ABC", "StringEquals", "system:serviceaccount:web:app"),
    ],
)
def test_an_outsider_is_named_with_the_subject_that_limits_it(issuer, operator, subject):
    limits = {operator: {f"{issuer}:sub": subject}}
    trust = trusts(f"{IAM}oidc-provider/{issuer}", "Federated", "sts:AssumeRoleWithWebIdentity", **limits)
    [path] = opened([admin()], [admin(trust)])
    assert f"subject {subject}" in path


def test_an_outsider_that_a_deny_keeps_out_has_no_path():
    assert opened([admin()], [admin(trusts(OUTSIDE), trusts("*", effect="Deny"))]) == []


def test_raising_oneself_within_a_boundary_is_a_path_only_if_that_allows_more():
    editing = allow("iam:PutRolePolicy", f"{IAM}role/ci")
    before, fence = role("ci", boundary=FENCE), [editing, allow("s3:*")]
    assert opened([before], [having(before, editing)], fence=fence) == [
        "role ci can raise its own access: iam:PutRolePolicy"
    ]
    assert opened([before], [having(before, *fence)], fence=fence) == []


def test_a_group_that_becomes_stronger_opens_a_path_for_whoever_may_join_it():
    joiner = user("ann", allow("iam:AddUserToGroup"))
    assert opened([joiner, group("ops")], [group("ops", attached=(ADMIN,))]) == [
        "user ann can become an administrator: iam:AddUserToGroup"
    ]


def test_text_that_is_not_known_yet_may_be_any_role_but_a_generated_name_is_one():
    made = role("known-after-apply<us-east-1.app.Made>", trust=[trusts(OWN)])
    anything = allow("sts:AssumeRole", "known-after-apply")
    assert opened([role("ci"), BREAK_GLASS], [role("ci", anything)]) == [
        "role ci can become an administrator: role break-glass (AdministratorAccess), "
        "depending on text that is not known yet"
    ]
    for resource in ("known-after-apply<other.us-east-1.app.Made>", "app-Made-*"):
        named = role("ci", allow("sts:AssumeRole", f"{IAM}role/{resource}"))
        assert opened([role("ci"), BREAK_GLASS, made], [named]) == [
            "role ci can become role <us-east-1.app.Made>: sts:AssumeRole"
        ]


def test_the_tests_grow_with_the_account_and_not_with_its_square(monkeypatch):
    def paired(count):
        for number in range(count):
            yield role(f"r{number}", allow("sts:AssumeRole", f"{IAM}role/a{number}"))
            yield admin(trusts(OWN), name=f"a{number}")

    monkeypatch.setattr(rulebook, "MOST_TESTS", 3000)
    assert len(ways_to_administrator(*paired(200))) == 200
    monkeypatch.setattr(rulebook, "MOST_TESTS", 100)
    with pytest.raises(ExhaustedError, match="more than 100 steps"):
        ways_to_administrator(*paired(200))


CI = role("ci")
BOUNDED = role("ci", boundary=FENCE)


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        (CI, having(CI, allow("s3:*")), []),
        (CI, having(CI, ASSUME), [True]),
        (having(CI, ASSUME), having(CI, ASSUME, allow("s3:*")), []),
        (having(CI, ASSUME), CI, []),
        (CI, having(CI, allow("sts:AssumeRole", f"arn:aws:iam::{OUTSIDE}:role/a")), []),
        (CI, having(CI, allow("iam:PassRole")), []),
        (having(CI, allow("iam:PassRole")), having(CI, PASS), [True]),
        (CI, having(CI, allow("lambda:UpdateFunctionCode")), [False]),
        (CI, having(CI, allow("iam:CreateRole")), []),
        (CI, having(CI, allow("iam:PutRolePolicy")), [True]),
        (having(CI, deny("sts:*")), CI, [True]),
        (having(CI, deny("s3:*")), CI, []),
        (BOUNDED, CI, [True]),
        (BOUNDED, having(BOUNDED, ASSUME), []),
        (having(CI, deny("sts:*")), None, []),
        (CI, role("ci", trust=[service("lambda")]), [True]),
        (CI, role("ci", trust=[service("rds")]), [True]),
        (role("ci", trust=[service("rds"), service("ec2")]), role("ci", trust=[service("rds")]), []),
        (CI, CI._replace(tags={"team": "ops"}), [True]),
        (user("ann"), user("ann", path="/ops/"), [True]),
        (CI, CI._replace(profiles=("hosts",)), [True]),
        (CI._replace(profiles=("hosts",)), CI, []),
        (CI, having(CI, allow("lambda:UpdateFunctionCode", f"arn:aws:lambda:eu-west-1:{OWN}:function:etl")), [True]),
        (CI, having(CI, allow("s3:*", DateLessThan={"aws:CurrentTime": "2030-01-01 00:00:00"})), [True]),
        (CI, role("ci", trust=[trusts(OUTSIDE)]), [True]),
        (role("ci", trust=[trusts(OWN)]), role("ci", trust=[trusts([OWN, f"{IAM}role/a"])]), [True]),
        (None, ETL, []),
        (None, admin(service("ec2")), []),
        (None, having(ETL, ASSUME), [True]),
        (None, VENDOR, [True]),
    ],
)
def test_only_a_change_that_adds_a_step_needs_the_account(before, after, expected):
    old, new = (account(*filter(None, [side]), fence=[allow("s3:*")]) for side in (before, after))
    address = (before or after).address
    suspects = suspects_in(Comparison(AsFound(old, {}), new, {address: address.name}))
    assert [suspect.may_be_certain for suspect in suspects if not suspect.runner] == expected
