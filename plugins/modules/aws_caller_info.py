#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
module: aws_caller_info
short_description: Tell which AWS account and identity a task runs as
version_added: 2.0.0
author: steady.aws maintainers (!UNKNOWN)
description:
  - Describes the caller, after O(assume_role). It needs no permission.
options: {}
extends_documentation_fragment:
  - steady.aws.common
"""

EXAMPLES = r"""
- name: Find out the account, for ARNs in later tasks
  steady.aws.aws_caller_info: {}
  register: caller
"""

RETURN = r"""
account:
  description: The account's id.
  returned: success
  type: str
arn:
  description: The caller's ARN.
  returned: success
  type: str
partition:
  description: The partition, such as V(aws) or V(aws-us-gov).
  returned: success
  type: str
user_id:
  description: The caller's unique id.
  returned: success
  type: str
error:
  description: AWS's error, with its C(code).
  returned: when AWS caused a failure
  type: dict
"""

from ..module_utils import _startup  # noqa: F401  # pylint: disable=unused-import
from ..module_utils._task.caller import describe_caller
from ..module_utils._task.entry import EntryPoint
from ..module_utils._task.module import run_module

ENTRY = EntryPoint(describe_caller, {})


def main() -> None:
    run_module(ENTRY)


if __name__ == "__main__":
    main()
