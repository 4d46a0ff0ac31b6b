---
- name: Test cloudformation_stack_info
  module_defaults:
    group/steady.aws.aws: "{{ setup_aws_connection }}"
  block:
    - name: Create a stack
      steady.aws.cloudformation_stack:
        stack_name: "{{ setup_aws_name }}"
        template_body:
          Resources:
            Queue: {Type: AWS::SQS::Queue}
          Outputs:
            Url:
              Value: {Ref: Queue}

    - name: Describe it
      steady.aws.cloudformation_stack_info:
        stack_name: "{{ setup_aws_name }}"
        all_facts: true
      register: cloudformation_stack_info_found

    - name: It has the queue
      ansible.builtin.assert:
        that:
          - cloudformation_stack_info_found.cloudformation[setup_aws_name].stack_resources | list == ['Queue']
  always:
    - name: Delete the stack
      steady.aws.cloudformation_stack:
        stack_name: "{{ setup_aws_name }}"
        state: absent
