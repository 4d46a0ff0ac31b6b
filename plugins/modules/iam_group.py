#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
module: iam_group
short_description: Manage an AWS IAM group, with its policies and members
version_added: 3.0.0
author: steady.aws maintainers (!UNKNOWN)
description:
  - One task describes the whole group. Only what differs is written, so a converged task needs only read access.
  - An option that is left out leaves that setting alone, and an empty value clears it.
  - A change to its policies is judged for each of its members.
options:
  name:
    description: The group's name.
    type: str
    required: true
    aliases: [group_name]
  path:
    description: The path, V(/) for a new group. Changing it changes the ARN. With O(state=absent), a wrong one fails.
    type: str
    aliases: [prefix, path_prefix]
  state:
    description: With V(absent), the group's members are removed, its policies are detached, and it is deleted.
    type: str
    choices: [present, absent]
    default: present
  users:
    description: The names of the users who are to be in the group. They have to exist.
    type: list
    elements: str
  purge_users:
    description:
      - Whether to remove the members who are not in O(users), when that is given.
      - Without this option, a task that would remove one fails.
    type: bool
  purge_policies:
    description:
      - Whether to detach the policies that are not in O(managed_policies), when that is given.
      - Without this option, a task that would detach one fails.
    type: bool
    aliases: [purge_policy, purge_managed_policies]
extends_documentation_fragment:
  - steady.aws.common
  - steady.aws.common.diff
  - steady.aws.common.holder
  - steady.aws.common.wait
"""

EXAMPLES = r"""
- name: A group with just these members
  steady.aws.iam_group:
    name: backups
    managed_policies: [AWSBackupOperatorAccess]
    users: [backup-agent]

- name: Add one member and leave everything else alone
  steady.aws.iam_group:
    name: backups
    users: [restore-agent]
    purge_users: false
"""

RETURN = r"""
iam_group:
  description: The group, or empty when it is absent. Check mode predicts it, or says V(known-after-apply).
  returned: success
  type: dict
  contains:
    group:
      description: Its C(group_name), C(path), C(arn), C(group_id) and C(create_date).
      type: dict
    users:
      description: Its members, each with C(user_name).
      type: list
      elements: dict
    attached_policies:
      description: The managed policies, each with C(policy_arn) and C(policy_name).
      type: list
      elements: dict
    inline_policies:
      description: The inline policies by name.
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
from ..module_utils._iam.users.resource import GroupResource
from ..module_utils._kinds.iam import GROUP, PURGE_POLICIES_IF_ASKED, PURGE_USERS_IF_ASKED
from ..module_utils._task.entry import EntryPoint, converging
from ..module_utils._task.module import run_module

ENTRY = EntryPoint(
    converging(GroupResource.alone), {**GROUP.options, **PURGE_POLICIES_IF_ASKED, **PURGE_USERS_IF_ASKED}
)


def main() -> None:
    run_module(ENTRY)


if __name__ == "__main__":
    main()
