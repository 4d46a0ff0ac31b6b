"""One of every kind of resource, with the stages of its life, for the tests that all kinds must pass."""

import json
from dataclasses import dataclass, replace

from tests.functional.many_stacks import link
from tests.functional.policy_holders import NAMED, attempt
from tests.support import (
    ACCOUNT,
    POWER_USER,
    S3_READ,
    SNS_ROLE,
    SQS_READ,
    TRUST,
    allow,
    create_file_system,
    create_instance,
    create_key,
    granting,
    queue,
    template,
    trusting,
)


@dataclass
class Subject:
    """`arrange` makes a fresh one and returns the options that name it. `observe` says all that AWS holds of it."""

    module: str
    arrange: object
    observe: object
    stages: dict

    def options(self, identity, stage):
        return {**identity, **self.stages[stage]}


class TwoStacks(Subject):
    """The second stack takes an output of the first. With one worker, each call has the same position in every run."""

    def options(self, identity, stage):
        name, settings = identity["name"], self.stages[stage]
        stacks = [link(f"{name}-b", f"{name}-a"), link(f"{name}-a", version=settings["version"])]
        return {"stacks": stacks, "state": settings["state"], "concurrency": 1}


def observe_role(aws, run, name):
    kept = ("description", "assume_role_policy_document", "permissions_boundary", "managed_policies", "tags")
    roles = [
        ({key: role.get(key) for key in kept}, role["inline_policy_documents"], len(role["instance_profiles"]))
        for role in run("iam_role_info", name=name)["iam_roles"]
    ]
    return roles, bool(attempt(aws("iam").get_instance_profile, InstanceProfileName=name))


def observe_user_or_group(entity):
    def observe(aws, run, name):
        iam, named = aws("iam"), {f"{entity.title()}Name": name}
        found = attempt(getattr(iam, f"get_{entity}"), **named)
        own = found.get(entity.title(), {})
        lists = {f"list_attached_{entity}_policies": "AttachedPolicies", f"list_{entity}_policies": "PolicyNames"}
        held = [attempt(getattr(iam, operation), **named).get(key) for operation, key in lists.items()]
        groups = attempt(iam.list_groups_for_user, **named).get("Groups", ()) if entity == "user" else ()
        partners = [one.get("UserName") or one["GroupName"] for one in (*found.get("Users", ()), *groups)]
        settings = [own.get(key) for key in ("Path", "PermissionsBoundary", "Tags")]
        return settings, held, sorted(partner.removeprefix(name) for partner in partners)

    return observe


def with_partners(kind):
    """Make the groups or the users `left` and `right`, and return the name."""

    def arrange(aws, name):
        iam = aws("iam")
        for partner in ("left", "right"):
            attempt(getattr(iam, f"create_{kind}"), **{f"{kind.title()}Name": partner})
            # A user may be in only ten groups. The first and the latest are still looked at.
            for group in attempt(iam.list_groups_for_user, UserName=partner).get("Groups", ())[2:-2]:
                attempt(iam.remove_user_from_group, UserName=partner, GroupName=group["GroupName"])
        return {"name": name}

    return arrange


def resource_policy(holder):
    def arrange(aws, name):
        holder.create(aws, f"{name}-held")
        return {holder.option: f"{name}-held"}

    def observe(aws, run, **identity):
        return [statement["Action"] for statement in holder.statements(aws, identity[holder.option])]

    stages = {
        "create": {"policy": granting("e:A", ACCOUNT, Sid="A", Resource="*")},
        "update": {"policy": granting("e:B", ACCOUNT, Sid="A", Resource="*")},
        "delete": {"state": "absent"},
    }
    return Subject(holder.module, arrange, observe, stages)


def observe_policy(aws, run, name):
    arn = f"arn:aws:iam::{ACCOUNT}:policy/{name}"
    versions = attempt(aws("iam").list_policy_versions, PolicyArn=arn).get("Versions", ())
    return [(v["VersionId"], v["IsDefaultVersion"]) for v in versions], attempt(
        aws("iam").list_policy_tags, PolicyArn=arn
    ).get("Tags")


def observe_provider(aws, run, url):
    arn = f"arn:aws:iam::{ACCOUNT}:oidc-provider/{url}"
    found = attempt(aws("iam").get_open_id_connect_provider, OpenIDConnectProviderArn=arn)
    return found.get("ClientIDList"), found.get("Tags"), found.get("ThumbprintList") == ["1" * 40]


def observe_stack(aws, run, stack_name):
    stacks = run("cloudformation_stack_info", stack_name=stack_name, all_facts=True)["cloudformation"].values()
    return [(s["stack_template"], s["stack_tags"], s["stack_change_sets"], len(s["stack_events"])) for s in stacks]


def observe_two_stacks(aws, run, name):
    client = aws("cloudformation")
    found = [
        stack
        for part in "ab"
        for stack in attempt(client.describe_stacks, StackName=f"{name}-{part}").get("Stacks", ())
    ]
    events = [len(client.describe_stack_events(StackName=stack["StackId"])["StackEvents"]) for stack in found]
    return [str(stack["Outputs"]).replace(f"{name}-", "") for stack in found], events


def observe_key(aws, run, key_id):
    return aws("kms").get_key_policy(
        KeyId=aws("kms").describe_key(KeyId=key_id)["KeyMetadata"]["KeyId"], PolicyName="default"
    )["Policy"]


def observe_file_system(aws, run, file_system_id):
    stored = attempt(aws("efs").describe_file_system_policy, FileSystemId=file_system_id).get("Policy", "{}")
    return [statement["Action"] for statement in json.loads(stored).get("Statement", ())]


def observe_instance(aws, run, instance_id):
    [instance] = aws("ec2").describe_instances(InstanceIds=[instance_id])["Reservations"][0]["Instances"]
    groups = sorted(group["GroupName"] for group in instance["NetworkInterfaces"][0]["Groups"])
    return groups, instance.get("IamInstanceProfile", {}).get("Arn")


def secret_stack(timeout):
    body = template({"P": {"Type": "Number", "NoEcho": True}}, Queue=queue(VisibilityTimeout={"Ref": "P"}))
    return {"template_body": body, "template_parameters": {"P": timeout}}


PURGING = {"purge_users": True, "purge_policies": True}

SUBJECTS = {
    "role": Subject(
        "iam_role",
        lambda aws, name: {"name": name},
        observe_role,
        {
            "create": {
                "assume_role_policy_document": TRUST,
                "managed_policies": [S3_READ],
                "boundary": POWER_USER,
                "inline_policies": {"a": allow("s3:A")},
                "tags": {"a": "b"},
                "create_instance_profile": True,
            },
            "update": {
                "assume_role_policy_document": trusting(ACCOUNT),
                "managed_policies": [SQS_READ],
                "boundary": SNS_ROLE,
                "inline_policies": {"b": allow("s3:B")},
                "tags": {"c": "d"},
                "description": "new",
            },
            "retag": {"tags": {"e": "f"}, "purge_tags": False},
            "delete": {"state": "absent", "delete_instance_profile": True},
        },
    ),
    "user": Subject(
        "iam_user",
        with_partners("group"),
        observe_user_or_group("user"),
        {
            "create": {"managed_policies": [S3_READ], "boundary": POWER_USER, "groups": ["left"], "tags": {"a": "b"}},
            "update": {
                "inline_policies": {"b": allow("s3:B")},
                "groups": ["right"],
                "tags": {"c": "d"},
            },
            "delete": {"state": "absent"},
        },
    ),
    "group": Subject(
        "iam_group",
        with_partners("user"),
        observe_user_or_group("group"),
        {
            "create": {"inline_policies": {"a": allow("s3:A")}, "users": ["left"], **PURGING},
            "update": {"managed_policies": [SQS_READ], "inline_policies": {}, "users": ["right"], **PURGING},
            "delete": {"state": "absent"},
        },
    ),
    **{kind: resource_policy(holder) for kind, holder in NAMED.items()},
    "policy": Subject(
        "iam_managed_policy",
        lambda aws, name: {"name": name},
        observe_policy,
        {
            "create": {"policy": allow("s3:A"), "tags": {"a": "b"}},
            "update": {"policy": allow("s3:B"), "tags": {"c": "d"}},
            "retag": {"tags": {"e": "f"}, "purge_tags": False},
            "delete": {"state": "absent"},
        },
    ),
    "provider": Subject(
        "iam_openid_connect_provider",
        lambda aws, name: {"url": f"{name}.example.com"},
        observe_provider,
        {
            "create": {"client_ids": ["a"], "tags": {"a": "b"}},
            "update": {"client_ids": ["b"], "thumbprints": ["1" * 40], "tags": {"c": "d"}},
            "delete": {"state": "absent"},
        },
    ),
    "stack": Subject(
        "cloudformation_stack",
        lambda aws, name: {"stack_name": name},
        observe_stack,
        {
            "create": secret_stack(1111),
            "update": {"tags": {"a": "b"}, "termination_protection": True},
            "update after asking": secret_stack(2222),
            "delete": {"state": "absent", "termination_protection": False},
        },
    ),
    "key": Subject(
        "kms_key_policy",
        lambda aws, name: create_key(aws, f"alias/{name}") and {"key_id": f"alias/{name}"},
        observe_key,
        {"update": {"policy": granting("kms:*", ACCOUNT, Resource="*", Sid="Ours")}},
    ),
    "file system": Subject(
        "efs_file_system_policy",
        lambda aws, name: {"file_system_id": create_file_system(aws)},
        observe_file_system,
        {
            "create": {"policy": granting("e:A", ACCOUNT)},
            "update": {"policy": granting("e:B", ACCOUNT)},
            "delete": {"state": "absent"},
        },
    ),
    "instance": Subject(
        "ec2_instance_access",
        lambda aws, name: {"instance_id": create_instance(aws)[0]["InstanceId"]},
        observe_instance,
        {
            "create": {"instance_profile": "a"},
            "update": {"instance_profile": "b", "security_groups": ["second"]},
            "delete": {"instance_profile": ""},
        },
    ),
}

ONE_STATEMENT = replace(
    SUBJECTS["bucket"],
    stages={
        sid: {
            "policy": granting(f"e:{sid}", ACCOUNT, Sid=sid[-1], Resource="*"),
            "purge_statements": False,
            "state": state,
        }
        for sid, state in (("addA", "present"), ("addB", "present"), ("removeA", "absent"))
    },
)

TWO_STACKS = TwoStacks(
    "cloudformation_stacks",
    lambda aws, name: {"name": name},
    observe_two_stacks,
    {
        "create": {"version": "1", "state": "present"},
        "update": {"version": "2", "state": "present"},
        "delete": {"version": "2", "state": "absent"},
    },
)


def with_role(aws, name):
    aws("iam").create_role(RoleName=name, AssumeRolePolicyDocument=json.dumps(TRUST))
    return {"iam_name": name}


def observe_inline_policies(aws, run, iam_name):
    return run("iam_role_info", name=iam_name)["iam_roles"][0]["inline_policy_documents"]


INLINE_POLICY = Subject(
    "iam_policy",
    with_role,
    observe_inline_policies,
    {
        "create": {"iam_type": "role", "policy_name": "a", "policy_json": allow("s3:A")},
        "update": {"iam_type": "role", "policy_name": "a", "policy_json": allow("s3:B")},
        "delete": {"iam_type": "role", "policy_name": "a", "state": "absent"},
    },
)
