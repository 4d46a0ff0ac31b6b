#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
module: iam_roles
short_description: Manage many AWS IAM roles in one task
version_added: 1.0.0
author: steady.aws maintainers (!UNKNOWN)
description:
  - Each entry is planned as M(steady.aws.iam_role) plans it. A role that is not listed is never touched.
  - The roles are read in bulk where that takes fewer calls. That uses C(iam:ListRoles) and
    C(iam:GetAccountAuthorizationDetails). Without them, the roles are read one by one.
  - All entries are validated before any write. After that, one role's failure does not stop the others.
  - The roles may trust each other, in a circle too.
options:
  roles:
    description: The roles.
    type: list
    elements: dict
    required: true
    suboptions:
      name:
        description: See O(steady.aws.iam_role#module:name).
        type: str
        required: true
        aliases: [role_name]
      state:
        description: See O(steady.aws.iam_role#module:state).
        type: str
        choices: [present, absent]
        default: present
      path:
        description: See O(steady.aws.iam_role#module:path).
        type: str
        aliases: [prefix, path_prefix]
      description:
        description: See O(steady.aws.iam_role#module:description).
        type: str
      assume_role_policy_document:
        description: See O(steady.aws.iam_role#module:assume_role_policy_document).
        type: raw
      managed_policies:
        description: See O(steady.aws.iam_role#module:managed_policies).
        type: list
        elements: str
        aliases: [managed_policy]
      purge_policies:
        description: See O(steady.aws.iam_role#module:purge_policies).
        type: bool
        default: true
        aliases: [purge_policy, purge_managed_policies]
      inline_policies:
        description: See O(steady.aws.iam_role#module:inline_policies).
        type: dict
      purge_inline_policies:
        description: See O(steady.aws.iam_role#module:purge_inline_policies).
        type: bool
        default: true
      boundary:
        description: See O(steady.aws.iam_role#module:boundary).
        type: str
        aliases: [boundary_policy_arn]
      max_session_duration:
        description: See O(steady.aws.iam_role#module:max_session_duration).
        type: int
      create_instance_profile:
        description: See O(steady.aws.iam_role#module:create_instance_profile).
        type: bool
        default: false
      delete_instance_profile:
        description: See O(steady.aws.iam_role#module:delete_instance_profile).
        type: bool
        default: false
      tags:
        description: See O(steady.aws.iam_role#module:tags).
        type: dict
        aliases: [resource_tags]
      purge_tags:
        description: See O(steady.aws.iam_role#module:purge_tags).
        type: bool
        default: true
      wait:
        description: See O(steady.aws.iam_role#module:wait).
        type: bool
        default: true
      wait_timeout:
        description: See O(steady.aws.iam_role#module:wait_timeout).
        type: int
        default: 120
      settle_time:
        description: See O(steady.aws.iam_role#module:settle_time).
        type: int
        default: 0
  concurrency:
    description: How many roles to work on at once, from 1 to 10. All of them pause when one is throttled.
    type: int
    default: 8
extends_documentation_fragment:
  - steady.aws.common
  - steady.aws.common.diff
"""

EXAMPLES = r"""
- name: Converge the roles of two services, and retire a third
  steady.aws.iam_roles:
    roles:
      - name: orders
        assume_role_policy_document: "{{ ecs_trust }}"
        managed_policies: [AmazonSQSFullAccess]
      - name: reports
        assume_role_policy_document: "{{ ecs_trust }}"
        tags: {team: data}
      - name: legacy
        state: absent
"""

RETURN = r"""
roles:
  description: A result for each entry, in the order of O(roles).
  returned: unless the task fails as a whole
  type: list
  elements: dict
  contains:
    name:
      description: The role's name.
      type: str
    changed:
      description: Whether this role changed.
      type: bool
    failed:
      description: Whether this role failed.
      type: bool
    msg:
      description: Why it failed.
      type: str
    plan:
      description: This role's writes.
      type: list
      elements: dict
    iam_role:
      description: The role, as RV(steady.aws.iam_role#module:iam_role), unless it failed.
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
error:
  description: AWS's error, with its C(code).
  returned: when AWS caused a failure
  type: dict
"""

from ..module_utils._iam.fleet import converge_fleet
from ..module_utils._task.entry import Entry
from ..module_utils._task.module import run_module
from ..module_utils._task.options import MANAGED_POLICY, OIDC_PROVIDER, ROLE

ENTRY = Entry(
    converge_fleet,
    {
        "roles": {"type": "list", "elements": "dict", "options": ROLE},
        "policies": {"type": "list", "elements": "dict", "options": MANAGED_POLICY},
        "oidc_providers": {"type": "list", "elements": "dict", "options": OIDC_PROVIDER},
        "report_unmanaged": {"type": "bool", "default": False},
        "ignore_unmanaged": {"type": "list", "elements": "str"},
        "concurrency": {"type": "int", "default": 8},
    },
)


def main() -> None:
    run_module(ENTRY)


if __name__ == "__main__":
    main()
