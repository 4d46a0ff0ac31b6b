"""The stack as a kind of resource, and what stacks leave for each other."""

from __future__ import annotations

from collections.abc import Iterator
from urllib.parse import unquote_plus, urlsplit

from .._aws.bucket_keys import ANY_KEY
from .._aws.permissions import ANY_RESOURCE, Need, Permission, Target, actions
from .._engine.model.kinds import ResourceKind
from .iam import READS_OF_PRINCIPALS, passing
from .options import STATE, TAGS


def _on_stack(need: Need) -> list[Permission]:
    name = need.params["StackName"]
    return need.on(f"{name.rpartition('/')[0]}/*" if name.startswith("arn:") else f"stack/{name}/*")


def _on_bucket(need: Need) -> list[Permission]:
    params = need.params
    if "Bucket" not in params:
        url = urlsplit(params["TemplateURL"])
        resource = f"{url.netloc.rpartition('.s3')[0]}{unquote_plus(url.path)}".removeprefix("/")
    elif "Object" in need.action:
        resource = f"{params['Bucket']}/{params.get('Key', ANY_KEY)}"
    else:
        resource = params["Bucket"]
    return need.on(f"arn:{need.partition}:s3:::{resource}")


def _on_service_role(need: Need) -> Iterator[Permission]:
    yield passing(need, need.params["RoleARN"], "cloudformation")


def _on_ssm_parameters(need: Need) -> Iterator[Permission]:
    for name in need.params["Names"]:
        resource = name if name.startswith("arn:") else f"parameter/{name.partition(':')[0].removeprefix('/')}"
        # AWS's public parameters belong to no account.
        is_public = resource.startswith("parameter/aws/service/")
        yield from need.on(f"arn:{need.partition}:ssm:{need.region}::{resource}" if is_public else resource)


# A task's requests name other stacks and buckets too, which it only reads.
_A_STACK = Target(("StackName",), _on_stack)
_ITS_OWN_STACK = Target(("OwnStack", "StackName"), _on_stack)
_ITS_OWN_BUCKET = Target(("OwnBucket", "Bucket", "TemplateURL"), _on_bucket)

READS = actions(
    "cloudformation",
    "DescribeStacks GetTemplate ListStackResources DescribeStackEvents DescribeEvents DescribeChangeSet",
)

# DetectStackDrift itself checks for the second and the last of these.
DRIFT_ACTIONS = actions(
    "cloudformation",
    "DetectStackDrift DetectStackResourceDrift DescribeStackDriftDetectionStatus DescribeStackResourceDrifts "
    "BatchDescribeTypeConfigurations",
)

_ALARM_TYPES = ["AWS::CloudWatch::Alarm", "AWS::CloudWatch::CompositeAlarm"]

STACK = ResourceKind(
    "stack",
    plural="stacks",
    listed_as="stacks",
    options={
        "stack_name": {"type": "str", "required": True},
        **STATE,
        "template": {"type": "path"},
        "template_body": {"type": "raw"},
        "template_url": {"type": "str"},
        "template_bucket": {"type": "str"},
        "package_exclude": {"type": "list", "elements": "str", "default": []},
        "template_parameters": {"type": "dict", "default": {}},
        "update_no_echo": {"type": "str", "choices": ["always", "on_create"], "default": "always"},
        "reveal_outputs": {"type": "bool", "default": False},
        "force_update": {"type": "bool", "default": False},
        "import_existing_resources": {"type": "bool", "default": False},
        "rollback_triggers": {
            "type": "list",
            "elements": "dict",
            "options": {
                "arn": {"type": "str", "required": True},
                "type": {"type": "str", "choices": _ALARM_TYPES, "default": _ALARM_TYPES[0]},
            },
        },
        "rollback_monitoring_time": {"type": "int"},
        "role_arn": {"type": "str"},
        "role_settle_time": {"type": "int", "default": 15},
        "capabilities": {"type": "list", "elements": "str", "default": ["CAPABILITY_IAM", "CAPABILITY_NAMED_IAM"]},
        "notification_arns": {"type": "list", "elements": "str"},
        "termination_protection": {"type": "bool"},
        "stack_policy": {"type": "path"},
        "stack_policy_body": {"type": "raw"},
        "stack_policy_on_update_body": {"type": "raw"},
        "disable_rollback": {"type": "bool", "default": False},
        "on_create_failure": {"type": "str", "choices": ["DO_NOTHING", "ROLLBACK", "DELETE"]},
        "create_timeout": {"type": "int"},
        "continue_update_rollback": {"type": "bool", "default": False},
        "resources_to_skip": {"type": "list", "elements": "str"},
        "retain_resources": {"type": "list", "elements": "str"},
        "preview": {"type": "bool", "default": False},
        "fail_on_replacement": {"type": "bool", "default": False},
        "detect_drift": {"type": "bool", "default": False},
        "ignore_drift": {"type": "list", "elements": "str", "default": []},
        "create_changeset": {"type": "bool", "default": False},
        "execute_changeset": {"type": "bool", "default": False},
        "changeset_name": {"type": "str"},
        "wait": {"type": "bool", "default": True},
        "wait_timeout": {"type": "int", "default": 3600},
        "cancel_on_timeout": {"type": "bool", "default": False},
        "events_limit": {"type": "int", "default": 200},
        **TAGS,
    },
    option_rules={
        "mutually_exclusive": [["template", "template_body", "template_url"], ["stack_policy", "stack_policy_body"]],
        "required_if": [["execute_changeset", True, ["changeset_name"]]],
    },
    maintenance_actions={
        _A_STACK: READS,
        _ITS_OWN_STACK: actions(
            "cloudformation",
            "GetTemplateSummary GetStackPolicy ListChangeSets CreateChangeSet ExecuteChangeSet DeleteChangeSet "
            "CreateStack UpdateStack DeleteStack CancelUpdateStack ContinueUpdateRollback "
            "SetStackPolicy UpdateTerminationProtection TagResource UntagResource",
        ),
        _ITS_OWN_BUCKET: actions("s3", "GetBucketLocation GetEncryptionConfiguration GetObject PutObject DeleteObject"),
        Target(("RoleARN",), _on_service_role): ("iam:PassRole",),
        ANY_RESOURCE: (
            *READS_OF_PRINCIPALS,
            "iam:ListEntitiesForPolicy",
            *actions("cloudformation", "DescribeType ListExports ListImports"),
        ),
    },
    other_actions={
        _A_STACK: actions("cloudformation", "DetectStackDrift DetectStackResourceDrift DescribeStackResourceDrifts"),
        _ITS_OWN_BUCKET: actions("s3", "GetObjectVersion ListBucket"),
        Target(("Names",), _on_ssm_parameters): ("ssm:GetParameters",),
        ANY_RESOURCE: actions(
            "cloudformation",
            "DescribeStacks ListStacks DescribeStackDriftDetectionStatus BatchDescribeTypeConfigurations",
        ),
    },
)

# An output that other stacks can import. Only the journal knows it as a resource.
EXPORT = ResourceKind("export")
# The relation between an export and the stacks that import it.
ITS_IMPORTERS = "importers"
# The exports that one stack imports, under that stack's name. A nested stack has its own.
IMPORTS = ResourceKind("imports")
# One that a stack writes, and that others may read. Only the journal knows it as a resource.
SSM_PARAMETER = ResourceKind("ssm parameter")
