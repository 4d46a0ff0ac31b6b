---
# Options for steady.aws.iam_roles. Text that is marked !unsafe is never templated.
roles:
  - name: web
    assume_role_policy_document:
      Version: "2012-10-17"
      Statement:
        - Effect: Allow
          Principal:
            AWS: arn:aws:iam::123456789012:user/ann
          Action: sts:AssumeRole
    managed_policies:
      - send
    inline_policies: {}
    create_instance_profile: true

policies:
  - name: send
    policy:
      Version: "2012-10-17"
      Statement:
        Effect: Allow
        Action: sqs:SendMessage
        Resource: arn:aws:sqs:us-east-1:123456789012:jobs

oidc_providers:
  - url: https://oidc.example.com
    client_ids:
      - sts.amazonaws.com
    thumbprints:
      - ba5ec80cb368864e1609b8844f82c1e7539d9aaa

users:
  - name: ann
    boundary: arn:aws:iam::aws:policy/PowerUserAccess
    groups:
      - staff
    managed_policies: []
    inline_policies: {}
    tags:
      team: shop

groups:
  - name: staff
    managed_policies:
      - send
    inline_policies:
      no-purge:
        Version: "2012-10-17"
        Statement:
          Effect: Deny
          Action: sqs:PurgeQueue
          Resource: '*'
