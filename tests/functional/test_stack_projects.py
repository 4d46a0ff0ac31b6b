"""A local project under previews, guards and approved plans."""

import itertools
import json
import re

import pytest
from ansible_collections.steady.aws.plugins.module_utils._cloudformation.packaging.project import Project

from tests.support import operations, planned, policy, queue, template

KEY = {"Key": {"Type": "String", "NoEcho": True, "Default": "weak"}}


def naming(kind, **properties):
    return {"Type": f"AWS::{kind}", "Properties": properties}


def child(path):
    return naming("CloudFormation::Stack", TemplateURL=path)


def function(**more):
    return {**naming("Lambda::Function", Code="code.py", Runtime="python3.13", Handler="code.run", Role="arn"), **more}


def tree(**properties):
    return {
        "root": template(Child=child("middle")),
        "middle": template(Leaf=child("leaf")),
        "leaf": template(KEY, Queue=queue(**properties)),
    }


@pytest.fixture
def deploy(stack, upload, tmp_path):
    """Write the files, and run a task on the one called root."""
    numbers = itertools.count()

    def deploy(files, briefing=None, **options):
        for name, content in files.items():
            (tmp_path / name).write_text(json.dumps(content))
        (scratch := tmp_path / f"scratch-{next(numbers)}").mkdir()
        local = Project(tmp_path / "root", scratch)
        briefing = {"files": local.files(local.keys), **(briefing or {})}
        return stack(
            **{"template_bucket": "templates", "capabilities": ["CAPABILITY_IAM", "CAPABILITY_AUTO_EXPAND"], **options},
            template_body=local.text,
            briefing=briefing,
        )

    return deploy


@pytest.fixture
def review(deploy, notes):
    def review(files, **options):
        deploy(files, {"reported": True}, **options, check=True)
        return {"approved": list(notes["records"])}

    return review


@pytest.fixture
def keys(aws):
    return lambda: {item["Key"] for item in aws("s3").list_objects_v2(Bucket="templates").get("Contents", ())}


def test_a_preview_leaves_nothing_in_s3(sandbox, deploy, keys):
    deploy(tree())
    stored = keys()
    result = deploy(tree(DelaySeconds=2), preview=True, check=True)
    assert keys() == stored
    assert not any(step["applied"] for step in result["plan"])
    changed = [change["logical_resource_id"] for change in result["resource_changes"]]
    assert changed == ["Child", "Child/Leaf", "Child/Leaf/Queue"]
    assert planned(deploy(tree(DelaySeconds=2), preview=True)) == planned(result)
    assert len(keys() - stored) == 2


@pytest.mark.parametrize("saved", ["{}\r\n", "\ufeff{}", "# Orders\n{}"])
def test_a_child_that_was_only_saved_in_another_way_is_no_change(deploy, tmp_path, saved):
    deploy(tree())
    (tmp_path / "leaf").write_bytes(saved.format(json.dumps(tree()["leaf"], indent=2)).encode())
    assert deploy({})["plan"] == []


def test_a_refused_update_leaves_nothing_in_s3(deploy, keys):
    deploy(tree(QueueName="a"))
    stored = keys()
    assert "would replace" in deploy(tree(QueueName="b"), fail_on_replacement=True, fails=True)["msg"]
    assert keys() == stored


def test_the_reported_policies_are_enough_and_hold_no_hash_of_a_template(sandbox, notes, deploy, review, keys):
    for files in (tree(), tree(DelaySeconds=2)):
        sandbox.policy = None
        approved = review(files, fail_on_replacement=True)
        reported = json.dumps(notes)
        grants = notes["permissions"][0]["policies"]
        assert {action for grant in grants if grant[0] == "*" for action in grant[-1]} <= {
            "cloudformation:DescribeType"
        }
        sandbox.policy = policy(*({"Effect": "Allow", "Action": grant[-1], "Resource": grant[0]} for grant in grants))
        assert deploy(files, approved, fail_on_replacement=True)["changed"]
        sandbox.policy = None
        assert not {key for key in keys() if re.search("[0-9a-f]{64}", key)[0] in reported}


INCLUDE = {"Fn::Transform": {"Name": "AWS::Include", "Parameters": {"Location": "part.template"}}}
STACK_SET = template(Set=naming("CloudFormation::StackSet", TemplateURL="member"))
EDITS = {
    "code": ({"root": template(Child=child("leaf")), "leaf": template(Function=function())}, "code.py", "a", "b"),
    "child": (tree(), "leaf", template(), template(Other=queue())),
    "stack set": ({"root": STACK_SET}, "member", template(KEY), template(KEY, Other=queue())),
    "include": ({"root": template(Queue={**queue(), "Properties": INCLUDE})}, "part.template", {}, {"DelaySeconds": 1}),
}


@pytest.mark.parametrize("edit", EDITS)
def test_a_file_that_was_edited_since_the_review_is_refused(sandbox, deploy, review, edit):
    files, name, reviewed, edited = EDITS[edit]
    approved = review({**files, name: reviewed})
    assert "weak" not in json.dumps(approved)
    assert deploy({name: reviewed}, approved, check=True)["changed"]
    # With the new file in the bucket already, no upload gives it away.
    deploy({name: edited}, stack_name="elsewhere", create_changeset=True, fails=None)
    assert "the playbook has changed" in deploy({name: edited}, approved, fails=True)["msg"]
    assert sandbox.writes == []


def test_a_change_set_follows_the_template_of_a_stack_set(deploy):
    names = {
        deploy({"root": STACK_SET, "member": member}, create_changeset=True, check=True)["change_set_name"]
        for member in (template(), template(Other=queue()))
    }
    assert len(names) == 2


def test_a_first_deployment_into_a_bucket_that_is_yet_to_be_made_can_be_approved(deploy, review):
    files = {**tree(), "leaf": template(Function=function()), "code.py": "a"}
    assert deploy(files, review(files, template_bucket="known-after-apply"))["changed"]


def test_code_in_a_bucket_of_another_region_is_refused_before_any_write(sandbox, aws, deploy):
    aws("s3").create_bucket(Bucket="far", CreateBucketConfiguration={"LocationConstraint": "eu-west-1"})
    files = {**tree(), "leaf": template(Function=function()), "code.py": "a"}
    message = deploy(files, template_bucket="far", fails=True)["msg"]
    assert "far is in eu-west-1" in message
    assert "code.py" in message
    assert sandbox.writes == []
    never = {"Conditions": {"Never": {"Fn::Equals": ["a", "b"]}}}
    unused = {**template(Queue=queue(), Function=function(Condition="Never")), **never}
    assert operations(planned(deploy({"leaf": unused}, template_bucket="far")))[-1] == "CreateStack"


def test_a_build_method_is_not_run_and_says_so(deploy):
    def warnings(**metadata):
        files = {"root": template(Job=function(Metadata={"BuildMethod": "esbuild", **metadata})), "code.py": "pass"}
        return deploy(files, check=True)["warnings"]

    [warning] = warnings()
    assert warning.startswith("Job of stack app has the BuildMethod esbuild, which is not run.")
    assert warnings(SkipBuild=True) == []


def test_a_loop_with_paths_deploys_and_converges(deploy):
    job = naming("Lambda::Function", Code="${Job}.py", Runtime="python3.13", Handler="code.run", Role="arn")
    root = {
        "Transform": "AWS::LanguageExtensions",
        "Resources": {"Fn::ForEach::Jobs": ["Job", ["a", "b"], {"Job${Job}": job}]},
    }
    files = {"root": root, "a.py": "one", "b.py": "two"}
    assert {item["logical_resource_id"] for item in deploy(files)["stack_resources"]} == {"Joba", "Jobb"}
    assert not deploy(files)["changed"]
    result = deploy({**files, "b.py": "three"}, diff=True)
    assert [change["logical_resource_id"] for change in result["resource_changes"]] == ["Jobb"]
