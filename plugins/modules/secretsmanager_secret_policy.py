#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
module: secretsmanager_secret_policy
short_description: Manage the policy of a secret in AWS Secrets Manager
version_added: 3.0.0
author: steady.aws maintainers (!UNKNOWN)
description:
  - Writes the policy only when its meaning differs. A principal that IAM has not propagated yet is retried.
  - A policy that would keep the caller from reading or changing it again is refused.
  - The secret's value is never read.
options:
  secret:
    description: The secret's name or whole ARN. An ARN gives its region and account.
    type: str
    required: true
  state:
    description: With V(absent), the secret has no policy afterwards.
    type: str
    choices: [present, absent]
    default: present
extends_documentation_fragment:
  - steady.aws.common
  - steady.aws.common.diff
  - steady.aws.common.lockout
  - steady.aws.common.resource_policy
  - steady.aws.common.wait
"""

EXAMPLES = r"""
- name: Let the web role read the secret, and leave all other statements alone
  steady.aws.secretsmanager_secret_policy:
    secret: shop/database
    purge_statements: false
    policy:
      Version: "2012-10-17"
      Statement:
        - Sid: WebReads
          Effect: Allow
          Principal: {AWS: "{{ web.iam_role.arn }}"}
          Action: secretsmanager:GetSecretValue
          Resource: "*"

- name: Remove that statement again
  steady.aws.secretsmanager_secret_policy:
    secret: shop/database
    state: absent
    purge_statements: false
    policy:
      Statement:
        - Sid: WebReads
"""

RETURN = r"""
secret:
  description: The secret's name.
  returned: success
  type: str
policy:
  description: The whole policy as Secrets Manager holds it, or empty.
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
from ..module_utils._kinds.resource_policies import SECRET
from ..module_utils._resource_policies.secrets_manager import SecretPolicyResource
from ..module_utils._task.entry import EntryPoint, converging
from ..module_utils._task.module import run_module

ENTRY = EntryPoint(converging(SecretPolicyResource), SECRET.options, SECRET.option_rules)


def main() -> None:
    run_module(ENTRY)


if __name__ == "__main__":
    main()
