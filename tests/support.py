"""Documents and helpers that many tests share."""

import importlib
import json
import os
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
MODULES = sorted(path.stem for path in (ROOT / "plugins/modules").glob("[a-z]*.py"))

# `make test-thorough` sets this. Otherwise the generated tests and the fault sweep take a fixed sample of their cases.
THOROUGH = "THOROUGH" in os.environ

ACCOUNT = "123456789012"
IAM = f"arn:aws:iam::{ACCOUNT}:"
S3_READ = "arn:aws:iam::aws:policy/AmazonS3ReadOnlyAccess"
SQS_READ = "arn:aws:iam::aws:policy/AmazonSQSReadOnlyAccess"
SNS_ROLE = "arn:aws:iam::aws:policy/service-role/AmazonSNSRole"
POWER_USER = "arn:aws:iam::aws:policy/PowerUserAccess"
GITHUB = "token.actions.githubusercontent.com"
READS = ["*:Get*", "*:List*", "*:Describe*"]


def seeds(count):
    """Return this many seeds in a thorough run, and otherwise the first sixth of them."""
    return range(count if THOROUGH else count // 6)


def run_seeds(count):
    """Return the seeds of the generated playbooks. RUN_SEEDS="1000 5000" gives another range."""
    return range(*map(int, os.environ["RUN_SEEDS"].split())) if "RUN_SEEDS" in os.environ else seeds(count)


def module_of(name):
    return importlib.import_module(f"ansible_collections.steady.aws.plugins.modules.{name}")


def entry_of(name):
    return module_of(name).ENTRY


def policy(*statements):
    return {"Version": "2012-10-17", "Statement": list(statements)}


def allow(action, resource="*"):
    return policy({"Effect": "Allow", "Action": action, "Resource": resource})


def when(document, **condition):
    return policy(*({**statement, "Condition": condition} for statement in document["Statement"]))


def both(*documents):
    return policy(*(statement for document in documents for statement in document["Statement"]))


def trusting(*principals):
    return policy({"Effect": "Allow", "Principal": {"AWS": list(principals)}, "Action": "sts:AssumeRole"})


def trusting_service(name):
    return policy({"Effect": "Allow", "Principal": {"Service": f"{name}.amazonaws.com"}, "Action": "sts:AssumeRole"})


def granting(action, *principals, **fields):
    return policy({"Effect": "Allow", "Principal": {"AWS": list(principals)}, "Action": action, **fields})


TRUST = policy({"Effect": "Allow", "Principal": {"Service": ["ec2.amazonaws.com"]}, "Action": ["sts:AssumeRole"]})

BROKEN_RESOURCE = {
    "Type": "AWS::CloudFormation::Stack",
    "Properties": {"TemplateURL": "https://s3.amazonaws.com/nowhere/missing.json"},
}


def queue(**properties):
    return {"Type": "AWS::SQS::Queue", "Properties": {"VisibilityTimeout": 30, **properties}}


def template(parameters=None, outputs=None, **resources):
    sections = {"Parameters": parameters, "Resources": resources or {"Queue": queue()}, "Outputs": outputs}
    return {name: body for name, body in sections.items() if body}


def task(module, keywords=None, **options):
    return {f"steady.aws.{module}": options, **(keywords or {})}


def planned(result):
    return [step["action"] for step in result["plan"]]


def operations(actions):
    return [action.partition(":")[2] for action in actions]


def create_key(aws, alias=None):
    key = aws("kms").create_key()["KeyMetadata"]
    if alias:
        aws("kms").create_alias(AliasName=alias, TargetKeyId=key["KeyId"])
    return key


def create_file_system(aws):
    return aws("efs").create_file_system()["FileSystemId"]


def create_profile(aws, name):
    return aws("iam").create_instance_profile(InstanceProfileName=name)["InstanceProfile"]["Arn"]


def create_role(aws, name, account="sandbox", **more):
    reply = aws("iam", account).create_role(RoleName=name, AssumeRolePolicyDocument=json.dumps(TRUST), **more)
    return reply["Role"]["Arn"]


def create_instance(aws):
    """Return an instance in group `first`, and the ids of the groups `first` and `second` of its VPC."""
    ec2 = aws("ec2")
    vpc = ec2.create_vpc(CidrBlock="10.0.0.0/16")["Vpc"]["VpcId"]
    subnet = ec2.create_subnet(VpcId=vpc, CidrBlock="10.0.0.0/24")["Subnet"]["SubnetId"]
    groups = [ec2.create_security_group(GroupName=n, Description=n, VpcId=vpc)["GroupId"] for n in ("first", "second")]
    launched = ec2.run_instances(ImageId="ami-1", MinCount=1, MaxCount=1, SubnetId=subnet, SecurityGroupIds=groups[:1])
    return launched["Instances"][0], groups


def deny(action, resource="*"):
    return policy({"Effect": "Deny", "Action": action, "Resource": resource})


def github_trust(subject, operator="StringEquals"):
    condition = {operator: {f"{GITHUB}:sub": subject}}
    principal = {"Federated": f"{IAM}oidc-provider/{GITHUB}"}
    action = "sts:AssumeRoleWithWebIdentity"
    return policy({"Effect": "Allow", "Principal": principal, "Action": action, "Condition": condition})


def create_bucket(aws, name):
    aws("s3").create_bucket(Bucket=name)
    return f"arn:aws:s3:::{name}"


def create_queue(aws, name):
    aws("sqs").create_queue(QueueName=name)
    return f"arn:aws:sqs:us-east-1:{ACCOUNT}:{name}"


def create_topic(aws, name):
    return aws("sns").create_topic(Name=name)["TopicArn"]


def create_repository(aws, name):
    return aws("ecr").create_repository(repositoryName=name)["repository"]["repositoryArn"]


def create_secret(aws, name):
    return aws("secretsmanager").create_secret(Name=name, SecretString="hidden")["ARN"]
