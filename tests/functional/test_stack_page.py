"""What the page says of stacks, and what a review finds that cannot be deployed."""

import pytest
from ansible_collections.steady.aws.plugins.module_utils._cloudformation import cfn_lint
from ansible_collections.steady.aws.plugins.plugin_utils.report import document, markdown

from tests.functional.reviews import stack_role, suggested
from tests.support import ACCOUNT, BROKEN_RESOURCE, allow, queue, template

REPORTED = {"check": True, "briefing": {"reported": True}}
SAM = {"Transform": "AWS::Serverless-2016-10-31"}
EXPANDING = {"capabilities": ["CAPABILITY_IAM", "CAPABILITY_AUTO_EXPAND"]}


def resource(kind, **properties):
    return {"Type": f"AWS::{kind}", "Properties": properties}


def granting(action, on="*", principal="*", **more):
    statement = {"Effect": "Allow", "Principal": principal, "Action": action, **({"Resource": on} if on else {})}
    return {"Version": "2012-10-17", "Statement": [{**statement, **more}]}


@pytest.fixture
def page(notes):
    """Return the page for the last run."""

    def page():
        flags = dict.fromkeys(("failed", "job", "drifted", "has_drift_gaps", "preview"), False)
        task = {"task": "t", "host": "h", "changed": True, "check_mode": True, "outcomes": ["planned"], **flags}
        return markdown.page(document.build([{**task, **notes}], document.PlaybookRun(check_mode=True)))

    return page


def section(text, heading):
    return text.partition(f"### {heading}\n")[2].partition("###")[0]


def test_a_new_stack_names_what_matters_and_its_fold_has_only_what_is_deployed(stack, page):
    topic = resource("SNS::Topic")
    body = template(Jobs=queue(), Front=resource("CloudFront::Distribution"), A=topic, B=topic)
    body["Resources"]["Spare"] = {**queue(), "Condition": "Never"}
    stack(template_body={**body, "Conditions": {"Never": {"Fn::Equals": ["a", "b"]}}}, **REPORTED)
    expected = "stack app: creates Jobs (AWS::SQS::Queue), Front (AWS::CloudFront::Distribution); 2 SNS::Topic\n"
    assert expected in section(page(), "Inside the stacks")
    assert "@@ resource Jobs @@" in page()
    assert "Spare" not in page()


def test_a_change_has_its_values_and_one_line_for_all_that_follows_from_it(stack, page):
    arn = {"Fn::GetAtt": "Jobs.Arn"}
    followers = {name: resource("SSM::Parameter", Type="String", Value=arn) for name in ("A", "B")}
    body = template({"Name": {"Type": "String"}}, Jobs=queue(QueueName={"Ref": "Name"}), **followers)
    stack(template_body=body, template_parameters={"Name": "a"})
    stack(template_parameters={"Name": "b"}, **REPORTED)
    assert section(page(), "Resources that hold data").splitlines()[2:4] == [
        "stack app: Jobs (AWS::SQS::Queue) is replaced, and the old one destroyed: QueueName: a -> b",
        "stack app:   because of Jobs: A, B are changed",
    ]
    assert not section(page(), "Inside the stacks")


def test_no_value_gives_away_a_secret_that_a_child_takes_as_a_plain_parameter(stack, upload, page):
    def body(prefix):
        value = {"Fn::Sub": prefix + "${Given}"}
        child = template({"Given": {"Type": "String"}}, It=resource("SSM::Parameter", Type="String", Value=value))
        nested = resource(
            "CloudFormation::Stack", TemplateURL=upload(prefix, child), Parameters={"Given": {"Ref": "S"}}
        )
        return template({"S": {"Type": "String", "NoEcho": True}}, Child=nested)

    stack(template_body=body("a"), template_parameters={"S": "hunter2"})
    result = stack(template_body=body("b"), template_parameters={"S": "swordfish"}, diff=True, **REPORTED)
    assert "Child/It (AWS::SSM::Parameter) may be changed: Value: withheld-no-echo -> withheld-no-echo" in page()
    assert not any(secret in f"{result}{page()}" for secret in ("hunter2", "swordfish"))


def test_an_open_port_is_among_the_outsiders_and_the_head_says_that_no_guard_judges_it(stack, page):
    ssh = {"IpProtocol": "tcp", "FromPort": 22, "ToPort": 22, "CidrIp": "0.0.0.0/0"}
    body = template(Ssh=resource("EC2::SecurityGroup", GroupDescription="a", SecurityGroupIngress=[ssh]))
    stack(template_body=body, guard={"no_new_access": True}, **REPORTED)
    assert "Outsiders and the public:\n  security group Ssh in stack app opens TCP port 22 to 0.0.0.0/0\n" in page()
    assert "Not covered: no guard judges networks" in page()


@pytest.mark.parametrize(
    ("account", "trusted", "is_outsider"),
    [(ACCOUNT, [], False), ("222222222222", ["222222222222"], False), ("222222222222", [], True)],
)
def test_a_grant_that_is_confined_to_a_trusted_account_is_no_outsider(stack, page, account, trusted, is_outsider):
    policy = granting("kms:Decrypt", Condition={"StringEquals": {"kms:CallerAccount": account}})
    guard = {"trusted_accounts": trusted} if trusted else None
    stack(template_body=template(Key=resource("KMS::Key", KeyPolicy=policy)), guard=guard, **REPORTED)
    assert "kms:Decrypt" in section(page(), "Access gained")
    assert ("Outsiders" in page()) is is_outsider


def test_a_public_grant_beside_a_confined_one_is_still_an_outsider(stack, page):
    policy = granting("kms:Decrypt", Condition={"StringEquals": {"kms:CallerAccount": ACCOUNT}})
    policy["Statement"] += granting("kms:Encrypt")["Statement"]
    stack(template_body=template(Key=resource("KMS::Key", KeyPolicy=policy)), **REPORTED)
    lines = section(page(), "Access gained").splitlines()[2:5]
    assert lines[0] == "Outsiders and the public:"
    assert "kms:Encrypt" in lines[1]
    assert lines[2].endswith(":")


def test_the_ordinary_access_of_a_large_new_stack_is_brief_and_in_full_in_a_fold(stack, page):
    roles = {f"R{number}": stack_role(allow("sqs:SendMessage", f"arn:aws:sqs:*:*:q{number}")) for number in range(21)}
    stack(template_body=template(**roles, Boss=stack_role(allow("iam:PassRole"))), **REPORTED)
    summary = section(page(), "Access gained")
    assert "role Boss in stack app gains iam:PassRole" in summary
    assert "writes to sqs" in summary
    assert "q7" not in summary
    assert "role R7 in stack app gains sqs:SendMessage on arn:aws:sqs:*:*:q7" in section(page(), "Details")


def test_a_new_open_route_does_not_pass_under_the_exemptions_of_the_old_ones(stack, page):
    pytest.importorskip("samtranslator")

    def body(**routes):
        events = {name: {"Type": "Api", "Properties": {"Method": name, "Path": path}} for name, path in routes.items()}
        function = resource("Serverless::Function", InlineCode="a", Handler="a.b", Runtime="python3.12", Events=events)
        return {**template(Job=function), **SAM}

    refused = stack(template_body=body(get="/items"), guard={"trusted_accounts": []}, **EXPANDING, fails=True)
    old = {"subject": "resource ServerlessRestApi in stack app", "reason": "Its routes were unknown."}
    guard = {"trusted_accounts": [], "exempt": [*({**one, "reason": "Public."} for one in suggested(refused)), old]}
    stack(template_body=body(get="/items"), guard=guard, **EXPANDING)
    wider = body(get="/items", delete="/admin")
    stack(template_body=wider, guard=guard, **EXPANDING, **REPORTED, fails="anyone may call DELETE /admin.")
    assert "guard exempts API ServerlessRestApi in stack app (only execute-api:Invoke on GET /items" in page()


ROLE = stack_role(RoleName="web")
TABLE = {"BillingMode": "PAY_PER_REQUEST", "TableName": "orders"}


def table(key, **more):
    schema = {"KeySchema": [{"AttributeName": key, "KeyType": "HASH"}]}
    attributes = {"AttributeDefinitions": [{"AttributeName": key, "AttributeType": "S"}]}
    return resource("DynamoDB::Table", **{**TABLE, **more}, **schema, **attributes)


@pytest.mark.parametrize(
    ("old", "new", "capabilities", "message"),
    [
        (None, {"Web": ROLE}, ["CAPABILITY_IAM"], "names IAM resources (Web). Add CAPABILITY_NAMED_IAM"),
        (None, {"Web": stack_role()}, [], "has IAM resources (Web). Add CAPABILITY_IAM"),
        ({"It": queue()}, {"It": resource("SNS::Topic")}, [], "It changes its type from AWS::SQS::Queue to AWS::SNS"),
        ({"It": table("a")}, {"It": table("b")}, [], "for its KeySchema, but keeps its TableName"),
        ({"Old": queue(QueueName="a")}, {"New": queue(QueueName="a")}, [], "New takes the QueueName of Old"),
    ],
)
def test_a_check_fails_for_what_cloudformation_is_sure_to_refuse(sandbox, stack, old, new, capabilities, message):
    if old:
        stack(template_body=template(**old))
    stack(template_body=template(**new), capabilities=capabilities, check=True, fails=message)
    assert sandbox.writes == []


def test_a_replacement_that_a_reference_causes_cannot_keep_its_name_either(stack):
    def body(name):
        return template(Jobs=queue(QueueName=name), Web=stack_role(RoleName="web", Path={"Fn::Sub": "/${Jobs.Arn}/"}))

    stack(template_body=body("a"), check=True)
    stack(template_body=body("b"), check=True, same_run=True, fails="for its Path, but keeps its RoleName")


def test_a_port_that_a_failed_operation_never_opened_is_new(stack, page):
    ssh = {"IpProtocol": "tcp", "FromPort": 22, "ToPort": 22, "CidrIp": "0.0.0.0/0"}
    group = resource("EC2::SecurityGroup", GroupDescription="a", SecurityGroupIngress=[ssh])
    stack(template_body=template(B=BROKEN_RESOURCE, G={**group, "DependsOn": "B"}), disable_rollback=True, fails=True)
    stack(template_body=template(G=group), disable_rollback=True, **REPORTED)
    assert "security group G in stack app opens TCP port 22" in page()


def test_a_replacement_with_a_new_name_and_an_edit_in_place_pass(stack):
    stack(template_body=template(It=table("a"), Jobs=queue(QueueName="a")))
    body = template(It=table("b", TableName="other"), Jobs=queue(QueueName="a", DelaySeconds=1))
    assert stack(template_body=body, check=True)["changed"]


def test_a_transform_needs_its_capability_unless_a_change_set_is_made(stack):
    body = {**template(), "Transform": "AWS::LanguageExtensions"}
    stack(template_body=body, check=True, fails="Add CAPABILITY_AUTO_EXPAND")
    assert stack(template_body=body, check=True, create_changeset=True)["changed"]


def test_an_image_function_without_an_image_is_asked_for_one(stack):
    body = {**template(Job=resource("Serverless::Function", PackageType="Image")), **SAM}
    stack(template_body=body, **EXPANDING, check=True, fails="Job has no code. Give it ImageUri.")


def exporting(name):
    return template(None, {"It": {"Value": "a", "Export": {"Name": name}}})


def test_an_export_that_another_stack_has_or_would_have_fails_the_check(run, stack):
    entries = [{"stack_name": name, "template_body": exporting("id")} for name in ("a", "b")]
    run("cloudformation_stacks", stacks=entries, check=True, fails="exports id, which stack a exports already")
    run("cloudformation_stack", **entries[0])
    stack(template_body=exporting("id"), check=True, fails="exports id, which stack a exports already")
    run("cloudformation_stack", stack_name="a", state="absent", check=True)
    assert stack(template_body=exporting("id"), check=True, same_run=True)["changed"]


@pytest.mark.parametrize("check", [True, False])
def test_a_task_lists_the_exports_once(sandbox, run, check):
    def importing(name, own):
        tags = [{"Key": "a", "Value": {"Fn::ImportValue": name}}]
        return {**exporting(own), "Resources": {"Queue": queue(Tags=tags)}}

    bodies = {"a": exporting("a"), "b": importing("a", "b"), "c": importing("b", "c"), "d": importing("b", "d")}
    entries = [{"stack_name": name, "template_body": body} for name, body in bodies.items()]
    run("cloudformation_stacks", stacks=entries, check=check)
    assert sum(request.action == "cloudformation:ListExports" for request in sandbox.requests) == 1


OWN = {"AWS": ACCOUNT}
TWICE = {"Statement": granting("sns:Publish", principal=OWN, Sid="a")["Statement"] * 2}
POLICIES = [
    ("repository", granting("ecr:BatchGetImage", principal=OWN), "ECR is likely to refuse it: Statement[0] has a Res"),
    ("queue", granting("sqs:SendMessage", ["arn:a", "arn:b"], OWN), "has more than 1 Resource"),
    ("topic", TWICE, "Statement[1] repeats the Sid 'a'"),
    ("topic", granting("sns:CreateTopic", principal=OWN), "has sns:CreateTopic, which is no action"),
    ("bucket", granting("s3:GetBucketAcl", "arn:aws:s3:::web/*", OWN), "s3:GetBucketAcl, which acts on a bucket"),
    ("bucket", granting("s3:GetObject", "arn:aws:s3:::web", OWN), "s3:GetObject, which acts on objects"),
    ("bucket", granting("s3:GetObject", "arn:aws:s3:::web/*"), "while Block Public Access is on"),
]
MODULES = {"repository": "ecr_repository", "queue": "sqs_queue", "topic": "sns_topic", "bucket": "s3_bucket"}


@pytest.mark.parametrize(("noun", "policy", "warning"), POLICIES)
def test_what_a_service_refuses_is_a_warning_in_a_task_and_in_a_stack(run, stack, page, noun, policy, warning):
    assert warning in str(run(f"{MODULES[noun]}_policy", **{noun: "web"}, policy=policy, check=True)["warnings"])
    in_template = {
        "repository": resource("ECR::Repository", RepositoryPolicyText=policy),
        "queue": resource("SQS::QueuePolicy", Queues=["web"], PolicyDocument=policy),
        "topic": resource("SNS::TopicPolicy", Topics=["web"], PolicyDocument=policy),
        "bucket": resource("S3::BucketPolicy", Bucket="web", PolicyDocument=policy),
    }
    stack(template_body=template(It=in_template[noun]), **REPORTED)
    assert warning in section(page(), "Warnings")


def test_a_bucket_that_turns_the_block_off_can_be_public(stack):
    bucket = resource("S3::Bucket", PublicAccessBlockConfiguration={"BlockPublicPolicy": False})
    policy = resource("S3::BucketPolicy", Bucket={"Ref": "B"}, PolicyDocument=granting("s3:GetObject"))
    [warning] = stack(template_body=template(B=bucket, P=policy), check=True)["warnings"]
    assert "anyone can use this resource" in warning


FAULTY = template(A={"Type": "AWS::SQS::Queu"}, B=queue(VisibilityTimout=1), C=queue(QueueName={"Ref": "Nothing"}))


@pytest.mark.cfn_lint
def test_a_review_lints_each_template_once_by_the_projects_configuration(run, page, tmp_path, monkeypatch):
    pytest.importorskip("cfnlint")
    monkeypatch.chdir(tmp_path)
    linted, errors = [], cfn_lint._errors
    monkeypatch.setattr(cfn_lint, "_errors", lambda *arguments: linted.append(1) or errors(*arguments))
    entries = [{"stack_name": name, "template_body": FAULTY} for name in "ab"]
    run("cloudformation_stacks", stacks=entries, **REPORTED)
    for mistake in ("AWS::SQS::Queu'", "VisibilityTimout", "Nothing"):
        assert section(page(), "Warnings").count(mistake) >= 2
    assert linted == [1]
    assert "not linted" not in page()

    (tmp_path / ".cfnlintrc").write_text("ignore_checks: [E3002]")
    assert "VisibilityTimout" not in str(run("cloudformation_stack", **entries[0], **REPORTED)["warnings"])
    (tmp_path / ".cfnlintrc").write_text("ignore_checks: 1")
    assert "not linted, since cfn-lint failed" in str(run("cloudformation_stack", **entries[0], **REPORTED)["warnings"])


@pytest.mark.cfn_lint
def test_nothing_is_linted_in_a_plain_run_or_for_a_converged_stack(stack, monkeypatch):
    linted = []
    monkeypatch.setattr(cfn_lint, "_findings", lambda *arguments: linted.append(1) or [])
    for options in ({"check": True}, {"briefing": {"reported": True}}, REPORTED):
        stack(template_body=template(), **options)
    assert linted == []


def test_without_cfn_lint_the_page_says_so(stack, page):
    stack(template_body=FAULTY, **REPORTED)
    assert "Not covered: templates were not linted, since cfn-lint is not installed" in page()


@pytest.mark.parametrize(
    ("patterns", "left"),
    [
        (["Queue"], []),
        (["Q*:/Visibility*"], ["/DelaySeconds"]),
        (["Queue:/Delay", "Other"], ["/DelaySeconds", "/VisibilityTimeout"]),
    ],
)
def test_ignored_drift_is_only_counted(stack, aws, page, patterns, left):
    stack(template_body=template(Queue=queue(QueueName="a", DelaySeconds=1)))
    url = aws("sqs").get_queue_url(QueueName="a")["QueueUrl"]
    aws("sqs").set_queue_attributes(QueueUrl=url, Attributes={"VisibilityTimeout": "99", "DelaySeconds": "2"})
    result = stack(detect_drift=True, ignore_drift=patterns, **REPORTED)
    assert sorted(one["path"] for drift in result["drift"] for one in drift["differences"]) == left
    assert result["drift_ignored"] == 2 - len(left)
    assert (f"ignore_drift hides {2 - len(left)} difference" in page()) is (len(left) < 2)


def test_a_pattern_for_a_property_does_not_hide_that_its_resource_is_gone(stack, aws):
    stack(template_body=template(Queue=queue(QueueName="a")))
    aws("sqs").delete_queue(QueueUrl=aws("sqs").get_queue_url(QueueName="a")["QueueUrl"])
    assert stack(detect_drift=True, ignore_drift=["Queue:/*"])["drift"][0]["status"] == "deleted"
    assert stack(detect_drift=True, ignore_drift=["Queue"])["drift"] == []
    stack(detect_drift=True, ignore_drift=["Queue.Tags"], fails="Queue:/VisibilityTimeout")
