#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
module: sns_topic_policy
short_description: Manage the policy of an Amazon SNS topic
version_added: 3.0.0
author: steady.aws maintainers (!UNKNOWN)
description:
  - Writes the policy only when its meaning differs. A principal that IAM has not propagated yet is retried.
  - A topic starts with a default statement. With O(purge_statements=false), that one stays.
options:
  topic:
    description: The topic's name or ARN. An ARN gives its region and account.
    type: str
    required: true
  state:
    description: With V(absent), the topic goes back to SNS's default, which admits only its own account.
    type: str
    choices: [present, absent]
    default: present
extends_documentation_fragment:
  - steady.aws.common
  - steady.aws.common.diff
  - steady.aws.common.resource_policy
  - steady.aws.common.wait
"""

EXAMPLES = r"""
- name: Let the web role publish alerts, and leave all other statements alone
  steady.aws.sns_topic_policy:
    topic: alerts
    purge_statements: false
    policy:
      Version: "2012-10-17"
      Statement:
        - Sid: WebPublishes
          Effect: Allow
          Principal: {AWS: "{{ web.iam_role.arn }}"}
          Action: sns:Publish
          Resource: arn:aws:sns:us-east-1:123456789012:alerts

- name: Remove that statement again
  steady.aws.sns_topic_policy:
    topic: alerts
    state: absent
    purge_statements: false
    policy:
      Statement:
        - Sid: WebPublishes
"""

RETURN = r"""
topic:
  description: The topic's name.
  returned: success
  type: str
policy:
  description: The whole policy as SNS holds it.
  returned: success
  type: dict
plan:
  description: The writes in order, each with C(action), C(target), C(reason) and C(applied). Empty when converged.
  returned: unless the options are refused
  type: list
  elements: dict
required_permissions:
  description: The IAM actions that this run needs, sorted.
  returned: unless the options are refused
  type: list
  elements: str
access:
  description: The C(verdict) on the change, and what is C(gained) and C(lost), each with an C(example) request.
  returned: with C(--diff), a guard or the report
  type: dict
error:
  description: AWS's error, with its C(code).
  returned: when AWS caused a failure
  type: dict
"""

from ..module_utils import _startup  # noqa: F401  # pylint: disable=unused-import
from ..module_utils._kinds.resource_policies import TOPIC
from ..module_utils._resource_policies.sns import TopicPolicyResource
from ..module_utils._task.entry import EntryPoint, converging
from ..module_utils._task.module import run_module

ENTRY = EntryPoint(converging(TopicPolicyResource), TOPIC.options, TOPIC.option_rules)


def main() -> None:
    run_module(ENTRY)


if __name__ == "__main__":
    main()
