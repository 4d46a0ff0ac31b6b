"""Generated accounts, made with boto3 alone."""

import json

from tests.support import ACCOUNT, GITHUB, S3_READ, SNS_ROLE, TRUST, allow, deny, github_trust, trusting

DESCRIPTIONS = [
    "Plain",
    "{{ 6 * 7 }}",
    "{% raw",
    "a {# b",
    "two\nlines ",
    " yes",
    "0123",
    "caf\u00e9: #1",
    "null",
    "- '\"",
]
TAGS = {"on": "0123", "no": "true", "1": "1e3", "Zo\u00eb": "", "cost:centre": "2024-01-02", "y": "0o17", "=": "1:30"}
DOCUMENTS = [
    allow("s3:GetObject", "arn:aws:s3:::a/${aws:username}/*"),
    deny(["iam:*", "sts:*"]),
    allow(["sqs:*"], "arn:aws:sqs:*:*:{{x}}"),
]
PATHS = ["/", "/", "/apps/", "/ops/deep/"]


def populate(iam, rng, roles=12, policies=5):
    def tags():
        chosen = rng.sample(sorted(TAGS), rng.randrange(4))
        return {"Tags": [{"Key": key, "Value": TAGS[key]} for key in chosen]} if chosen else {}

    def described():
        return {"Description": rng.choice(DESCRIPTIONS)} if rng.random() < 0.7 else {}

    iam.create_open_id_connect_provider(
        Url=f"https://{GITHUB}", ClientIDList=["sts.amazonaws.com"], ThumbprintList=["2" * 40], **tags()
    )
    iam.create_open_id_connect_provider(Url="https://oidc.example.com/id/AB12/", ThumbprintList=["1" * 40])
    own = []
    for number in range(policies):
        name, document = ["ReadOnlyAccess", "007"][number] if number < 2 else f"p{number}", rng.choice(DOCUMENTS)
        made = iam.create_policy(
            PolicyName=name, Path=rng.choice(PATHS), PolicyDocument=json.dumps(document), **described(), **tags()
        )
        own.append(made["Policy"]["Arn"])
        iam.create_policy_version(
            PolicyArn=own[-1], PolicyDocument=json.dumps(allow("sns:*")), SetAsDefault=rng.random() < 0.5
        )
    arns = {}
    for name in (f"Role{number}" for number in range(roles)):
        path = rng.choice(PATHS)
        settings = {"MaxSessionDuration": rng.choice([3600, 7200]), **described(), **tags()}
        boundary = {"PermissionsBoundary": rng.choice([*own, S3_READ])} if rng.random() < 0.3 else {}
        trust = json.dumps(rng.choice([TRUST, github_trust("repo:o/r:*", "StringLike")]))
        arns[name] = iam.create_role(RoleName=name, Path=path, AssumeRolePolicyDocument=trust, **settings, **boundary)[
            "Role"
        ]["Arn"]
        for arn in rng.sample([*own, S3_READ, SNS_ROLE, "arn:aws:iam::aws:policy/ReadOnlyAccess"], rng.randrange(5)):
            iam.attach_role_policy(RoleName=name, PolicyArn=arn)
        for inline in rng.sample(["a", "on", "1"], rng.randrange(3)):
            iam.put_role_policy(RoleName=name, PolicyName=inline, PolicyDocument=json.dumps(rng.choice(DOCUMENTS)))
        for profile in rng.sample([name, f"{name}-hosts"], rng.randrange(3)):
            iam.create_instance_profile(InstanceProfileName=profile, Path=path)
            iam.add_role_to_instance_profile(InstanceProfileName=profile, RoleName=name)
    for name in rng.sample(sorted(arns), roles // 2):
        trust = trusting(ACCOUNT, *rng.sample(sorted(arns.values()), 2))
        iam.update_assume_role_policy(RoleName=name, PolicyDocument=json.dumps(trust))
