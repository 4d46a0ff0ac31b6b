---
- name: Test ecr_repository_policy
  module_defaults:
    group/steady.aws.aws: "{{ setup_aws_connection }}"
  block:
    - name: A repository
      steady.aws.cloudformation_stack:
        stack_name: "{{ setup_aws_name }}"
        template_body:
          Resources:
            Holder:
              Type: AWS::ECR::Repository
              Properties:
                RepositoryName: "{{ setup_aws_name }}"

    - name: The account
      steady.aws.aws_caller_info: {}
      register: ecr_repository_policy_caller

    - name: Preview, apply, and apply again
      steady.aws.ecr_repository_policy:
        repository: "{{ setup_aws_name }}"
        purge_statements: false
        policy:
          Version: "2012-10-17"
          Statement:
            - Sid: Test
              Effect: Allow
              Principal: {AWS: "{{ ecr_repository_policy_caller.account }}"}
              Action: ecr:BatchGetImage
      check_mode: "{{ item }}"
      loop: [true, false, false]
      register: ecr_repository_policy_runs

    - name: Only the second run wrote, and it did as the first had planned
      ansible.builtin.assert:
        that:
          - ecr_repository_policy_runs.results | map(attribute='changed') == [true, true, false]
          - ecr_repository_policy_runs.results[0].plan | map(attribute='action') == ecr_repository_policy_runs.results[1].plan | map(attribute='action')
  always:
    - name: Delete the repository
      steady.aws.cloudformation_stack:
        stack_name: "{{ setup_aws_name }}"
        state: absent
