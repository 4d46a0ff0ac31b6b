"""The policy of an S3 bucket."""

from __future__ import annotations

from collections.abc import Iterator

from .._aws.client import Aws
from .._aws.shapes import given
from .._engine.model.plan import Call, Done, Explained, Lagging
from .._kinds.resource_policies import BUCKET
from .._policy.language.statements import principals, statements
from .._policy.service_rules import ActionScope, ServiceRules
from .._values.errors import Match, TaskError
from .._values.inputs import Options
from .named import NamedPolicy
from .resource import PolicyState

# S3 takes one change to a bucket at a time.
_BUSY = Lagging("OperationAborted")
_NO_SUCH_BUCKET = Lagging("NoSuchBucket")
_NO_POLICY = Done("NoSuchBucketPolicy")
_INVALID_PRINCIPAL = ("MalformedPolicy", "Invalid principal in policy")
_PUBLIC = (
    "a policy that is open to everyone. Name the principals, or turn BlockPublicPolicy off for the bucket and the "
    "account."
)


class BucketPolicyResource(NamedPolicy):
    kind = BUCKET
    service = "S3"
    read_action = "s3:GetBucketPolicy"
    put_action = "s3:PutBucketPolicy"
    delete_action = "s3:DeleteBucketPolicy"
    lockout_actions = (put_action, read_action)
    id_option = "bucket"
    holder_in_arn = r"arn:[^:]+:s3:::([^/]+)(?:/.*)?"
    name_pattern = r"[A-Za-z0-9_.-]{3,255}"
    max_size = 20480
    rules = ServiceRules(
        scopes=(
            ActionScope(("s3:*bucket*", "s3:*configuration"), is_inside=False, noun="a bucket"),
            ActionScope(("s3:*object*", "s3:*multipartupload*"), is_inside=True, noun="objects"),
        ),
        public_block="Block Public Access",
    )

    def __init__(self, options: Options) -> None:
        super().__init__(options)
        self._bucket = {"Bucket": self.holder_name(self.name)}

    def fetch(self, aws: Aws) -> PolicyState:
        name = self._bucket["Bucket"]
        return self.fetch_text(aws, name, self._bucket, "Policy", no_holder=_NO_SUCH_BUCKET, no_policy=_NO_POLICY)

    def put(self, state: PolicyState, text: str) -> Call:
        self._refuse_canonical_users()
        confirmation = given(ConfirmRemoveSelfBucketAccess=self.bypasses_lockout_check or None)
        errors = (self._invalid_principal(state), *self._public_access_blocked(state), _BUSY, _NO_SUCH_BUCKET)
        return self.putting({**self._bucket, "Policy": text, **confirmation}, *errors)

    def delete(self, state: PolicyState) -> Call:
        return self.deleting(self._bucket, _BUSY, _NO_POLICY)

    def arn_of(self, aws: Aws, state: PolicyState) -> str:
        return f"arn:{aws.identity.partition}:s3:::{state.holder}"

    def _refuse_canonical_users(self) -> None:
        """S3 stores an ARN in place of such a principal, and only S3 can tell which. The task would never converge."""
        if any(principals(self.document, "CanonicalUser", field) for field in ("Principal", "NotPrincipal")):
            raise TaskError(
                "policy names a CanonicalUser, which S3 stores as an ARN, so it would differ in every run. Give the "
                "ARN under AWS. That of a CloudFront identity is "
                "arn:aws:iam::cloudfront:user/CloudFront Origin Access Identity ID, with its id in place of ID."
            )

    def _invalid_principal(self, state: PolicyState) -> Match:
        """A new principal is accepted after a while. A deleted one, which S3 shows by its id, never is."""
        if deleted := self.deleted_principals_hint(state):
            return Explained(*_INVALID_PRINCIPAL, deleted)
        return Lagging(*_INVALID_PRINCIPAL, self.principals_hint(state))

    def _public_access_blocked(self, state: PolicyState) -> Iterator[Match]:
        """Block Public Access refuses a policy with a denial, which names it only to some callers."""
        yield Explained("AccessDenied", "BlockPublicPolicy", f"Block Public Access refuses {_PUBLIC}")
        allows = [one for one in statements(self._merged(state)) if one.get("Effect") == "Allow"]
        if "*" in principals({"Statement": allows}):
            advice = f"Either this caller lacks {self.put_action}, or Block Public Access refuses {_PUBLIC}"
            yield Explained("AccessDenied", "^Access Denied$", advice)
