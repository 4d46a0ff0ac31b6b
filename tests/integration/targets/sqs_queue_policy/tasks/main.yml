---
- name: Test sqs_queue_policy
  module_defaults:
    group/steady.aws.aws: "{{ setup_aws_connection }}"
  block:
    - name: A queue
      steady.aws.cloudformation_stack:
        stack_name: "{{ setup_aws_name }}"
        template_body:
          Resources:
            Holder:
              Type: AWS::SQS::Queue
              Properties:
                QueueName: "{{ setup_aws_name }}"

    - name: The account
      steady.aws.aws_caller_info: {}
      register: sqs_queue_policy_caller

    - name: Preview, apply, and apply again
      steady.aws.sqs_queue_policy:
        queue: "{{ setup_aws_name }}"
        purge_statements: false
        policy:
          Version: "2012-10-17"
          Statement:
            - Sid: Test
              Effect: Allow
              Principal: {AWS: "{{ sqs_queue_policy_caller.account }}"}
              Action: sqs:SendMessage
              Resource: "arn:{{ sqs_queue_policy_caller.partition }}:sqs:*:{{ sqs_queue_policy_caller.account }}:{{ setup_aws_name }}"
      check_mode: "{{ item }}"
      loop: [true, false, false]
      register: sqs_queue_policy_runs

    - name: Only the second run wrote, and it did as the first had planned
      ansible.builtin.assert:
        that:
          - sqs_queue_policy_runs.results | map(attribute='changed') == [true, true, false]
          - sqs_queue_policy_runs.results[0].plan | map(attribute='action') == sqs_queue_policy_runs.results[1].plan | map(attribute='action')
  always:
    - name: Delete the queue
      steady.aws.cloudformation_stack:
        stack_name: "{{ setup_aws_name }}"
        state: absent
