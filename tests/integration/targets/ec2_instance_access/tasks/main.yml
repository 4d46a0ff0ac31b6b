---
- name: Test ec2_instance_access
  module_defaults:
    group/steady.aws.aws: "{{ setup_aws_connection }}"
    aws_call: "{{ setup_aws_connection }}"
  block:
    - name: Create a security group
      aws_call:
        service: ec2
        method: create_security_group
        params:
          GroupName: "{{ setup_aws_name }}"
          Description: Test
      register: ec2_instance_access_group

    - name: Launch an instance
      aws_call:
        service: ec2
        method: run_instances
        params:
          ImageId: "{{ aws_image_id | default('ami-1') }}"
          InstanceType: t3.nano
          MinCount: 1
          MaxCount: 1
      register: ec2_instance_access_launched

    - name: Create a role
      steady.aws.iam_role:
        name: "{{ setup_aws_name }}"
        assume_role_policy_document: "{{ setup_aws_trust }}"
        create_instance_profile: true
      register: ec2_instance_access_role

    - name: Preview, apply, and apply again
      steady.aws.ec2_instance_access:
        instance_id: "{{ ec2_instance_access_launched.reply.Instances[0].InstanceId }}"
        security_groups: ["{{ setup_aws_name }}"]
        instance_profile: "{{ setup_aws_name }}"
      check_mode: "{{ item }}"
      loop: [true, false, false]
      register: ec2_instance_access_runs

    - name: Only the second run wrote, and it did as the first had planned
      ansible.builtin.assert:
        that:
          - ec2_instance_access_runs.results | map(attribute='changed') == [true, true, false]
          - ec2_instance_access_runs.results[0].plan | map(attribute='action') == ec2_instance_access_runs.results[1].plan | map(attribute='action')
  always:
    - name: Terminate the instance
      aws_call:
        service: ec2
        method: terminate_instances
        params:
          InstanceIds: ["{{ ec2_instance_access_launched.reply.Instances[0].InstanceId }}"]
      when: ec2_instance_access_launched.reply is defined

    - name: Delete the role
      steady.aws.iam_role:
        name: "{{ setup_aws_name }}"
        state: absent
        delete_instance_profile: true

    - name: Delete the security group, once the instance has let go of it
      aws_call:
        service: ec2
        method: delete_security_group
        params:
          GroupId: "{{ ec2_instance_access_group.reply.GroupId }}"
      retries: 30
      delay: 10
