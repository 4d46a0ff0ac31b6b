breaking_changes:
  - >-
    cloudformation_stack, cloudformation_stack_info - an output that is built from a NoEcho parameter is
    ``withheld-no-echo`` instead of ``****``, and no module takes that as input. To pass one on, set
    ``reveal_outputs: true``. Change any comparison with ``****``.
  - >-
    cloudformation_stack - in check mode, an output that the update may change is ``known-after-apply``. Guard a task
    that needs the real value with ``when: not ansible_check_mode``.
  - >-
    cloudformation_stack - a stack is updated when the SSM parameter behind a reference without a version, or the stack
    behind ``Fn::GetStackOutput``, is newer. Allow ``ssm:GetParameters``. To hold a value, put its version in the
    reference.
  - >-
    cloudformation_stack - YAML aliases and merge keys are refused in check mode too, as CloudFormation refuses them.
    Write the repeated part out.
  - >-
    cloudformation_stack - ``resource_changes`` leaves out nested stacks in which nothing changes, and ``undetermined``
    is empty for what reading now decides. Drop any filter or assertion that expects those entries.
minor_changes:
  - >-
    cloudformation_stack - nested stacks, AWS's own transforms, secret references, and edits that CloudFormation ignores
    are decided by reading. Allow ``s3:GetObject`` on the children's templates.
  - >-
    cloudformation_stack - add ``update_no_echo``, ``reveal_outputs``, ``force_update``, ``rollback_triggers``,
    ``rollback_monitoring_time``, ``cancel_on_timeout`` and ``import_existing_resources``.
  - cloudformation_stack - with ``preview``, ``--diff`` says what is added, changed, replaced and removed.
  - cloudformation_stack - ``create_changeset`` warns that nothing was deployed.
  - cloudformation_stack_info - add ``reveal_outputs``.
  - >-
    cloudformation_stack_info - the template and resources of a stack with outputs are read, where that is allowed, to
    find the NoEcho values of its nested stacks. ``reveal_outputs: true`` saves those calls.
bugfixes:
  - cloudformation_stack - ids, ARNs and outputs that share text with a NoEcho value are no longer altered.
  - cloudformation_stack - concurrent runs no longer delete each other's change set.
  - cloudformation_stack - a failed validation or transform, and an export in use, are given as the cause.
  - cloudformation_stack - a refused ``create_changeset`` is no change, and its clean-up is in ``plan``.
  - cloudformation_stack - termination protection comes back when the delete that it was lifted for is refused.
  - cloudformation_stack - JSON with trailing commas and YAML in flow style are accepted.
  - cloudformation_stack - a parameter that ends in a line break, and an octal default, are no longer a difference.
  - cloudformation_stack - ``template_bucket`` may be in another region, and tags that start with ``aws:`` are not sent.
security_fixes:
  - >-
    cloudformation_stack, cloudformation_stack_info - a NoEcho value no longer shows through ``Fn::ForEach``, a
    ``GetAtt``, a nested stack, a quoted or folded default, a list's item, base64 or its ``?`` read-back.
