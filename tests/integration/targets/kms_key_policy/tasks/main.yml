---
- name: Test kms_key_policy
  module_defaults:
    group/steady.aws.aws: "{{ setup_aws_connection }}"
    aws_call: "{{ setup_aws_connection }}"
  block:
    - name: Create a key
      aws_call:
        service: kms
        method: create_key
      register: kms_key_policy_key

    - name: Create a role
      steady.aws.iam_role:
        name: "{{ setup_aws_name }}"
        assume_role_policy_document: "{{ setup_aws_trust }}"
      register: kms_key_policy_role

    - name: Preview, apply, and apply again
      steady.aws.kms_key_policy:
        key_id: "{{ kms_key_policy_key.reply.KeyMetadata.KeyId }}"
        policy:
          Version: "2012-10-17"
          Statement:
            - Effect: Allow
              Principal: {AWS: "{{ kms_key_policy_key.reply.KeyMetadata.AWSAccountId }}"}
              Action: kms:*
              Resource: "*"
            - Effect: Allow
              Principal: {AWS: "{{ kms_key_policy_role.iam_role.arn }}"}
              Action: kms:Decrypt
              Resource: "*"
      check_mode: "{{ item }}"
      loop: [true, false, false]
      register: kms_key_policy_runs

    - name: Only the second run wrote, and it did as the first had planned
      ansible.builtin.assert:
        that:
          - kms_key_policy_runs.results | map(attribute='changed') == [true, true, false]
          - kms_key_policy_runs.results[0].plan | map(attribute='action') == kms_key_policy_runs.results[1].plan | map(attribute='action')
  always:
    - name: Delete the role
      steady.aws.iam_role:
        name: "{{ setup_aws_name }}"
        state: absent
        delete_instance_profile: true

    - name: Delete the key
      aws_call:
        service: kms
        method: schedule_key_deletion
        params:
          KeyId: "{{ kms_key_policy_key.reply.KeyMetadata.KeyId }}"
          PendingWindowInDays: 7
