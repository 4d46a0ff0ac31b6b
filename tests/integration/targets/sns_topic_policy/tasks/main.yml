---
- name: Test sns_topic_policy
  module_defaults:
    group/steady.aws.aws: "{{ setup_aws_connection }}"
  block:
    - name: A topic
      steady.aws.cloudformation_stack:
        stack_name: "{{ setup_aws_name }}"
        template_body:
          Resources:
            Holder:
              Type: AWS::SNS::Topic
              Properties:
                TopicName: "{{ setup_aws_name }}"
      register: sns_topic_policy_holder

    - name: The account
      steady.aws.aws_caller_info: {}
      register: sns_topic_policy_caller

    - name: Preview, apply, and apply again
      steady.aws.sns_topic_policy:
        topic: "{{ setup_aws_name }}"
        purge_statements: false
        policy:
          Version: "2012-10-17"
          Statement:
            - Sid: Test
              Effect: Allow
              Principal: {AWS: "{{ sns_topic_policy_caller.account }}"}
              Action: sns:Publish
              Resource: "{{ sns_topic_policy_holder.stack_resources[0].physical_resource_id }}"
      check_mode: "{{ item }}"
      loop: [true, false, false]
      register: sns_topic_policy_runs

    - name: Only the second run wrote, and it did as the first had planned
      ansible.builtin.assert:
        that:
          - sns_topic_policy_runs.results | map(attribute='changed') == [true, true, false]
          - sns_topic_policy_runs.results[0].plan | map(attribute='action') == sns_topic_policy_runs.results[1].plan | map(attribute='action')
  always:
    - name: Delete the topic
      steady.aws.cloudformation_stack:
        stack_name: "{{ setup_aws_name }}"
        state: absent
