#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
module: iam_openid_connect_provider
short_description: Manage an AWS IAM OpenID Connect provider
version_added: 2.0.0
author: steady.aws maintainers (!UNKNOWN)
description:
  - A provider lets roles trust an outside issuer of tokens, such as GitHub Actions or an EKS cluster.
  - It grants nothing by itself. The trust policies of the roles that name it do.
options:
  url:
    description: The issuer's URL, with or without C(https://).
    type: str
    required: true
  state:
    description: With V(absent), the provider is deleted, and roles that trust it can no longer be assumed through it.
    type: str
    choices: [present, absent]
    default: present
  client_ids:
    description: The audiences that tokens may have, such as V(sts.amazonaws.com). Leave it out to keep them.
    type: list
    elements: str
  purge_client_ids:
    description: Whether to remove the client ids that are not in O(client_ids), when that is given.
    type: bool
    default: true
  thumbprints:
    description: SHA-1 thumbprints of the issuer's certificates. Without any, AWS fills one in, which is no difference.
    type: list
    elements: str
extends_documentation_fragment:
  - steady.aws.common
  - steady.aws.common.diff
  - steady.aws.common.tags
  - steady.aws.common.wait
"""

EXAMPLES = r"""
- name: Let GitHub Actions log in
  steady.aws.iam_openid_connect_provider:
    url: token.actions.githubusercontent.com
    client_ids: [sts.amazonaws.com]
  register: github
"""

RETURN = r"""
provider:
  description: The provider, or empty when it is absent. Check mode predicts it.
  returned: success
  type: dict
  contains:
    arn:
      description: The ARN, for C(Principal.Federated).
      type: str
    url:
      description: The URL, with C(https://).
      type: str
    issuer:
      description: The URL as condition keys spell it, before C(:sub) or C(:aud).
      type: str
    client_ids:
      description: The client ids, sorted.
      type: list
      elements: str
    thumbprints:
      description: The thumbprints.
      type: list
      elements: str
    tags:
      description: The tags.
      type: dict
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
error:
  description: AWS's error, with its C(code).
  returned: when AWS caused a failure
  type: dict
"""

from ..module_utils import _startup  # noqa: F401  # pylint: disable=unused-import
from ..module_utils._iam.provider import OidcProviderResource
from ..module_utils._kinds.iam import OIDC_PROVIDER
from ..module_utils._task.entry import EntryPoint, converging
from ..module_utils._task.module import run_module

ENTRY = EntryPoint(converging(OidcProviderResource), OIDC_PROVIDER.options)


def main() -> None:
    run_module(ENTRY)


if __name__ == "__main__":
    main()
