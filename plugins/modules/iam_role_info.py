#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
module: iam_role_info
short_description: Describe AWS IAM roles
version_added: 1.0.0
author: steady.aws maintainers (!UNKNOWN)
description:
  - Returns one role, the roles under a path, or all roles, with their policies and instance profiles.
options:
  name:
    description: The one role to describe.
    type: str
    aliases: [role_name]
  path_prefix:
    description: Describe the roles under this path. Missing slashes at either end are added.
    type: str
    aliases: [path, prefix]
extends_documentation_fragment:
  - steady.aws.common
"""

EXAMPLES = r"""
- name: Describe the roles under /apps/
  steady.aws.iam_role_info:
    path_prefix: /apps/
  register: apps
"""

RETURN = r"""
iam_roles:
  description: The roles. Empty when there is none.
  returned: success
  type: list
  elements: dict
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
    managed_policies:
      description: The managed policies, each with C(policy_arn) and C(policy_name).
      type: list
      elements: dict
    inline_policies:
      description: The names of the inline policies.
      type: list
      elements: str
    inline_policy_documents:
      description: The inline documents by name.
      type: dict
    instance_profiles:
      description: The profiles that hold the role, as IAM describes them, with keys in snake case.
      type: list
      elements: dict
error:
  description: AWS's error, with its C(code).
  returned: when AWS caused a failure
  type: dict
"""

from ..module_utils import _startup  # noqa: F401  # pylint: disable=unused-import
from ..module_utils._iam.role.info import describe_roles
from ..module_utils._task.entry import EntryPoint
from ..module_utils._task.module import run_module

ENTRY = EntryPoint(
    describe_roles,
    {
        "name": {"type": "str", "aliases": ["role_name"]},
        "path_prefix": {"type": "str", "aliases": ["path", "prefix"]},
    },
    rules={"mutually_exclusive": [["name", "path_prefix"]]},
)


def main() -> None:
    run_module(ENTRY)


if __name__ == "__main__":
    main()
