import functools

import pytest

from tests.support import ACCOUNT, GITHUB, IAM, READS, create_role, planned

SUFFIX = "OpenIDConnectProvider"


@pytest.fixture
def provider(run):
    return functools.partial(run, "iam_openid_connect_provider", url=GITHUB)


def test_one_call_creates_it_and_what_aws_fills_in_is_no_difference(sandbox, provider):
    options = {"client_ids": ["b", "a"], "tags": {"k": "v"}}
    preview = provider(**options, check=True)
    sandbox.allowed = preview["required_permissions"]
    created = provider(**options)
    assert sandbox.writes == [f"iam:Create{SUFFIX}"]
    assert created["warnings"] == []
    assert created["provider"]["arn"] == f"{IAM}oidc-provider/{GITHUB}"
    assert created["provider"]["issuer"] == GITHUB
    assert created["provider"] == {**preview["provider"], "thumbprints": created["provider"]["thumbprints"]}

    sandbox.allowed = READS
    for same in ({"url": f"https://{GITHUB}"}, {"thumbprints": []}, {"client_ids": ["a"], "purge_client_ids": False}):
        assert not provider(**same)["changed"]


@pytest.mark.parametrize(
    ("change", "writes"),
    [
        ({"client_ids": ["b"]}, [f"AddClientIDTo{SUFFIX}", f"RemoveClientIDFrom{SUFFIX}"]),
        ({"client_ids": []}, [f"RemoveClientIDFrom{SUFFIX}"]),
        ({"thumbprints": ["AB" * 20]}, [f"Update{SUFFIX}Thumbprint"]),
        ({"tags": {"K": "v"}}, [f"Tag{SUFFIX}", f"Untag{SUFFIX}"]),
        ({"state": "absent"}, [f"Delete{SUFFIX}"]),
    ],
)
def test_only_what_differs_is_written_and_check_mode_says_so(sandbox, provider, change, writes):
    provider(client_ids=["a"], tags={"k": "v"})
    preview = provider(**change, check=True, diff=True)
    sandbox.allowed = preview["required_permissions"]
    result = provider(**change, diff=True)
    assert sandbox.writes == planned(preview) == [f"iam:{operation}" for operation in writes]
    assert result["provider"] == preview["provider"]
    assert result["diff"] == preview["diff"] != []
    assert not provider(**change)["changed"]


def test_a_full_list_of_client_ids_can_be_changed(provider):
    provider(client_ids=[f"a{n}" for n in range(100)])
    assert len(provider(client_ids=[f"a{n}" for n in range(2, 102)])["plan"]) == 4


@pytest.mark.parametrize("options", [{"url": "http://a.example"}, {"url": "a.example/?x"}, {"thumbprints": ["ab"]}])
def test_bad_input_fails_before_any_call(sandbox, provider, options):
    assert next(iter(options)) in provider(**options, fails=True)["msg"]
    assert sandbox.calls == []


def test_the_caller_is_described_after_assuming_a_role(aws, run):
    assert run("aws_caller_info")["account"] == ACCOUNT
    caller = run("aws_caller_info", assume_role={"role_arn": create_role(aws, "admin", "222222222222")})
    assert caller["account"] == "222222222222"
    assert caller["arn"] == "arn:aws:sts::222222222222:assumed-role/admin/steady.aws"
    assert caller["partition"] == "aws"
