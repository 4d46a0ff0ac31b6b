#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
module: iam_export
short_description: Export AWS IAM roles, users, groups, policies and OpenID Connect providers
version_added: 2.0.0
author: steady.aws maintainers (!UNKNOWN)
description:
  - Reads an account, and returns it in the shape that M(steady.aws.iam_roles) takes. It writes nothing.
  - Defaults, service-linked roles and AWS-reserved roles are left out. It warns of what could not be built again.
  - The policies, providers and groups that an exported role or user has come with it, whatever their names.
options:
  path_prefix:
    description: Export only what is under this path. Missing slashes at either end are added.
    type: str
    aliases: [path, prefix]
  names:
    description: Export only what matches one of these patterns, such as V(app-*). Case is ignored.
    type: list
    elements: str
  exclude:
    description:
      - Leave out what matches one of these patterns, such as V(cdk-*) or V(/ops/*), even if something exported uses it.
      - They are the same as those of O(steady.aws.iam_roles#module:ignore_unmanaged).
    type: list
    elements: str
    version_added: 4.0.0
extends_documentation_fragment:
  - steady.aws.common
"""

EXAMPLES = r"""
- name: Read the roles of the applications
  steady.aws.iam_export:
    path_prefix: /apps/
  register: export

- name: Save them, for include_vars
  ansible.builtin.copy:
    content: "{{ export.vars_file }}"
    dest: iam.yml
    mode: "0644"
"""

RETURN = r"""
roles:
  description: Entries for O(steady.aws.iam_roles#module:roles), by name.
  returned: success
  type: list
  elements: dict
policies:
  description: Entries for O(steady.aws.iam_roles#module:policies), by name.
  returned: success
  type: list
  elements: dict
oidc_providers:
  description: Entries for O(steady.aws.iam_roles#module:oidc_providers), by URL.
  returned: success
  type: list
  elements: dict
users:
  description: Entries for O(steady.aws.iam_roles#module:users), by name. Credentials are not read.
  returned: success
  type: list
  elements: dict
  version_added: 3.0.0
groups:
  description: Entries for O(steady.aws.iam_roles#module:groups), by name. A membership stands in the user's entry.
  returned: success
  type: list
  elements: dict
  version_added: 3.0.0
vars_file:
  description: Those lists as YAML text. Unlike with C(to_nice_yaml), text from AWS is never read back as Jinja2.
  returned: success
  type: str
error:
  description: AWS's error, with its C(code).
  returned: when AWS caused a failure
  type: dict
"""

from ..module_utils import _startup  # noqa: F401  # pylint: disable=unused-import
from ..module_utils._iam.export.account import export_account
from ..module_utils._task.entry import EntryPoint
from ..module_utils._task.module import run_module

ENTRY = EntryPoint(
    export_account,
    {
        "path_prefix": {"type": "str", "aliases": ["path", "prefix"]},
        "names": {"type": "list", "elements": "str"},
        "exclude": {"type": "list", "elements": "str"},
    },
)


def main() -> None:
    run_module(ENTRY)


if __name__ == "__main__":
    main()
