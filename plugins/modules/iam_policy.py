#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
module: iam_policy
short_description: Manage one inline policy of an AWS IAM role, user or group
version_added: 4.0.0
author: steady.aws maintainers (!UNKNOWN)
description:
  - It leaves all else of the role, user or group alone, and never creates one.
  - It is the same as giving one of C(inline_policies) to M(steady.aws.iam_role), with C(purge_inline_policies) off.
options:
  iam_type:
    description: What holds the policy.
    type: str
    required: true
    choices: [user, group, role]
  iam_name:
    description: The name of that user, group or role.
    type: str
    required: true
  policy_name:
    description: The policy's name.
    type: str
    required: true
  policy_json:
    description: The policy, as a mapping or as JSON text. It is required with O(state=present).
    type: raw
  state:
    description: Whether the policy is to exist.
    type: str
    choices: [present, absent]
    default: present
  skip_duplicates:
    description:
      - Whether to write nothing if an inline policy of any name has the same document.
      - If several hosts give one holder the same document, a check lists a write for each, and a real run makes one.
    type: bool
    default: false
extends_documentation_fragment:
  - steady.aws.common
  - steady.aws.common.diff
"""

EXAMPLES = r"""
- name: Let a role write its logs
  steady.aws.iam_policy:
    iam_type: role
    iam_name: web
    policy_name: logs
    policy_json:
      Version: "2012-10-17"
      Statement: {Effect: Allow, Action: "logs:PutLogEvents", Resource: "*"}
"""

RETURN = r"""
role_name:
  description: The role's name.
  returned: with O(iam_type=role)
  type: str
user_name:
  description: The user's name.
  returned: with O(iam_type=user)
  type: str
group_name:
  description: The group's name.
  returned: with O(iam_type=group)
  type: str
policy_names:
  description: The names of all its inline policies afterwards. Check mode predicts them.
  returned: success
  type: list
  elements: str
diff:
  description: The task's own policy under its name, as C(before) and C(after).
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
from ..module_utils._iam.inline_policy import converge_inline_policy
from ..module_utils._kinds.options import STATE
from ..module_utils._task.entry import EntryPoint
from ..module_utils._task.module import run_module

ENTRY = EntryPoint(
    converge_inline_policy,
    {
        "iam_type": {"type": "str", "required": True, "choices": ["user", "group", "role"]},
        "iam_name": {"type": "str", "required": True},
        "policy_name": {"type": "str", "required": True},
        "policy_json": {"type": "raw"},
        **STATE,
        "skip_duplicates": {"type": "bool", "default": False},
    },
    {"required_if": [["state", "present", ["policy_json"]]]},
)


def main() -> None:
    run_module(ENTRY)


if __name__ == "__main__":
    main()
