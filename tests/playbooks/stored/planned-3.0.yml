---
- name: What plan-format-2.json is the plan of
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Stack
      steady.aws.cloudformation_stack:
        stack_name: shop
        template_body:
          Resources:
            Queue: {Type: AWS::SQS::Queue, Properties: {QueueName: jobs}}
          Outputs:
            Arn: {Value: {Fn::GetAtt: [Queue, Arn]}}
        tags: {team: shop}
      register: shop

    - name: Policy, provider, group, user and role
      steady.aws.iam_roles:
        oidc_providers:
          - {url: oidc.example.com, client_ids: [sts.amazonaws.com]}
        policies:
          - name: send
            policy:
              Version: "2012-10-17"
              Statement: {Effect: Allow, Action: sqs:SendMessage, Resource: "{{ shop.stack_outputs.Arn }}"}
        groups:
          - name: staff
            managed_policies: [send]
            users: [ann]
        users:
          - name: ann
            boundary: arn:aws:iam::aws:policy/PowerUserAccess
            tags: {team: shop}
        roles:
          - name: web
            assume_role_policy_document:
              Version: "2012-10-17"
              Statement: {Effect: Allow, Action: sts:AssumeRole, Principal: {AWS: "arn:aws:iam::123456789012:user/ann"}}
            managed_policies: [send]
            create_instance_profile: true

    - name: An edit of what an earlier task makes
      steady.aws.iam_group:
        name: staff
        inline_policies:
          no-purge:
            Version: "2012-10-17"
            Statement: {Effect: Deny, Action: sqs:PurgeQueue, Resource: "*"}

    - name: One statement of a bucket's policy
      steady.aws.s3_bucket_policy:
        bucket: assets
        purge_statements: false
        policy:
          Version: "2012-10-17"
          Statement:
            - Sid: WebReads
              Effect: Allow
              Principal: {AWS: "arn:aws:iam::123456789012:role/web"}
              Action: s3:GetObject
              Resource: arn:aws:s3:::assets/*
