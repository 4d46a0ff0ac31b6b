---
- name: Test iam_role
  module_defaults:
    group/steady.aws.aws: "{{ setup_aws_connection }}"
  block:
    - name: Preview, apply, and apply again
      steady.aws.iam_role:
        name: "{{ setup_aws_name }}"
        assume_role_policy_document: "{{ setup_aws_trust }}"
        managed_policies: [AmazonSQSReadOnlyAccess]
        inline_policies:
          locate:
            Version: "2012-10-17"
            Statement: {Effect: Allow, Action: "s3:GetBucketLocation", Resource: "*"}
        create_instance_profile: true
        tags: {purpose: test}
      check_mode: "{{ item }}"
      loop: [true, false, false]
      register: iam_role_runs

    - name: Only the second run wrote, and it did as the first had planned
      ansible.builtin.assert:
        that:
          - iam_role_runs.results | map(attribute='changed') == [true, true, false]
          - iam_role_runs.results[0].plan | map(attribute='action') == iam_role_runs.results[1].plan | map(attribute='action')
          - iam_role_runs.results[0].iam_role.arn == iam_role_runs.results[2].iam_role.arn
  always:
    - name: Delete the role
      steady.aws.iam_role:
        name: "{{ setup_aws_name }}"
        state: absent
        delete_instance_profile: true
