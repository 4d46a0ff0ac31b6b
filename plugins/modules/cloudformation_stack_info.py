#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
module: cloudformation_stack_info
short_description: Describe AWS CloudFormation stacks
version_added: 1.0.0
author: steady.aws maintainers (!UNKNOWN)
description:
  - Returns each stack's description, outputs, parameters and tags, and more on request.
options:
  stack_name:
    description: The one stack to describe. Without it, all stacks of the region are described.
    type: str
  all_facts:
    description: Whether to return all that the other flags can, except drift.
    type: bool
    default: false
  stack_resources:
    description: Whether to return the resources.
    type: bool
    default: false
  stack_events:
    description: Whether to return the whole history of events.
    type: bool
    default: false
  stack_template:
    description: Whether to return the template, as it was submitted.
    type: bool
    default: false
  stack_policy:
    description: Whether to return the stack policy.
    type: bool
    default: false
  stack_change_sets:
    description: Whether to return the change sets.
    type: bool
    default: false
  stack_drift:
    description: Whether to run a drift detection, in check mode too, and return its findings. It can take minutes.
    type: bool
    default: false
  reveal_outputs:
    description:
      - Whether to return the true value of an output that is built from a NoEcho parameter, to pass it on.
      - Set the task keyword C(no_log) with this.
    type: bool
    default: false
    version_added: 2.0.0
  wait_timeout:
    description: How many seconds to wait for each drift detection.
    type: int
    default: 600
extends_documentation_fragment:
  - steady.aws.common
"""

EXAMPLES = r"""
- name: Look for changes that were made by hand
  steady.aws.cloudformation_stack_info:
    stack_name: orders
    stack_drift: true
  register: info
  failed_when: info.cloudformation.orders.stack_drift.status != 'IN_SYNC'
"""

RETURN = r"""
cloudformation:
  description: For each stack's name, a mapping with the keys below. Empty when there is no such stack.
  returned: success
  type: dict
  contains:
    stack_description:
      description: What C(DescribeStacks) says, with keys in snake case.
      type: dict
    stack_outputs:
      description: The outputs by name. One that is built from a NoEcho parameter is V(withheld-no-echo).
      type: dict
    stack_parameters:
      description: The parameters by name.
      type: dict
    stack_tags:
      description: The tags.
      type: dict
    stack_resources:
      description: Physical ids by logical id, on request.
      type: dict
    stack_resource_list:
      description: The resources, on request.
      type: list
      elements: dict
    stack_events:
      description: The events, newest first, on request.
      type: list
      elements: dict
    stack_template:
      description: The template, on request. JSON comes as a mapping and YAML as text. NoEcho defaults are withheld.
      type: raw
    stack_policy:
      description: The stack policy, on request.
      type: dict
    stack_change_sets:
      description: The change sets, on request.
      type: list
      elements: dict
    stack_drift:
      description:
        - C(status), C(detection_status), C(detection_status_reason) and C(resources), on request.
        - C(status) is V(DRIFTED), V(IN_SYNC) or, where CloudFormation could not check something, V(UNKNOWN).
      type: dict
error:
  description: AWS's error, with its C(code).
  returned: when AWS caused a failure
  type: dict
"""

from ..module_utils import _startup  # noqa: F401  # pylint: disable=unused-import
from ..module_utils._cloudformation.info import describe_stacks
from ..module_utils._task.entry import EntryPoint
from ..module_utils._task.module import run_module

ENTRY = EntryPoint(
    describe_stacks,
    {
        "stack_name": {"type": "str"},
        "all_facts": {"type": "bool", "default": False},
        "stack_resources": {"type": "bool", "default": False},
        "stack_events": {"type": "bool", "default": False},
        "stack_template": {"type": "bool", "default": False},
        "stack_policy": {"type": "bool", "default": False},
        "stack_change_sets": {"type": "bool", "default": False},
        "stack_drift": {"type": "bool", "default": False},
        "reveal_outputs": {"type": "bool", "default": False},
        "wait_timeout": {"type": "int", "default": 600},
    },
)


def main() -> None:
    run_module(ENTRY)


if __name__ == "__main__":
    main()
