#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
module: sqs_queue_policy
short_description: Manage the policy of an Amazon SQS queue
version_added: 3.0.0
author: steady.aws maintainers (!UNKNOWN)
description:
  - Writes the policy only when its meaning differs. A principal that IAM has not propagated yet is retried.
  - SQS can take a minute to show a new policy, and the task waits for that.
options:
  queue:
    description: The queue's name, ARN or URL. The last two give its region and account.
    type: str
    required: true
  state:
    description: With V(absent), the queue has no policy afterwards.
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
- name: Let the web role send jobs, and leave all other statements alone
  steady.aws.sqs_queue_policy:
    queue: jobs
    purge_statements: false
    policy:
      Version: "2012-10-17"
      Statement:
        - Sid: WebSends
          Effect: Allow
          Principal: {AWS: "{{ web.iam_role.arn }}"}
          Action: sqs:SendMessage
          Resource: arn:aws:sqs:us-east-1:123456789012:jobs

- name: Remove that statement again
  steady.aws.sqs_queue_policy:
    queue: jobs
    state: absent
    purge_statements: false
    policy:
      Statement:
        - Sid: WebSends
"""

RETURN = r"""
queue:
  description: The queue's name.
  returned: success
  type: str
policy:
  description: The whole policy as SQS holds it, or empty.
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
from ..module_utils._kinds.resource_policies import QUEUE
from ..module_utils._resource_policies.sqs import QueuePolicyResource
from ..module_utils._task.entry import EntryPoint, converging
from ..module_utils._task.module import run_module

ENTRY = EntryPoint(converging(QueuePolicyResource), QUEUE.options, QUEUE.option_rules)


def main() -> None:
    run_module(ENTRY)


if __name__ == "__main__":
    main()
