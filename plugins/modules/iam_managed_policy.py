#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
module: iam_managed_policy
short_description: Manage an AWS IAM customer managed policy
version_added: 1.0.0
author: steady.aws maintainers (!UNKNOWN)
description:
  - A new version is made only when the document's meaning changes. If an older version has that meaning, it is reused.
  - At IAM's limit of five versions, the oldest one that is not the default is deleted.
options:
  name:
    description: The policy's name.
    type: str
    required: true
    aliases: [policy_name]
  state:
    description: With V(absent), the policy is detached everywhere and deleted. One that is a boundary is refused.
    type: str
    choices: [present, absent]
    default: present
  path:
    description:
      - The path, V(/) for a new policy. IAM cannot change it, so a different one fails the task.
      - Without it, a policy that is not at V(/) is found with C(iam:ListPolicies).
    type: str
    aliases: [prefix, path_prefix]
  description:
    description: The description. IAM cannot change it, so a different one fails the task.
    type: str
    aliases: [policy_description]
  policy:
    description: The document, as a mapping or as JSON text. Needed only to create.
    type: raw
  make_default:
    description: Whether the version that holds O(policy) is to be the one in force.
    type: bool
    default: true
  only_version:
    description: Whether to delete all versions but the default and the one that holds O(policy).
    type: bool
    default: false
extends_documentation_fragment:
  - steady.aws.common
  - steady.aws.common.diff
  - steady.aws.common.tags
  - steady.aws.common.wait
"""

EXAMPLES = r"""
- name: A policy for several roles to share
  steady.aws.iam_managed_policy:
    name: read-assets
    policy:
      Version: "2012-10-17"
      Statement:
        - Effect: Allow
          Action: s3:GetObject
          Resource: arn:aws:s3:::assets/*
  register: read_assets
"""

RETURN = r"""
policy:
  description: The policy, or empty when it is absent. Check mode predicts it, or says V(known-after-apply).
  returned: success
  type: dict
  contains:
    policy_name:
      description: The name.
      type: str
    path:
      description: The path.
      type: str
    arn:
      description: The ARN.
      type: str
    policy_id:
      description: The unique id.
      type: str
    description:
      description: The description, or an empty string.
      type: str
    default_version_id:
      description: The version in force.
      type: str
    document:
      description: The document of that version.
      type: dict
    attachment_count:
      description: How many roles, users and groups have it attached.
      type: int
    permissions_boundary_usage_count:
      description: How many roles and users have it as their boundary.
      type: int
    is_attachable:
      description: Whether it can be attached.
      type: bool
    create_date:
      description: When it was created, in ISO 8601.
      type: str
    update_date:
      description: When its newest version was made, in ISO 8601.
      type: str
    tags:
      description: The tags.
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
from ..module_utils._iam.policy.resource import ManagedPolicyResource
from ..module_utils._kinds.iam import POLICY
from ..module_utils._task.entry import EntryPoint, converging
from ..module_utils._task.module import run_module

ENTRY = EntryPoint(converging(ManagedPolicyResource.alone), POLICY.options)


def main() -> None:
    run_module(ENTRY)


if __name__ == "__main__":
    main()
