"""Input that is surely not what its author meant fails at once, in every module."""

import json

import pytest

from tests.support import (
    ACCOUNT,
    IAM,
    MODULES,
    TRUST,
    allow,
    create_profile,
    create_role,
    entry_of,
    github_trust,
    granting,
    template,
)

GRANT = granting("kms:*", ACCOUNT)
REQUIRED = {
    module: {
        **{name: "x" for name, option in entry_of(module).options.items() if option.get("required")},
        **({"policy": GRANT} if "purge_statements" in entry_of(module).options else {}),
    }
    for module in MODULES
}
REQUIRED["iam_policy"] = {"iam_name": "x", "iam_type": "role", "policy_name": "x", "policy_json": allow("s3:*")}
IRSA = json.loads(json.dumps(github_trust("x")).replace("token.actions.githubusercontent.com:", "{{ issuer }}:"))


@pytest.fixture
def refusal(sandbox, run):
    def refusal(module, **options):
        message = run(module, **{**REQUIRED.get(module, {}), **options}, fails=True)["msg"]
        assert sandbox.calls == []
        return message

    return refusal


@pytest.mark.parametrize("module", MODULES)
def test_a_withheld_value_is_refused_by_every_module(refusal, module):
    assert "reveal_outputs" in refusal(module, assume_role={"role_arn": f"{IAM}role/withheld-no-echo"})


@pytest.mark.parametrize(
    ("module", "options"),
    [
        ("iam_role", {"assume_role_policy_document": IRSA}),
        ("iam_role", {"assume_role_policy_document": json.dumps(IRSA)}),
        ("iam_roles", {"roles": [{"name": "a", "assume_role_policy_document": IRSA}]}),
        ("kms_key_policy", {"policy": IRSA}),
        ("cloudformation_stack", {"template_body": template(), "tags": {"{{ team }}": "x"}}),
    ],
)
def test_a_key_with_jinja_is_refused_with_the_way_that_works(refusal, module, options):
    assert "{{ {issuer ~ ':sub': subject} }}" in refusal(module, **options)


@pytest.mark.parametrize("form", [dict, lambda document: json.dumps(document, ensure_ascii=False)])
def test_text_that_is_not_utf8_is_refused(refusal, form):
    resource = b"arn:aws:s3:::caf\xe9".decode(errors="surrogateescape")
    assert "not UTF-8" in refusal("iam_managed_policy", policy=form(allow("s3:GetObject", resource)))


@pytest.mark.parametrize(
    ("module", "options"),
    [
        *((module, {next(iter(options)): ""}) for module, options in REQUIRED.items() if options),
        ("iam_role_info", {"name": ""}),
        ("cloudformation_stack_info", {"stack_name": ""}),
        ("iam_export", {"names": [""]}),
        ("iam_role", {"instance_profiles": [""]}),
        ("ec2_instance_access", {"network_interface_id": "", "instance_id": "i-1"}),
        ("ec2_instance_access", {"security_groups": [""], "instance_id": "i-1"}),
    ],
)
def test_an_empty_id_or_name_is_refused(refusal, module, options):
    assert next(iter(options)) in refusal(module, **options)


@pytest.mark.parametrize(
    ("guard", "message"),
    [
        ({"never": ["PassRole"]}, "guard.never"),
        ({"trusted_accounts": ["1"]}, "12 digits"),
        ({"within": {}}, "no Statement"),
    ],
)
def test_a_guard_that_would_guard_nothing_is_refused(refusal, guard, message):
    assert message in refusal("iam_role", guard=guard)


def test_absent_honours_the_path(sandbox, aws, run):
    create_role(aws, "worker", Path="/blue/")
    create_profile(aws, "gone")
    aws("iam").create_policy(PolicyName="worker", Path="/blue/", PolicyDocument=json.dumps(allow("s3:*")))
    green = {"name": "worker", "path": "/green/", "state": "absent"}
    for module, options in (
        ("iam_role", green),
        ("iam_role", {**green, "name": "gone", "delete_instance_profile": True}),
        ("iam_managed_policy", green),
        ("iam_roles", {"roles": [green, {"name": "other", "state": "absent"}], "policies": [{**green}]}),
    ):
        assert "so it was not deleted" in run(module, **options, fails=True)["msg"]
        assert sandbox.writes == []
    assert run("iam_role", **{**green, "path": "/blue/"})["changed"]


def test_a_profile_that_needs_a_code_gets_the_way_out(monkeypatch, tmp_path, refusal):
    profiles = f"[profile a]\nrole_arn={IAM}role/a\nsource_profile=b\n[profile b]\nrole_arn={IAM}role/b\nmfa_serial=x\n"
    (tmp_path / "config").write_text(profiles)
    monkeypatch.setenv("AWS_CONFIG_FILE", str(tmp_path / "config"))
    assert "aws configure export-credentials --profile a" in refusal("iam_role", profile="a")


def test_data_that_holds_a_credential_is_withheld_whole(run):
    role = run(
        "iam_role",
        name="web",
        description="a hush-hush b",
        assume_role_policy_document=TRUST,
        access_key="a",
        secret_key="hush-hush",
    )
    assert role["iam_role"]["description"] == "withheld-no-echo"
