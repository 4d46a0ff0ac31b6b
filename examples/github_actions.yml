---
- name: Roles for GitHub Actions, and no stored keys
  hosts: localhost
  gather_facts: false
  vars:
    # An older repository is named OWNER/REPO in its tokens, and one made since 15 July 2026 OWNER@ID/REPO@ID.
    # With your ids in place of the wildcards, nobody can take over the names.
    repositories: ["repo:example/shop", "repo:example@*/shop@*"]
    on_push: "{{ repositories | product([':ref:refs/heads/main']) | map('join') }}"
    on_pull_request: "{{ repositories | product([':pull_request']) | map('join') }}"
    in_production: "{{ repositories | product([':environment:production']) | map('join') }}"
    subject: "{{ on_push }}"
    bucket_actions: [s3:GetObject, s3:PutObject]
  tasks:
    - name: Let GitHub log in
      steady.aws.iam_openid_connect_provider:
        url: token.actions.githubusercontent.com
        client_ids: [sts.amazonaws.com]
      register: github

    - name: A role that deploys the site, on a push to main
      steady.aws.iam_role:
        name: deploy
        assume_role_policy_document: &trust
          Version: "2012-10-17"
          Statement:
            - Effect: Allow
              Principal: {Federated: "{{ github.provider.arn }}"}
              Action: sts:AssumeRoleWithWebIdentity
              Condition:
                StringEquals: {token.actions.githubusercontent.com:aud: sts.amazonaws.com}
                StringLike: {token.actions.githubusercontent.com:sub: "{{ allowed }}"}
        inline_policies:
          site:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: "{{ bucket_actions }}"
                Resource: arn:aws:s3:::shop-site/*
      vars:
        allowed: "{{ subject }}"

    # The next two are READ_ONLY_ROLE and DEPLOY_ROLE in the workflows of docs/guides/pipeline.md.
    - name: A role that reviews, on a pull request, on a push to main and every night
      steady.aws.iam_role:
        name: review
        assume_role_policy_document: *trust
        inline_policies:
          read: &read
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action:
                  - iam:Get*
                  - iam:List*
                  - cloudformation:BatchDescribe*
                  - cloudformation:Describe*
                  - cloudformation:Detect*
                  - cloudformation:Get*
                  - cloudformation:List*
                Resource: "*"
      vars:
        allowed: "{{ on_pull_request + on_push }}"

    - name: A role that applies an approved plan. Add the report's maintenance policy to it.
      steady.aws.iam_role:
        name: apply
        assume_role_policy_document: *trust
        inline_policies: {read: *read}
        purge_inline_policies: false
      vars:
        allowed: "{{ in_production }}"
