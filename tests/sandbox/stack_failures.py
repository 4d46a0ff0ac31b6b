"""The failures that AWS reports only on a stack's own event, or only through DescribeEvents."""

from ministack.services import cloudformation, s3
from ministack.services.cloudformation import engine, handlers, provisioners, stacks
from ministack.services.cloudformation.helpers import _xml
from stack_hooks import NESTED, around, instead_of, stack_of

# AWS checks every type against its schema. One is enough to stand for that.
_QUEUE_PROPERTIES = {
    *("ContentBasedDeduplication", "DeduplicationScope", "DelaySeconds", "FifoQueue", "FifoThroughputLimit"),
    *("KmsDataKeyReusePeriodSeconds", "KmsMasterKeyId", "MaximumMessageSize", "MessageRetentionPeriod", "QueueName"),
    *("ReceiveMessageWaitTimeSeconds", "RedriveAllowPolicy", "RedrivePolicy", "SqsManagedSseEnabled", "Tags"),
    "VisibilityTimeout",
}


def delete_only_an_empty_bucket(name, properties):
    if s3._buckets.get(name, {}).get("objects"):
        raise ValueError("The bucket you tried to delete is not empty")
    provisioners._s3_delete(name, properties)


provisioners._RESOURCE_HANDLERS["AWS::S3::Bucket"]["delete"] = delete_only_an_empty_bucket


def importer_of(export):
    live = (stack for stack in cloudformation._stacks.values() if "DELETE" not in stack["StackStatus"])
    return next((s["StackName"] for s in live if export in handlers._imported_export_names(s, s["StackName"])), None)


def transform_failure(template):
    macros = [name for name in engine.declared_transforms(template) if not name.startswith("AWS::")]
    return f"No transform named 123456789012::{macros[0]} found." if macros else None


@instead_of("_validation_errors")
def a_misspelt_property_fails_validation(original, resources, ordered, *args):
    misspelt = [
        (
            name,
            "AWS::SQS::Queue",
            "PROPERTY_VALIDATION",
            f"/Resources/{name}/Properties",
            f"Unsupported property [{key}]",
        )
        for name in ordered
        if resources[name].get("Type") == "AWS::SQS::Queue"
        for key in set(resources[name].get("Properties", {})) - _QUEUE_PROPERTIES
    ]
    return original(resources, ordered, *args) + misspelt


@instead_of("_deploy_stack_async")
def the_template_is_noted(original, name, stack_id, template, *args, **named):
    handlers._resolve_stack(stack_id)["_transform_failure"] = transform_failure(template)
    return original(name, stack_id, template, *args, **named)


@instead_of("_resolve_stack_outputs")
def transforms_and_exports_fail_the_stack_itself(original, *args):
    outputs, exports = original(*args)
    stack = handlers._resolve_stack(args[-1])
    if stack.get("_transform_failure"):
        raise ValueError(stack["_transform_failure"])
    for name, old in cloudformation._exports.items():
        if old["StackId"] == stack["StackId"] and exports.get(name) != old and (user := importer_of(name)):
            raise ValueError(
                f"Export {name} cannot be {'updated' if name in exports else 'deleted'} as it is in use by {user}"
            )
    return outputs, exports


@around("DeleteStack")
def an_export_in_use_cancels_the_delete(original, params):
    stack = stack_of(params)
    for export in filter(None, (output.get("ExportName") for output in stack.get("Outputs", ()))):
        if user := importer_of(export):
            reason = f"Export {export} cannot be deleted as it is in use by {user}"
            for status, why in (("DELETE_IN_PROGRESS", "User Initiated"), (stack["StackStatus"], reason)):
                stacks._add_event(
                    stack["StackId"], stack["StackName"], stack["StackName"], NESTED, status, why, stack["StackId"]
                )
            return _xml(200, "DeleteStackResponse", "")
    return original(params)
