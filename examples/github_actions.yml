---
- name: A role for GitHub Actions to deploy with, and no stored keys
  hosts: localhost
  gather_facts: false
  vars:
    subject: repo:example/shop:ref:refs/heads/main
    bucket_actions: [s3:GetObject, s3:PutObject]
  tasks:
    - name: Let GitHub log in
      steady.aws.iam_openid_connect_provider:
        url: token.actions.githubusercontent.com
        client_ids: [sts.amazonaws.com]
      register: github

    - name: Deploy role
      steady.aws.iam_role:
        name: deploy
        assume_role_policy_document:
          Version: "2012-10-17"
          Statement:
            - Effect: Allow
              Principal: {Federated: "{{ github.provider.arn }}"}
              Action: sts:AssumeRoleWithWebIdentity
              Condition:
                StringEquals: {token.actions.githubusercontent.com:aud: sts.amazonaws.com}
                StringLike: {token.actions.githubusercontent.com:sub: "{{ subject }}"}
        inline_policies:
          site:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: "{{ bucket_actions }}"
                Resource: arn:aws:s3:::shop-site/*
