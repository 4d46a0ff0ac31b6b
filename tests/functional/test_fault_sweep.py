"""Every fault, at every call of every resource's create, update and delete."""

import itertools
import json
from dataclasses import dataclass

import pytest

from tests.sandbox import faults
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
    create_profile,
    granting,
    queue,
    template,
    trusting,
)

NOT_FOUND = {
    "cloudformation:DescribeChangeSet": ("ChangeSetNotFound", ""),
    "iam": ("NoSuchEntity", "The role with name x cannot be found."),
    "cloudformation": ("ValidationError", "Stack with id x does not exist"),
    "kms": ("NotFoundException", ""),
    "elasticfilesystem": ("PolicyNotFound", ""),
    "ec2": ("InvalidInstanceID.NotFound", ""),
}
TRANSIENT = ("throttling", "500", "lost reply", "stale read", "not-found read", "concurrent modification")
FINAL = ("denial", "death")


def inject(sandbox, fault, position):
    """Strike the call at `position`. Return a list that holds its action once that has happened."""
    struck, replies, counter = [], {}, itertools.count()

    def effect(request, proceed):
        key = (request.action, request.path, json.dumps({**request.params, "StackName": None}))
        if struck and fault == "death":
            # For AWS, a dead process is one whose calls stop coming. That includes its clean-up.
            return request.error("ProcessDied", "")
        if next(counter) != position:
            response = proceed()
            replies.setdefault(key, response)
            return response
        if fault.endswith("read") and (request.is_write or request.service == "sts" or not any_effect(sandbox)):
            return proceed()
        struck.append(request.action)
        if fault == "stale read":
            return replies.get(key) or proceed()
        if fault == "not-found read":
            return request.error(*NOT_FOUND.get(request.action, NOT_FOUND[request.service]), 404)
        return {
            "throttling": faults.throttle,
            "500": faults.fail,
            "lost reply": faults.lose_reply,
            "concurrent modification": faults.error("ConcurrentModification", status=409),
            "denial": faults.deny,
            "death": faults.lose_reply,
        }[fault](request, proceed)

    sandbox.on("*", effect)
    return struck


def any_effect(sandbox):
    return any(request.took_effect and "steady-aws-question" not in str(request.params) for request in sandbox.requests)


@dataclass
class Subject:
    """`arrange` makes a fresh one and returns the options that name it. `observe` says all that AWS holds of it."""

    module: str
    arrange: object
    observe: object
    stages: dict


def attempt(call, **params):
    try:
        return call(**params)
    except call.__self__.exceptions.ClientError:
        return {}


def observe_role(aws, run, name):
    kept = ("description", "assume_role_policy_document", "permissions_boundary", "managed_policies", "tags")
    roles = [
        ({key: role[key] for key in kept}, role["inline_policy_documents"], len(role["instance_profiles"]))
        for role in run("iam_role_info", name=name)["iam_roles"]
    ]
    return roles, bool(attempt(aws("iam").get_instance_profile, InstanceProfileName=name))


def observe_policy(aws, run, name):
    arn = f"arn:aws:iam::{ACCOUNT}:policy/{name}"
    versions = attempt(aws("iam").list_policy_versions, PolicyArn=arn).get("Versions", ())
    return [(v["VersionId"], v["IsDefaultVersion"]) for v in versions], attempt(
        aws("iam").list_policy_tags, PolicyArn=arn
    ).get("Tags")


def observe_stack(aws, run, stack_name):
    stacks = run("cloudformation_stack_info", stack_name=stack_name, all_facts=True)["cloudformation"].values()
    return [(s["stack_template"], s["stack_tags"], s["stack_change_sets"], len(s["stack_events"])) for s in stacks]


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
        {"update": {"policy": granting("kms:*", ACCOUNT)}},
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


@pytest.mark.parametrize(
    ("kind", "stage"), [(kind, stage) for kind, subject in SUBJECTS.items() for stage in subject.stages]
)
def test_no_fault_leaves_it_worse(sandbox, aws, run, kind, stage):
    subject, names = SUBJECTS[kind], (f"n{number}" for number in itertools.count())
    earlier = list(itertools.takewhile(lambda name: name != stage, subject.stages))
    create_profile(aws, "a")
    create_profile(aws, "b")

    def fresh():
        identity = subject.arrange(aws, next(names))
        for name in earlier:
            run(subject.module, **identity, **subject.stages[name])
        return identity

    bystander, clean = fresh(), fresh()
    # The first run on a connection makes one call more, to learn whose account it is.
    run(subject.module, **bystander, **subject.stages[stage], check=True)
    untouched = subject.observe(aws, run, **bystander)
    run(subject.module, **clean, **subject.stages[stage])
    writing = [request.is_write for request in sandbox.requests]
    expected = subject.observe(aws, run, **clean)
    assert expected != untouched or stage == "update after asking"

    hit = set()
    for fault, position in itertools.product(TRANSIENT + FINAL, range(len(writing))):
        if fault.endswith("read") and (writing[position] or not any(writing[:position])):
            continue
        identity = fresh()
        options = {**identity, **subject.stages[stage]}
        struck = inject(sandbox, fault, position)
        result = run(subject.module, **options, fails=None)
        case = f"{fault} at {struck}: {result.get('msg')}"
        assert fault in FINAL or not result.get("failed"), case
        assert fault == "death" or result["changed"] == any_effect(sandbox), case
        assert result.get("failed") or result["changed"], case
        hit.update([fault] if struck else [])

        sandbox.heal()
        second = run(subject.module, **options)
        assert result.get("failed") or not second["changed"], case
        assert subject.observe(aws, run, **identity) == expected, case
    assert hit == {*TRANSIENT, *FINAL}
    assert subject.observe(aws, run, **bystander) == untouched
