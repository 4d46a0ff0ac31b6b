#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
module: efs_file_system_policy
short_description: Manage the policy of an AWS EFS file system
version_added: 1.0.0
author: steady.aws maintainers (!UNKNOWN)
description:
  - Writes the policy only when its meaning differs. A principal that IAM has not propagated yet is retried.
  - The C(Resource), C(Sid) and C(Id) that EFS adds are no difference. Those in O(policy) are compared.
options:
  file_system_id:
    description: The file system's id.
    type: str
    required: true
  state:
    description: With V(absent), the file system goes back to EFS's default, which admits any client that can reach it.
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
- name: Let the web role mount and write
  steady.aws.efs_file_system_policy:
    file_system_id: fs-0123456789abcdef0
    policy:
      Version: "2012-10-17"
      Statement:
        - Effect: Allow
          Principal: {AWS: "{{ web.iam_role.arn }}"}
          Action: [elasticfilesystem:ClientMount, elasticfilesystem:ClientWrite]
"""

RETURN = r"""
file_system_id:
  description: The file system's id.
  returned: success
  type: str
policy:
  description: The policy as EFS holds it, or empty.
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
from ..module_utils._kinds.resource_policies import FILE_SYSTEM
from ..module_utils._resource_policies.efs import FileSystemPolicyResource
from ..module_utils._task.entry import EntryPoint, converging
from ..module_utils._task.module import run_module

ENTRY = EntryPoint(converging(FileSystemPolicyResource), FILE_SYSTEM.options, FILE_SYSTEM.option_rules)


def main() -> None:
    run_module(ENTRY)


if __name__ == "__main__":
    main()
