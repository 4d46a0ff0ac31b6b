ancestor: null
releases:
  1.0.0:
    changes:
      release_summary: The first release. It has been tested on emulators, and not
        yet on AWS.
    fragments:
    - first.yml
    modules:
    - description: Manage an AWS CloudFormation stack
      name: cloudformation_stack
      namespace: ''
    - description: Describe AWS CloudFormation stacks
      name: cloudformation_stack_info
      namespace: ''
    - description: Manage the security groups and instance profile of an AWS EC2 instance
      name: ec2_instance_access
      namespace: ''
    - description: Manage the policy of an AWS EFS file system
      name: efs_file_system_policy
      namespace: ''
    - description: Manage an AWS IAM customer managed policy
      name: iam_managed_policy
      namespace: ''
    - description: Manage an AWS IAM role, with its policies and instance profile
      name: iam_role
      namespace: ''
    - description: Describe AWS IAM roles
      name: iam_role_info
      namespace: ''
    - description: Manage many AWS IAM roles in one task
      name: iam_roles
      namespace: ''
    - description: Manage the policy of an AWS KMS key
      name: kms_key_policy
      namespace: ''
    plugins:
      filter:
      - description: Put an AWS policy into its canonical form
        name: normalize_policy
        namespace: null
      test:
      - description: Tell whether two AWS policies are the same
        name: equivalent_policy
        namespace: null
    release_date: '2026-12-31'
