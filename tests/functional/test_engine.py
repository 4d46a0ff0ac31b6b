"""Retries, errors and credentials, which all modules share."""

import functools
import json

import pytest
from ansible.module_utils.basic import AnsibleModule
from ansible.module_utils.testing import patch_module_args
from ansible_collections.steady.aws.plugins.module_utils._aws import sdk

from tests.sandbox import faults
from tests.sandbox.emulators import free_port
from tests.support import ACCOUNT, IAM, TRUST, allow, create_role, module_of, template, trusting

OTHER = "222222222222"


@pytest.fixture
def role(run):
    return functools.partial(run, "iam_role", name="web", assume_role_policy_document=TRUST)


def test_propagation_backs_off_and_ends_with_both_causes(clock, progress, role):
    result = role(assume_role_policy_document=trusting(f"{IAM}role/typo"), fails=True)
    assert (clock.sleeps[0] < 1, 2.5 < max(clock.sleeps) <= 5, clock.elapsed) == (True, True, pytest.approx(120))
    assert len(set(clock.sleeps[-6:])) == 6
    assert all(words in result["msg"] for words in ("role/typo", "propagate", "mistake"))
    assert (result["error"]["code"], result["changed"], len(progress)) == ("MalformedPolicyDocument", False, 1)


def test_the_same_code_with_another_message_fails_at_once(sandbox, role):
    sandbox.on("iam:CreateRole", faults.error("MalformedPolicyDocument", "Has prohibited field Resource"))
    assert "Has prohibited field" in role(fails=True)["msg"]
    assert sandbox.writes == ["iam:CreateRole"]


@pytest.mark.parametrize("fault", [faults.throttle, faults.fail, faults.lose_reply])
def test_transient_faults_are_ridden_out_for_ninety_seconds(sandbox, clock, role, fault):
    sandbox.on("iam:GetRole", fault)
    role(fails="iam:GetRole failed")
    assert clock.elapsed == pytest.approx(90)


def test_while_one_call_is_throttled_no_other_starts(sandbox, monkeypatch, clock, role):
    """Time stands still here, so each later call finds the pause still running, as another thread's would."""
    monkeypatch.setattr(clock, "sleep", clock.sleeps.append)
    sandbox.on("iam:GetRole", faults.throttle, times=1)
    role()
    assert clock.sleeps == [pytest.approx(clock.sleeps[0], abs=1e-3)] * (len(sandbox.calls) - 1)


def test_an_endpoint_that_never_answered_fails_soon(clock, role):
    assert "Could not connect" in role(endpoint_url=f"http://127.0.0.1:{free_port()}", fails=True)["msg"]
    assert clock.elapsed < 2


def test_a_denied_read_is_not_taken_for_absent(sandbox, role):
    sandbox.allowed = []
    result = role(state="absent", fails=True)
    assert (result["error"], result["required_permissions"]) == ({"code": "AccessDenied"}, ["iam:GetRole"])


def test_options_outrank_the_environment_and_are_not_mixed_with_it(sandbox, monkeypatch, tmp_path, role):
    (tmp_path / "keys").write_text(f"[other]\naws_access_key_id={OTHER}\naws_secret_access_key=x\n")
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", str(tmp_path / "keys"))
    monkeypatch.setenv("AWS_SESSION_TOKEN", "somebody-elses")
    assert OTHER in role(profile="other")["iam_role"]["arn"]
    assert OTHER in role(aws_access_key=OTHER, aws_secret_key="x\n")["iam_role"]["arn"]
    assert not any("x-amz-security-token" in request.headers for request in sandbox.requests)
    monkeypatch.setenv("AWS_PROFILE", "other")
    assert "Both the profile" in role(fails=True)["msg"]
    monkeypatch.setenv("AWS_PROFILE", "stale")
    assert OTHER in role(access_key=OTHER, secret_key="x")["iam_role"]["arn"]


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ("credential_process = no-such-program", "no-such-program"),
        (f"role_arn = {IAM}role/a\nweb_identity_token_file = /no/such/token", "/no/such/token"),
        (f"role_arn = {IAM}role/a\ncredential_source = Environment", "Could not get credentials through AssumeRole"),
    ],
)
def test_a_broken_profile_gets_a_message(monkeypatch, tmp_path, role, lines, message):
    (tmp_path / "config").write_text(f"[profile p]\n{lines}\n")
    monkeypatch.setenv("AWS_CONFIG_FILE", str(tmp_path / "config"))
    assert message in role(profile="p", fails=True)["msg"]


def test_no_setting_makes_a_lost_reply_create_two_versions(sandbox, run):
    run("iam_managed_policy", name="p", policy=allow("s3:A"))
    sandbox.on("iam:CreatePolicyVersion", faults.lose_reply, times=1)
    run("iam_managed_policy", name="p", policy=allow("s3:B"), aws_config={"retries": {"max_attempts": 10}})
    assert sandbox.writes == ["iam:CreatePolicyVersion"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"profile": "nobody"}, "nobody"),
        ({"aws_config": {"colour": 1}}, "aws_config"),
        ({"endpoint_url": "not a url"}, "Invalid endpoint"),
        ({"assume_role": f"{IAM}role/a"}, "must be a mapping"),
        ({"assume_role": {"role_arn": f"{IAM}role/a", "arn": "x"}}, "unsupported key arn"),
        ({"assume_role": [{"role_arn": f"{IAM}role/a"}, {"role_arn": f"{IAM}role/b", "duration": 7200}]}, "chained"),
        ({"allowed_account_ids": [0o12345670123]}, "Quote it"),
        ({"allowed_account_ids": []}, "allows no account"),
    ],
)
def test_bad_connection_options_get_a_message(sandbox, role, options, message):
    assert message in role(**options, fails=True)["msg"]
    assert sandbox.calls == []


def test_a_missing_region_or_library_gets_a_message(monkeypatch, run, role):
    monkeypatch.delenv("AWS_REGION")
    monkeypatch.delenv("AWS_DEFAULT_REGION")
    assert role()["changed"]
    assert "No AWS region" in run("cloudformation_stack_info", fails=True)["msg"]
    monkeypatch.setattr(sdk.botocore, "__version__", "1.30.1")
    assert "botocore 1.30.1 is too old" in role(fails=True)["msg"]


def test_a_chain_of_roles_passes_every_option(sandbox, aws, role):
    first, second = create_role(aws, "hub"), create_role(aws, "admin", account=OTHER)
    hop = {
        "role_arn": second,
        "session_name": "ci",
        "external_id": "xy",
        "duration": 900,
        "policy": allow("iam:*"),
        "policy_arns": [f"{IAM}policy/p"],
        "tags": {"run": 7},
        "source_identity": "pipeline",
    }
    result = role(assume_role=[{"role_arn": first}, hop], allowed_account_ids=[OTHER], check=True)
    assert result["iam_role"]["arn"] == f"arn:aws:iam::{OTHER}:role/web"
    assert sandbox.requests[1].access_key.startswith("ASIA")
    sent = sandbox.sent("sts:AssumeRole")[1]
    assert json.loads(sent["Policy"]) == allow("iam:*")
    assert {"ci", "xy", "900", f"{IAM}policy/p", "run", "7", "pipeline"} <= set(sent.values())


def test_a_new_role_is_waited_for_and_so_are_its_permissions(sandbox, aws, role):
    sandbox.realism.propagation_delay = 20
    sandbox.on("iam:GetRole", faults.deny, times=2)
    assert role(assume_role={"role_arn": create_role(aws, "admin")})["changed"]


def test_a_final_denial_names_the_caller_and_the_role(clock, role):
    message = role(assume_role={"role_arn": f"{IAM}role/nobody"}, fails=True)["msg"]
    assert f"{IAM}user/sandbox may not assume {IAM}role/nobody" in message
    assert clock.elapsed == pytest.approx(30)


def test_the_wrong_account_stops_the_task_and_names_both(sandbox, role):
    message = role(allowed_account_ids=[OTHER], fails=True)["msg"]
    assert (ACCOUNT in message, OTHER in message, sandbox.calls) == (True, True, ["sts:GetCallerIdentity"])


def test_a_stack_wait_outlives_its_credentials(sandbox, aws, clock, run):
    def slow(request, proceed):
        busy = faults.edit("CREATE_COMPLETE", "CREATE_IN_PROGRESS")
        return busy(request, proceed) if clock.elapsed < 1200 else proceed()

    sandbox.on("cloudformation:DescribeStacks", slow)
    hop = {"role_arn": create_role(aws, "admin"), "duration": 900}
    result = run("cloudformation_stack", stack_name="slow", template_body=template(), assume_role=hop)
    assert (result["stack_status"], clock.elapsed > 1200) == ("CREATE_COMPLETE", True)
    assert 2 <= sandbox.calls.count("sts:AssumeRole") <= 3


@pytest.mark.parametrize("assumed", [False, True])
def test_an_error_that_quotes_the_request_shows_no_credential(sandbox, aws, monkeypatch, role, assumed):
    def quote(request, proceed):
        return request.error("SignatureDoesNotMatch", f"Canonical: {request.headers['x-amz-security-token']}", 403)

    monkeypatch.setenv("AWS_SESSION_TOKEN", "token-from-the-environment")
    sandbox.on("iam:GetRole", quote)
    hop = {"role_arn": create_role(aws, "admin")} if assumed else None
    assert "Canonical: **** (" in role(assume_role=hop, fails=True)["msg"]


def test_a_module_writes_no_argument_to_the_system_log(sandbox, monkeypatch, capsys):
    logged = []
    monkeypatch.setattr(AnsibleModule, "log", lambda *args, **kwargs: logged.append(args))
    arguments = {"stack_name": "app", "state": "absent", "template_parameters": {"Password": "correct-horse"}}
    with patch_module_args(arguments), pytest.raises(SystemExit):
        module_of("cloudformation_stack").main()
    assert (json.loads(capsys.readouterr().out)["plan"], logged) == ([], [])
