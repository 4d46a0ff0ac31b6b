---
- name: Test cloudformation_stacks
  module_defaults:
    group/steady.aws.aws: "{{ setup_aws_connection }}"
  vars:
    cloudformation_stacks_template:
      Parameters:
        In: {Type: String, Default: none}
      Resources:
        Handle: {Type: "AWS::CloudFormation::WaitConditionHandle"}
      Outputs:
        Id:
          Value: {Ref: "AWS::StackId"}
        Passed:
          Value: {Ref: In}
    cloudformation_stacks_list:
      - stack_name: "{{ setup_aws_name }}-b"
        template_body: "{{ cloudformation_stacks_template }}"
        template_parameters:
          In: {stack: "{{ setup_aws_name }}-a", output: Id}
      - stack_name: "{{ setup_aws_name }}-a"
        template_body: "{{ cloudformation_stacks_template }}"
  block:
    - name: Preview, apply, and apply again
      steady.aws.cloudformation_stacks:
        stacks: "{{ cloudformation_stacks_list }}"
      check_mode: "{{ item }}"
      loop: [true, false, false]
      register: cloudformation_stacks_runs

    - name: Only the second run wrote, in the order that the first had planned, and it passed the output on
      ansible.builtin.assert:
        that:
          - runs | map(attribute='changed') == [true, true, false]
          - runs[0].plan | map(attribute='target') == runs[1].plan | map(attribute='target')
          - runs[2].stacks[0].stack_outputs.Passed == runs[2].stacks[1].stack_id
      vars:
        runs: "{{ cloudformation_stacks_runs.results }}"
  always:
    - name: Delete the stacks
      steady.aws.cloudformation_stacks:
        stacks: "{{ cloudformation_stacks_list }}"
        state: absent
