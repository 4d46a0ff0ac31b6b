---
- name: Test iam_roles
  module_defaults:
    group/steady.aws.aws: "{{ setup_aws_connection }}"
  block:
    - name: Preview, apply, and apply again
      steady.aws.iam_roles:
        roles:
          - name: "{{ setup_aws_name }}-a"
            assume_role_policy_document: "{{ setup_aws_trust }}"
          - name: "{{ setup_aws_name }}-b"
            assume_role_policy_document: "{{ setup_aws_trust }}"
      check_mode: "{{ item }}"
      loop: [true, false, false]
      register: iam_roles_runs

    - name: Only the second run wrote, and it did as the first had planned
      ansible.builtin.assert:
        that:
          - iam_roles_runs.results | map(attribute='changed') == [true, true, false]
          - iam_roles_runs.results[0].plan | map(attribute='action') == iam_roles_runs.results[1].plan | map(attribute='action')
  always:
    - name: Delete the roles
      steady.aws.iam_roles:
        roles:
          - name: "{{ setup_aws_name }}-a"
            state: absent
          - name: "{{ setup_aws_name }}-b"
            state: absent
