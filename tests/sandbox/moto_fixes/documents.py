"""What IAM's replies leave out, and how they spell documents."""

from urllib.parse import quote

from moto.core.serialize import never_return
from moto.iam import models
from moto.iam.responses import IamResponse

# These refuse documents that AWS accepts, such as numbers in conditions. grammar.py stands in for them.
models.IAMPolicyDocumentValidator.validate = lambda self: None
models.IAMTrustPolicyDocumentValidator.validate = lambda self: None

shown = IamResponse.RESPONSE_KEY_PATH_TO_TRANSFORMER
for path in [path for path in shown if path.endswith(".AssumeRolePolicyDocument")]:
    del shown[path]
shown.update(
    {
        ".AssumeRolePolicyDocument": quote,
        ".PermissionsBoundaryType": lambda kind: "Policy",
        "CreatePolicyVersionResponse.PolicyVersion.Document": never_return,
        "CreateRoleResponse.Role.Description": never_return,
        "CreateRoleResponse.Role.MaxSessionDuration": never_return,
        "GetPolicyVersionResponse.PolicyVersion.Document": quote,
        "ListPolicyVersionsResponse.Versions.PolicyVersion.Document": never_return,
    }
)
