---
- name: Test efs_file_system_policy
  module_defaults:
    group/steady.aws.aws: "{{ setup_aws_connection }}"
    aws_call: "{{ setup_aws_connection }}"
  block:
    - name: Create a file system
      aws_call:
        service: efs
        method: create_file_system
      register: efs_file_system_policy_created

    - name: Create a role
      steady.aws.iam_role:
        name: "{{ setup_aws_name }}"
        assume_role_policy_document: "{{ setup_aws_trust }}"
      register: efs_file_system_policy_role

    - name: Preview, apply, and apply again
      steady.aws.efs_file_system_policy:
        file_system_id: "{{ efs_file_system_policy_created.reply.FileSystemId }}"
        policy:
          Version: "2012-10-17"
          Statement:
            - Effect: Allow
              Principal: {AWS: "{{ efs_file_system_policy_role.iam_role.arn }}"}
              Action: elasticfilesystem:ClientMount
      check_mode: "{{ item }}"
      loop: [true, false, false]
      register: efs_file_system_policy_runs

    - name: Only the second run wrote, and it did as the first had planned
      ansible.builtin.assert:
        that:
          - efs_file_system_policy_runs.results | map(attribute='changed') == [true, true, false]
          - efs_file_system_policy_runs.results[0].plan | map(attribute='action') == efs_file_system_policy_runs.results[1].plan | map(attribute='action')
  always:
    - name: Delete the role
      steady.aws.iam_role:
        name: "{{ setup_aws_name }}"
        state: absent
        delete_instance_profile: true

    - name: Delete the file system
      aws_call:
        service: efs
        method: delete_file_system
        params:
          FileSystemId: "{{ efs_file_system_policy_created.reply.FileSystemId }}"
