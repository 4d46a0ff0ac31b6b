"""The sandbox's own behaviour, where other tests would pass for the wrong reason without it."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from botocore.exceptions import ClientError

from tests.sandbox.evaluator import allows
from tests.support import (
    ACCOUNT,
    IAM,
    POWER_USER,
    S3_READ,
    TRUST,
    allow,
    create_file_system,
    create_instance,
    create_key,
    create_profile,
    create_role,
    granting,
    policy,
    queue,
    template,
    trusting,
)

GITHUB = "token.actions.githubusercontent.com"
STATEMENT = {"Effect": "Allow", "Action": "s3:GetObject", "Resource": "*"}


@pytest.fixture
def iam(sandbox, aws, clock):
    sandbox.realism.clock = clock
    return aws("iam")


def refused(match):
    return pytest.raises(ClientError, match=match)


def create_policy(iam, name="p", document=None, **more):
    text = json.dumps(document or policy(STATEMENT))
    return iam.create_policy(PolicyName=name, PolicyDocument=text, **more)["Policy"]["Arn"]


def trusted_by(iam, name):
    return iam.get_role(RoleName=name)["Role"]["AssumeRolePolicyDocument"]["Statement"][0]["Principal"]["AWS"]


def trust(**fields):
    return policy({**TRUST["Statement"][0], **fields})


def github(**condition):
    return trust(Principal={"Federated": f"{IAM}oidc-provider/{GITHUB}"}, Condition=condition)


@pytest.mark.parametrize(
    ("operator", "wanted", "value", "holds"),
    [
        ("StringEquals", "a*", "ab", False),
        ("StringLike", "a*", "ab", True),
        ("StringLike", "${other}", "ab", False),
        ("StringNotEquals", "a", None, True),
        ("StringNotEqualsIgnoreCase", ["A", "B"], "a", False),
        ("StringEqualsIfExists", "a", None, True),
        ("ForAllValues:StringEquals", "a", None, True),
        ("ForAllValues:StringEquals", "a", ["a", "b"], False),
        ("ForAnyValue:StringNotEquals", "a", ["a", "b"], True),
        ("ForAnyValue:StringEqualsIfExists", "a", None, False),
        ("ArnEquals", "arn:aws:s3:*:*:b*", "arn:aws:s3:::bucket", True),
        ("ArnLike", "arn:aws:*:::b", "arn:aws:s3:x:::b", False),
        ("NumericLessThan", 10, "9.5", True),
        ("DateGreaterThan", "2026-01-01T00:00:00Z", "2027", False),
        ("Bool", False, None, False),
        ("NotIpAddress", "10.0.0.0/8", "10.1.2.3", False),
        ("Null", True, None, True),
    ],
)
def test_the_evaluator_follows_the_rules_for_conditions(operator, wanted, value, holds):
    document = policy({**STATEMENT, "Condition": {operator: {"Key": wanted}}})
    context = {"other": "a*"} | ({} if value is None else {"kEY": value})
    assert allows([document], "s3:GetObject", "*", context=context) == holds


def test_the_evaluator_lets_a_deny_and_a_boundary_win():
    deny = policy({"Effect": "Deny", "NotAction": "s3:Get*", "Resource": "*"})
    assert allows([allow("*"), deny], "S3:getobject", "*")
    assert not allows([allow("*"), deny], "s3:PutObject", "*")
    assert not allows([allow("*")], "s3:GetObject", "*", boundary=allow("sqs:*"))


def test_malformed_identity_policies_are_refused(iam):
    for document, message in [
        ({"Statement": [STATEMENT]}, "must be version 2012-10-17"),
        (policy(), "Syntax errors"),
        (policy({**STATEMENT, "Effect": "denY"}), "failed legacy parsing"),
        (policy({**STATEMENT, "Action": []}), "must contain actions"),
        (policy({**STATEMENT, "Action": "GetObject"}), "prefaced by a vendor"),
        (policy({**STATEMENT, "NotAction": "s3:*"}), "Syntax errors"),
        (policy({**STATEMENT, "Resource": "bucket"}), "must be in ARN format"),
        (policy({**STATEMENT, "Principal": "*"}), "should not specify a principal"),
        (policy({**STATEMENT, "Condition": {"StringEqual": {"a": "b"}}}), "Syntax errors"),
        (policy(*[{**STATEMENT, "Sid": "Twice"}] * 2), "must be unique"),
        (allow("s3:*", "arn:aws:s3:::" + "x" * 6144), "LimitExceeded.*PolicySize: 6144"),
    ]:
        with refused(message):
            create_policy(iam, document=document)


def test_malformed_trust_policies_are_refused(iam):
    for document, message in [
        (trust(Resource="*"), "prohibited field Resource"),
        (trust(Principal="*"), '"STAR"'),
        (trust(Principal={"Service": "ec2"}), "Invalid principal"),
        (trust(Action="s3:GetObject"), "only specify STS"),
        (trusting("AROAAAAAAAAAAAAAAAAAA"), "Invalid principal"),
        (github(StringEquals={f"{GITHUB}:repository": "a/b"}), "not scoped to all"),
        (github(StringLike={f"{GITHUB}:sub": "*"}), "not scoped to all"),
        (trusting(*[ACCOUNT] * 150), "LimitExceeded.*ACLSizePerRole: 2048"),
    ]:
        with refused(message):
            iam.create_role(RoleName="r", AssumeRolePolicyDocument=json.dumps(document))
    iam.create_role(RoleName="r", AssumeRolePolicyDocument=json.dumps(github(StringLike={f"{GITHUB}:sub": "repo:*"})))


def test_inline_policies_share_a_size_in_which_whitespace_is_free(aws, iam):
    create_role(aws, "r")
    text = json.dumps(allow("s3:*", "arn:aws:s3:::" + "x" * 5000), indent=200)
    for name in ("a", "b", "b"):
        iam.put_role_policy(RoleName="r", PolicyName=name, PolicyDocument=text)
    with refused("LimitExceeded.*10240"):
        iam.put_role_policy(RoleName="r", PolicyName="c", PolicyDocument=text)


def test_a_lagging_replica_shows_each_earlier_state(sandbox, aws, iam, clock):
    def everything():
        details = iam.get_account_authorization_details()
        return [details["RoleDetailList"], details["Policies"], iam.list_instance_profiles()["InstanceProfiles"]]

    arn, text = f"{IAM}policy/p", json.dumps(allow("sqs:*"))
    writes = [
        lambda: create_role(aws, "r"),
        lambda: iam.create_role(RoleName="friend", AssumeRolePolicyDocument=json.dumps(trusting(f"{IAM}role/r"))),
        lambda: create_policy(iam),
        lambda: iam.attach_role_policy(RoleName="r", PolicyArn=arn),
        lambda: iam.create_policy_version(PolicyArn=arn, PolicyDocument=text, SetAsDefault=True),
        lambda: iam.tag_role(RoleName="r", Tags=[{"Key": "a", "Value": "b"}]),
        lambda: create_profile(aws, "profile"),
        lambda: iam.add_role_to_instance_profile(InstanceProfileName="profile", RoleName="r"),
        lambda: iam.remove_role_from_instance_profile(InstanceProfileName="profile", RoleName="r"),
        lambda: iam.detach_role_policy(RoleName="r", PolicyArn=arn),
        lambda: iam.delete_role(RoleName="r"),
        lambda: create_role(aws, "r"),
    ]
    states = [everything()]
    for write in writes:
        write()
        states.append(everything())
        clock.time += 1
    for hidden, state in enumerate(reversed(states)):
        sandbox.realism.replica_lag = hidden + 0.5
        assert everything() == state


def test_only_chosen_reads_are_stale_and_writes_never_are(sandbox, aws, iam):
    create_role(aws, "r")
    sandbox.on("iam:*Role", sandbox.stale(5), times=2)
    with refused("NoSuchEntity"):
        iam.get_role(RoleName="r")
    iam.update_role(RoleName="r", Description="new")
    assert iam.get_role(RoleName="r")["Role"]["Description"] == "new"


def test_principals_are_stored_by_identity(aws, iam):
    arn = create_role(aws, "friend", Path="/a/")
    unique_id = iam.get_role(RoleName="friend")["Role"]["RoleId"]
    iam.create_role(RoleName="r", AssumeRolePolicyDocument=json.dumps(trusting(unique_id)))
    assert trusted_by(iam, "r") == arn
    key = create_key(aws)["KeyId"]
    aws("kms").put_key_policy(KeyId=key, PolicyName="default", Policy=json.dumps(granting("kms:*", unique_id)))
    assert arn in aws("kms").get_key_policy(KeyId=key, PolicyName="default")["Policy"]
    iam.delete_role(RoleName="friend")
    create_role(aws, "friend", Path="/a/")
    assert trusted_by(iam, "r") == unique_id


def test_an_instance_keeps_the_id_of_a_profile_that_was_made_again(aws, iam):
    ec2, instance = aws("ec2"), create_instance(aws)[0]["InstanceId"]
    create_profile(aws, "p")
    old = iam.get_instance_profile(InstanceProfileName="p")["InstanceProfile"]["InstanceProfileId"]
    ec2.associate_iam_instance_profile(InstanceId=instance, IamInstanceProfile={"Name": "p"})
    iam.delete_instance_profile(InstanceProfileName="p")
    create_profile(aws, "p")
    (association,) = ec2.describe_iam_instance_profile_associations()["IamInstanceProfileAssociations"]
    assert association["IamInstanceProfile"]["Id"] == old
    assert ec2.describe_instances()["Reservations"][0]["Instances"][0]["IamInstanceProfile"]["Id"] == old


@pytest.mark.usefixtures("recent_botocore")
def test_the_life_of_an_oidc_provider(iam):
    url, tags = f"https://{GITHUB}", [{"Key": key, "Value": "1"} for key in "aA"]
    made = iam.create_open_id_connect_provider(Url=url, ClientIDList=list(map(str, range(100))), Tags=tags)
    it = {"OpenIDConnectProviderArn": made["OpenIDConnectProviderArn"]}
    with refused("EntityAlreadyExists"):
        iam.create_open_id_connect_provider(Url=url)
    with refused("LimitExceeded"):
        iam.add_client_id_to_open_id_connect_provider(**it, ClientID="new")
    with refused("InvalidInput"):
        iam.update_open_id_connect_provider_thumbprint(**it, ThumbprintList=[digit * 40 for digit in "123456"])
    iam.remove_client_id_from_open_id_connect_provider(**it, ClientID="0")
    iam.add_client_id_to_open_id_connect_provider(**it, ClientID="new")
    iam.untag_open_id_connect_provider(**it, TagKeys=["a"])
    provider = iam.get_open_id_connect_provider(**it)
    assert provider["Url"] == GITHUB
    assert provider["ClientIDList"] == [*map(str, range(1, 100)), "new"]
    assert provider["Tags"] == tags[1:]
    assert len(provider["ThumbprintList"]) == 1
    iam.delete_open_id_connect_provider(**it)
    assert iam.list_open_id_connect_providers()["OpenIDConnectProviderList"] == []


def test_the_details_of_an_account(aws, iam):
    arn = create_policy(iam, document=allow("s3:*", "arn:aws:s3:::a%3Ab"), Description="hidden")
    for index in range(100):
        create_role(aws, f"r{index:02}", PermissionsBoundary=arn)
    iam.attach_role_policy(RoleName="r00", PolicyArn=arn)
    iam.attach_role_policy(RoleName="r00", PolicyArn=S3_READ)
    aws("sts").assume_role(RoleArn=f"{IAM}role/r00", RoleSessionName="test")
    pages = iam.get_paginator("get_account_authorization_details").paginate
    first, second = pages(Filter=["Role", "LocalManagedPolicy"])
    assert [bool(role["RoleLastUsed"]) for role in first["RoleDetailList"]] == [True] + [False] * 99
    (detail,) = second["Policies"]
    assert detail["PolicyName"] == "p"
    assert detail["AttachmentCount"] == 1
    assert detail["PermissionsBoundaryUsageCount"] == 100
    assert detail["PolicyVersionList"][0]["Document"] == allow("s3:*", "arn:aws:s3:::a%3Ab")
    assert "Description" not in detail
    assert [page["Policies"] for page in pages(Filter=["Role"])] == [[]]
    for usage, count in (("PermissionsPolicy", 1), ("PermissionsBoundary", 100)):
        users = iam.list_entities_for_policy(PolicyArn=arn, PolicyUsageFilter=usage)["PolicyRoles"]
        assert [role["RoleName"] for role in users] == [f"r{index:02}" for index in range(count)]


@pytest.fixture
def needs(sandbox):
    """Show that a call fails without each of these permissions, and passes with them all."""

    def needs(call, *permissions):
        statements = [allow(action, resource)["Statement"][0] | dict(*more) for action, resource, *more in permissions]
        for missing in statements:
            sandbox.policy = policy(*(statement for statement in statements if statement is not missing))
            with refused(f"perform: {missing['Action']} on"):
                call()
        sandbox.policy = policy(*statements)
        reply = call()
        sandbox.heal()
        return reply

    return needs


def passing(role, service):
    return "iam:PassRole", role, {"Condition": {"StringEquals": {"iam:PassedToService": f"{service}.amazonaws.com"}}}


def test_a_policy_is_enforced_on_true_arns(aws, iam, needs):
    role, regional = f"{IAM}role/a/r", f"us-east-1:{ACCOUNT}"
    tags = [{"Key": "a", "Value": "b"}]
    needs(lambda: create_role(aws, "r", Path="/a/", Tags=tags), ("iam:CreateRole", role), ("iam:TagRole", role))
    needs(lambda: iam.attach_role_policy(RoleName="R", PolicyArn=S3_READ), ("iam:AttachRolePolicy", role))
    needs(lambda: create_policy(iam, Path="/b/"), ("iam:CreatePolicy", f"{IAM}policy/b/p"))
    profile = create_profile(aws, "p")
    needs(
        lambda: iam.add_role_to_instance_profile(InstanceProfileName="p", RoleName="r"),
        ("iam:AddRoleToInstanceProfile", profile),
        passing(role, "ec2"),
    )
    ec2, instance = aws("ec2"), create_instance(aws)[0]["InstanceId"]
    instance_arn = f"arn:aws:ec2:{regional}:instance/{instance}"
    association = needs(
        lambda: ec2.associate_iam_instance_profile(InstanceId=instance, IamInstanceProfile={"Arn": profile}),
        ("ec2:AssociateIamInstanceProfile", instance_arn),
        passing(role, "ec2"),
    )["IamInstanceProfileAssociation"]["AssociationId"]
    needs(
        lambda: ec2.disassociate_iam_instance_profile(AssociationId=association),
        ("ec2:DisassociateIamInstanceProfile", instance_arn),
    )
    key, file_system = create_key(aws, "alias/k")["Arn"], create_file_system(aws)
    by_alias = {"Condition": {"ForAnyValue:StringEquals": {"kms:ResourceAliases": "alias/k"}}}
    needs(lambda: aws("kms").describe_key(KeyId="alias/k"), ("kms:DescribeKey", key, by_alias))
    needs(
        lambda: aws("efs").describe_file_systems(FileSystemId=file_system),
        ("elasticfilesystem:DescribeFileSystems", f"arn:aws:elasticfilesystem:{regional}:file-system/{file_system}"),
    )
    needs(
        lambda: aws("ssm").get_parameters(Names=["/a/b:1"]),
        ("ssm:GetParameters", f"arn:aws:ssm:{regional}:parameter/a/b"),
    )


def test_a_policy_is_enforced_on_stacks(aws, needs, upload):
    stacks, role = aws("cloudformation"), create_role(aws, "r")
    prefix = f"arn:aws:cloudformation:us-east-1:{ACCOUNT}:stack/app/"
    url = upload("t.json", {"Transform": "AWS::LanguageExtensions", **template()})
    settings = {"RoleARN": role, "Tags": [{"Key": "a", "Value": "b"}], "Capabilities": ["CAPABILITY_AUTO_EXPAND"]}
    made = needs(
        lambda: stacks.create_change_set(
            StackName="app", ChangeSetName="c", ChangeSetType="CREATE", TemplateURL=url, **settings
        ),
        ("cloudformation:CreateChangeSet", f"{prefix}*"),
        ("cloudformation:CreateChangeSet", "arn:aws:cloudformation:us-east-1:aws:transform/LanguageExtensions"),
        ("cloudformation:TagResource", f"{prefix}*"),
        ("s3:GetObject", "arn:aws:s3:::templates/t.json"),
        passing(role, "cloudformation"),
    )
    needs(lambda: stacks.describe_stacks(StackName="app"), ("cloudformation:DescribeStacks", made["StackId"]))
    needs(lambda: stacks.delete_change_set(ChangeSetName=made["Id"]), ("cloudformation:DeleteChangeSet", f"{prefix}*"))


def test_listings_need_a_star_and_s3_hides_what_is_missing(sandbox, aws, iam, upload):
    sandbox.policy = [allow("iam:ListRoles", f"{IAM}role/*"), allow("s3:GetObject")]
    with refused("AccessDenied"):
        iam.list_roles()
    with refused("403"):
        aws("s3").head_object(Bucket="templates", Key="missing")
    sandbox.policy.append(allow("s3:ListBucket", "arn:aws:s3:::templates"))
    with refused("404"):
        aws("s3").head_object(Bucket="templates", Key="missing")


def test_a_call_that_arrived_before_a_reset_does_not_reach_the_emptied_account(sandbox, aws):
    arrived, was_reset = threading.Event(), threading.Event()

    def hold(request, proceed):
        arrived.set()
        was_reset.wait()
        return proceed() or request.error("Dropped", "", 400)

    sandbox.on("cloudformation:CreateStack", hold)
    with ThreadPoolExecutor() as pool:
        pool.submit(aws("cloudformation").create_stack, StackName="late", TemplateBody=json.dumps(template()))
        arrived.wait()
        sandbox.reset()
        was_reset.set()
    assert aws("cloudformation").describe_stacks()["Stacks"] == []


def test_a_stack_operation_does_not_outlive_a_reset(sandbox, aws):
    def start(name, seconds):
        sandbox.stack_seconds = {"app": seconds}
        aws("cloudformation").create_stack(StackName="app", TemplateBody=json.dumps(template(Q=queue(QueueName=name))))

    start("earlier", 0.5)
    sandbox.reset()
    start("later", 0.6)
    aws("cloudformation").get_waiter("stack_create_complete").wait(StackName="app", WaiterConfig={"Delay": 0.1})
    assert [url.rpartition("/")[2] for url in aws("sqs").list_queues()["QueueUrls"]] == ["later"]


def test_a_listing_has_every_old_version_of_a_policy_of_aws(aws):
    create_role(aws, "web")
    aws("iam").attach_role_policy(RoleName="web", PolicyArn=POWER_USER)

    [listed] = aws("iam").get_account_authorization_details(Filter=["AWSManagedPolicy"])["Policies"]

    newest = int(listed["DefaultVersionId"].removeprefix("v"))
    assert newest > 1
    assert [one["VersionId"] for one in listed["PolicyVersionList"]] == [f"v{n}" for n in range(newest, 0, -1)]


def test_a_type_that_the_emulator_lacks_and_a_custom_resource_are_inert_and_true_stays_true(run):
    resources = {
        "Rule": {"Type": "AWS::Config::ConfigRule", "Properties": {"Source": {"Owner": "AWS"}}},
        "Setup": {"Type": "Custom::Setup", "Properties": {"ServiceToken": "arn:aws:lambda:us-east-1:1:function:no"}},
    }
    outputs = {"Arn": {"Value": {"Fn::GetAtt": ["Rule", "Arn"]}}, "Flag": {"Value": {"Ref": "Flag"}}}
    options = {
        "stack_name": "app",
        "template_body": template({"Flag": {"Type": "String", "Default": True}}, outputs, **resources),
    }
    made = run("cloudformation_stack", **options)["stack_outputs"]
    assert made["Arn"].startswith(f"arn:aws:config:us-east-1:{ACCOUNT}:")
    assert made["Flag"] == "true"
    assert not run("cloudformation_stack", **options)["changed"]
    assert run("cloudformation_stack", stack_name="app", state="absent")["changed"]


def test_a_parameter_without_a_type_is_refused(run):
    body = template({"Size": {"Type": None, "Default": "1"}})
    run("cloudformation_stack", stack_name="app", template_body=body, fails="must contain a Type member")
