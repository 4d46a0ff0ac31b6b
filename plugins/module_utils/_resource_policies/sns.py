"""The policy of an SNS topic. It always has one, so to delete it is to put SNS's default back."""

from __future__ import annotations

from .._aws.client import Aws
from .._aws.permissions import actions
from .._engine.model.plan import Call, Lagging
from .._kinds.resource_policies import TOPIC
from .._policy.language.canonical import equivalent
from .._policy.language.document import Document, serialize
from .._policy.options import parse_stored_policy
from .._policy.service_rules import ServiceRules
from .._values.arns import account_of
from .named import NamedPolicy
from .resource import PolicyState

_NO_SUCH_TOPIC = Lagging("NotFound")
_DEFAULT_ACTIONS = actions(
    "SNS",
    "GetTopicAttributes SetTopicAttributes AddPermission RemovePermission DeleteTopic Subscribe "
    "ListSubscriptionsByTopic Publish",
)
# The rest of those that a topic's policy can have.
_OTHER_ACTIONS = actions(
    "SNS", "Receive ListTagsForResource TagResource UntagResource GetDataProtectionPolicy PutDataProtectionPolicy"
)


class TopicPolicyResource(NamedPolicy):
    kind = TOPIC
    service = "SNS"
    read_action = "sns:GetTopicAttributes"
    put_action = delete_action = "sns:SetTopicAttributes"
    id_option = "topic"
    holder_in_arn = r"(arn:[^:]+:sns:[^:]*:[^:]*:[^:]+)(?::.*)?"
    name_pattern = r"[\w-]{1,256}(\.fifo)?"
    max_size = 30720
    rules = ServiceRules(needs_unique_sids=True, actions=tuple(map(str.lower, (*_DEFAULT_ACTIONS, *_OTHER_ACTIONS))))

    def fetch(self, aws: Aws) -> PolicyState:
        arn = self.full_arn(aws)
        reply = aws.find(self.read_action, _NO_SUCH_TOPIC, TopicArn=arn)
        # A topic that is yet to be made will start with the default.
        document = _default(arn) if reply is None else parse_stored_policy(reply["Attributes"]["Policy"])
        return PolicyState(arn, reply is not None, document)

    def comparable(self, state: PolicyState) -> Document:
        """Return the policy, or today's default for an older one.

        The default of an older topic has one more action.
        """
        is_older_default = equivalent(state.document, _default(state.holder, "SNS:Receive"))
        return _default(state.holder) if is_older_default else state.document

    def default_policy(self, holder: str) -> Document:
        return _default(holder)

    def stored_without_policy(self, holder: str) -> Document:
        return _default(holder)

    def put(self, state: PolicyState, text: str) -> Call:
        new_principal = Lagging("InvalidParameter", "PrincipalNotFound", self.principals_hint(state))
        return self.putting(_setting(state, text), new_principal, _NO_SUCH_TOPIC)

    def delete(self, state: PolicyState) -> Call:
        return self.deleting(_setting(state, serialize(_default(state.holder))))


def _setting(state: PolicyState, text: str) -> dict[str, str]:
    return {"TopicArn": state.holder, "AttributeName": "Policy", "AttributeValue": text}


def _default(arn: str, *more_actions: str) -> Document:
    statement = {
        "Sid": "__default_statement_ID",
        "Effect": "Allow",
        "Principal": {"AWS": "*"},
        "Action": [*_DEFAULT_ACTIONS, *more_actions],
        "Resource": arn,
        "Condition": {"StringEquals": {"AWS:SourceOwner": account_of(arn)}},
    }
    return {"Version": "2008-10-17", "Id": "__default_policy_ID", "Statement": [statement]}
