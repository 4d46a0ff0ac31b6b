---
- name: Keep the account as the file says
  hosts: localhost
  gather_facts: false
  vars:
    account_file: "{{ playbook_dir }}/iam.yml"
  tasks:
    - name: Load the file
      ansible.builtin.include_vars:
        file: "{{ account_file }}"
        name: account

    - name: Roles, users, groups, policies and providers
      steady.aws.iam_roles:
        roles: "{{ account.roles }}"
        policies: "{{ account.policies }}"
        oidc_providers: "{{ account.oidc_providers }}"
        users: "{{ account.users | default([]) }}"
        groups: "{{ account.groups | default([]) }}"
        report_unmanaged: true
