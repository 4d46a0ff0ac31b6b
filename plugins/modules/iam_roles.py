#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
module: iam_roles
short_description: Manage many AWS IAM roles, users and groups, with their policies and providers
version_added: 1.0.0
author: steady.aws maintainers (!UNKNOWN)
description:
  - Each entry is planned as its own module plans it. What is not listed is never touched.
  - The entries are read in bulk where that takes fewer calls. That uses C(iam:ListRoles) and
    C(iam:GetAccountAuthorizationDetails). Without them, they are read one by one.
  - All entries are validated, and all plans pass O(guard), before any write. After that, a failure stops only what
    depends on it.
  - Policies and providers are made before the roles that use them, and deleted after them. The roles may trust each
    other, in a circle too.
  - A membership may stand in the user's entry, in the group's, or in both. Entries that disagree on one are refused.
options:
  roles:
    description: The roles.
    type: list
    elements: dict
    suboptions:
      name:
        description: See O(steady.aws.iam_role#module:name).
        type: str
        required: true
        aliases: [role_name]
      state:
        description: See O(steady.aws.iam_role#module:state).
        type: str
        choices: [present, absent]
        default: present
      path:
        description: See O(steady.aws.iam_role#module:path).
        type: str
        aliases: [prefix, path_prefix]
      description:
        description: See O(steady.aws.iam_role#module:description).
        type: str
      assume_role_policy_document:
        description: See O(steady.aws.iam_role#module:assume_role_policy_document).
        type: raw
      managed_policies:
        description: See O(steady.aws.iam_role#module:managed_policies).
        type: list
        elements: str
        aliases: [managed_policy]
      purge_policies:
        description: See O(steady.aws.iam_role#module:purge_policies).
        type: bool
        default: true
        aliases: [purge_policy, purge_managed_policies]
      inline_policies:
        description: See O(steady.aws.iam_role#module:inline_policies).
        type: dict
      purge_inline_policies:
        description: See O(steady.aws.iam_role#module:purge_inline_policies).
        type: bool
        default: true
      boundary:
        description: See O(steady.aws.iam_role#module:boundary).
        type: str
        aliases: [boundary_policy_arn]
      max_session_duration:
        description: See O(steady.aws.iam_role#module:max_session_duration).
        type: int
      instance_profiles:
        description: See O(steady.aws.iam_role#module:instance_profiles).
        type: list
        elements: str
        version_added: 2.0.0
      create_instance_profile:
        description: See O(steady.aws.iam_role#module:create_instance_profile).
        type: bool
        default: false
      delete_instance_profile:
        description: See O(steady.aws.iam_role#module:delete_instance_profile).
        type: bool
        default: false
      tags:
        description: See O(steady.aws.iam_role#module:tags).
        type: dict
        aliases: [resource_tags]
      purge_tags:
        description: See O(steady.aws.iam_role#module:purge_tags).
        type: bool
        default: true
      wait:
        description: See O(steady.aws.iam_role#module:wait).
        type: bool
        default: true
      wait_timeout:
        description: See O(steady.aws.iam_role#module:wait_timeout).
        type: int
        default: 120
      settle_time:
        description: See O(steady.aws.iam_role#module:settle_time).
        type: int
        default: 0
  policies:
    description:
      - Customer managed policies. O(roles) may refer to them by name.
      - One with a description or tags costs a call of its own, because IAM's listing lacks those.
    type: list
    elements: dict
    version_added: 2.0.0
    suboptions:
      name:
        description: See O(steady.aws.iam_managed_policy#module:name).
        type: str
        required: true
        aliases: [policy_name]
      state:
        description: See O(steady.aws.iam_managed_policy#module:state).
        type: str
        choices: [present, absent]
        default: present
      path:
        description: See O(steady.aws.iam_managed_policy#module:path).
        type: str
        aliases: [prefix, path_prefix]
      description:
        description: See O(steady.aws.iam_managed_policy#module:description).
        type: str
        aliases: [policy_description]
      policy:
        description: See O(steady.aws.iam_managed_policy#module:policy).
        type: raw
      make_default:
        description: See O(steady.aws.iam_managed_policy#module:make_default).
        type: bool
        default: true
      only_version:
        description: See O(steady.aws.iam_managed_policy#module:only_version).
        type: bool
        default: false
      tags:
        description: See O(steady.aws.iam_managed_policy#module:tags).
        type: dict
        aliases: [resource_tags]
      purge_tags:
        description: See O(steady.aws.iam_managed_policy#module:purge_tags).
        type: bool
        default: true
      wait:
        description: See O(steady.aws.iam_managed_policy#module:wait).
        type: bool
        default: true
      wait_timeout:
        description: See O(steady.aws.iam_managed_policy#module:wait_timeout).
        type: int
        default: 120
      settle_time:
        description: See O(steady.aws.iam_managed_policy#module:settle_time).
        type: int
        default: 0
  oidc_providers:
    description: OpenID Connect providers.
    type: list
    elements: dict
    version_added: 2.0.0
    suboptions:
      url:
        description: See O(steady.aws.iam_openid_connect_provider#module:url).
        type: str
        required: true
      state:
        description: See O(steady.aws.iam_openid_connect_provider#module:state).
        type: str
        choices: [present, absent]
        default: present
      client_ids:
        description: See O(steady.aws.iam_openid_connect_provider#module:client_ids).
        type: list
        elements: str
      purge_client_ids:
        description: See O(steady.aws.iam_openid_connect_provider#module:purge_client_ids).
        type: bool
        default: true
      thumbprints:
        description: See O(steady.aws.iam_openid_connect_provider#module:thumbprints).
        type: list
        elements: str
      tags:
        description: See O(steady.aws.iam_openid_connect_provider#module:tags).
        type: dict
        aliases: [resource_tags]
      purge_tags:
        description: See O(steady.aws.iam_openid_connect_provider#module:purge_tags).
        type: bool
        default: true
      wait:
        description: See O(steady.aws.iam_openid_connect_provider#module:wait).
        type: bool
        default: true
      wait_timeout:
        description: See O(steady.aws.iam_openid_connect_provider#module:wait_timeout).
        type: int
        default: 120
      settle_time:
        description: See O(steady.aws.iam_openid_connect_provider#module:settle_time).
        type: int
        default: 0
  users:
    description: The users.
    type: list
    elements: dict
    version_added: 3.0.0
    suboptions:
      name:
        description: See O(steady.aws.iam_user#module:name).
        type: str
        required: true
        aliases: [user_name]
      state:
        description: See O(steady.aws.iam_user#module:state).
        type: str
        choices: [present, absent]
        default: present
      path:
        description: See O(steady.aws.iam_user#module:path).
        type: str
        aliases: [prefix, path_prefix]
      managed_policies:
        description: See O(steady.aws.iam_user#module:managed_policies).
        type: list
        elements: str
        aliases: [managed_policy]
      purge_policies:
        description: See O(steady.aws.iam_role#module:purge_policies).
        type: bool
        default: true
        aliases: [purge_policy, purge_managed_policies]
      inline_policies:
        description: See O(steady.aws.iam_user#module:inline_policies).
        type: dict
      purge_inline_policies:
        description: See O(steady.aws.iam_user#module:purge_inline_policies).
        type: bool
        default: true
      wait:
        description: See O(steady.aws.iam_user#module:wait).
        type: bool
        default: true
      wait_timeout:
        description: See O(steady.aws.iam_user#module:wait_timeout).
        type: int
        default: 120
      settle_time:
        description: See O(steady.aws.iam_user#module:settle_time).
        type: int
        default: 0
      boundary:
        description: See O(steady.aws.iam_user#module:boundary).
        type: str
        aliases: [boundary_policy_arn, permissions_boundary]
      groups:
        description: See O(steady.aws.iam_user#module:groups).
        type: list
        elements: str
      purge_groups:
        description: See O(steady.aws.iam_user#module:purge_groups).
        type: bool
        default: true
      tags:
        description: See O(steady.aws.iam_user#module:tags).
        type: dict
        aliases: [resource_tags]
      purge_tags:
        description: See O(steady.aws.iam_user#module:purge_tags).
        type: bool
        default: true
  groups:
    description: The groups.
    type: list
    elements: dict
    version_added: 3.0.0
    suboptions:
      name:
        description: See O(steady.aws.iam_group#module:name).
        type: str
        required: true
        aliases: [group_name]
      state:
        description: See O(steady.aws.iam_group#module:state).
        type: str
        choices: [present, absent]
        default: present
      path:
        description: See O(steady.aws.iam_group#module:path).
        type: str
        aliases: [prefix, path_prefix]
      managed_policies:
        description: See O(steady.aws.iam_group#module:managed_policies).
        type: list
        elements: str
        aliases: [managed_policy]
      purge_policies:
        description: See O(steady.aws.iam_role#module:purge_policies).
        type: bool
        default: true
        aliases: [purge_policy, purge_managed_policies]
      inline_policies:
        description: See O(steady.aws.iam_group#module:inline_policies).
        type: dict
      purge_inline_policies:
        description: See O(steady.aws.iam_group#module:purge_inline_policies).
        type: bool
        default: true
      wait:
        description: See O(steady.aws.iam_group#module:wait).
        type: bool
        default: true
      wait_timeout:
        description: See O(steady.aws.iam_group#module:wait_timeout).
        type: int
        default: 120
      settle_time:
        description: See O(steady.aws.iam_group#module:settle_time).
        type: int
        default: 0
      users:
        description: See O(steady.aws.iam_group#module:users).
        type: list
        elements: str
      purge_users:
        description: Whether to remove the members who are not in O(groups[].users), when that is given.
        type: bool
        default: true
  report_unmanaged:
    description:
      - Whether to return RV(unmanaged). It needs the two bulk reads and C(iam:ListOpenIDConnectProviders).
      - A caller who may not call C(iam:ListSAMLProviders) gets a warning, and all the rest.
    type: bool
    default: false
    version_added: 2.0.0
  ignore_unmanaged:
    description: Patterns of what RV(unmanaged) leaves out. They match the name, V(cdk-*), or path and name, V(/ops/*).
    type: list
    elements: str
    version_added: 2.0.0
  concurrency:
    description: How many entries to work on at once, from 1 to 10. All of them pause when one is throttled.
    type: int
    default: 8
extends_documentation_fragment:
  - steady.aws.common
  - steady.aws.common.diff
"""

EXAMPLES = r"""
- name: Converge the roles of two services, and retire a third
  steady.aws.iam_roles:
    roles:
      - name: orders
        assume_role_policy_document: "{{ ecs_trust }}"
        managed_policies: [AmazonSQSFullAccess]
      - name: reports
        assume_role_policy_document: "{{ ecs_trust }}"
        tags: {team: data}
      - name: legacy
        state: absent

- name: Converge all that roles need, and name what else the account holds
  steady.aws.iam_roles:
    roles:
      - name: orders
        assume_role_policy_document: "{{ ecs_trust }}"
        managed_policies: [read-orders]
    policies:
      - name: read-orders
        policy: "{{ lookup('ansible.builtin.file', 'read-orders.json') }}"
    oidc_providers:
      - url: token.actions.githubusercontent.com
        client_ids: [sts.amazonaws.com]
    report_unmanaged: true
    ignore_unmanaged: [cdk-*]
"""

RETURN = r"""
roles:
  description: A result for each entry, in the order of O(roles).
  returned: unless the task fails as a whole
  type: list
  elements: dict
  contains:
    name:
      description: The role's name.
      type: str
    changed:
      description: Whether this role changed.
      type: bool
    failed:
      description: Whether this role failed.
      type: bool
    msg:
      description: Why it failed.
      type: str
    skipped_for:
      description: The entry whose failure kept this one from starting, such as V(policy read-orders).
      type: str
      version_added: 3.0.0
    plan:
      description: This role's writes.
      type: list
      elements: dict
    iam_role:
      description: The role, as RV(steady.aws.iam_role#module:iam_role), unless it failed.
      type: dict
policies:
  description:
    - The same for each entry of O(policies), with C(policy) in place of C(iam_role).
    - Its C(description) and C(tags) may be left out, unless the entry gives one of them.
  returned: unless the task fails as a whole
  type: list
  elements: dict
  version_added: 2.0.0
oidc_providers:
  description: The same for each entry of O(oidc_providers), with C(provider) in place of C(iam_role).
  returned: unless the task fails as a whole
  type: list
  elements: dict
  version_added: 2.0.0
users:
  description: The same for each entry of O(users), with C(user) in place of C(iam_role).
  returned: unless the task fails as a whole
  type: list
  elements: dict
  version_added: 3.0.0
groups:
  description: The same for each entry of O(groups), with C(iam_group) in place of C(iam_role).
  returned: unless the task fails as a whole
  type: list
  elements: dict
  version_added: 3.0.0
unmanaged:
  description: What the account holds and the task does not list, without service-linked and AWS-reserved roles.
  returned: with O(report_unmanaged)
  type: dict
  version_added: 2.0.0
  contains:
    holdings:
      description:
        - The policies, groups and boundaries that a listed role, user or group holds, and that no entry decides on.
        - Each with C(holder), C(type), C(name) and C(arn). The report leaves out what another task manages.
      type: list
      elements: dict
      version_added: 4.0.0
    roles:
      description:
        - Each with C(name), C(arn) and C(last_used), which is null where IAM has no use on record.
        - C(holds) names its policies, and C(administrator) says whether they allow all of IAM.
      type: list
      elements: dict
    policies:
      description: Each with C(name), C(arn) and C(attachment_count).
      type: list
      elements: dict
    oidc_providers:
      description: Each with C(name) and C(arn).
      type: list
      elements: dict
    users:
      description: Each with C(name), C(arn) and C(created), and with C(holds) and C(administrator) as for a role.
      type: list
      elements: dict
      version_added: 3.0.0
    groups:
      description: Each with C(name), C(arn) and C(created).
      type: list
      elements: dict
      version_added: 3.0.0
    saml_providers:
      description: Each with C(name) and C(arn).
      type: list
      elements: dict
      version_added: 3.0.0
plan:
  description: The writes in order, each with C(action), C(target), C(reason) and C(applied). Empty when converged.
  returned: unless the options are refused
  type: list
  elements: dict
required_permissions:
  description: The IAM actions that this run needs, sorted.
  returned: unless the options are refused
  type: list
  elements: str
access:
  description: The C(verdict) on the change, and what is C(gained) and C(lost), each with an C(example) request.
  returned: with C(--diff), a guard or the report
  type: dict
  version_added: 2.0.0
error:
  description: AWS's error, with its C(code).
  returned: when AWS caused a failure
  type: dict
"""

from ..module_utils import _startup  # noqa: F401  # pylint: disable=unused-import
from ..module_utils._iam.fleet import converge_fleet
from ..module_utils._kinds.iam import GROUP, OIDC_PROVIDER, POLICY, ROLE, USER
from ..module_utils._task.entry import EntryPoint
from ..module_utils._task.module import run_module

ENTRY = EntryPoint(
    converge_fleet,
    {
        "roles": {"type": "list", "elements": "dict", "options": ROLE.options},
        "policies": {"type": "list", "elements": "dict", "options": POLICY.options},
        "oidc_providers": {"type": "list", "elements": "dict", "options": OIDC_PROVIDER.options},
        "users": {"type": "list", "elements": "dict", "options": USER.options},
        "groups": {"type": "list", "elements": "dict", "options": GROUP.options},
        "report_unmanaged": {"type": "bool", "default": False},
        "ignore_unmanaged": {"type": "list", "elements": "str"},
        "concurrency": {"type": "int", "default": 8},
    },
)


def main() -> None:
    run_module(ENTRY)


if __name__ == "__main__":
    main()
