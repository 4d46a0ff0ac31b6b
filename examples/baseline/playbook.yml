---
# ansible-playbook -i accounts.yml playbook.yml
- name: The same audit role in every account
  hosts: accounts
  gather_facts: false
  module_defaults:
    group/steady.aws.aws:
      assume_role:
        role_arn: arn:aws:iam::{{ account_id }}:role/OrganizationAccountAccessRole
        session_name: baseline
      allowed_account_ids: ["{{ account_id }}"]
      guard:
        no_new_administrators: true
        trusted_accounts: ["123456789012"]
  tasks:
    - name: Audit role
      steady.aws.iam_role:
        name: audit
        assume_role_policy_document:
          Version: "2012-10-17"
          Statement:
            - Effect: Allow
              Principal: {AWS: "123456789012"}
              Action: sts:AssumeRole
        managed_policies:
          - arn:aws:iam::aws:policy/SecurityAudit
