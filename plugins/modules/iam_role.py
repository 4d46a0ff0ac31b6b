#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
module: iam_role
short_description: Manage an AWS IAM role, with its policies and instance profile
version_added: 1.0.0
author: steady.aws maintainers (!UNKNOWN)
description:
  - One task describes the whole role. Only what differs is written, so a converged task needs only read access.
  - An option that is left out leaves that setting alone, and an empty value clears it.
  - Restrictions come first and a wider trust last, so a failed run grants nothing that the task does not.
options:
  name:
    description: The role's name.
    type: str
    required: true
    aliases: [role_name]
  state:
    description: With V(absent), the role's policies are detached, it leaves its instance profiles, and it is deleted.
    type: str
    choices: [present, absent]
    default: present
  path:
    description: The path, V(/) for a new role. A different one fails the task, with O(state=absent) too.
    type: str
    aliases: [prefix, path_prefix]
  description:
    description: Up to 1,000 Latin-1 characters.
    type: str
  assume_role_policy_document:
    description: The trust policy, as a mapping or as JSON text. Needed only to create. It may name the role itself.
    type: raw
  boundary:
    description: The permissions boundary, by ARN or by name. An empty string removes it.
    type: str
    aliases: [boundary_policy_arn]
  max_session_duration:
    description: The longest session in seconds, from 3600 to 43200.
    type: int
  instance_profiles:
    description:
      - Instance profiles with other names that are to hold the role. They are created if need be.
      - The role leaves those that are not listed, apart from the one with its own name. They are not deleted.
    type: list
    elements: str
    version_added: 2.0.0
  purge_policies:
    description: Whether to detach the policies that are not in O(managed_policies), when that is given.
    type: bool
    default: true
    aliases: [purge_policy, purge_managed_policies]
  create_instance_profile:
    description: Whether an instance profile with the role's name is to hold the role. Another role's is never taken.
    type: bool
    default: false
  delete_instance_profile:
    description:
      - With O(state=absent), whether to delete the profile with the role's name, and those in O(instance_profiles).
      - One that holds another role is kept.
    type: bool
    default: false
extends_documentation_fragment:
  - steady.aws.common
  - steady.aws.common.diff
  - steady.aws.common.holder
  - steady.aws.common.tags
  - steady.aws.common.wait
"""

EXAMPLES = r"""
- name: A whole role in one task
  steady.aws.iam_role:
    name: web
    assume_role_policy_document:
      Version: "2012-10-17"
      Statement:
        - Effect: Allow
          Principal: {Service: ec2.amazonaws.com}
          Action: sts:AssumeRole
    managed_policies: [AmazonSSMManagedInstanceCore]
    inline_policies:
      assets: "{{ lookup('ansible.builtin.file', 'read-assets.json') }}"
    create_instance_profile: true
    tags: {team: storefront}

- name: Add one tag and leave everything else alone
  steady.aws.iam_role:
    name: web
    tags: {tier: public}
    purge_tags: false

- name: Remove the role and its instance profile
  steady.aws.iam_role:
    name: web
    state: absent
    delete_instance_profile: true
"""

RETURN = r"""
iam_role:
  description: The role, or empty when it is absent. Check mode predicts it, or says V(known-after-apply).
  returned: success
  type: dict
  contains:
    role_name:
      description: The name.
      type: str
    path:
      description: The path.
      type: str
    arn:
      description: The ARN.
      type: str
    role_id:
      description: The unique id.
      type: str
    create_date:
      description: When it was created, in ISO 8601.
      type: str
    description:
      description: The description. Left out where there is none.
      type: str
    max_session_duration:
      description: The longest session, in seconds.
      type: int
    assume_role_policy_document:
      description: The trust policy, with AWS's own keys. It can be given back to the option of that name.
      type: dict
    assume_role_policy_document_raw:
      description: The same document, under the second name that amazon.aws has for it.
      type: dict
    permissions_boundary:
      description: C(permissions_boundary_arn) and C(permissions_boundary_type). Left out where there is none.
      type: dict
    role_last_used:
      description: C(last_used_date) and C(region), or empty.
      type: dict
    tags:
      description: The tags.
      type: dict
    attached_policies:
      description: The managed policies, each with C(policy_arn) and C(policy_name).
      type: list
      elements: dict
    inline_policies:
      description: The inline documents by name, when O(inline_policies) is given.
      type: dict
    instance_profiles:
      description: C(instance_profile_name) and C(arn) of each that the task asks for, with O(instance_profiles).
      type: list
      elements: dict
      version_added: 2.0.0
    instance_profile:
      description: C(instance_profile_name) and C(arn), with O(create_instance_profile).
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
from ..module_utils._iam.role.resource import RoleResource
from ..module_utils._kinds.iam import ROLE
from ..module_utils._task.entry import EntryPoint, converging
from ..module_utils._task.module import run_module

ENTRY = EntryPoint(converging(RoleResource.alone), ROLE.options)


def main() -> None:
    run_module(ENTRY)


if __name__ == "__main__":
    main()
