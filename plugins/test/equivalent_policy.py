# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
name: equivalent_policy
short_description: Tell whether two AWS policies are the same
version_added: 1.0.0
author: steady.aws maintainers (!UNKNOWN)
description:
  - Uses the comparison of the modules. It ignores spelling, and in doubt says that the policies differ.
positional: other
options:
  _input:
    description: A policy, as a mapping or as JSON text.
    type: raw
    required: true
  other:
    description: The policy to compare it with.
    type: raw
    required: true
"""

EXAMPLES = r"""
- name: Check that nobody has edited the trust policy
  ansible.builtin.assert:
    that: web.iam_role.assume_role_policy_document is steady.aws.equivalent_policy(lookup('file', 'trust.json'))
"""

RETURN = r"""
_value:
  description: Whether they are spellings of one policy.
  type: bool
"""

from collections.abc import Callable

from ..module_utils.policy import equivalent


def equivalent_policy(document: object, other: object) -> bool:
    return equivalent(document, other)


class TestModule:
    def tests(self) -> dict[str, Callable[..., bool]]:
        return {"equivalent_policy": equivalent_policy}
