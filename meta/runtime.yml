---
requires_ansible: ">=2.19.0"
action_groups:
  aws:
    - aws_caller_info
    - cloudformation_stack
    - cloudformation_stack_info
    - cloudformation_stacks
    - ec2_instance_access
    - ecr_repository_policy
    - efs_file_system_policy
    - iam_access_info
    - iam_export
    - iam_group
    - iam_managed_policy
    - iam_openid_connect_provider
    - iam_policy
    - iam_role
    - iam_role_info
    - iam_roles
    - iam_user
    - kms_key_policy
    - s3_bucket_policy
    - secretsmanager_secret_policy
    - sns_topic_policy
    - sqs_queue_policy
