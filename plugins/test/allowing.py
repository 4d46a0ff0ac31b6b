# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
name: allowing
short_description: Tell whether an AWS policy allows a request
version_added: 2.0.0
author: steady.aws maintainers (!UNKNOWN)
description:
  - True if an Allow of the policy matches the request and no Deny does. It makes no call to AWS.
  - It fails when there is no sure answer, as for an unknown condition operator.
positional: action, resource, context, principal
options:
  _input:
    description: A policy, as a mapping or as JSON text.
    type: raw
    required: true
  action:
    description: One action, without wildcards.
    type: str
    required: true
  resource:
    description: The ARN of the resource.
    type: str
    default: "*"
  context:
    description: The request's condition keys, each with a value or a list of values. All others are missing.
    type: dict
  principal:
    description:
      - "The caller, for a trust or resource policy: an ARN, or a pair such as V({Service: ec2.amazonaws.com})."
      - Without it the caller is anonymous.
    type: raw
"""

EXAMPLES = r"""
- name: Check what the application may do
  ansible.builtin.assert:
    that:
      - policy is steady.aws.allowing('s3:GetObject', 'arn:aws:s3:::assets/logo.png', over_tls)
      - policy is not steady.aws.allowing('s3:DeleteBucket', 'arn:aws:s3:::assets', over_tls)
  vars:
    policy: "{{ lookup('file', 'app.json') }}"
    over_tls:
      aws:SecureTransport: true
"""

RETURN = r"""
_value:
  description: Whether the policy, by itself, allows the request.
  type: bool
"""

from collections.abc import Callable

from ..module_utils.access import allows


class TestModule:
    def tests(self) -> dict[str, Callable[..., bool]]:
        return {"allowing": allows}
