---
breaking_changes:
  - >-
    Guards now see changes that passed before. These are a tag or a path that a policy tests, a Deny that is removed beside
    another owner's Allow, a role that is given to an instance or to a stack's resource, a service that an existing role
    newly trusts, and a path that more requests can take. Run your playbooks with ``--check`` before you upgrade the
    pipeline, and exempt what is meant.
  - >-
    With a guard, more changes need ``iam:ListRoles`` and ``iam:GetAccountAuthorizationDetails``, such as a new role, or new
    tags, a new path or a new boundary for a role or a user. Allow both.
  - >-
    To lift a role's or a user's Deny or boundary now counts as a gain in the services that have resource policies, even if
    its own policies allow nothing there. Exempt the subject from ``no_new_access`` if that is meant.
  - >-
    More ways to run code as a role count as steps, such as an ECS task or service, a Glue session and a state machine. A
    guard refuses a new path by one of them. Name the roles in ``iam:PassRole``.
  - >-
    The policies of AWS are now read one by one, so paths and ``iam_access_info`` need ``iam:GetPolicy`` and
    ``iam:GetPolicyVersion`` on them.
  - >-
    cloudformation_stack, cloudformation_stacks - A verdict now reads the policy of each bucket, queue, topic, key,
    repository, secret or file system whose policy the stack changes. Allow those reads, or the report says that the change
    was judged from the template alone.
minor_changes:
  - A role that gains now names the untrusted outsiders who may assume it, on the page and in ``access.open_to``.
  - >-
    Where a step names a function or an instance, its role is read, with ``lambda:GetFunctionConfiguration`` or
    ``ec2:DescribeInstances``. Paths that stay uncertain take one line for each source and action.
  - iam_access_info - The page says that service control policies are not counted.
  - A guarded loop of many roles lists the account once, and is several times as fast.
bugfixes:
  - A statement that cannot be parsed no longer hides the paths of its role, or an administrator from ``iam_access_info``.
  - A session tag now counts as unknown, where it counted as absent.
  - Two hosts can no longer get past a guard by each adding half of a path.
  - In a check, later tasks now see the resource policies that a stack would write.
  - A condition that no request can meet, such as a token from before 2020, no longer makes a path.
