---
# Options for steady.aws.iam_roles. Text that is marked !unsafe is never templated.
roles:
  - name: Role0
    path: /ops/deep/
    assume_role_policy_document:
      Version: "2012-10-17"
      Statement:
        - Effect: Allow
          Principal:
            AWS:
              - arn:aws:iam::123456789012:role/ops/deep/Role0
              - arn:aws:iam::123456789012:role/ops/deep/Role3
              - arn:aws:iam::123456789012:root
          Action: sts:AssumeRole
    managed_policies:
      - "007"
      - arn:aws:iam::aws:policy/AmazonS3ReadOnlyAccess
    inline_policies:
      a:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action:
              - sqs:*
            Resource: !unsafe "arn:aws:sqs:*:*:{{x}}"
      'on':
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action:
              - sqs:*
            Resource: !unsafe "arn:aws:sqs:*:*:{{x}}"

  - name: Role1
    description: 'null'
    assume_role_policy_document:
      Version: "2012-10-17"
      Statement:
        - Effect: Allow
          Principal:
            AWS:
              - arn:aws:iam::123456789012:role/Role1
              - arn:aws:iam::123456789012:role/ops/deep/Role3
              - arn:aws:iam::123456789012:root
          Action: sts:AssumeRole
    managed_policies:
      - arn:aws:iam::aws:policy/AmazonS3ReadOnlyAccess
      - arn:aws:iam::aws:policy/ReadOnlyAccess
      - arn:aws:iam::aws:policy/service-role/AmazonSNSRole
    inline_policies:
      'on':
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action:
              - sqs:*
            Resource: !unsafe "arn:aws:sqs:*:*:{{x}}"
    instance_profiles:
      - Role1-hosts

  - name: Role2
    path: /apps/
    assume_role_policy_document:
      Version: "2012-10-17"
      Statement:
        - Effect: Allow
          Principal:
            Federated: arn:aws:iam::123456789012:oidc-provider/token.actions.githubusercontent.com
          Action: sts:AssumeRoleWithWebIdentity
          Condition:
            StringLike:
              token.actions.githubusercontent.com:sub: repo:o/r:*
    managed_policies:
      - arn:aws:iam::aws:policy/AmazonS3ReadOnlyAccess
      - arn:aws:iam::aws:policy/ReadOnlyAccess
    inline_policies:
      "1":
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: s3:GetObject
            Resource: arn:aws:s3:::a/${aws:username}/*
    tags:
      "1": "1e3"

  - name: Role3
    path: /ops/deep/
    assume_role_policy_document:
      Version: "2012-10-17"
      Statement:
        - Effect: Allow
          Principal:
            Service: ec2.amazonaws.com
          Action: sts:AssumeRole
    managed_policies:
      - p2
      - arn:aws:iam::aws:policy/AmazonS3ReadOnlyAccess
      - arn:aws:iam::aws:policy/ReadOnlyAccess
      - arn:aws:iam::aws:policy/service-role/AmazonSNSRole
    inline_policies:
      "1":
        Version: "2012-10-17"
        Statement:
          - Effect: Deny
            Action:
              - iam:*
              - sts:*
            Resource: '*'
    create_instance_profile: true
    instance_profiles:
      - Role3-hosts
    tags:
      cost:centre: "2024-01-02"

policies:
  - name: "007"
    description: "0123"
    policy:
      Version: "2012-10-17"
      Statement:
        - Effect: Allow
          Action: s3:GetObject
          Resource: arn:aws:s3:::a/${aws:username}/*
    tags:
      "1": "1e3"
      '=': "1:30"
      "y": "0o17"

  - name: p2
    policy:
      Version: "2012-10-17"
      Statement:
        - Effect: Allow
          Action: s3:GetObject
          Resource: arn:aws:s3:::a/${aws:username}/*

  - name: ReadOnlyAccess
    description: 'null'
    policy:
      Version: "2012-10-17"
      Statement:
        - Effect: Allow
          Action: sns:*
          Resource: '*'

oidc_providers:
  - url: https://oidc.example.com/id/AB12/
    client_ids: []
    thumbprints:
      - "1111111111111111111111111111111111111111"

  - url: https://token.actions.githubusercontent.com
    client_ids:
      - sts.amazonaws.com
    thumbprints:
      - dd9c65dd99f49e3d0ff1d11acfec9a125a40b770
    tags:
      '=': "1:30"
      cost:centre: "2024-01-02"
