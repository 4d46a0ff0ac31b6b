# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  region:
    description: The AWS region. Falls back on E(AWS_REGION), E(AWS_DEFAULT_REGION), then the profile. IAM needs none.
    type: str
    aliases: [aws_region]
  profile:
    description:
      - A profile from the AWS configuration files. Falls back on E(AWS_PROFILE), then E(AWS_DEFAULT_PROFILE).
      - A profile and access keys cannot be combined. Either one, given as an option, outranks the environment.
    type: str
    aliases: [aws_profile]
  access_key:
    description: The access key id. Falls back on E(AWS_ACCESS_KEY_ID), then E(AWS_ACCESS_KEY).
    type: str
    aliases: [aws_access_key_id, aws_access_key]
  secret_key:
    description: The secret access key. Falls back on E(AWS_SECRET_ACCESS_KEY), then E(AWS_SECRET_KEY).
    type: str
    aliases: [aws_secret_access_key, aws_secret_key]
  session_token:
    description: The token of temporary keys. Falls back on E(AWS_SESSION_TOKEN), unless both keys are options.
    type: str
    aliases: [aws_session_token]
  endpoint_url:
    description: An endpoint to call in place of AWS's own. Falls back on E(AWS_URL), then E(AWS_ENDPOINT_URL).
    type: str
    aliases: [aws_endpoint_url]
  aws_ca_bundle:
    description: A file of certificate authorities to trust. Falls back on E(AWS_CA_BUNDLE).
    type: path
  validate_certs:
    description: Whether to verify the endpoint's TLS certificate.
    type: bool
    default: true
  aws_config:
    description: Arguments for botocore's C(Config), such as C(proxies) or C(read_timeout). C(retries) is ignored.
    type: dict
  assume_role:
    description:
      - A role to make this task's calls as. Give one mapping, or a list of them to assume each in turn.
      - C(role_arn) is required. The other keys are C(session_name) (default V(steady.aws)), C(external_id),
        C(duration) (seconds), C(policy), C(policy_arns), C(tags) and C(source_identity).
      - The credentials are renewed for as long as the task runs. A role that refuses the caller is tried for
        30 seconds, because it may be new.
    type: raw
  allowed_account_ids:
    description:
      - Fail, before anything is read or written, unless the credentials belong to one of these accounts.
      - A list in C(module_defaults) holds until a block or a task inside it gives its own.
    type: list
    elements: str
  propagation_timeout:
    description: How many seconds to retry a call that AWS refuses because something new has not propagated yet.
    type: int
    default: 120
  guard:
    description:
      - Limits on the access that a change may grant. They are checked before any write, in check mode too.
      - What a change lets somebody reach by a certain path, such as through another role, counts as gained.
      - A change that cannot be judged is refused. A converged task passes, and so does a change that only narrows.
      - Every guard in scope binds the task. Those are its own, the guard of each layer of C(module_defaults), and the
        variable C(steady_aws_guard).
    type: dict
    suboptions:
      no_new_access:
        description: Whether to refuse a change that gains anything.
        type: bool
        default: false
      no_new_administrators:
        description: Whether to refuse a change by which anyone newly is, or can become, an administrator.
        type: bool
        default: false
        version_added: 4.0.0
      within:
        description: A policy, as a mapping or as JSON text. A change that gains anything outside it is refused.
        type: raw
      never:
        description: Actions that no change may gain. Wildcards work.
        type: list
        elements: str
      trusted_accounts:
        description:
          - Account ids. A change is refused that lets in the public, an account other than these and the caller's own,
            or any subject of a shared OpenID Connect provider.
        type: list
        elements: str
      trusted_organizations:
        description:
          - Ids of organizations. A grant passes that is confined to one of them, by its id or by a path in it.
          - With this, O(guard.trusted_accounts) applies even if it is not given.
        type: list
        elements: str
        version_added: 4.0.0
      exempt:
        description: Subjects that this guard spares. Other guards still bind them.
        type: list
        elements: dict
        version_added: 3.0.0
        suboptions:
          subject:
            description: A subject as a refusal names it, such as V(role break-glass). Wildcards work.
            type: str
            required: true
          reason:
            description: Why it is spared. The report prints this.
            type: str
            required: true
          actions:
            description: Spares only the gains of these actions. Wildcards work.
            type: list
            elements: str
            version_added: 4.0.0
          resources:
            description: Spares only the gains on these ARNs. Wildcards and policy variables work.
            type: list
            elements: str
            version_added: 4.0.0
          principals:
            description:
              - Spares only what is granted to these accounts, organizations, ARNs or services.
              - An exemption with any other limit but O(guard.exempt[].until) spares no trust without this one.
            type: list
            elements: str
            version_added: 4.0.0
          condition:
            description: Spares only the gains that are confined by this condition, which is spelt as in a policy.
            type: dict
            version_added: 4.0.0
          until:
            description: The last day on which it holds, in UTC, such as V(2027-06-30).
            type: str
            version_added: 4.0.0
  linked_accounts:
    description:
      - The ARNs of roles to assume for reading other accounts, so that paths are followed into them and out of them.
      - An account is read only when a path enters it or comes from it. A role of the task's own account is ignored.
      - The lists of the task and of all C(module_defaults) around it add up.
    type: list
    elements: str
    version_added: 4.0.0
  ignore_tags:
    description: Patterns of tag keys, such as V(cost:*), that belong to other tools and are never set or removed.
    type: list
    elements: str
attributes:
  check_mode:
    description: Can run in check mode, and then changes nothing.
    support: full
  action_group:
    description: Use C(group/steady.aws.aws) in C(module_defaults) to set options for all of the collection's modules.
    support: full
    membership: [steady.aws.aws]
requirements:
  - python >= 3.10
  - botocore >= 1.31
"""

    DIFF = r"""
options: {}
attributes:
  diff_mode:
    description: With C(--diff), says what access changes, and shows only real differences.
    support: full
"""

    TAGS = r"""
options:
  tags:
    description: The tags. Leave it out to keep them as they are. Values that are not text are spelt as Python does.
    type: dict
    aliases: [resource_tags]
  purge_tags:
    description: Whether to remove the tags that are not in O(tags), when that is given.
    type: bool
    default: true
"""

    WAIT = r"""
options:
  wait:
    description: Whether a task that wrote returns only once reads show the new state.
    type: bool
    default: true
  wait_timeout:
    description: How many seconds O(wait) may take before the task fails.
    type: int
    default: 120
  settle_time:
    description: Seconds to sleep after a write, for modules of other collections that do not retry by themselves.
    type: int
    default: 0
"""

    RESOURCE_POLICY = r"""
options:
  policy:
    description:
      - The policy, as a mapping or as JSON text. Required with O(state=present).
      - With O(state=absent) and O(purge_statements=false), each statement needs only its C(Sid).
    type: raw
  purge_statements:
    description:
      - Whether the task owns the whole policy.
      - With V(false), it owns only the statements whose C(Sid) it gives, and leaves all others as they are.
        O(state=absent) then removes only those. Each statement needs a C(Sid).
    type: bool
    default: true
"""

    HOLDER = r"""
options:
  managed_policies:
    description:
      - Managed policies to attach, by ARN or by name.
      - A name that is not attached yet needs C(iam:ListPolicies). One that could mean two policies is refused.
    type: list
    elements: str
    aliases: [managed_policy]
  inline_policies:
    description:
      - Inline policies by name, each a mapping, JSON text, or V(absent) to remove that one.
      - Where all are V(absent), the other inline policies are left alone.
    type: dict
  purge_inline_policies:
    description: Whether to delete the inline policies that are not in O(inline_policies), when that is given.
    type: bool
    default: true
"""

    LOCKOUT = r"""
options:
  bypass_policy_lockout_safety_check:
    description:
      - Whether to write a policy that keeps the caller from ever changing it again.
      - This only steers the write. It is never a difference, and never shows in a diff.
    type: bool
    default: false
"""
