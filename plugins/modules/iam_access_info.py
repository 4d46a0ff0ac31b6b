#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
module: iam_access_info
short_description: Say who can make a request in an AWS account, or become an administrator
version_added: 3.0.0
author: steady.aws maintainers (!UNKNOWN)
description:
  - Lists each role, user and outsider who can make a request, directly or by a path through other roles and users.
  - Without O(action), it lists who is, or can become, an administrator. That is all of IAM on every resource.
  - With O(linked_accounts), paths are followed into those accounts and out of them. It fails if one cannot be read.
  - It writes nothing. In a check, it answers for the account as the earlier tasks would leave it.
options:
  action:
    description:
      - An action, such as V(s3:GetObject). With wildcards, such as V(s3:Put*), any matching action counts.
      - V(*) stands for all the actions of the service of O(resource).
    type: str
  principal:
    description:
      - A role or a user, as V(web), V(role web) or an ARN, which may be in a linked account.
      - RV(principals) then has only this one, if it can.
      - Without O(action), RV(principal) says what it can do and become.
    type: str
    version_added: 4.0.0
  resource:
    description:
      - The ARN that the request is made on. With wildcards, any matching resource counts, and by default any at all.
      - The resource's own policy counts for a bucket, queue, topic, repository, secret, key, file system or role.
    type: str
  trusted_accounts:
    description:
      - The accounts, beside the task's own, whose callers are left out of RV(outsiders).
      - By default, those that every guard in scope with C(trusted_accounts) trusts.
    type: list
    elements: str
extends_documentation_fragment:
  - steady.aws.common
"""

EXAMPLES = r"""
- name: Who can read the logs?
  steady.aws.iam_access_info:
    action: s3:GetObject
    resource: arn:aws:s3:::logs/*
  register: readers

- name: Who is, or can become, an administrator?
  steady.aws.iam_access_info:
    trusted_accounts: ["222222222222"]
  register: administrators

- name: What can the deployer do and become, here and in production?
  steady.aws.iam_access_info:
    principal: role deployer
    linked_accounts: ["arn:aws:iam::222222222222:role/audit"]
  register: deployer
"""

RETURN = r"""
principals:
  description: Who can do it. Outsiders come first, then those who are certain, then those with the shortest path.
  returned: success
  type: list
  elements: dict
  contains:
    arn:
      description: The ARN. For an outsider, it is the principal as the policy spells it, which can be V(*).
      type: str
    name:
      description: What the report calls it, such as V(role web) or V(account 999999999999).
      type: str
    type:
      description: V(role), V(user) or V(outsider). An outsider is any caller from outside the account, trusted or not.
      type: str
    certain:
      description: False if it rests on something that IAM cannot show, such as an existing function or a bucket's tags.
      type: bool
    path:
      description:
        - The steps that it takes first. Empty if it can make the request as it is.
        - Each has C(to), C(arn), C(actions), C(policy) and C(condition), and C(needs) if it is uncertain.
      type: list
      elements: dict
    policy:
      description: The policy that allows the request, at the end of the path.
      type: str
    condition:
      description: The condition under which that policy allows it. An external id is withheld.
      type: dict
    denied_when:
      description: The conditions of the Denys that the request has to avoid.
      type: list
      elements: dict
    last_used:
      description:
        - When the role was last used, or the user's password or one of its access keys, in ISO 8601.
        - Null if IAM has no use on record. Left out for an outsider.
      type: str
    holds:
      description: The names of its policies. Left out for an outsider.
      type: list
      elements: str
principal:
  description: What one role or user can do and become.
  returned: with O(principal) and without O(action)
  type: dict
  version_added: 4.0.0
  contains:
    arn:
      description: Its ARN.
      type: str
    name:
      description: What the report calls it.
      type: str
    administrator:
      description: Whether it is one as it is.
      type: bool
    holds:
      description: The names of its policies.
      type: list
      elements: str
    can:
      description: What they allow, widest first. The entries are those of a task's C(access.gained).
      type: list
      elements: dict
    reason:
      description: Why it may be able to do more than that. Left out if there is no doubt.
      type: str
    becomes:
      description:
        - Each role and user that it can become, with the same keys, and with C(certain) and C(path).
        - An administrator stands for all others in its account.
      type: list
      elements: dict
outsiders:
  description: Who can enter which role from outside O(trusted_accounts), by the rules of the guard of that name.
  returned: success
  type: list
  elements: dict
  contains:
    arn:
      description: The principal as the role's trust policy spells it.
      type: str
    name:
      description: What the report calls it.
      type: str
    condition:
      description: The trust's condition. An external id is withheld.
      type: dict
    role:
      description: The ARN of the role.
      type: str
    role_name:
      description: Its name.
      type: str
    last_used:
      description: When the role was last used, in ISO 8601. Null if IAM has no use on record.
      type: str
error:
  description: AWS's error, with its C(code).
  returned: when AWS caused a failure
  type: dict
"""

from ..module_utils import _startup  # noqa: F401  # pylint: disable=unused-import
from ..module_utils._audit.task import audit_access
from ..module_utils._task.entry import EntryPoint
from ..module_utils._task.module import run_module

ENTRY = EntryPoint(
    audit_access,
    {
        "action": {"type": "str"},
        "resource": {"type": "str"},
        "principal": {"type": "str"},
        "trusted_accounts": {"type": "list", "elements": "str"},
    },
)


def main() -> None:
    run_module(ENTRY)


if __name__ == "__main__":
    main()
