---
requires_ansible: ">=2.19.0"
action_groups:
  aws:
    - aws_caller_info
    - cloudformation_stack
    - cloudformation_stack_info
    - cloudformation_stacks
    - ec2_instance_access
    - efs_file_system_policy
    - iam_export
    - iam_managed_policy
    - iam_openid_connect_provider
    - iam_role
    - iam_role_info
    - iam_roles
    - kms_key_policy
