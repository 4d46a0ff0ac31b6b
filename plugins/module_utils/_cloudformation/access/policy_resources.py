"""Read the resources that are a policy, or one statement of a policy, for another resource that they name."""

from __future__ import annotations

from typing import Any, NamedTuple

from ..._kinds.resource_policies import BUCKET, QUEUE, SECRET, TOPIC
from ..._values.unknown import UNKNOWN
from .subjects import SubjectType


class PolicyResource(NamedTuple):
    """What a type such as AWS::S3::BucketPolicy applies to."""

    target_type: SubjectType
    # The property that names the target, or a list of targets.
    target_property: str
    # Whether it adds a statement to the target's policy. Otherwise it replaces that policy.
    adds_statement: bool = False


# A subject whose noun is the name of a kind is the same to the judge as that kind's own task has it.
_BUCKET = SubjectType(BUCKET.name, "Bucket")
_EVENT_BUS = SubjectType("event bus", "EventBus")
_FUNCTION = SubjectType("function", "Function")
_LAYER = SubjectType("layer", "LayerVersion")
_QUEUE = SubjectType(QUEUE.name, "Queue")
_SECRET = SubjectType(SECRET.name, "Secret")
_STREAM = SubjectType("stream", "Stream")
_TOPIC = SubjectType(TOPIC.name, "Topic")

POLICY_RESOURCES = {
    "AWS::Lambda::Permission": PolicyResource(_FUNCTION, "FunctionName", adds_statement=True),
    "AWS::Lambda::LayerVersionPermission": PolicyResource(_LAYER, "LayerVersionArn", adds_statement=True),
    "AWS::Events::EventBusPolicy": PolicyResource(_EVENT_BUS, "EventBusName", adds_statement=True),
    "AWS::Kinesis::ResourcePolicy": PolicyResource(_STREAM, "ResourceArn"),
    "AWS::S3::BucketPolicy": PolicyResource(_BUCKET, "Bucket"),
    "AWS::SNS::TopicInlinePolicy": PolicyResource(_TOPIC, "TopicArn"),
    "AWS::SNS::TopicPolicy": PolicyResource(_TOPIC, "Topics"),
    "AWS::SQS::QueueInlinePolicy": PolicyResource(_QUEUE, "Queue"),
    "AWS::SQS::QueuePolicy": PolicyResource(_QUEUE, "Queues"),
    "AWS::SecretsManager::ResourcePolicy": PolicyResource(_SECRET, "SecretId"),
}

# The properties of a permission that AWS turns into conditions, each with its operator and its condition key.
_CONDITION_PROPERTIES = {
    "SourceArn": ("ArnLike", "aws:SourceArn"),
    "SourceAccount": ("StringEquals", "aws:SourceAccount"),
    "PrincipalOrgID": ("StringEquals", "aws:PrincipalOrgID"),
    "OrganizationId": ("StringEquals", "aws:PrincipalOrgID"),
    "EventSourceToken": ("StringEquals", "lambda:EventSourceToken"),
    "FunctionUrlAuthType": ("StringEquals", "lambda:FunctionUrlAuthType"),
    "InvokedViaFunctionUrl": ("Bool", "lambda:InvokedViaFunctionUrl"),
}
_SERVICE_DOMAINS = (".amazonaws.com", ".amazonaws.com.cn", ".amazon.com")


def policy_of(properties: dict[str, Any]) -> Any:
    """Return the policy document of one of the `POLICY_RESOURCES`, or a placeholder if its properties show none."""
    for key in ("PolicyDocument", "ResourcePolicy"):
        if key in properties:
            return properties[key]
    if "Statement" in properties:
        return {"Version": "2012-10-17", "Statement": properties["Statement"]}
    if "Principal" in properties:
        return {"Statement": _permission_statement(properties)}
    return UNKNOWN


def _permission_statement(properties: dict[str, Any]) -> dict[str, Any]:
    """Return the statement that AWS makes of a permission's properties."""
    condition: dict[str, dict[str, Any]] = {}
    for name, (operator, key) in _CONDITION_PROPERTIES.items():
        if name in properties:
            condition.setdefault(operator, {})[key] = properties[name]
    # An event bus policy spells out its one condition.
    written = properties.get("Condition")
    if isinstance(written, dict):
        condition[str(written.get("Type"))] = {str(written.get("Key")): written.get("Value")}

    principal = str(properties["Principal"])
    principal_type = "Service" if principal.endswith(_SERVICE_DOMAINS) else "AWS"
    return {
        "Effect": "Allow",
        "Principal": {principal_type: principal},
        "Action": properties.get("Action", "*"),
        "Condition": condition,
    }
