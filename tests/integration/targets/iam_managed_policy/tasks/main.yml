---
- name: Test iam_managed_policy
  module_defaults:
    group/steady.aws.aws: "{{ setup_aws_connection }}"
  block:
    - name: Preview, apply, and apply again
      steady.aws.iam_managed_policy:
        name: "{{ setup_aws_name }}"
        policy:
          Version: "2012-10-17"
          Statement: {Effect: Allow, Action: "s3:GetBucketLocation", Resource: "*"}
      check_mode: "{{ item }}"
      loop: [true, false, false]
      register: iam_managed_policy_runs

    - name: Only the second run wrote, and it did as the first had planned
      ansible.builtin.assert:
        that:
          - iam_managed_policy_runs.results | map(attribute='changed') == [true, true, false]
          - iam_managed_policy_runs.results[0].plan | map(attribute='action') == iam_managed_policy_runs.results[1].plan | map(attribute='action')
  always:
    - name: Delete the policy
      steady.aws.iam_managed_policy:
        name: "{{ setup_aws_name }}"
        state: absent
