#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
module: iam_user
short_description: Manage an AWS IAM user, with its policies and groups
version_added: 3.0.0
author: steady.aws maintainers (!UNKNOWN)
description:
  - One task describes the whole user. Only what differs is written, so a converged task needs only read access.
  - An option that is left out leaves that setting alone, and an empty value clears it.
  - It creates no password and no access key.
options:
  name:
    description: The user's name.
    type: str
    required: true
    aliases: [user_name]
  path:
    description: The path, V(/) for a new user. Changing it changes the ARN. With O(state=absent), a wrong one fails.
    type: str
    aliases: [prefix, path_prefix]
  state:
    description:
      - With V(absent), the user loses its credentials, policies and groups, and is deleted.
      - The plan lists each password, access key, service credential, SSH key, certificate and MFA device that goes.
    type: str
    choices: [present, absent]
    default: present
  boundary:
    description: The permissions boundary, by ARN or by name. An empty string removes it.
    type: str
    aliases: [boundary_policy_arn, permissions_boundary]
  groups:
    description: The names of the groups that the user is to be in. They have to exist.
    type: list
    elements: str
  purge_policies:
    description:
      - Whether to detach the policies that are not in O(managed_policies), when that is given.
      - Without this option, a task that would detach one fails.
    type: bool
    aliases: [purge_policy, purge_managed_policies]
  purge_groups:
    description: Whether to leave the groups that are not in O(groups), when that is given.
    type: bool
    default: true
extends_documentation_fragment:
  - steady.aws.common
  - steady.aws.common.diff
  - steady.aws.common.holder
  - steady.aws.common.tags
  - steady.aws.common.wait
"""

EXAMPLES = r"""
- name: A user who gets all access from groups
  steady.aws.iam_user:
    name: backup-agent
    groups: [backups]
    managed_policies: []
    inline_policies: {}
    tags: {team: platform}

- name: Remove a user with all its credentials
  steady.aws.iam_user:
    name: old-agent
    state: absent
"""

RETURN = r"""
user:
  description: The user, or empty when it is absent. Check mode predicts it, or says V(known-after-apply).
  returned: success
  type: dict
  contains:
    user_name:
      description: The name.
      type: str
    path:
      description: The path.
      type: str
    arn:
      description: The ARN.
      type: str
    user_id:
      description: The unique id.
      type: str
    create_date:
      description: When it was created, in ISO 8601.
      type: str
    permissions_boundary:
      description: C(permissions_boundary_arn) and C(permissions_boundary_type). Left out where there is none.
      type: dict
    tags:
      description: The tags.
      type: dict
    groups:
      description: The names of its groups.
      type: list
      elements: str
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
from ..module_utils._iam.users.resource import UserResource
from ..module_utils._kinds.iam import PURGE_POLICIES_IF_ASKED, USER
from ..module_utils._task.entry import EntryPoint, converging
from ..module_utils._task.module import run_module

ENTRY = EntryPoint(converging(UserResource.alone), {**USER.options, **PURGE_POLICIES_IF_ASKED})


def main() -> None:
    run_module(ENTRY)


if __name__ == "__main__":
    main()
