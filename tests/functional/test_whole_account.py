"""iam_roles with all that roles need, and iam_export."""

import functools
import json
import random

import pytest

from tests.functional.accounts import populate
from tests.sandbox import faults
from tests.support import GITHUB, IAM, READS, TRUST, allow, create_role, github_trust, operations, planned, trusting

KINDS = ("roles", "policies", "oidc_providers")
ACCOUNT = {
    "roles": [
        {
            "name": "deploy",
            "assume_role_policy_document": github_trust("repo:o/r:ref:refs/heads/main"),
            "managed_policies": ["read"],
            "boundary": "fence",
        },
        {"name": "app", "assume_role_policy_document": trusting(f"{IAM}role/deploy")},
    ],
    "policies": [
        {"name": "read", "path": "/team/", "policy": allow("s3:Get*")},
        {"name": "fence", "policy": allow("s3:*")},
    ],
    "oidc_providers": [{"url": GITHUB, "client_ids": ["sts.amazonaws.com"]}],
}


@pytest.fixture
def fleet(run):
    return functools.partial(run, "iam_roles")


@pytest.fixture
def export(run):
    def export(**options):
        result = run("iam_export", **options)
        return {kind: result[kind] for kind in KINDS}

    return export


def absent(account):
    entries = {kind: [{**entry, "state": "absent"} for entry in account[kind]] for kind in KINDS}
    return {**entries, "roles": [{**role, "delete_instance_profile": True} for role in entries["roles"]]}


def steps(result):
    return [
        f"{step['action'][4:].replace('OpenIDConnect', '')} {step['target'].partition('/')[2]}"
        for step in result["plan"]
    ]


def test_one_task_builds_an_empty_account_and_one_tears_it_down_in_reverse(sandbox, fleet, export):
    built = [
        "CreatePolicy read",
        "CreatePolicy fence",
        f"CreateProvider {GITHUB}",
        "CreateRole deploy",
        "AttachRolePolicy deploy",
        "CreateRole app",
    ]
    torn_down = [
        "DeleteRole app",
        "DetachRolePolicy deploy",
        "DeleteRole deploy",
        "DeletePolicy read",
        "DeletePolicy fence",
        f"DeleteProvider {GITHUB}",
    ]
    for account, expected in ((ACCOUNT, built), (absent(ACCOUNT), torn_down)):
        preview = fleet(**account, check=True)
        assert steps(preview) == expected
        sandbox.allowed = preview["required_permissions"]
        result = fleet(**account, concurrency=1)
        assert sandbox.writes == planned(preview)
        assert steps(result) == expected
        assert result["warnings"] == preview["warnings"] == []
        sandbox.allowed = None
    assert export() == {kind: [] for kind in KINDS}


def test_the_dependants_of_a_failure_are_skipped_at_once_and_name_it(sandbox, clock, fleet):
    sandbox.on("iam:CreateOpenIDConnectProvider", faults.deny)
    result = fleet(**ACCOUNT, fails=True)
    assert [role["msg"] for role in result["roles"]] == [f"Skipped, because provider {GITHUB} failed."] * 2
    assert [policy["changed"] for policy in result["policies"]] == [True, True]
    assert "iam:CreateOpenIDConnectProvider failed" in result["msg"]
    assert clock.sleeps == []


def test_a_role_that_exists_lets_its_dependants_go_on_though_it_failed_later(sandbox, fleet):
    sandbox.on("iam:AttachRolePolicy", faults.deny)
    assert [role["failed"] for role in fleet(**ACCOUNT, concurrency=1, fails=True)["roles"]] == [True, False]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "Give roles"),
        ({**ACCOUNT, "policies": absent(ACCOUNT)["policies"]}, "which is to be absent"),
        ({"oidc_providers": [{"url": GITHUB}, {"url": f"https://{GITHUB}"}]}, "2 times"),
        ({"roles": [{"name": name, "instance_profiles": ["one"]} for name in "ab"]}, "only one"),
    ],
)
def test_contradictions_fail_before_any_call(sandbox, fleet, options, message):
    assert message in fleet(**options, fails=True)["msg"]
    assert sandbox.calls == []


def test_five_hundred_roles_with_two_hundred_policies(sandbox, fleet):
    account = {
        "policies": [{"name": f"p{n}", "policy": allow("s3:*")} for n in range(200)],
        "roles": [
            {"name": f"r{n}", "assume_role_policy_document": TRUST, "managed_policies": [f"p{n % 200}"]}
            for n in range(500)
        ],
    }
    fleet(**account)
    assert len(sandbox.writes) == 1200
    assert len(sandbox.calls) <= 1200 + 25
    assert not fleet(**account)["changed"]
    assert len(sandbox.calls) <= 25


def test_instance_profiles_with_other_names(sandbox, run):
    role = functools.partial(run, "iam_role", name="web", assume_role_policy_document=TRUST)
    preview = role(instance_profiles=["a", "b"], create_instance_profile=True, check=True)
    created = role(instance_profiles=["a", "b"], create_instance_profile=True)
    assert created["iam_role"]["instance_profiles"] == preview["iam_role"]["instance_profiles"]
    assert not role()["changed"]
    assert not role(instance_profiles=["b", "a"])["changed"]
    assert [step["reason"] for step in role(instance_profiles=["b"])["plan"]] == ["leave instance profile a"]
    role(state="absent", instance_profiles=["b"], delete_instance_profile=True)
    assert [params["InstanceProfileName"] for params in sandbox.sent("iam:DeleteInstanceProfile")] == ["web", "b"]


def test_what_is_not_listed_is_named_and_never_touched(sandbox, aws, fleet):
    fleet(**ACCOUNT)
    for name, path in (
        ("linked", "/aws-service-role/x/"),
        ("sso", "/aws-reserved/sso/"),
        ("CDK-1", "/"),
        ("x", "/ops/"),
        ("idle", "/"),
    ):
        create_role(aws, name, Path=path)
    aws("sts").assume_role(RoleArn=f"{IAM}role/app", RoleSessionName="test")
    sandbox.allowed = READS
    found = fleet(
        roles=ACCOUNT["roles"][:1],
        policies=ACCOUNT["policies"][:1],
        report_unmanaged=True,
        ignore_unmanaged=["cdk-*", "/ops/*"],
    )["unmanaged"]
    assert [[item["name"] for item in found[kind]] for kind in KINDS] == [["app", "idle"], ["fence"], [GITHUB]]
    assert [bool(role["last_used"]) for role in found["roles"]] == [True, False]
    assert sandbox.calls.count("iam:GetAccountAuthorizationDetails") == 1


def test_ignored_tags_are_left_alone_by_every_kind(fleet, export):
    def tagged(tags):
        return {kind: [{**entry, "tags": tags} for entry in ACCOUNT[kind]] for kind in KINDS}

    fleet(**tagged({"cost:centre": "1", "team": "a"}))
    assert not fleet(**tagged({"team": "a", "cost:other": "2"}), ignore_tags=["cost:*"])["changed"]
    result = fleet(**tagged({}), ignore_tags=["cost:*"], diff=True)
    assert result["roles"][0]["iam_role"]["tags"] == {"cost:centre": "1"}
    assert "cost" not in json.dumps([result["diff"], export(ignore_tags=["cost:*"])])


@pytest.mark.parametrize("seed", range(4))
def test_an_export_is_converged_and_rebuilds_the_account(sandbox, aws, fleet, export, seed):
    populate(aws("iam"), random.Random(seed))
    sandbox.allowed = READS
    exported = export()
    assert [len(exported[kind]) for kind in KINDS] == [12, 5, 2]
    assert not fleet(**exported)["changed"]
    sandbox.allowed = None
    fleet(**absent(exported))
    assert export() == {kind: [] for kind in KINDS}
    fleet(**exported)
    assert export() == exported


def test_an_export_has_no_defaults_and_brings_what_its_roles_use(aws, run, fleet, export):
    fleet(**ACCOUNT)
    create_role(aws, "linked", Path="/aws-service-role/x/")
    assert [role["name"] for role in export()["roles"]] == ["app", "deploy"]
    assert list(export(names=["A*"])["roles"][0]) == [
        "name",
        "assume_role_policy_document",
        "managed_policies",
        "inline_policies",
    ]
    assert [len(entries) for entries in export(names=["app"]).values()] == [1, 0, 0]
    assert [len(entries) for entries in export(names=["deploy"]).values()] == [1, 2, 1]
    assert [len(entries) for entries in export(path_prefix="team").values()] == [0, 1, 0]
    assert "managed_policies:\n      - read\n" in run("iam_export")["vars_file"]


def test_an_export_warns_of_a_deleted_principal(aws, run, fleet):
    fleet(**ACCOUNT)
    run("iam_role", name="deploy", state="absent")
    result = run("iam_export")
    assert "Role app trusts AROA" in result["warnings"][0]
    assert operations(planned(fleet(roles=result["roles"]))) == []


def test_exclude_leaves_out_even_what_an_exported_role_uses(run):
    roles = [
        {"name": name, "path": path, "assume_role_policy_document": TRUST, "managed_policies": ["CDK-shared"]}
        for name, path in (("web", "/"), ("cdk-deploy", "/"), ("pager", "/ops/"))
    ]
    run("iam_roles", roles=roles, policies=[{"name": "CDK-shared", "policy": allow("s3:GetObject")}])
    export = run("iam_export", exclude=["cdk-*", "/ops/*"])
    assert [(role["name"], role["managed_policies"]) for role in export["roles"]] == [("web", ["CDK-shared"])]
    assert export["policies"] == []
