"""The kinds of things whose resource policy a task can manage."""

from __future__ import annotations

from .._aws.permissions import Need, Permission, Target, actions
from .._engine.model.kinds import ResourceKind
from .._values.inputs import Spec
from .options import STATE, WAIT

# In place of a request parameter: what holds a resource policy, as its ARN or the resource part of that.
HOLDER = "Holder"

_OPTIONS: Spec = {
    **STATE,
    "policy": {"type": "raw"},
    "purge_statements": {"type": "bool", "default": True},
    **WAIT,
}
_LOCKOUT: Spec = {"bypass_policy_lockout_safety_check": {"type": "bool", "default": False, "no_log": False}}
_RULES = {"required_if": [["state", "present", ["policy"]]]}
_NAME = {"type": "str", "required": True}
# Ansible would take an option with such a name for a secret.
_NAME_IS_NO_SECRET = {**_NAME, "no_log": False}


def _on_bucket(need: Need) -> list[Permission]:
    bucket = need.params[HOLDER]
    return need.on(bucket if bucket.startswith("arn:") else f"arn:{need.partition}:s3:::{bucket}")


def _on_key(need: Need) -> list[Permission]:
    key = need.params["KeyId"]
    if "alias/" in key:
        return [Permission(need.action, need.arn("key/*"), "kms:ResourceAliases", (key[key.index("alias/") :],))]
    return need.on(key if key.startswith("arn:") else f"key/{key}")


_THE_HOLDER = Target((HOLDER,), lambda need: need.on(need.params[HOLDER]))
_A_KEY = Target(("KeyId",), _on_key)
_A_FILE_SYSTEM = Target(("FileSystemId",), lambda need: need.on(f"file-system/{need.params['FileSystemId']}"))

BUCKET = ResourceKind(
    "bucket",
    plural="buckets",
    options={"bucket": _NAME, **_OPTIONS, **_LOCKOUT},
    option_rules=_RULES,
    maintenance_actions={
        Target((HOLDER,), _on_bucket): actions("s3", "GetBucketPolicy PutBucketPolicy DeleteBucketPolicy")
    },
    # A bucket's name is the same from every region.
    regional=False,
)

KEY = ResourceKind(
    "key",
    plural="keys",
    options={"key_id": _NAME_IS_NO_SECRET, **_OPTIONS, **_LOCKOUT},
    option_rules=_RULES,
    maintenance_actions={_A_KEY: actions("kms", "GetKeyPolicy PutKeyPolicy DescribeKey")},
    # For the key of a stack's bucket.
    other_actions={_A_KEY: actions("kms", "Decrypt GenerateDataKey")},
)

QUEUE = ResourceKind(
    "queue",
    plural="queues",
    options={"queue": _NAME, **_OPTIONS},
    option_rules=_RULES,
    maintenance_actions={_THE_HOLDER: actions("sqs", "GetQueueUrl GetQueueAttributes SetQueueAttributes")},
)

TOPIC = ResourceKind(
    "topic",
    plural="topics",
    options={"topic": _NAME, **_OPTIONS},
    option_rules=_RULES,
    maintenance_actions={_THE_HOLDER: actions("sns", "GetTopicAttributes SetTopicAttributes")},
)

REPOSITORY = ResourceKind(
    "repository",
    plural="repositories",
    options={"repository": _NAME, **_OPTIONS, **_LOCKOUT},
    option_rules=_RULES,
    maintenance_actions={_THE_HOLDER: actions("ecr", "GetRepositoryPolicy SetRepositoryPolicy DeleteRepositoryPolicy")},
)

SECRET = ResourceKind(
    "secret",
    plural="secrets",
    options={"secret": _NAME_IS_NO_SECRET, **_OPTIONS, **_LOCKOUT},
    option_rules=_RULES,
    maintenance_actions={
        _THE_HOLDER: actions("secretsmanager", "GetResourcePolicy PutResourcePolicy DeleteResourcePolicy")
    },
)

FILE_SYSTEM = ResourceKind(
    "file system",
    plural="file systems",
    options={"file_system_id": _NAME, **_OPTIONS, **_LOCKOUT},
    option_rules=_RULES,
    maintenance_actions={
        _A_FILE_SYSTEM: actions(
            "elasticfilesystem", "DescribeFileSystemPolicy PutFileSystemPolicy DeleteFileSystemPolicy"
        )
    },
)
