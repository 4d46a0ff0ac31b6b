from __future__ import annotations

from ..module_utils._resource_policies.sns import TopicPolicyResource
from ..modules.sns_topic_policy import ENTRY
from ..plugin_utils.resource_policy_action import ResourcePolicyAction


class ActionModule(ResourcePolicyAction, entry=ENTRY, services=("sns",)):
    discovers = (TopicPolicyResource.kind, *ResourcePolicyAction.discovers)
