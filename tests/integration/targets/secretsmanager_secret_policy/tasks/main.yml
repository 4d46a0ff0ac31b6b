---
- name: Test secretsmanager_secret_policy
  module_defaults:
    group/steady.aws.aws: "{{ setup_aws_connection }}"
  block:
    - name: A secret
      steady.aws.cloudformation_stack:
        stack_name: "{{ setup_aws_name }}"
        template_body:
          Resources:
            Holder:
              Type: AWS::SecretsManager::Secret
              Properties:
                Name: "{{ setup_aws_name }}"

    - name: The account
      steady.aws.aws_caller_info: {}
      register: secretsmanager_secret_policy_caller

    - name: Preview, apply, and apply again
      steady.aws.secretsmanager_secret_policy:
        secret: "{{ setup_aws_name }}"
        purge_statements: false
        policy:
          Version: "2012-10-17"
          Statement:
            - Sid: Test
              Effect: Allow
              Principal: {AWS: "{{ secretsmanager_secret_policy_caller.account }}"}
              Action: secretsmanager:DescribeSecret
              Resource: "*"
      check_mode: "{{ item }}"
      loop: [true, false, false]
      register: secretsmanager_secret_policy_runs

    - name: Only the second run wrote, and it did as the first had planned
      ansible.builtin.assert:
        that:
          - secretsmanager_secret_policy_runs.results | map(attribute='changed') == [true, true, false]
          - runs[0].plan | map(attribute='action') == runs[1].plan | map(attribute='action')
      vars:
        runs: "{{ secretsmanager_secret_policy_runs.results }}"
  always:
    - name: Delete the secret
      steady.aws.cloudformation_stack:
        stack_name: "{{ setup_aws_name }}"
        state: absent
