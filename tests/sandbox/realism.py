"""What AWS does and the emulators do not: refusing and rewriting policies, lagging, and issuing sessions."""

import json
import re
import secrets
from datetime import UTC, datetime

from . import grammar
from .directory import Directory
from .evaluator import allows, listed
from .resource_policies import BAD_PRINCIPAL, SPELLING_OUT_EVERYBODY, policy_in, replace_policy

HOME_ACCOUNT = "123456789012"

_MANAGED_POLICY_WRITES = ("iam:CreatePolicy", "iam:CreatePolicyVersion")
_INLINE_POLICY_WRITES = ("iam:PutRolePolicy", "iam:PutUserPolicy", "iam:PutGroupPolicy")
_MANAGED_POLICY_QUOTA = 6144
_ENCRYPTION = "x-amz-server-side-encryption"
_EVERYTHING = {"Statement": {"Effect": "Allow", "Action": "*"}}
_MUST_EXIST = re.compile(r"arn:[\w-]+:iam::\d{12}:role/.+|A[A-Z0-9]{15,}")
# The actions of a topic's default policy, as ministack has them and as SNS does.
_SHORT_TOPIC_DEFAULT = re.compile(r'\[("|&quot;)SNS:Publish\1, \1SNS:Subscribe\1, \1SNS:Receive\1\]')
_TOPIC_DEFAULT = (
    *("GetTopicAttributes", "SetTopicAttributes", "AddPermission", "RemovePermission"),
    *("DeleteTopic", "Subscribe", "ListSubscriptionsByTopic", "Publish"),
)


class Realism:
    def __init__(self, clock):
        self.clock = clock
        self.propagation_delay = 0
        # Seconds until a service role's changed policies work.
        self.permission_delay = 0
        # IAM's reads show the account as it was this many seconds ago.
        self.replica_lag = 0
        self.trust_policy_quota = 2048
        self.directory = Directory()
        self._sessions = {}
        self._bucket_policies = {}

    def account(self, request):
        """A 12-digit access key belongs to the account of that number."""
        if session := self._sessions.get(request.access_key):
            return session["account"]
        return request.access_key if re.fullmatch(r"\d{12}", request.access_key) else HOME_ACCOUNT

    def handle(self, request, forward, waits_for_iam=False):
        request.time = self.clock.now()
        session = self._sessions.get(request.access_key)
        if session and session["expires"] < self.clock.now():
            return request.error("ExpiredToken", "The security token included in the request is expired", 403)
        if request.action == "sts:GetCallerIdentity":
            arn = session["arn"] if session else f"arn:{request.partition}:iam::{self.account(request)}:user/sandbox"
            return request.result(f"<Arn>{arn}</Arn><Account>{self.account(request)}</Account>")
        if request.action == "sts:AssumeRole":
            return self._assume_role(request, forward)
        if (
            refusal := self._refuse_document(request)
            or (None if waits_for_iam else self._refuse_unpropagated(request))
            or self._refuse_upload(request)
            or self._refuse_lockout(request)
        ):
            return refusal
        if request.service == "cloudformation" and request.is_write:
            lagging = self.directory.with_permissions_newer_than(self.clock.now() - self.permission_delay)
            request.set("SandboxLaggingRoles", " ".join(lagging))
        if text := policy_in(request):
            replace_policy(request, self._as_stored(json.loads(text), request.service))
        if request.headers.get(_ENCRYPTION) == "aws:kms":
            # S3 takes its own key where none is named, and ministack asks for one.
            request.headers.setdefault(f"{_ENCRYPTION}-aws-kms-key-id", "alias/aws/s3")
        if request.lag is None:
            request.lag = self.replica_lag
        response = forward(request)
        if response.ok:
            self._note(request, response)
        return response

    def _note(self, request, response):
        if request.action == "iam:GetAccountSummary":
            quota = rb"(?<=<key>AssumeRolePolicySizeQuota</key><value>)\d+"
            response.body = re.sub(quota, b"%d" % self.trust_policy_quota, response.body)
        elif request.action in ("cloudformation:GetTemplate", "cloudformation:DescribeStacks"):
            response.body = response.body.decode().encode("ascii", "replace")
        elif request.action == "sns:GetTopicAttributes":
            response.body = _SHORT_TOPIC_DEFAULT.sub(_whole_topic_default, response.body.decode()).encode()
        elif request.action == "s3:PutBucketPolicy":
            self._bucket_policies[request.path.strip("/").partition("?")[0]] = json.loads(request.body)
        elif request.action == "s3:DeleteBucketPolicy":
            self._bucket_policies.pop(request.path.strip("/").partition("?")[0], None)
        else:
            self.directory.note(request, self.account(request), response, self.clock.now())

    def _usable(self, entity):
        return entity is not None and self.clock.now() >= entity.born + self.propagation_delay

    def _refuse_document(self, request):
        with_principals, managed = policy_in(request), request.action in _MANAGED_POLICY_WRITES
        if not (with_principals or managed or request.action in _INLINE_POLICY_WRITES):
            return None
        text = with_principals or request.params.get("PolicyDocument", "")
        if request.service != "iam":
            return None if _has_statements(text) else request.error(BAD_PRINCIPAL[request.service][0], "Bad policy.")
        if not re.fullmatch("[\t\n\r -\xff]+", text):
            rule = "It must contain only printable ASCII characters."
            return request.error("ValidationError", f"The specified value for policyDocument is invalid. {rule}")
        try:
            grammar.check_trust_policy(text) if with_principals else grammar.check_identity_policy(
                text, managed, request.partition
            )
        except grammar.MalformedError as error:
            return request.error("MalformedPolicyDocument", str(error))
        quota, limit = (
            ("ACLSizePerRole", self.trust_policy_quota) if with_principals else ("PolicySize", _MANAGED_POLICY_QUOTA)
        )
        if (with_principals or managed) and grammar.size_of(text) > limit:
            return request.error("LimitExceeded", f"Cannot exceed quota for {quota}: {limit}", 409)
        return None

    def _refuse_unpropagated(self, request):
        params = request.params
        if "RoleARN" in params and not self._usable(self.directory.find(params["RoleARN"])):
            return request.error("ValidationError", f"Role {params['RoleARN']} is invalid or cannot be assumed")
        if text := policy_in(request):
            for principal in _principals(json.loads(text)):
                if _MUST_EXIST.fullmatch(principal) and not self._usable(self.directory.find(principal)):
                    code, message = BAD_PRINCIPAL[request.service]
                    return request.error(code, message.format(principal))
        profile = params.get("IamInstanceProfile.Name") or params.get("IamInstanceProfile.Arn")
        if profile and not self._usable(self.directory.profile_in(params, self.account(request))):
            return request.error("InvalidParameterValue", f"{profile} is invalid. Invalid IAM Instance Profile name")
        return None

    def _refuse_upload(self, request):
        """Apply the Denys of a bucket's policy. They often demand an encryption header."""
        policy = request.action == "s3:PutObject" and self._bucket_policies.get(request.path.split("/")[1])
        if not policy:
            return None
        context = {f"s3:{name}": value for name, value in request.headers.items() if name.startswith(_ENCRYPTION)}
        caller, resource = f"arn:aws:iam::{self.account(request)}:user/sandbox", f"arn:aws:s3:::{request.path[1:]}"
        if allows([policy, _EVERYTHING], request.action, resource, caller, context):
            return None
        return request.error("AccessDenied", f"User: {caller} is not authorized to perform: s3:PutObject", 403)

    def _refuse_lockout(self, request):
        if request.action != "ecr:SetRepositoryPolicy" or request.params.get("force"):
            return None
        caller = f"arn:aws:iam::{self.account(request)}:user/sandbox"
        statements = [{"Resource": "*", **one} for one in listed(json.loads(policy_in(request))["Statement"])]
        if allows([{"Statement": statements}, _EVERYTHING], request.action, "*", caller):
            return None
        message = (
            "You are about to set the repository policy that will prevent you from setting another one in the future."
        )
        return request.error("InvalidParameterException", message)

    def _as_stored(self, document, service):
        statements = [self._respelt(statement) for statement in listed(document["Statement"])]
        if service in SPELLING_OUT_EVERYBODY:
            statements = [
                {**one, "Principal": {"AWS": "*"}} if one.get("Principal") == "*" else one for one in statements
            ]
        if service == "elasticfilesystem":
            statements = [{"Sid": f"efs-statement-{secrets.token_hex(8)}", **statement} for statement in statements]
        return {"Version": "2008-10-17", **document, "Statement": statements}

    def _respelt(self, value, in_principal=False):
        """Lists collapse or turn round, keys turn round, scalars become text, and principals' ids become ARNs."""
        if isinstance(value, dict):
            items = reversed(value.items())
            return {key: self._respelt(item, in_principal or key == "Principal") for key, item in items}
        if isinstance(value, list):
            items = [self._respelt(item, in_principal) for item in reversed(value)]
            return items[0] if len(items) == 1 else items
        text = value if isinstance(value, str) else json.dumps(value)
        if in_principal and (entity := self.directory.find(text)):
            return entity.arn
        return f"arn:aws:iam::{text}:root" if in_principal and re.fullmatch(r"\d{12}", text) else text

    def _assume_role(self, request, forward):
        """Any role that exists can be assumed. Trust policies are not evaluated."""
        role = request.params["RoleArn"]
        if not self._usable(self.directory.find(role)):
            return request.error("AccessDenied", f"Not authorized to perform sts:AssumeRole on {role}", 403)
        key, account = f"ASIA{secrets.token_hex(8).upper()}", role.split(":")[4]
        # IAM notes the use.
        forward(request, account=account)
        expires = self.clock.now() + int(request.params.get("DurationSeconds", 3600))
        arn = f"arn:aws:sts::{account}:assumed-role/{role.rpartition('/')[2]}/{request.params['RoleSessionName']}"
        self._sessions[key] = {"account": account, "arn": arn, "expires": expires}
        return request.result(
            f"<AssumedRoleUser><Arn>{arn}</Arn></AssumedRoleUser>"
            f"<Credentials><AccessKeyId>{key}</AccessKeyId><SecretAccessKey>issued-secret-{key}</SecretAccessKey>"
            f"<SessionToken>issued-token-{key}</SessionToken>"
            f"<Expiration>{datetime.fromtimestamp(expires, UTC).isoformat()}</Expiration></Credentials>"
        )


def _whole_topic_default(found):
    return json.dumps([f"SNS:{action}" for action in _TOPIC_DEFAULT]).replace('"', found[1])


def _has_statements(text):
    try:
        return all(isinstance(statement, dict) for statement in listed(json.loads(text)["Statement"]))
    except (ValueError, LookupError, TypeError):
        return False


def _principals(document):
    for statement in listed(document["Statement"]):
        if isinstance(statement.get("Principal"), dict):
            yield from map(str, listed(statement["Principal"].get("AWS", [])))
