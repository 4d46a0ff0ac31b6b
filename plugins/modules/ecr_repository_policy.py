#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
module: ecr_repository_policy
short_description: Manage the policy of an Amazon ECR repository
version_added: 3.0.0
author: steady.aws maintainers (!UNKNOWN)
description:
  - Writes the policy only when its meaning differs. A principal that IAM has not propagated yet is retried.
options:
  repository:
    description: The repository's name or ARN. An ARN gives its region and account.
    type: str
    required: true
  state:
    description: With V(absent), the repository has no policy afterwards.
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
- name: Let the web role pull images, and leave all other statements alone
  steady.aws.ecr_repository_policy:
    repository: shop/web
    purge_statements: false
    policy:
      Version: "2012-10-17"
      Statement:
        - Sid: WebPulls
          Effect: Allow
          Principal: {AWS: "{{ web.iam_role.arn }}"}
          Action: [ecr:BatchGetImage, ecr:GetDownloadUrlForLayer]

- name: Remove that statement again
  steady.aws.ecr_repository_policy:
    repository: shop/web
    state: absent
    purge_statements: false
    policy:
      Statement:
        - Sid: WebPulls
"""

RETURN = r"""
repository:
  description: The repository's name.
  returned: success
  type: str
policy:
  description: The whole policy as ECR holds it, or empty.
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
from ..module_utils._kinds.resource_policies import REPOSITORY
from ..module_utils._resource_policies.ecr import RepositoryPolicyResource
from ..module_utils._task.entry import EntryPoint, converging
from ..module_utils._task.module import run_module

ENTRY = EntryPoint(converging(RepositoryPolicyResource), REPOSITORY.options, REPOSITORY.option_rules)


def main() -> None:
    run_module(ENTRY)


if __name__ == "__main__":
    main()
