# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
name: normalize_policy
short_description: Put an AWS policy into its canonical form
version_added: 1.0.0
author: steady.aws maintainers (!UNKNOWN)
description:
  - Spellings of one policy have one canonical form. Use it to compare or to show policies, not to send them to AWS.
positional: partition
options:
  _input:
    description: A policy, as a mapping or as JSON text.
    type: raw
    required: true
  partition:
    description: The partition of the root ARNs that replace bare account ids among the principals.
    type: str
    default: aws
"""

EXAMPLES = r"""
- name: Show a trust policy without the noise of ordering and case
  ansible.builtin.debug:
    msg: "{{ web.iam_role.assume_role_policy_document | steady.aws.normalize_policy }}"
"""

RETURN = r"""
_value:
  description: The canonical form.
  type: dict
"""

from collections.abc import Callable

from ..module_utils.policy import normalize


class FilterModule:
    def filters(self) -> dict[str, Callable[..., object]]:
        return {"normalize_policy": normalize}
