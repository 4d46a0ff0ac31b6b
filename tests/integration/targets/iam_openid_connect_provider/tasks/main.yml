---
- name: Test iam_openid_connect_provider
  module_defaults:
    group/steady.aws.aws: "{{ setup_aws_connection }}"
  block:
    - name: Preview, apply, and apply again
      steady.aws.iam_openid_connect_provider:
        url: "{{ setup_aws_name }}.example.com"
        client_ids: [sts.amazonaws.com]
        thumbprints: ["{{ 'a' * 40 }}"]
      check_mode: "{{ item }}"
      loop: [true, false, false]
      register: iam_openid_connect_provider_runs

    - name: Find out the account
      steady.aws.aws_caller_info: {}
      register: iam_openid_connect_provider_caller

    - name: Only the second run wrote, in the caller's account
      ansible.builtin.assert:
        that:
          - iam_openid_connect_provider_runs.results | map(attribute='changed') == [true, true, false]
          - iam_openid_connect_provider_caller.account in iam_openid_connect_provider_runs.results[1].provider.arn
  always:
    - name: Delete the provider
      steady.aws.iam_openid_connect_provider:
        url: "{{ setup_aws_name }}.example.com"
        state: absent
