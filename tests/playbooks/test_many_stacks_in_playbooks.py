"""cloudformation_stacks through ansible-playbook: template files, local code, and the report."""

import json

from tests.functional.many_stacks import TEXT, entry, link, output
from tests.support import TRUST, task, template


def function_stack(directory, name, **options):
    """Return an entry whose template is a file that names a folder of code."""
    (directory / name / "src").mkdir(parents=True)
    (directory / name / "src/app.py").write_text(f"NAME = {name!r}")
    properties = {"Code": "src", "Handler": "app.run", "Runtime": "python3.12", "Role": {"Fn::GetAtt": ["Role", "Arn"]}}
    body = template(
        {"In": {**TEXT, "Default": ""}},
        {"Name": {"Value": {"Ref": "Function"}}},
        Role={"Type": "AWS::IAM::Role", "Properties": {"AssumeRolePolicyDocument": TRUST}},
        Function={"Type": "AWS::Lambda::Function", "Properties": properties},
    )
    (directory / name / "stack.json").write_text(json.dumps(body))
    return {"stack_name": name, "template": f"{name}/stack.json", "template_bucket": "artifacts", **options}


def test_each_stack_is_packaged_from_its_own_files(sandbox, aws, play, tmp_path):
    aws("s3").create_bucket(Bucket="artifacts")
    stacks = [
        function_stack(tmp_path, "second", template_parameters={"In": output("first", "Name")}),
        function_stack(tmp_path, "first"),
    ]
    [result] = play([task("cloudformation_stacks", stacks=stacks)]).results
    assert [step["reason"] for step in result["plan"]] == ["upload src", "the stack does not exist"] * 2
    assert len(aws("s3").list_objects_v2(Bucket="artifacts")["Contents"]) == 2
    assert "contents_needed" not in str(result)
    assert play([task("cloudformation_stacks", stacks=stacks)]).changed == [False]

    (tmp_path / "first/stack.json").unlink()
    assert (
        "stacks[1] (first): template: there is no"
        in play([task("cloudformation_stacks", stacks=stacks)], fails=True).output
    )
    assert play([task("cloudformation_stacks", stacks=stacks, state="absent")]).changed == [True]


def test_the_report_has_each_stack_and_those_that_no_task_manages(playbook, reporting, files):
    output_of_run = playbook(
        [task("cloudformation_stacks", stacks=[link("a"), link("b", "a"), entry("stray"), entry("own")])]
    ).output
    assert "stack b: AWS::SQS::Queue Queue CREATE_COMPLETE" in output_of_run

    tasks = [
        task("cloudformation_stacks", stacks=[link("a", version="2"), link("b", "a")], report_unmanaged=True),
        task("cloudformation_stack", **entry("own")),
    ]
    playbook(tasks, "--check", environment=reporting)
    report = json.loads(files[0].read_text())
    assert [(one["name"], one["change"]) for one in report["resources"]] == [
        ("a", "replace"),
        ("b", "update"),
        ("own", "none"),
    ]
    assert [one["name"] for found in report["unmanaged"].values() for one in found["stacks"]] == ["stray"]
    assert "stack stray in us-east-1" in files[1].read_text().replace("`", "").replace("\\", "")
