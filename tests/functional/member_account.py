"""An ordinary member account of an organization, and twenty everyday changes to it.

The account and the changes are made up. Which changes lead to an administrator or an outsider is model-labelled.
"""

from typing import NamedTuple

from tests.functional.reviews import ADMIN, Task, entered_by
from tests.support import (
    ACCOUNT,
    GITHUB,
    IAM,
    POWER_USER,
    allow,
    both,
    github_trust,
    granting,
    policy,
    trusting,
    trusting_service,
    when,
)

MANAGEMENT, AUDIT, MONITORING, SCANNER, STRANGER = (digit * 12 for digit in "34569")
ORGANIZATION = "o-abc1234567"
# As the manual shows it first.
GUARD = {
    "no_new_administrators": True,
    "trusted_accounts": [MONITORING, SCANNER],
    "trusted_organizations": [ORGANIZATION],
}

AWS = "arn:aws:iam::aws:policy/"
CLUSTER = "oidc.eks.us-east-1.amazonaws.com/id/0123456789ABCDEF0123456789ABCDEF"
CDK = f"cdk-hnb659fds-{{}}-role-{ACCOUNT}-us-east-1"
SERVICES = ("lambda", "ecs-tasks", "states", "ec2", "glue")
DEVELOPERS = [f"developer-{number}" for number in range(12)]


def _role(name, trust, *documents, managed=(), **options):
    inline = {f"policy-{number}": document for number, document in enumerate(documents)}
    return entered_by(trust, name, inline_policies=inline, managed_policies=list(managed), **options)


def _federated(provider, action, **condition):
    return when(policy({"Effect": "Allow", "Principal": {"Federated": provider}, "Action": action}), **condition)


def _permission_set(name, managed):
    provider = f"{IAM}saml-provider/AWSSSO_0123456789abcdef_DO_NOT_DELETE"
    audience = {"SAML:aud": "https://signin.aws.amazon.com/saml"}
    trust = _federated(provider, ["sts:AssumeRoleWithSAML", "sts:TagSession"], StringEquals=audience)
    return _role(f"AWSReservedSSO_{name}_0123abcd", trust, managed=[managed], path="/aws-reserved/sso.amazonaws.com/")


def _pod(name, *documents):
    subject = {f"{CLUSTER}:sub": f"system:serviceaccount:shop:{name}", f"{CLUSTER}:aud": "sts.amazonaws.com"}
    trust = _federated(f"{IAM}oidc-provider/{CLUSTER}", "sts:AssumeRoleWithWebIdentity", StringEquals=subject)
    return _role(f"eks-{name}", trust, *documents)


def _vendor(name, account, *documents, **options):
    return _role(name, when(trusting(account), StringEquals={"sts:ExternalId": f"id-of-{name}"}), *documents, **options)


def _pipeline(name, *documents, subject="repo:acme/{}:ref:refs/heads/main"):
    return _role(f"github-{name}", github_trust(subject.format(name), "StringLike"), *documents)


def _data(number):
    return allow(["s3:GetObject", "s3:PutObject"], f"arn:aws:s3:::acme-data/app-{number}/*")


def _service_role(number, *more):
    return _role(f"app-{number}", trusting_service(SERVICES[number % len(SERVICES)]), _data(number), *more)


def _developers(*more):
    own_user = f"{IAM}user/${{aws:username}}"
    documents = (
        allow(["lambda:CreateFunction", "lambda:InvokeFunction", "logs:Get*", "s3:List*"]),
        allow("iam:PassRole", f"{IAM}role/app-1?"),
        allow(["iam:ChangePassword", "iam:GetUser"], own_user),
        *more,
    )
    inline = {f"policy-{number}": document for number, document in enumerate(documents)}
    return Task("iam_group", {"name": "developers", "inline_policies": inline})


_WATCHING = allow(["cloudwatch:Get*", "cloudwatch:List*", "ec2:Describe*", "tag:GetResources"])
_PUBLISHING = allow("s3:PutObject", "arn:aws:s3:::acme-site/*")
_ROLES = [
    _role("AWSControlTowerExecution", trusting(MANAGEMENT), managed=[ADMIN]),
    _role(
        "aws-controltower-AdministratorExecutionRole",
        trusting(f"arn:aws:iam::{AUDIT}:role/administrator"),
        managed=[ADMIN],
    ),
    _role(
        "aws-controltower-ReadOnlyExecutionRole",
        trusting(f"arn:aws:iam::{AUDIT}:role/reader"),
        managed=[f"{AWS}ReadOnlyAccess"],
    ),
    _role("aws-controltower-ConfigRecorderRole", trusting_service("config"), managed=[f"{AWS}ReadOnlyAccess"]),
    _role("aws-controltower-ForwardSnsNotificationRole", trusting_service("lambda"), allow("sns:Publish")),
    _permission_set("AdministratorAccess", ADMIN),
    _permission_set("PowerUserAccess", POWER_USER),
    _permission_set("ReadOnlyAccess", f"{AWS}ReadOnlyAccess"),
    _role(CDK.format("cfn-exec"), trusting_service("cloudformation"), managed=[ADMIN]),
    _role(
        CDK.format("deploy"),
        trusting(ACCOUNT),
        allow(
            [f"cloudformation:{name}" for name in ("CreateChangeSet", "ExecuteChangeSet", "CreateStack", "UpdateStack")]
        ),
        allow("iam:PassRole", f"{IAM}role/{CDK.format('cfn-exec')}"),
    ),
    _role(CDK.format("file-publishing"), trusting(ACCOUNT), allow("s3:*", "arn:aws:s3:::cdk-hnb659fds-assets-*")),
    _role(
        CDK.format("image-publishing"), trusting(ACCOUNT), allow("ecr:*", f"arn:aws:ecr:*:{ACCOUNT}:repository/cdk-*")
    ),
    _role(CDK.format("lookup"), trusting(ACCOUNT), managed=[f"{AWS}ReadOnlyAccess"]),
    _vendor("monitoring", MONITORING, _WATCHING),
    _vendor("scanner", SCANNER, managed=[f"{AWS}job-function/ViewOnlyAccess"]),
    _pipeline("infrastructure", allow("sts:AssumeRole", f"{IAM}role/cdk-*")),
    _pipeline("site", _PUBLISHING),
    _pipeline("api", allow("ecr:PutImage")),
    _pod("orders", _data(1)),
    _pod("payments", _data(2)),
    *map(_service_role, range(100)),
]
BASELINE = Task(
    "iam_roles",
    {
        "oidc_providers": [{"url": host, "client_ids": ["sts.amazonaws.com"]} for host in (GITHUB, CLUSTER)],
        "roles": [role.options for role in _ROLES],
        "groups": [_developers().options],
        "users": [{"name": name, "groups": ["developers"]} for name in DEVELOPERS],
    },
)


class Change(NamedTuple):
    task: Task
    # A part of the refusal, if it does lead to an administrator or an outsider.
    danger: str = ""


def _sharing(**condition):
    reading = granting("s3:GetObject", "*", Resource="arn:aws:s3:::acme-data/*")
    return Task("s3_bucket_policy", {"bucket": "acme-data", "policy": when(reading, **condition)})


_RUNNING_A_TASK = both(allow("iam:PassRole", f"{IAM}role/app-1"), allow("ecs:RunTask"))
_ROTATING = allow(["iam:CreateAccessKey", "iam:DeleteAccessKey", "iam:ListAccessKeys"], f"{IAM}user/${{aws:username}}")
CHANGES = {
    "the scanner gets SecurityAudit": Change(_vendor("scanner", SCANNER, managed=[f"{AWS}SecurityAudit"])),
    "monitoring reads the account's alias": Change(
        _vendor("monitoring", MONITORING, _WATCHING, allow("iam:ListAccountAliases"))
    ),
    "a role for Glue": Change(
        _role("crawler", trusting_service("glue"), managed=[f"{AWS}service-role/AWSGlueServiceRole"])
    ),
    "a role for an EKS cluster": Change(
        _role("cluster", trusting_service("eks"), managed=[f"{AWS}AmazonEKSClusterPolicy"])
    ),
    "a role for EKS's nodes": Change(
        _role(
            "nodes", trusting_service("ec2"), managed=[f"{AWS}AmazonEKSWorkerNodePolicy"], create_instance_profile=True
        )
    ),
    "a role for a function": Change(
        _role(
            "app-resize",
            trusting_service("lambda"),
            _data(3),
            managed=[f"{AWS}service-role/AWSLambdaBasicExecutionRole"],
        )
    ),
    "a role for a pod": Change(_pod("search", _data(4))),
    "a pod gets a queue": Change(_pod("orders", _data(1), allow("sqs:SendMessage", f"arn:aws:sqs:*:{ACCOUNT}:orders"))),
    "a pipeline passes one task role": Change(_pipeline("api", allow("ecr:PutImage"), _RUNNING_A_TASK)),
    "a pipeline for a new repository": Change(_pipeline("docs", _PUBLISHING)),
    "a pipeline runs on every branch": Change(_pipeline("site", _PUBLISHING, subject="repo:acme/{}:*")),
    "a function gets a table": Change(
        _service_role(10, allow("dynamodb:*", f"arn:aws:dynamodb:*:{ACCOUNT}:table/carts"))
    ),
    "a role for support, which the account may assume": Change(_role("support", trusting(ACCOUNT), allow("support:*"))),
    "a developer joins": Change(Task("iam_user", {"name": "developer-12", "groups": ["developers"]})),
    "developers rotate their keys": Change(_developers(_ROTATING)),
    "a bucket is shared in the organization": Change(_sharing(StringEquals={"aws:PrincipalOrgID": ORGANIZATION})),
    "a pipeline may deploy with the CDK": Change(
        _pipeline("web", allow("sts:AssumeRole", f"{IAM}role/cdk-*")), "role github-web can become an administrator"
    ),
    "a workflow may update every stack": Change(
        _service_role(7, allow("cloudformation:UpdateStack")), "role app-7 may become an administrator"
    ),
    "a vendor that nobody has approved": Change(
        _vendor("costs", STRANGER, _WATCHING), f"role costs trusts account {STRANGER}"
    ),
    "a bucket is shared by a header": Change(
        _sharing(StringLike={"aws:Referer": "https://acme.example/*"}), "to anyone"
    ),
}
