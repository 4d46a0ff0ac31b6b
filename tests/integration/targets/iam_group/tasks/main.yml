---
- name: Test iam_group
  module_defaults:
    group/steady.aws.aws: "{{ setup_aws_connection }}"
  block:
    - name: A user for it
      steady.aws.iam_user:
        name: "{{ setup_aws_name }}"

    - name: Preview, apply, and apply again
      steady.aws.iam_group:
        name: "{{ setup_aws_name }}"
        users: ["{{ setup_aws_name }}"]
        managed_policies: [arn:aws:iam::aws:policy/AmazonSQSReadOnlyAccess]
      check_mode: "{{ item }}"
      loop: [true, false, false]
      register: iam_group_runs

    - name: Only the second run wrote, and it did as the first had planned
      ansible.builtin.assert:
        that:
          - iam_group_runs.results | map(attribute='changed') == [true, true, false]
          - iam_group_runs.results[0].plan | map(attribute='action') == iam_group_runs.results[1].plan | map(attribute='action')
  always:
    - name: Delete both
      steady.aws.iam_roles:
        users:
          - {name: "{{ setup_aws_name }}", state: absent}
        groups:
          - {name: "{{ setup_aws_name }}", state: absent}
