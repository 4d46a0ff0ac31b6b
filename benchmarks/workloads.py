"""The same work, described for each tool."""

import itertools
import json

from tests.support import POWER_USER, S3_READ, SQS_READ, TRUST, allow, queue, template

GRANT = allow("s3:PutObject", "arn:aws:s3:::assets/*")
WIDER = allow("s3:*", "arn:aws:s3:::assets/*")
LINK = json.dumps(
    template(
        {"In": {"Type": "String", "Default": "none"}},
        {"Out": {"Value": {"Ref": "Queue"}}},
        Queue=queue(Tags=[{"Key": "after", "Value": {"Ref": "In"}}]),
    )
)


def roles(count):
    return [
        {
            "name": f"role-{number}",
            "assume_role_policy_document": TRUST,
            "managed_policies": [S3_READ, SQS_READ],
            "tags": {"team": "data"},
            "create_instance_profile": False,
        }
        for number in range(count)
    ]


def full_roles(count):
    """Each has three managed policies, four inline policies and an instance profile."""
    extras = {
        "managed_policies": [S3_READ, SQS_READ, POWER_USER],
        "inline_policies": dict.fromkeys("abcd", GRANT),
        "create_instance_profile": True,
    }
    return [{**role, **extras, "name": f"full-{role['name']}"} for role in roles(count)]


def full_roles_for_amazon_aws(count):
    listed = full_roles(count)
    policies = [
        {"iam_type": "role", "iam_name": role["name"], "policy_name": name, "policy_json": json.dumps(document)}
        for role in listed
        for name, document in role.pop("inline_policies").items()
    ]
    return [*loop("amazon.aws.iam_role", listed), *loop("amazon.aws.iam_policy", policies)]


def account(role_count, policy_count):
    listed = roles(role_count)
    for number, role in enumerate(listed):
        role["managed_policies"].append(f"policy-{number % policy_count}")
    return {"roles": listed, "policies": [{"name": f"policy-{n}", "policy": GRANT} for n in range(policy_count)]}


def stacks(count):
    body = json.dumps(template(Queue=queue()))
    return [{"stack_name": f"stack-{number}", "template_body": body} for number in range(count)]


def parent_of(urls):
    children = {
        f"Child{number}": {"Type": "AWS::CloudFormation::Stack", "Properties": {"TemplateURL": url}}
        for number, url in enumerate(urls)
    }
    return {"stack_name": "parent", "template_body": json.dumps(template(**children))}


def large_stack(timeout):
    """It has 500 resources. A quarter each are queues, roles that may use them, topics, and parameters."""
    resources = {}
    for number in range(125):
        arn = {"Fn::GetAtt": [f"Q{number}", "Arn"]}
        inline = [{"PolicyName": "send", "PolicyDocument": allow("sqs:SendMessage", arn)}]
        resources |= {
            f"Q{number}": queue(VisibilityTimeout=timeout),
            f"R{number}": {
                "Type": "AWS::IAM::Role",
                "Properties": {"AssumeRolePolicyDocument": TRUST, "Policies": inline},
            },
            f"T{number}": {"Type": "AWS::SNS::Topic"},
            f"P{number}": {"Type": "AWS::SSM::Parameter", "Properties": {"Type": "String", "Value": arn}},
        }
    return {"stack_name": "large", "template_body": json.dumps(template(**resources)), "template_bucket": "templates"}


def sam_functions(count):
    """Each has a policy of its own, and a route of one API."""
    resources = {
        f"Job{number}": {
            "Type": "AWS::Serverless::Function",
            "Properties": {
                "InlineCode": f"def run(event, context): return {number}",
                "Policies": [{"SQSSendMessagePolicy": {"QueueName": f"jobs-{number}"}}],
                "Events": {"Call": {"Type": "Api", "Properties": {"Method": "post", "Path": f"/jobs/{number}"}}},
            },
        }
        for number in range(count)
    }
    sections = {
        "Transform": "AWS::Serverless-2016-10-31",
        "Globals": {"Function": {"Runtime": "python3.13", "Handler": "index.run"}},
    }
    return {
        "stack_name": "functions",
        "template_body": json.dumps({**sections, "Resources": resources}),
        "template_bucket": "templates",
        "capabilities": ["CAPABILITY_IAM", "CAPABILITY_AUTO_EXPAND"],
    }


def chains():
    """Return the name, the seconds and the predecessor of a root, and of six chains of three stacks below it."""
    listed = [("root", 3, None)]
    for number, durations in enumerate(itertools.permutations((3, 6, 12))):
        names = [f"chain{number}-{step}" for step in range(3)]
        listed += zip(names, durations, ["root", *names[:-1]], strict=True)
    return listed


def chained_stacks():
    return [
        {
            "stack_name": name,
            "template_body": LINK,
            "template_parameters": {"In": {"stack": before, "output": "Out"}} if before else {},
        }
        for name, _seconds, before in chains()
    ]


def sceptre_project():
    """Return the text of each file, by its path. Sceptre names each stack `bench-all-` and its file's name."""
    files = {"config/config.yaml": "project_code: bench\nregion: us-east-1\n", "templates/link.json": LINK}
    for name, _seconds, before in chains():
        parameters = f"parameters:\n  In: !stack_output all/{before}.yaml::Out\n" if before else ""
        files[f"config/all/{name}.yaml"] = f"template:\n  path: link.json\n{parameters}"
    return files


def loop(module, items):
    return [{module: {option: f"{{{{ item.{option} }}}}" for option in items[0]}, "loop": items}]


def terraform(count, endpoint):
    """managed_policy_arns is Terraform's cheapest way to say this: attachment resources would take more calls."""
    role = {
        "count": count,
        "name": "role-${count.index}",
        "assume_role_policy": json.dumps(TRUST),
        "managed_policy_arns": [S3_READ, SQS_READ],
        "tags": {"team": "data"},
    }
    provider = {"skip_metadata_api_check": True, "endpoints": [{"iam": endpoint, "sts": endpoint}]}
    return {"provider": {"aws": provider}, "resource": {"aws_iam_role": {"fleet": role}}}
