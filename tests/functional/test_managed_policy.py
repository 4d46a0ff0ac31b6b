import functools

import pytest

from tests.sandbox import faults
from tests.support import IAM, READS, allow, create_role, operations, planned


@pytest.fixture
def managed(run):
    return functools.partial(run, "iam_managed_policy", name="read")


def versions(aws):
    return sorted(v["VersionId"] for v in aws("iam").list_policy_versions(PolicyArn=f"{IAM}policy/read")["Versions"])


def test_a_respelling_makes_no_version_and_no_listing(sandbox, managed):
    preview = managed(policy=allow("s3:GetObject"), tags={"a": "b"}, check=True)
    sandbox.allowed = preview["required_permissions"]
    created = managed(policy=allow("s3:GetObject"), tags={"a": "b"})
    assert (sandbox.writes, created["warnings"]) == (["iam:CreatePolicy"], [])
    assert {params["Scope"] for params in sandbox.sent("iam:ListPolicies")} == {"Local"}
    assert created["policy"].keys() == preview["policy"].keys()
    assert created["policy"]["arn"] == preview["policy"]["arn"]

    sandbox.allowed = READS
    assert not managed(policy=allow(["S3:getobject"]))["changed"]
    assert operations(sandbox.calls) == ["GetPolicy", "GetPolicyVersion"]


def test_at_five_versions_the_oldest_that_is_not_the_default_goes(aws, managed):
    managed(policy=allow("s3:A"))
    for action in "BCDE":
        managed(policy=allow(f"s3:{action}"), make_default=False)
    assert not managed(policy=allow("s3:E"), make_default=False)["changed"]
    assert "2012-10-17" in managed(policy={**allow("s3:F"), "Version": "2008-10-17"}, fails=True)["msg"]
    assert operations(planned(managed(policy=allow("s3:F")))) == ["DeletePolicyVersion", "CreatePolicyVersion"]
    assert versions(aws) == ["v1", "v3", "v4", "v5", "v6"]


def test_going_back_reuses_the_old_version(aws, managed):
    managed(policy=allow("s3:A"))
    managed(policy=allow("s3:B"))
    result = managed(policy=allow("s3:A"), only_version=True)
    assert operations(planned(result)) == ["SetDefaultPolicyVersion", "DeletePolicyVersion"]
    assert versions(aws) == ["v1"]


def test_a_policy_is_found_under_its_path_and_what_is_fixed_is_refused(sandbox, managed):
    managed(policy=allow("s3:A"), path="/team/", description="Reads")
    assert managed(policy=allow("s3:A"))["policy"]["path"] == "/team/"
    for fixed in ({"path": "/"}, {"description": "Writes"}):
        assert "cannot change" in managed(policy=allow("s3:B"), **fixed, fails=True)["msg"]
        assert sandbox.writes == []
    sandbox.on("iam:ListPolicies", faults.deny)
    managed(state="absent", fails="iam:ListPolicies failed")


def test_absent_detaches_by_kind_and_drops_versions(sandbox, aws, managed):
    managed(policy=allow("s3:A"))
    arn = managed(policy=allow("s3:B"))["policy"]["arn"]
    create_role(aws, "web")
    aws("iam").create_user(UserName="web")
    aws("iam").attach_role_policy(RoleName="web", PolicyArn=arn)
    aws("iam").attach_user_policy(UserName="web", PolicyArn=arn)
    managed(state="absent")
    assert operations(sandbox.writes) == ["DetachRolePolicy", "DetachUserPolicy", "DeletePolicyVersion", "DeletePolicy"]


def test_a_boundary_is_not_deleted(sandbox, aws, managed):
    create_role(aws, "web", PermissionsBoundary=managed(policy=allow("s3:A"))["policy"]["arn"])
    assert "boundary" in managed(state="absent", fails=True)["msg"]
    assert sandbox.writes == []


def test_a_lost_reply_that_cannot_be_checked_counts_as_a_change(sandbox, managed):
    managed(policy=allow("s3:A"))
    sandbox.on("iam:CreatePolicyVersion", faults.lose_reply)
    sandbox.on("iam:GetPolicy", faults.deny, skip=1)
    assert managed(policy=allow("s3:B"), fails="iam:GetPolicy failed")["changed"]
