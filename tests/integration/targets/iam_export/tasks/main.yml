---
- name: Test iam_export
  module_defaults:
    group/steady.aws.aws: "{{ setup_aws_connection }}"
  block:
    - name: Create a role
      steady.aws.iam_role:
        name: "{{ setup_aws_name }}"
        assume_role_policy_document: "{{ setup_aws_trust }}"

    - name: Export it
      steady.aws.iam_export:
        names: ["{{ setup_aws_name }}"]
      register: iam_export_found

    - name: Feed it back
      steady.aws.iam_roles:
        roles: "{{ iam_export_found.roles }}"
      register: iam_export_again
      failed_when: iam_export_again is changed or iam_export_again.roles | length != 1
  always:
    - name: Delete the role
      steady.aws.iam_role:
        name: "{{ setup_aws_name }}"
        state: absent
