"""The resource policy of a secret in Secrets Manager. The secret's value is never read."""

from __future__ import annotations

import re

from .._aws.client import Aws
from .._engine.model.plan import Call, Lagging
from .._kinds.resource_policies import HOLDER, SECRET
from .._policy.options import parse_stored_policy
from .._values.inputs import Options
from .named import NamedPolicy
from .resource import PolicyState

_NO_SUCH_SECRET = Lagging("ResourceNotFoundException")
# Secrets Manager ends a secret's ARN with a hyphen and six random characters.
_SUFFIX = re.compile(r"-[A-Za-z0-9]{6}$")


class SecretPolicyResource(NamedPolicy):
    kind = SECRET
    service = "Secrets Manager"
    read_action = "secretsmanager:GetResourcePolicy"
    put_action = "secretsmanager:PutResourcePolicy"
    delete_action = "secretsmanager:DeleteResourcePolicy"
    lockout_actions = (put_action, read_action)
    id_option = "secret"
    holder_in_arn = r"(arn:[^:]+:secretsmanager:[^:]*:[^:]*:secret:.+)"
    name_pattern = r"[\w/+=.@-]{1,519}"
    arn_prefix = "secret:"
    max_size = 20480

    def __init__(self, options: Options) -> None:
        super().__init__(options)
        if not self.name.startswith("arn:"):
            self.named_by = {HOLDER: f"secret:{self.name}-??????"}

    def holder_name(self, holder: str) -> str:
        name = super().holder_name(holder)
        return _SUFFIX.sub("", name) if holder.startswith("arn:") else name

    def fetch(self, aws: Aws) -> PolicyState:
        reply = aws.find(self.read_action, _NO_SUCH_SECRET, SecretId=self.name)
        if reply is None:
            return PolicyState(self.name, exists=False, document={})
        text = reply.get("ResourcePolicy")
        return PolicyState(reply["ARN"], exists=True, document=parse_stored_policy(text) if text else {})

    def put(self, state: PolicyState, text: str) -> Call:
        new_principal = Lagging(
            "MalformedPolicyDocumentException", "unsupported principal", self.principals_hint(state)
        )
        return self.putting({"SecretId": self.name, "ResourcePolicy": text}, new_principal, _NO_SUCH_SECRET)

    def delete(self, state: PolicyState) -> Call:
        return self.deleting({"SecretId": self.name})
