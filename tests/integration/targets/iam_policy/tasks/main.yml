---
- name: Test iam_policy
  module_defaults:
    group/steady.aws.aws: "{{ setup_aws_connection }}"
  block:
    - name: A group for it
      steady.aws.iam_group:
        name: "{{ setup_aws_name }}"

    - name: Preview, apply, and apply again
      steady.aws.iam_policy:
        iam_type: group
        iam_name: "{{ setup_aws_name }}"
        policy_name: queues
        policy_json:
          Version: "2012-10-17"
          Statement: {Effect: Allow, Action: "sqs:ListQueues", Resource: "*"}
      check_mode: "{{ item }}"
      loop: [true, false, false]
      register: iam_policy_runs

    - name: Only the second run wrote
      ansible.builtin.assert:
        that:
          - iam_policy_runs.results | map(attribute='changed') == [true, true, false]
          - iam_policy_runs.results[2].policy_names == ['queues']
  always:
    - name: Delete the group
      steady.aws.iam_group:
        name: "{{ setup_aws_name }}"
        state: absent
