# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
name: access_change
short_description: Tell what a change to an AWS policy grants and takes away
version_added: 2.0.0
author: steady.aws maintainers (!UNKNOWN)
description:
  - Compares two identity, trust or resource policies by the requests that they allow. It makes no call to AWS.
  - It never says V(same) or V(narrower) of a change that widens. When it cannot decide, it says V(unknown).
positional: after
options:
  _input:
    description: The policy before the change, as a mapping or as JSON text. An empty one allows nothing.
    type: raw
    required: true
  after:
    description: The policy after the change.
    type: raw
    required: true
"""

EXAMPLES = r"""
- name: Check that the new policy grants nothing new
  ansible.builtin.assert:
    that: change.verdict in ['same', 'narrower']
    fail_msg: "{{ change.gained }}"
  vars:
    change: "{{ lookup('file', 'old.json') | steady.aws.access_change(lookup('file', 'new.json')) }}"
"""

RETURN = r"""
_value:
  description: What changes.
  type: dict
  contains:
    verdict:
      description: V(same), V(narrower), V(wider), V(mixed) or V(unknown).
      type: str
    gained:
      description:
        - What only the new policy allows, widest first.
        - Each entry has C(actions), C(resources), C(principals), C(condition) and an C(example) request.
      type: list
      elements: dict
    lost:
      description: What only the old policy allows, in the same form.
      type: list
      elements: dict
    reason:
      description: Why something could not be decided. It is absent otherwise.
      type: str
"""

from collections.abc import Callable

from ..module_utils.access import compare


class FilterModule:
    def filters(self) -> dict[str, Callable[..., object]]:
        return {"access_change": compare}
