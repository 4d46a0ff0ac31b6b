"""Where each service's request has a policy that names principals, and how the service refuses and respells one."""

import json
from typing import NamedTuple

# Each action's parameter. A bucket's policy is the request's body, and a queue's is among its attributes.
_PARAMETERS = {
    "iam:CreateRole": "AssumeRolePolicyDocument",
    "iam:UpdateAssumeRolePolicy": "PolicyDocument",
    "kms:PutKeyPolicy": "Policy",
    "elasticfilesystem:PutFileSystemPolicy": "Policy",
    "ecr:SetRepositoryPolicy": "policyText",
    "secretsmanager:PutResourcePolicy": "ResourcePolicy",
}


class Refusal(NamedTuple):
    code: str
    message: str


BAD_PRINCIPAL = {
    "iam": Refusal("MalformedPolicyDocument", 'Invalid principal in policy: "AWS":"{}"'),
    "kms": Refusal(
        "MalformedPolicyDocumentException", "Policy contains a statement with one or more invalid principals."
    ),
    "elasticfilesystem": Refusal("InvalidPolicyException", "Policy contains invalid Principal block."),
    "s3": Refusal("MalformedPolicy", "Invalid principal in policy"),
    "sqs": Refusal("InvalidAttributeValue", "Invalid value for the parameter Policy."),
    "sns": Refusal("InvalidParameter", "Invalid parameter: Policy Error: PrincipalNotFound"),
    "ecr": Refusal(
        "InvalidParameterException", "Invalid parameter at 'PolicyText': Invalid repository policy provided"
    ),
    "secretsmanager": Refusal(
        "MalformedPolicyDocumentException", "This resource policy contains an unsupported principal."
    ),
}
# These store the principal "*" as {"AWS": "*"}.
SPELLING_OUT_EVERYBODY = ("sqs", "sns")


def policy_in(request):
    """Return the text of the policy that a request puts, or None."""
    if request.action == "s3:PutBucketPolicy":
        return request.body.decode()
    if request.action == "sqs:SetQueueAttributes" and request.is_json:
        return request.params["Attributes"].get("Policy") or None
    return request.params.get(_parameter_of(request)) or None


def replace_policy(request, document):
    text = json.dumps(document)
    if request.action == "s3:PutBucketPolicy":
        request.body = text.encode()
        request.headers = {name: value for name, value in request.headers.items() if not _is_checksum(name)}
    elif request.action == "sqs:SetQueueAttributes" and request.is_json:
        request.set("Attributes", {**request.params["Attributes"], "Policy": text})
    else:
        request.set(_parameter_of(request), text)


def _parameter_of(request):
    if request.action == "sns:SetTopicAttributes" and request.params["AttributeName"] == "Policy":
        return "AttributeValue"
    if request.action == "sqs:SetQueueAttributes" and request.params.get("Attribute.1.Name") == "Policy":
        return "Attribute.1.Value"
    return _PARAMETERS.get(request.action)


def _is_checksum(header):
    return header == "content-md5" or "checksum" in header
