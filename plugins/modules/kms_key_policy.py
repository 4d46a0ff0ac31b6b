#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
module: kms_key_policy
short_description: Manage the policy of an AWS KMS key
version_added: 1.0.0
author: steady.aws maintainers (!UNKNOWN)
description:
  - Writes the policy only when its meaning differs. A principal that IAM has not propagated yet is retried.
options:
  key_id:
    description: The key's id, ARN or alias. An alias starts with C(alias/), and needs C(kms:DescribeKey).
    type: str
    required: true
  state:
    description: V(absent) needs O(purge_statements=false), since a key always has a policy.
    type: str
    choices: [present, absent]
    default: present
    version_added: 3.0.0
extends_documentation_fragment:
  - steady.aws.common
  - steady.aws.common.diff
  - steady.aws.common.lockout
  - steady.aws.common.resource_policy
  - steady.aws.common.wait
"""

EXAMPLES = r"""
- name: Let the web role decrypt
  steady.aws.kms_key_policy:
    key_id: alias/app
    policy:
      Version: "2012-10-17"
      Statement:
        - Effect: Allow
          Principal: {AWS: "123456789012"}
          Action: kms:*
          Resource: "*"
        - Effect: Allow
          Principal: {AWS: "{{ web.iam_role.arn }}"}
          Action: kms:Decrypt
          Resource: "*"
"""

RETURN = r"""
key_id:
  description: The key's id.
  returned: success
  type: str
policy:
  description: The policy, as KMS holds it.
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
  version_added: 2.0.0
error:
  description: AWS's error, with its C(code).
  returned: when AWS caused a failure
  type: dict
"""

from ..module_utils import _startup  # noqa: F401  # pylint: disable=unused-import
from ..module_utils._kinds.resource_policies import KEY
from ..module_utils._resource_policies.kms import KeyPolicyResource
from ..module_utils._task.entry import EntryPoint, converging
from ..module_utils._task.module import run_module

ENTRY = EntryPoint(converging(KeyPolicyResource), KEY.options, KEY.option_rules)


def main() -> None:
    run_module(ENTRY)


if __name__ == "__main__":
    main()
