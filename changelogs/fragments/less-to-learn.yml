minor_changes:
  - >-
    iam_roles - a role or a user waits for the edit of a policy that it holds only where the other order could grant
    more. So fewer policies change in two steps.
  - Messages and reports say ``2 providers (a, b)`` and ``2 keys (a, b)``, as they do for roles and stacks.
bugfixes:
  - >-
    ec2_instance_access - the report's policy has ``iam:GetInstanceProfile`` even where the review was not allowed to
    call it.
