---
breaking_changes:
  - >-
    iam_user, iam_group - A task that would remove a member or a managed policy now fails, unless it gives
    ``purge_users`` or ``purge_policies``. To keep purging, set the option to true. To only add, as amazon.aws does, set
    it to false. ``iam_role`` and the entries of ``iam_roles`` are unchanged.
  - >-
    A variable whose name is a near miss of one of the collection's, such as ``steady_aws_aproved_plan``, now fails the
    task. So does one that is set as an environment variable where it has to be Ansible's, or the other way round.
    Correct the name or, if the variable is your own, rename it.
  - >-
    A task now fails if ``module_defaults`` give amazon.aws a profile, keys or a region, and the task gets none of these.
    It also fails if amazon.aws gets a profile or keys, and the task only a region. Give the same options to ``group/steady.aws.aws``.
  - >-
    iam_role, iam_user, iam_group, iam_roles - Where no safe order of the writes is found, the task is now refused. Split
    it in two. First take away what is to go and add the new Denys, then grant what is new. Where several entries change
    one user's access, allow ``iam:GetPolicy`` and ``iam:GetPolicyVersion``.
  - >-
    iam_role, iam_user, iam_group, iam_roles - A task that needs the inline policy ``steady.aws-interim`` and may not
    write it now fails before it changes any access. Allow what ``required_permissions`` lists.
  - >-
    cloudformation_stack, cloudformation_stacks - Under an approved plan, a change to a resource that holds data is now
    refused if neither run could check it for replacement. Allow ``cloudformation:DescribeType`` and
    ``cloudformation:GetTemplate`` in the review, or ``cloudformation:CreateChangeSet`` in the real run.
  - >-
    cloudformation_stack, cloudformation_stacks - More edits count as a replacement, such as a new type for a table's key
    or a new version of a search domain. ``fail_on_replacement`` stops them, and so does a plan that did not show them.
    Review such an update again.
  - >-
    No write starts once ansible-playbook has ended, in an ``async`` task too. If a playbook leaves a task with
    ``poll=0`` running, wait for it with ``async_status``.
  - >-
    A task that has waited for another host's turn now fails, where it went on without its turn. It waits for 30 minutes,
    or for ``wait_timeout`` if that is longer. Use ``throttle`` or ``serial`` for longer queues.
  - >-
    A resource policy's task now fails if its ARN or URL is in an account outside ``allowed_account_ids``. Add that account
    to the list.
  - >-
    s3_bucket_policy - A policy with a ``CanonicalUser`` is now refused, since it differed in every run. Give the
    principal's ARN under ``AWS``.
  - >-
    Of a policy that the run does not write, ``access`` and the report now show only the keys of conditions. Read the
    values with ``iam_role_info`` or ``iam_export``.
minor_changes:
  - >-
    cloudformation_stack - Each entry of ``resource_changes`` has ``replaced_by``, and the line of a replacement starts
    with those properties. Harmless edits, such as a database's ``MultiAZ``, no longer count as possible replacements.
  - cloudformation_stacks, iam_roles - An entry's failure is shown at once. Stacks that are awaited are named every 30 s.
  - An action that AWS does not have, in a guard or in ``iam_access_info``, gets a warning with the nearest one.
  - A no-break space or a curly quote that spoils a policy or a template is named.
  - A check warns if it may not look up what a task refers to.
bugfixes:
  - >-
    Drift detection now names a stack or resource that CloudFormation could not check, and the exit status is 11. A drifted
    resource counts even if its stack is ``IN_SYNC``, and a detection that is already running is waited for.
  - sqs_queue_policy - A queue that the caller may not look up is no longer taken for a missing one.
  - sqs_queue_policy, kms_key_policy - Every form of a queue's URL, and a key's ARN, now give the region.
  - >-
    s3_bucket_policy, secretsmanager_secret_policy - A Deny with ``NotPrincipal`` is a lockout for a caller that has a
    permissions boundary. A Deny that cannot be analysed gets a warning.
  - >-
    s3_bucket_policy - A refusal by Block Public Access, or over a deleted role in another owner's statement, now gives
    that cause.
  - ecr_repository_policy - ``Principal not found`` is now retried.
  - iam_access_info - A bucket of another account now gives an uncertain answer.
  - iam_user - More than ten groups are refused before any call.
  - cloudformation_stack - A review of a delete no longer takes the task's ordinary parameters for secrets.
  - cloudformation_stacks - An importer in ``ROLLBACK_COMPLETE`` is deleted before the stack that it imports from.
  - >-
    A reply that is garbled or lacks a field, and a stack in an unfamiliar status, now fail the task with that cause.
  - The report's file keeps its mode, and a link or a pipe stays one.
security_fixes:
  - >-
    cloudformation_stacks - A secret that one entry passes to another could appear in a failure's message, if AWS quoted a
    piece of the value. It is now masked.
  - >-
    A NoEcho value in a condition of a role's policy could appear in the report of another run that changed that role.
