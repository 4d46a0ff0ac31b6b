"""Resources that decide access by other means than the policies of IAM's own types."""

import json

import pytest
from ansible_collections.steady.aws.plugins.module_utils._policy.guard.breaches import refusals
from ansible_collections.steady.aws.plugins.module_utils._policy.guard.settings import Guard
from ansible_collections.steady.aws.plugins.module_utils._values.unknown import UNKNOWN, unknown_text
from ansible_collections.steady.aws.tests.unit.policy_builders import OTHER, OWN, allow, deny, policy
from ansible_collections.steady.aws.tests.unit.template_builders import (
    SECRET,
    UNJUDGED,
    changes,
    get,
    ref,
    resource,
    role,
    said,
    verdicts,
)

GUARDS = [Guard(no_new_access=True), Guard(never=("iam:*",)), Guard(within={}), Guard(trusted_accounts=())]
BLOCKED = dict.fromkeys(("BlockPublicAcls", "BlockPublicPolicy", "IgnorePublicAcls", "RestrictPublicBuckets"), True)
UNDECIDED = {**SECRET, "Conditions": {"C": {"Fn::Equals": [ref("P"), "yes"]}}}


def share(**properties):
    return resource("RAM::ResourceShare", **{"Name": "net", "Principals": [OTHER], **properties})


def bucket(**properties):
    return resource("S3::Bucket", **properties)


def replicating_to(account):
    return bucket(ReplicationConfiguration={"Rules": [{"Destination": {"Bucket": "arn:b", "Account": account}}]})


def url(auth_type, function="a"):
    return resource("Lambda::Url", AuthType=auth_type, TargetFunctionArn=function)


def route(**properties):
    return resource("ApiGatewayV2::Route", RouteKey="GET /", **properties)


def control_policy(*statements):
    return resource("Organizations::Policy", Type="SERVICE_CONTROL_POLICY", Content=policy(list(statements)))


def table_policy(statements, table="arn:a"):
    return resource("S3Tables::TablePolicy", TableARN=table, ResourcePolicy=policy(statements))


def profile(role_name):
    return resource("IAM::InstanceProfile", Roles=[role_name])


def custom(**properties):
    return {"Type": "Custom::Setup", "Properties": {"ServiceToken": "arn:f", **properties}}


def sides(before, after):
    """Return two templates that differ in the resource It, which None leaves out."""
    return [{"Other": resource("SQS::Queue"), **({"It": one} if one else {})} for one in (before, after)]


# The resource before and after, and words of the reason.
UNKNOWNS = {
    "an assignment": (
        None,
        resource("SSO::Assignment", PrincipalId="ann"),
        "It is a new AWS::SSO::Assignment, which gives a user or group a permission set in an account",
    ),
    "a share": (None, share(), "shares resources with other accounts"),
    "one more principal": (share(), share(Principals=[OTHER, OWN]), "Principals may change in It"),
    "a limit that a share loses": (share(AllowExternalPrincipals=False), share(), "AllowExternalPrincipals may"),
    "a value that is not known yet": (share(Name=UNKNOWN), share(Name=UNKNOWN), "Name may change"),
    "a grant in the place of another type": (bucket(), share(), "is a new AWS::RAM::ResourceShare"),
    "an access key": (None, resource("IAM::AccessKey", UserName="admin"), "act as the user"),
    "a password": (resource("IAM::User"), resource("IAM::User", LoginProfile={"Password": "a"}), "LoginProfile may"),
    "a public ACL": (None, bucket(AccessControl="PublicRead"), "is a new AWS::S3::Bucket with AccessControl"),
    "the same ACL on another bucket": (
        bucket(AccessControl="PublicRead", BucketName="a"),
        bucket(AccessControl="PublicRead", BucketName="b"),
        "the name may change",
    ),
    "a block with gaps": (None, bucket(PublicAccessBlockConfiguration={"BlockPublicAcls": True}), "is blocked"),
    "a block that goes": (bucket(PublicAccessBlockConfiguration=BLOCKED), bucket(), "PublicAccessBlockConfiguration"),
    "replication to another account": (bucket(), replicating_to(OTHER), "copies objects to another account"),
    "a function in the place of a path": (None, bucket(ReplicationConfiguration=ref("X")), "another account"),
    "a function in the place of all properties": (None, {**bucket(), "Properties": ref("X")}, "through an ACL"),
    "a scope that goes": (
        route(AuthorizationType="JWT", AuthorizationScopes=["admin"]),
        route(AuthorizationType="JWT"),
        "GET / may check its callers in another way",
    ),
    "a new control policy": (None, control_policy(allow("*")), "limits what the accounts of an organization can do"),
    "a control policy that changes": (control_policy(deny("a:b"), deny()), control_policy(deny()), "Content may"),
    "a control policy that goes": (control_policy(deny()), None, "the change removes It"),
    "a property that is named Condition": (
        resource("EntityResolution::PolicyStatement", Condition="a"),
        resource("EntityResolution::PolicyStatement", Condition="b"),
        "Condition may change",
    ),
    "a policy that moves": (
        table_policy(allow(Principal="*")),
        table_policy(allow(Principal="*"), "arn:b"),
        "TableARN may change in It (AWS::S3Tables::TablePolicy), which says what its policy applies to",
    ),
    "a profile for a role outside": (None, profile("admin"), "gives a role to the instances that use it"),
    "a profile that changes its role": (profile("web"), profile("admin"), "Roles may change"),
    "a custom resource": (None, custom(), "runs code that the template does not show"),
    "its description": (custom(), custom(Description="a"), "Description may change"),
    "a third party's type": (None, {"Type": "Acme::Cloud::Thing"}, "runs code"),
    "a newer type": (None, resource("Made::Up", Rules=[{"GranteeArn": "a"}]), "whose GranteeArn may be about access"),
    "a newer type's name": (None, resource("Made::AccessGrant"), "whose AccessGrant may be about access"),
    "a newer type that loses a limit": (resource("Made::Up", DeniedAccounts=["a"]), resource("Made::Up"), "Denied"),
    "a newer property": (None, resource("SQS::Queue", SharedWith=[OTHER]), "with SharedWith, which has a property"),
}

LOSSES = {
    "a share that goes": (share(), None),
    "an ACL that goes": (bucket(AccessControl="PublicRead"), bucket(AccessControl="Private")),
    "a block that closes": (
        bucket(PublicAccessBlockConfiguration={**BLOCKED, "BlockPublicPolicy": False}),
        bucket(PublicAccessBlockConfiguration=BLOCKED),
    ),
    "a custom resource that goes": (custom(), None),
}

NO_DIFFERENCE = {
    "an unchanged share": (share(), share()),
    "its tags": (share(), share(Tags=[{"Key": "a", "Value": "b"}])),
    "a retained share": ({**share(ResourceArns=[ref("Gone")]), "DeletionPolicy": "Retain"}, None),
    "an unchanged custom resource": (custom(), custom()),
    "another property": (
        bucket(AccessControl="PublicRead"),
        bucket(AccessControl="PublicRead", ObjectLockEnabled=True),
    ),
    "a private bucket": (None, bucket(AccessControl="Private", PublicAccessBlockConfiguration=BLOCKED)),
    "a block that goes with its bucket": (bucket(PublicAccessBlockConfiguration=BLOCKED), None),
    "a block that is spelt out": (bucket(), bucket(PublicAccessBlockConfiguration=dict.fromkeys(BLOCKED, "True"))),
    "replication within the account": (None, replicating_to(ref("AWS::AccountId"))),
    "a URL behind IAM": (None, url("AWS_IAM")),
    "a new route behind an authorizer": (None, route(AuthorizationType="JWT", AuthorizerId="a")),
    "an empty list of principals": (None, resource("QuickSight::Theme", Permissions=[])),
    "a function's own names": (None, resource("Lambda::Function", Environment={"Variables": {"ACCOUNT_ID": OTHER}})),
    "a queue's other policies": (None, resource("SQS::Queue", RedrivePolicy={"Fn::Sub": '{"a": "${X}"}'})),
    "a table": (None, resource("DynamoDB::Table", TableName="orders")),
    "a subnet": (None, resource("EC2::Subnet", MapPublicIpOnLaunch=True)),
    "a security group": (None, resource("EC2::SecurityGroup", SecurityGroupIngress=[{"CidrIp": "0.0.0.0/0"}])),
    "a newer type with no such word": (None, resource("Made::Up", Accounting=True, Tags={"Account": "a"})),
}


@pytest.mark.parametrize("case", UNKNOWNS)
def test_what_may_widen_access_is_unknown_and_refused_by_every_rule(case):
    before, after, reason = UNKNOWNS[case]
    # One that takes a role has a verdict on that too.
    [change] = (one for one in changes(*sides(before, after)) if one.kind == "resource")
    assert set(verdicts(*sides(before, after))) == {"unknown"}
    for guard in GUARDS:
        [refusal] = refusals(guard, change, OWN)
        assert "resource It in stack app cannot be judged" in refusal
        assert reason in refusal


@pytest.mark.parametrize("case", LOSSES)
def test_a_grant_that_goes_is_a_loss_and_passes_every_rule(case):
    [change] = changes(*sides(*LOSSES[case]))
    assert verdicts(*sides(*LOSSES[case])) == ["narrower"]
    assert said(*sides(*LOSSES[case]))[0].startswith("resource It no longer grants <access> on <It> to <grantees>")
    assert [refusals(guard, change, OWN) for guard in GUARDS] == [[]] * len(GUARDS)


@pytest.mark.parametrize("case", NO_DIFFERENCE)
def test_what_grants_nothing_new_is_no_change(case):
    assert changes(*sides(*NO_DIFFERENCE[case])) == []


def test_a_profile_passes_only_with_a_role_that_is_new():
    both = {"Web": role(), "Profile": profile(ref("Web"))}
    assert said(None, both) == []
    [line] = said({"Web": role()}, both)
    assert line.startswith(f"resource Profile {UNJUDGED} Profile is a new AWS::IAM::InstanceProfile with Roles")
    assert "unknown" in verdicts(None, {"Web": role(RoleName="admin"), "Profile": profile("admin")})


@pytest.mark.parametrize("grant", [share(), control_policy(deny())])
def test_a_grant_under_an_undecided_condition_is_the_same_only_while_the_secret_is_kept(grant):
    resources = {"It": {**grant, "Condition": "C"}}
    kept = [{"P": unknown_text("P")}] * 2
    assert changes(resources, resources, kept, **UNDECIDED) == []
    assert "the condition may change" in said(resources, resources, **UNDECIDED)[0]
    assert "the condition may change" in said(resources, {"It": grant}, kept, **UNDECIDED)[0]


def test_a_secret_that_is_named_like_the_account_is_not_taken_for_it():
    values = {"AWS::AccountId": unknown_text("AccountId", "pseudo"), "AccountId": unknown_text("AccountId")}
    after = {"It": replicating_to(ref("AccountId"))}
    assert verdicts(None, after, [values] * 2, Parameters={"AccountId": {"NoEcho": True}}) == ["unknown"]


SUBSCRIBE = json.dumps(policy(allow("logs:PutSubscriptionFilter", Principal={"AWS": OTHER})))


@pytest.mark.parametrize(
    "holder",
    [
        resource("Logs::Destination", DestinationPolicy=SUBSCRIBE),
        resource("Logs::Destination", DestinationPolicy=SUBSCRIBE.replace("Principal", "\\u0050rincipal")),
        resource("Logs::Destination", DestinationPolicy=SUBSCRIBE.replace("Statement", "\\u0053tatement")),
        resource("DynamoDB::GlobalTable", Replicas=[{"ResourcePolicy": {"PolicyDocument": SUBSCRIBE}}]),
        resource("Made::Up", Deep={"Deeper": [{"ReaderPolicy": SUBSCRIBE}]}),
    ],
)
def test_a_policy_in_json_text_is_judged_at_any_depth(holder):
    assert said(*sides(None, holder)) == [f"resource It grants logs:PutSubscriptionFilter on * to account {OTHER}"]


def test_a_policy_that_a_function_stands_for_is_unknown():
    key = {"Type": "AWS::KMS::Key", "Properties": ref("X")}
    assert said(*sides(None, key))[0].endswith("the KeyPolicy cannot be worked out from the template")


def test_a_deny_that_is_deleted_is_a_gain_unless_its_resource_goes_too():
    outside = {"It": table_policy(deny(Principal="*"))}
    assert said(outside, None)[0].startswith("resource It no longer denies s3:GetObject")
    inside = {"T": resource("S3Tables::Table"), "It": table_policy(deny(Principal="*"), get("T.TableARN"))}
    assert said(inside, None) == []


def test_an_api_that_loses_its_policy_is_open():
    closed = resource("ApiGateway::RestApi", Policy=policy(allow("execute-api:Invoke", Principal={"AWS": OTHER})))
    [line] = said({"It": closed}, {"It": resource("ApiGateway::RestApi")})
    assert line.startswith("resource It grants execute-api:Invoke on * to anyone")
