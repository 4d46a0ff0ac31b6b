#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
module: ec2_instance_access
short_description: Manage the security groups and instance profile of an AWS EC2 instance
version_added: 1.0.0
author: steady.aws maintainers (!UNKNOWN)
description:
  - Changes only what differs. An instance, group or profile that has just been created is retried.
  - A running instance has its profile replaced in one step, and is never without one. EC2 cannot do that for a
    stopped instance, so there the new profile is checked with C(iam:GetInstanceProfile) before the old one goes.
options:
  instance_id:
    description: The instance's id.
    type: str
    required: true
  security_groups:
    description: Group ids, or names within the instance's VPC. Leave it out to keep the groups as they are.
    type: list
    elements: str
  purge_security_groups:
    description: Whether to remove the groups that are not in O(security_groups), when that is given.
    type: bool
    default: true
  network_interface_id:
    description: The interface whose groups are meant, if not the primary one.
    type: str
  instance_profile:
    description: The instance profile, by name or by ARN. An empty string removes it. Leave it out to keep it.
    type: str
extends_documentation_fragment:
  - steady.aws.common
  - steady.aws.common.diff
  - steady.aws.common.wait
"""

EXAMPLES = r"""
- name: Give an instance its groups and its role
  steady.aws.ec2_instance_access:
    instance_id: i-0123456789abcdef0
    security_groups: [web, sg-0123456789abcdef0]
    instance_profile: web
"""

RETURN = r"""
instance:
  description: The instance's access settings.
  returned: success
  type: dict
  contains:
    instance_id:
      description: The instance's id.
      type: str
    network_interface_id:
      description: The interface that the groups belong to.
      type: str
    security_groups:
      description: The ids of its groups, sorted.
      type: list
      elements: str
    instance_profile:
      description: The profile's ARN, or an empty string.
      type: str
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
from ..module_utils._ec2.instance import InstanceAccessResource
from ..module_utils._kinds.instance import INSTANCE
from ..module_utils._task.entry import EntryPoint, converging
from ..module_utils._task.module import run_module

ENTRY = EntryPoint(converging(InstanceAccessResource), INSTANCE.options)


def main() -> None:
    run_module(ENTRY)


if __name__ == "__main__":
    main()
