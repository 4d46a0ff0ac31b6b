---
- name: Test cloudformation_stack
  module_defaults:
    group/steady.aws.aws: "{{ setup_aws_connection }}"
  block:
    - name: Preview, apply, and apply again
      steady.aws.cloudformation_stack:
        stack_name: "{{ setup_aws_name }}"
        template_body:
          Resources:
            Queue: {Type: AWS::SQS::Queue}
          Outputs:
            Url:
              Value: {Ref: Queue}
      check_mode: "{{ item }}"
      loop: [true, false, false]
      register: cloudformation_stack_runs

    - name: Only the second run wrote, and it did as the first had planned
      ansible.builtin.assert:
        that:
          - cloudformation_stack_runs.results | map(attribute='changed') == [true, true, false]
          - cloudformation_stack_runs.results[0].plan | map(attribute='action') == cloudformation_stack_runs.results[1].plan | map(attribute='action')
          - cloudformation_stack_runs.results[2].stack_outputs.Url is search(setup_aws_name)
  always:
    - name: Delete the stack
      steady.aws.cloudformation_stack:
        stack_name: "{{ setup_aws_name }}"
        state: absent
