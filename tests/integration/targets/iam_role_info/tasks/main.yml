---
- name: Test iam_role_info
  module_defaults:
    group/steady.aws.aws: "{{ setup_aws_connection }}"
  block:
    - name: Create a role
      steady.aws.iam_role:
        name: "{{ setup_aws_name }}"
        assume_role_policy_document: "{{ setup_aws_trust }}"
        inline_policies:
          locate:
            Version: "2012-10-17"
            Statement: {Effect: Allow, Action: "s3:GetBucketLocation", Resource: "*"}
      register: iam_role_info_role

    - name: Describe it
      steady.aws.iam_role_info:
        name: "{{ setup_aws_name }}"
      register: iam_role_info_found

    - name: It has the inline document
      ansible.builtin.assert:
        that:
          - iam_role_info_found.iam_roles[0].inline_policy_documents == iam_role_info_role.iam_role.inline_policies
  always:
    - name: Delete the role
      steady.aws.iam_role:
        name: "{{ setup_aws_name }}"
        state: absent
        delete_instance_profile: true
