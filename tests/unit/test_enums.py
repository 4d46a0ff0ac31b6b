"""Each of AWS's enums that the code tests, held against botocore's model.

A failure here means that AWS has added a value. Decide what it means wherever the enum is tested, and then add it.
"""

import botocore.session
import pytest
from ansible_collections.steady.aws.plugins.module_utils._cloudformation import drift_detection
from ansible_collections.steady.aws.plugins.module_utils._cloudformation.read import (
    change_sets,
    polling,
    stack,
)

# By service and shape. Where the code has a table of its own, that is taken.
CONSIDERED = {
    "cloudformation": {
        "StackStatus": {*stack.IDLE_STATUSES, *polling.BUSY_STATUSES},
        "ResourceStatus": {
            f"{operation}_{end}"
            for operation in (
                *("CREATE", "DELETE", "UPDATE", "IMPORT", "EXPORT"),
                *("ROLLBACK", "UPDATE_ROLLBACK", "IMPORT_ROLLBACK", "EXPORT_ROLLBACK"),
            )
            for end in ("IN_PROGRESS", "FAILED", "COMPLETE")
        }
        | {"DELETE_SKIPPED"},
        "ChangeSetStatus": "CREATE_PENDING CREATE_IN_PROGRESS CREATE_COMPLETE DELETE_PENDING DELETE_IN_PROGRESS "
        "DELETE_COMPLETE DELETE_FAILED FAILED",
        "ExecutionStatus": "UNAVAILABLE AVAILABLE EXECUTE_IN_PROGRESS EXECUTE_COMPLETE EXECUTE_FAILED OBSOLETE",
        "ChangeAction": {"Modify", "Dynamic", *change_sets._NEVER_REPLACING},
        "Replacement": set(change_sets._REPLACEMENTS),
        "RequiresRecreation": "Never Conditionally Always",
        "EvaluationType": "Static Dynamic",
        "ChangeSource": "ResourceReference ParameterReference ResourceAttribute DirectModification Automatic "
        "NoModification",
        "PolicyAction": "Delete Retain Snapshot ReplaceAndDelete ReplaceAndRetain ReplaceAndSnapshot",
        "StackDriftStatus": "DRIFTED IN_SYNC UNKNOWN NOT_CHECKED",
        "StackResourceDriftStatus": {*drift_detection.DRIFTED, *drift_detection._NOT_DRIFTED, "UNKNOWN"},
        "StackDriftDetectionStatus": "DETECTION_IN_PROGRESS DETECTION_FAILED DETECTION_COMPLETE",
        "HookFailureMode": "FAIL WARN",
        "OnFailure": "DO_NOTHING ROLLBACK DELETE",
        "OnStackFailure": "DO_NOTHING ROLLBACK DELETE",
    },
    "ec2": {
        "InstanceStateName": "pending running shutting-down terminated stopping stopped",
        "IamInstanceProfileAssociationState": "associating associated disassociating disassociated",
    },
    "iam": {
        "EntityType": "User Role Group LocalManagedPolicy AWSManagedPolicy",
        "PolicyUsageType": "PermissionsPolicy PermissionsBoundary",
    },
    "s3": {"ServerSideEncryption": "AES256 aws:kms aws:kms:dsse aws:fsx aws:backup"},
}


@pytest.mark.parametrize("service", CONSIDERED)
def test_aws_has_no_value_that_the_code_has_not_considered(service):
    model = botocore.session.get_session().get_service_model(service)
    new = {}
    for shape, considered in CONSIDERED[service].items():
        known = considered.split() if isinstance(considered, str) else considered
        # The oldest botocore that is supported has yet to get this one.
        if shape != "PolicyAction" or shape in model.shape_names:
            new[shape] = set(model.shape_for(shape).enum) - set(known)
    assert {shape: values for shape, values in new.items() if values} == {}


def test_the_busy_statuses_are_those_in_which_an_operation_runs():
    assert all(map(stack.is_busy, polling.BUSY_STATUSES))
    assert not any(map(stack.is_busy, stack.IDLE_STATUSES))
