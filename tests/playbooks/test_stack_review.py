"""What the report says of a stack's resources, through ansible-playbook."""

import json

import pytest
import yaml

from tests.support import ACCOUNT, ROOT, allow, queue, task, template

READ_ONLY = json.loads((ROOT / "docs/reference/read_only_policy.json").read_text())


def shop(key, **resources):
    table = {
        "Type": "AWS::DynamoDB::Table",
        "Properties": {
            "BillingMode": "PAY_PER_REQUEST",
            "AttributeDefinitions": [{"AttributeName": key, "AttributeType": "S"}],
            "KeySchema": [{"AttributeName": key, "KeyType": "HASH"}],
        },
    }
    return task("cloudformation_stack", stack_name="shop", template_body=template(**resources, Orders=table))


def test_the_page_leads_with_the_data_at_risk_and_the_plan_applies(sandbox, play, files, reporting, approved):
    bucket = {"Type": "AWS::S3::Bucket", "DeletionPolicy": "Retain"}
    play([shop("id", Assets=bucket, Jobs=queue(), News={"Type": "AWS::SNS::Topic"})])
    update = [shop("order", Jobs=queue(DelaySeconds=5))]
    sandbox.policy = READ_ONLY
    review = play(update, "--check", "--diff", environment=reporting)
    assert "1 to replace." in review.output
    first, *rest = files[1].read_text().split("### ")[1:]
    assert [line for line in first.splitlines() if line and "```" not in line] == [
        "Resources that hold data",
        "stack shop: Orders (AWS::DynamoDB::Table) is replaced, and the old one destroyed: "
        "KeySchema.0.AttributeName: id -> order (also changed: AttributeDefinitions.0.AttributeName: id -> order)",
        "stack shop: Assets (AWS::S3::Bucket) is removed from the stack, but retained",
    ]
    assert "News (AWS::SNS::Topic) is removed and destroyed\nstack shop: Jobs (AWS::SQS::Queue) is changed" in "".join(
        rest
    )

    sandbox.policy = json.loads(files[0].read_text())["policies"][ACCOUNT]
    assert play(update, *approved).changed == [True]


def test_what_could_not_be_checked_is_in_the_head_of_the_report(sandbox, playbook, reporting):
    playbook([shop("id", Jobs=queue())])
    sandbox.allowed = [action for action in READ_ONLY["Statement"][0]["Action"] if "DescribeType" not in action]
    output = playbook([shop("order", Jobs=queue(DelaySeconds=5))], "--check", environment=reporting).output
    assert "stack shop: replacement was not checked for Jobs, since this" in output.partition("Not covered:")[2][:250]


def test_the_nightly_run_fails_on_drift_and_shows_both_values(sandbox, aws, play, files, reporting):
    tasks = [task("cloudformation_stack", stack_name="app", template_body=template(Queue=queue(QueueName="jobs")))]
    defaults = {"steady.aws.cloudformation_stack": {"detect_drift": "{{ nightly | default(false) }}"}}
    nightly = {"environment": {**reporting, "STEADY_AWS_FAIL_ON_CHANGE": "true"}, "module_defaults": defaults}
    play(tasks, module_defaults=defaults)
    assert "No changes." in play(tasks, "--check", "-e", "nightly=true", **nightly).output

    url = aws("sqs").get_queue_url(QueueName="jobs")["QueueUrl"]
    aws("sqs").set_queue_attributes(QueueUrl=url, Attributes={"VisibilityTimeout": "99"})
    sandbox.policy = READ_ONLY
    output = play(tasks, "--check", "-e", "nightly=true", status=10, **nightly).output
    assert "No changes" not in output
    assert "Queue (AWS::SQS::Queue) has 99 at /VisibilityTimeout, and should have 30" in files[1].read_text()

    ignoring = [task("cloudformation_stack", stack_name="app", ignore_drift=["Queue:/VisibilityTimeout"])]
    assert "1 hidden by ignore_drift" in play(ignoring, "--check", "-e", "nightly=true", **nightly).output

    hidden = [{**tasks[0], "no_log": True}]
    assert (
        "has 99"
        not in play(hidden, "--check", "-e", "nightly=true", status=10, **nightly).output.partition("AWS REPORT")[2]
    )


def test_the_page_has_what_cfn_lint_finds(play, files, reporting):
    pytest.importorskip("cfnlint")
    tasks = [task("cloudformation_stack", stack_name="app", template_body=template(Queue=queue(VisibilityTimout=1)))]
    play(tasks, "--check", environment={**reporting, "WITH_CFN_LINT": "1"})
    assert "In stack app, cfn-lint finds E3002 at Resources/Queue/Properties/VisibilityTimout" in files[1].read_text()


def test_one_line_of_a_sam_functions_code_passes_a_guard(aws, play, tmp_path):
    pytest.importorskip("samtranslator")
    aws("s3").create_bucket(Bucket="code")
    properties = {"CodeUri": "src", "Runtime": "python3.13", "Handler": "job.run", "Policies": [allow("s3:GetObject")]}
    functions = {name: {"Type": "AWS::Serverless::Function", "Properties": properties} for name in ("One", "Two")}
    # Both functions share their properties, which PyYAML writes with an anchor.
    (tmp_path / "sam.yml").write_text(
        yaml.safe_dump({"Transform": "AWS::Serverless-2016-10-31", "Resources": functions})
    )
    (tmp_path / "src").mkdir()

    def deploy(code, **options):
        (tmp_path / "src/job.py").write_text(code)
        options.update(
            template="sam.yml", template_bucket="code", capabilities=["CAPABILITY_IAM", "CAPABILITY_AUTO_EXPAND"]
        )
        return play([task("cloudformation_stack", stack_name="app", **options)], "--diff")

    assert "role OneRole in stack app gains   s3:GetObject" in deploy("run = print").output
    [result] = deploy("run = repr", guard={"no_new_access": True}).results
    assert result["changed"]
    assert result["access"]["verdict"] == "same"


def test_an_export_of_an_earlier_task_counts(play):
    outputs = {"Id": {"Value": "one", "Export": {"Name": "net-id"}}}
    importing = {"Net": {"Value": {"Fn::ImportValue": "net-id"}}}
    tasks = [
        task("cloudformation_stack", stack_name=name, template_body=template(outputs=own))
        for name, own in (("net", outputs), ("app", importing))
    ]
    assert play(tasks, "--check").changed == [True, True]
    assert "imports net-id, which no stack exports" in play(tasks[1:], "--check", fails=True).output
