"""The policy of an SQS queue."""

from __future__ import annotations

import re
from dataclasses import replace

from .._aws.client import Aws
from .._aws.shapes import given
from .._engine.model.plan import Call, Lagging
from .._kinds.resource_policies import HOLDER, QUEUE
from .._policy.options import parse_stored_policy
from .._policy.service_rules import ServiceRules
from .._values.inputs import Options
from .named import NamedPolicy
from .resource import PolicyState

_NO_SUCH_QUEUE = Lagging("AWS.SimpleQueueService.NonExistentQueue|QueueDoesNotExist")
_URL = re.compile(r"https?://(?P<host>[^/]+)/(?P<account>\d{12})/(?P<name>[^/]+)")
_REGION_IN_HOST = re.compile(r"(?:^|\.)([a-z]{2,4}(?:-[a-z]+)+-\d+)\.")


class QueuePolicyResource(NamedPolicy):
    """A queue can be named by its URL too, which is what Ref gives in a template."""

    kind = QUEUE
    service = "SQS"
    read_action = "sqs:GetQueueAttributes"
    put_action = delete_action = "sqs:SetQueueAttributes"
    id_option = "queue"
    holder_in_arn = r"(arn:[^:]+:sqs:.*)"
    name_pattern = r"[\w-]{1,80}(\.fifo)?|https?://[\w.:-]+/\d{12}/[\w.-]{1,80}"
    max_size = 8192
    rules = ServiceRules(most_resources=1)
    lagging_reads = (_NO_SUCH_QUEUE,)

    def __init__(self, options: Options) -> None:
        super().__init__(options)
        if url := _URL.fullmatch(self.name):
            self.owner, self.region = url["account"], _region_of(url["host"])
            self.named_by = {HOLDER: url["name"]}

    def holder_name(self, holder: str) -> str:
        return holder.rpartition("/")[2].rpartition(":")[2]

    def fetch(self, aws: Aws) -> PolicyState:
        queue = given(QueueName=self.holder_name(self.name), QueueOwnerAWSAccountId=self.owner or None)
        found = aws.find("sqs:GetQueueUrl", _NO_SUCH_QUEUE, **queue)
        if found is None:
            aws.need(self.read_action, {})
            return PolicyState(self.name, exists=False, document={})
        reply = aws.call(self.read_action, QueueUrl=found["QueueUrl"], AttributeNames=["Policy"])
        text = reply.get("Attributes", {}).get("Policy")
        return PolicyState(found["QueueUrl"], exists=True, document=parse_stored_policy(text) if text else {})

    def put(self, state: PolicyState, text: str) -> Call:
        # SQS says the same of any policy that it refuses.
        new_principal = Lagging("InvalidAttributeValue", "parameter Policy", self.principals_hint(state))
        return self.putting({"QueueUrl": state.holder, "Attributes": {"Policy": text}}, new_principal, _NO_SUCH_QUEUE)

    def delete(self, state: PolicyState) -> Call:
        call = self.deleting({"QueueUrl": state.holder, "Attributes": {"Policy": ""}})
        return replace(call, content={"Policy": ""})


def _region_of(host: str) -> str:
    """Return the region in a queue's host, such as sqs.REGION.amazonaws.com or REGION.queue.amazonaws.com, or ""."""
    if host == "queue.amazonaws.com":
        return "us-east-1"
    found = _REGION_IN_HOST.search(host)
    return found[1] if found else ""
