#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
module: cloudformation_stacks
short_description: Manage many AWS CloudFormation stacks, in the order of their dependencies
version_added: 3.0.0
author: steady.aws maintainers (!UNKNOWN)
description:
  - Does for each entry what M(steady.aws.cloudformation_stack) does. A stack starts as soon as those that it depends
    on have ended, and deletes run in reverse.
  - The order comes from references to outputs, exports and imports, C(Fn::GetStackOutput) and C(depends_on).
  - All stacks are planned and judged before the first write. If one cannot be planned or is refused, none is written.
  - A stack that fails later skips only those that depend on it.
options:
  stacks:
    description:
      - The stacks. Each takes the options of M(steady.aws.cloudformation_stack), apart from the connection's options,
        O(guard) and O(ignore_tags), which are the task's.
      - An entry may also have its own C(region), and C(depends_on) with the names of other entries.
      - A value or a list item in C(template_parameters) may refer to another stack's output. That is a mapping with
        C(stack), C(output) and perhaps C(region). The stack need not be in this list.
      - So may C(role_arn), C(template_bucket), and C(notification_arns) or its items.
      - An output that is built from a secret is passed on without being shown, and only to a NoEcho parameter.
    type: list
    elements: dict
  defaults:
    description:
      - Options for the entries that lack them. C(tags) and C(template_parameters) are merged with an entry's own.
      - A parameter from here goes only to the templates that declare it.
    type: dict
    version_added: 4.0.0
  only:
    description:
      - The names of the stacks to work on. All that they depend on are deployed too. A stack is deleted only if named.
      - To delete a stack, name those that depend on it too.
      - The templates of the others are only read, to see what they export.
    type: list
    elements: str
    version_added: 4.0.0
  state:
    description: The state of the entries that give none.
    type: str
    choices: [present, absent]
    default: present
  concurrency:
    description: How many stacks to work on at once, from 1 to 50. It is also the most calls at a time.
    type: int
    default: 10
  report_unmanaged:
    description: Whether to return RV(unmanaged). It needs C(cloudformation:ListStacks).
    type: bool
    default: false
  ignore_unmanaged:
    description: Patterns of the names that RV(unmanaged) leaves out, such as V(StackSet-*).
    type: list
    elements: str
extends_documentation_fragment:
  - steady.aws.common
  - steady.aws.common.diff
"""

EXAMPLES = r"""
- name: Deploy a network, and then two services side by side. With state absent, this tears them down in reverse.
  steady.aws.cloudformation_stacks:
    state: present
    stacks:
      - stack_name: network
        template: network.yml
      - stack_name: orders
        template: orders.yml
        template_parameters:
          Vpc: {stack: network, output: VpcId}
      - stack_name: reports
        template: reports.yml
        depends_on: [network]

- name: Pass a certificate from another region, and name the stacks that nobody lists
  steady.aws.cloudformation_stacks:
    region: eu-west-1
    stacks:
      - stack_name: certificate
        region: us-east-1
        template: certificate.yml
      - stack_name: site
        template: site.yml
        template_parameters:
          Certificate: {stack: certificate, output: Arn}
    report_unmanaged: true
    ignore_unmanaged: [StackSet-*]
"""

RETURN = r"""
stacks:
  description:
    - A result for each entry, in the order of O(stacks).
    - Beside these keys, it has those that M(steady.aws.cloudformation_stack) returns of a stack, such as
      C(stack_outputs) and C(resource_changes).
  returned: unless the task fails as a whole
  type: list
  elements: dict
  contains:
    name:
      description: The stack's name.
      type: str
    region:
      description: Its region.
      type: str
    changed:
      description: Whether this stack changed.
      type: bool
    failed:
      description: Whether this stack failed, or was skipped because another one did.
      type: bool
    msg:
      description: Why it failed.
      type: str
    skipped:
      description: True if O(only) has left this stack out.
      type: bool
      version_added: 4.0.0
    skipped_for:
      description: The stack whose failure kept this one from starting, such as V(stack network).
      type: str
    plan:
      description: This stack's writes.
      type: list
      elements: dict
unmanaged:
  description: What the entries' regions hold and the task does not list. Without entries, that is the task's region.
  returned: with O(report_unmanaged)
  type: dict
  contains:
    stacks:
      description: Each with C(name), C(arn), C(region) and C(status). Nested stacks are left out.
      type: list
      elements: dict
plan:
  description: The writes in order, each with C(action), C(target), C(reason) and C(applied). Empty when converged.
  returned: unless the task fails as a whole
  type: list
  elements: dict
required_permissions:
  description: The IAM actions that this run needs, sorted.
  returned: unless the task fails as a whole
  type: list
  elements: str
access:
  description: What the changes grant and take away, with C(verdict), C(gained) and C(lost).
  returned: with --diff, a guard or the report
  type: dict
error:
  description: AWS's error, with its C(code).
  returned: when AWS caused a failure
  type: dict
"""

from ..module_utils import _startup  # noqa: F401  # pylint: disable=unused-import
from ..module_utils._kinds.options import STATE
from ..module_utils._task.entry import EntryPoint
from ..module_utils._task.module import run_module
from ..module_utils._task.stacks import converge_listed_stacks

ENTRY = EntryPoint(
    converge_listed_stacks,
    {
        "stacks": {"type": "list", "elements": "dict"},
        "defaults": {"type": "dict"},
        "only": {"type": "list", "elements": "str"},
        **STATE,
        "concurrency": {"type": "int", "default": 10},
        "report_unmanaged": {"type": "bool", "default": False},
        "ignore_unmanaged": {"type": "list", "elements": "str"},
    },
)


def main() -> None:
    run_module(ENTRY)


if __name__ == "__main__":
    main()
