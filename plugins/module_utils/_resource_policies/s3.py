"""The policy of an S3 bucket."""

from __future__ import annotations

from .._aws.client import Aws
from .._aws.permissions import HOLDER
from .._aws.shapes import given
from .._engine.model.kinds import ResourceKind, actions
from .._engine.model.plan import Call, Done, Lagging
from .._values.inputs import Options
from .named import NamedPolicy
from .resource import PolicyState

_ACTIONS = actions("s3", "GetBucketPolicy PutBucketPolicy DeleteBucketPolicy")
# S3 takes one change to a bucket at a time.
_BUSY = Lagging("OperationAborted")
_NO_SUCH_BUCKET = Lagging("NoSuchBucket")
_NO_POLICY = Done("NoSuchBucketPolicy")


class BucketPolicyResource(NamedPolicy):
    # A bucket's name is the same from every region.
    kind = ResourceKind("bucket", {HOLDER: _ACTIONS}, regional=False)
    service = "S3"
    read_action, put_action, delete_action = _ACTIONS
    lockout_actions = (put_action, read_action)
    id_option = "bucket"
    holder_in_arn = r"arn:[^:]+:s3:::([^/]+)(?:/.*)?"
    name_pattern = r"[A-Za-z0-9_.-]{3,255}"
    max_size = 20480

    def __init__(self, options: Options) -> None:
        super().__init__(options)
        self._bucket = {"Bucket": self.holder_name(self.name)}

    def fetch(self, aws: Aws) -> PolicyState:
        name = self._bucket["Bucket"]
        return self.fetch_text(aws, name, self._bucket, "Policy", no_holder=_NO_SUCH_BUCKET, no_policy=_NO_POLICY)

    def put(self, state: PolicyState, text: str) -> Call:
        confirmation = given(ConfirmRemoveSelfBucketAccess=self.bypasses_lockout_check or None)
        new_principal = Lagging("MalformedPolicy", "Invalid principal in policy", self.principals_hint())
        return self.putting({**self._bucket, "Policy": text, **confirmation}, new_principal, _BUSY, _NO_SUCH_BUCKET)

    def delete(self, state: PolicyState) -> Call:
        return self.deleting(self._bucket, _BUSY, _NO_POLICY)

    def arn_of(self, aws: Aws, state: PolicyState) -> str:
        return f"arn:{aws.identity.partition}:s3:::{state.holder}"
