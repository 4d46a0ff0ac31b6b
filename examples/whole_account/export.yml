---
- name: Save the account's roles, users, groups, policies and providers
  hosts: localhost
  gather_facts: false
  vars:
    account_file: "{{ playbook_dir }}/iam.yml"
  tasks:
    - name: Read the account
      steady.aws.iam_export: {}
      register: export

    - name: Write the file
      ansible.builtin.copy:
        content: "{{ export.vars_file }}"
        dest: "{{ account_file }}"
        mode: "0644"
