"""What AWS does and the emulators do not: rewriting policies, lagging behind a new role, and issuing sessions."""

import json
import re
import secrets
from datetime import UTC, datetime

HOME_ACCOUNT = "123456789012"

_POLICY_PARAMETERS = {
    "iam:CreateRole": "AssumeRolePolicyDocument",
    "iam:UpdateAssumeRolePolicy": "PolicyDocument",
    "kms:PutKeyPolicy": "Policy",
    "elasticfilesystem:PutFileSystemPolicy": "Policy",
}
_BAD_PRINCIPAL = {
    "iam": ("MalformedPolicyDocument", 'Invalid principal in policy: "AWS":"{}"'),
    "kms": ("MalformedPolicyDocumentException", "Policy contains a statement with one or more invalid principals."),
    "elasticfilesystem": ("InvalidPolicyException", "Policy contains invalid Principal block."),
}


class Realism:
    def __init__(self, clock):
        self.clock = clock
        self.propagation_delay = 0
        self._born = {}
        self._sessions = {}

    def account(self, request):
        """A 12-digit access key belongs to the account of that number."""
        if session := self._sessions.get(request.access_key):
            return session["account"]
        return request.access_key if re.fullmatch(r"\d{12}", request.access_key) else HOME_ACCOUNT

    def handle(self, request, forward):
        session = self._sessions.get(request.access_key)
        if session and session["expires"] < self.clock.now():
            return request.error("ExpiredToken", "The security token included in the request is expired", 403)
        if request.action == "sts:GetCallerIdentity":
            arn = session["arn"] if session else f"arn:aws:iam::{self.account(request)}:user/sandbox"
            return request.result(f"<Arn>{arn}</Arn><Account>{self.account(request)}</Account>")
        if request.action == "sts:AssumeRole":
            return self._assume_role(request)
        if refusal := self._refuse_unpropagated(request):
            return refusal
        if name := _POLICY_PARAMETERS.get(request.action):
            request.set(name, json.dumps(_as_stored(json.loads(request.params[name]), request.service)))
        response = forward(request)
        if response.ok:
            self._note(request, response)
        return response

    def _note(self, request, response):
        if request.action in ("iam:CreateRole", "iam:CreateInstanceProfile"):
            self._born[re.search(rb"<Arn>([^<]+)</Arn>", response.body)[1].decode()] = self.clock.now()
        elif request.action == "iam:DeleteRole":
            gone = rf"arn:aws:iam::{self.account(request)}:role/(.*/)?{re.escape(request.params['RoleName'])}"
            self._born = {arn: time for arn, time in self._born.items() if not re.fullmatch(gone, arn)}
        elif request.action in ("cloudformation:GetTemplate", "cloudformation:DescribeStacks"):
            response.body = response.body.decode().encode("ascii", "replace")

    def _usable(self, arn):
        return arn in self._born and self.clock.now() >= self._born[arn] + self.propagation_delay

    def _refuse_unpropagated(self, request):
        params = request.params
        if "RoleARN" in params and not self._usable(params["RoleARN"]):
            return request.error("ValidationError", f"Role {params['RoleARN']} is invalid or cannot be assumed")
        if name := _POLICY_PARAMETERS.get(request.action):
            principals = json.dumps([item.get("Principal") for item in _statements(json.loads(params[name]))])
            for arn in re.findall(r'arn:aws:iam::\d{12}:role/[^"]+', principals):
                if not self._usable(arn):
                    code, message = _BAD_PRINCIPAL[request.service]
                    return request.error(code, message.format(arn))
        if profile := params.get("IamInstanceProfile.Name") or params.get("IamInstanceProfile.Arn"):
            suffix = "/" + profile.rpartition("/")[2]
            if not any(
                ":instance-profile/" in arn and arn.endswith(suffix) and self._usable(arn) for arn in self._born
            ):
                return request.error(
                    "InvalidParameterValue", f"{profile} is invalid. Invalid IAM Instance Profile name"
                )
        return None

    def _assume_role(self, request):
        """Any role that exists can be assumed. Trust policies are not evaluated."""
        role = request.params["RoleArn"]
        if not self._usable(role):
            return request.error("AccessDenied", f"Not authorized to perform sts:AssumeRole on {role}", 403)
        key, account = f"ASIA{secrets.token_hex(8).upper()}", role.split(":")[4]
        expires = self.clock.now() + int(request.params.get("DurationSeconds", 3600))
        arn = f"arn:aws:sts::{account}:assumed-role/{role.rpartition('/')[2]}/{request.params['RoleSessionName']}"
        self._sessions[key] = {"account": account, "arn": arn, "expires": expires}
        return request.result(
            f"<Credentials><AccessKeyId>{key}</AccessKeyId><SecretAccessKey>issued-secret-{key}</SecretAccessKey>"
            f"<SessionToken>issued-token-{key}</SessionToken>"
            f"<Expiration>{datetime.fromtimestamp(expires, UTC).isoformat()}</Expiration></Credentials>"
        )


def _statements(document):
    return document["Statement"] if isinstance(document["Statement"], list) else [document["Statement"]]


def _as_stored(document, service):
    statements = [_respelt(statement) for statement in _statements(document)]
    if service == "elasticfilesystem":
        statements = [{"Sid": f"efs-statement-{secrets.token_hex(8)}", **statement} for statement in statements]
    return {"Version": "2008-10-17", **document, "Statement": statements}


def _respelt(value, in_principal=False):
    """Lists collapse or turn round, keys turn round, scalars become text, and account ids become root ARNs."""
    if isinstance(value, dict):
        return {key: _respelt(item, in_principal or key == "Principal") for key, item in reversed(value.items())}
    if isinstance(value, list):
        items = [_respelt(item, in_principal) for item in reversed(value)]
        return items[0] if len(items) == 1 else items
    text = value if isinstance(value, str) else json.dumps(value)
    return f"arn:aws:iam::{text}:root" if in_principal and re.fullmatch(r"\d{12}", text) else text
