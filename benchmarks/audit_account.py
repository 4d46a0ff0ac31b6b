"""An account for timing iam_access_info and comparing it with Cloudsplaining.

The cases are our own, and model-labelled.
"""

from typing import NamedTuple

from tests.support import (
    ACCOUNT,
    IAM,
    POWER_USER,
    S3_READ,
    SQS_READ,
    allow,
    deny,
    github_trust,
    policy,
    trusting,
    trusting_service,
)

ADMIN = "arn:aws:iam::aws:policy/AdministratorAccess"
FENCE = {"name": "fence", "policy": allow(["s3:*", "sqs:*", "iam:PutRolePolicy"])}


class Case(NamedTuple):
    """A role, and whether it can become an administrator."""

    name: str
    has_path: bool
    documents: tuple
    options: tuple = ()


def _when(document, **condition):
    return policy(*({**statement, "Condition": condition} for statement in document["Statement"]))


_PASS, _CREATE = allow("iam:PassRole"), allow(["lambda:CreateFunction", "lambda:InvokeFunction"])
CASES = (
    Case("attaches-to-itself", True, (allow("iam:AttachRolePolicy"),)),
    Case("attaches-by-its-arn", True, (allow("iam:AttachRolePolicy", f"{IAM}role/attaches-by-its-arn"),)),
    Case("passes-any-role", True, (policy(*_PASS["Statement"], *_CREATE["Statement"]),)),
    Case("passes-in-two-policies", True, (_PASS, _CREATE)),
    Case(
        "passes-one-role",
        True,
        (policy(*allow("iam:PassRole", f"{IAM}role/etl-admin")["Statement"], *_CREATE["Statement"]),),
    ),
    Case("assumes-break-glass", True, (allow("sts:AssumeRole", f"{IAM}role/break-glass"),)),
    Case("assumes-with-mfa", True, (_when(allow("sts:AssumeRole"), Bool={"aws:MultiFactorAuthPresent": "true"}),)),
    Case("named-in-a-trust", True, ()),
    Case("starts-a-chain", True, (allow("sts:AssumeRole", f"{IAM}role/passes-one-role"),)),
    Case("edits-any-trust", True, (allow(["iam:UpdateAssumeRolePolicy", "sts:AssumeRole"]),)),
    Case("makes-keys", True, (allow("iam:CreateAccessKey"),)),
    Case("updates-code", True, (allow("lambda:UpdateFunctionCode"),)),
    Case("bounded", False, (allow("iam:PutRolePolicy"),), (("boundary", "fence"),)),
    Case("denied-elsewhere", False, (allow("iam:AttachRolePolicy"), deny("iam:*"))),
    Case(
        "passes-only-to-rds",
        False,
        (
            policy(
                *_when(_PASS, StringEquals={"iam:PassedToService": "rds.amazonaws.com"})["Statement"],
                *_CREATE["Statement"],
            ),
        ),
    ),
    Case("passes-with-no-target", False, (allow(["iam:PassRole", "glue:CreateDevEndpoint"]),)),
    Case("attaches-only-read", False, (_when(allow("iam:AttachRolePolicy"), ArnEquals={"iam:PolicyARN": S3_READ}),)),
    Case("assumes-a-weak-role", False, (allow("sts:AssumeRole", f"{IAM}role/team-0"),)),
)


def _role(name, trust, documents=(), **options):
    inline = {f"{name}-{number}": document for number, document in enumerate(documents)}
    return {"name": name, "assume_role_policy_document": trust, "inline_policies": inline, **options}


def _ordinary(number):
    """Return one of a team's roles. Each has a policy of its own, and one in five has a step to another role."""
    name, data = f"team-{number}", allow(["s3:GetObject", "s3:PutObject"], f"arn:aws:s3:::data/{number}/*")
    if number % 100 == 99:
        return _role(name, trusting(ACCOUNT), managed_policies=[POWER_USER])
    if number % 10 == 1:
        passing = allow("iam:PassRole", f"{IAM}role/team-{number + 1}")
        return _role(name, github_trust(f"repo:example/{name}:ref:refs/heads/main"), (data, passing, _CREATE))
    if number % 10 == 9:
        return _role(name, trusting_service("ec2"), (data, allow("sts:AssumeRole", f"{IAM}role/team-{number - 9}")))
    trust = trusting(ACCOUNT) if number % 10 == 0 else trusting_service("lambda")
    return _role(name, trust, (data,), managed_policies=[SQS_READ])


def account(role_count):
    """Return the options of an iam_roles task that makes the account, with this many roles in all."""
    roles = [_role(case.name, trusting(ACCOUNT), case.documents, **dict(case.options)) for case in CASES]
    roles += [
        _role("break-glass", trusting(ACCOUNT, f"{IAM}role/named-in-a-trust"), managed_policies=[ADMIN]),
        _role("etl-admin", trusting_service("lambda"), managed_policies=[ADMIN]),
    ]
    roles += map(_ordinary, range(role_count - len(roles)))
    return {"roles": roles, "policies": [FENCE], "users": [{"name": "boss", "managed_policies": [ADMIN]}]}


def new_steps(count):
    """Return changes to this many roles, each of which lets one assume another."""
    numbers = range(2, count * 10, 10)
    return [
        {"name": f"team-{number}", "inline_policies": {"a": allow("sts:AssumeRole", f"{IAM}role/team-{number - 2}")}}
        for number in numbers
    ]
