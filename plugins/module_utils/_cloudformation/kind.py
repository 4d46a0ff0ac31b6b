"""The stack as a kind of resource, with the permissions that it can need."""

from __future__ import annotations

from .._account.kinds import READS_OF_PRINCIPALS
from .._engine.model.kinds import ANY_RESOURCE, ResourceKind, actions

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

STACK = ResourceKind(
    "stack",
    {
        # A task's requests name other stacks and buckets too, which it only reads.
        "StackName": READS,
        "OwnStack": actions(
            "cloudformation",
            "GetTemplateSummary GetStackPolicy ListChangeSets CreateChangeSet ExecuteChangeSet DeleteChangeSet "
            "CreateStack UpdateStack DeleteStack CancelUpdateStack ContinueUpdateRollback "
            "SetStackPolicy UpdateTerminationProtection TagResource UntagResource",
        ),
        "OwnBucket": actions("s3", "GetBucketLocation GetEncryptionConfiguration GetObject PutObject DeleteObject"),
        "RoleARN": actions("iam", "PassRole"),
        ANY_RESOURCE: (
            *READS_OF_PRINCIPALS,
            "iam:ListEntitiesForPolicy",
            *actions("cloudformation", "DescribeType ListExports ListImports"),
        ),
    },
)

# An output that other stacks can import. Only the journal knows it as a resource.
EXPORT = ResourceKind("export", {})
# The relation between an export and the stacks that import it.
ITS_IMPORTERS = "importers"
# The exports that one stack imports, under that stack's name. A nested stack has its own.
IMPORTS = ResourceKind("imports", {})
# One that a stack writes, and that others may read. Only the journal knows it as a resource.
SSM_PARAMETER = ResourceKind("ssm parameter", {})
