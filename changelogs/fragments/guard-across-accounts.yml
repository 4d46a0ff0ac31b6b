---
major_changes:
  - >-
    The guard has ``no_new_administrators`` and ``trusted_organizations``. An exemption can be limited by ``actions``,
    ``resources``, ``principals``, ``condition`` and ``until``, and a refusal ends with the narrowest one that would pass it.
  - With ``linked_accounts``, paths, guards, the approved plan and ``iam_access_info`` cross into other accounts.
breaking_changes:
  - >-
    ``trusted_accounts`` now refuses a grant to a service that acts for a whole organization, by ``aws:SourceOrgID`` or
    ``aws:SourceOrgPaths``. Add that organization to ``trusted_organizations``.
  - >-
    The exemption of a group now also covers what its members gain through it. To keep the members guarded, limit the
    exemption with ``actions``.
  - >-
    iam_roles - ``report_unmanaged`` now also reports each policy, group or boundary of a listed principal that no task
    manages, which ``STEADY_AWS_FAIL_ON_UNMANAGED`` counts. List it in the entry, or add its name to ``ignore_unmanaged``.
  - >-
    In the report's JSON, each of a judgement's ``exemptions`` is now a mapping. A script that reads one finds the text
    under ``reason``.
minor_changes:
  - With ``STEADY_AWS_REQUIRE_PLAN=true``, or ``require_plan`` in ansible.cfg, no task writes without an approved plan.
  - The page of a review, and the report of the run that applies it, name the plan by the start of its checksum.
  - A new permission to assume a role in an account that is not linked is under "Not covered".
  - A task with several refusals gives each a line.
  - iam_access_info - It takes ``principal``, and wildcards in ``action``. On the page, people who share a path share a line.
