---
- name: Use the sandbox, unless the owner of an account has supplied its keys
  ansible.builtin.set_fact:
    setup_aws_connection: "{{ real if aws_access_key is defined else sandbox }}"
    setup_aws_name: steady-aws-test-{{ 999999999 | random }}
    setup_aws_trust:
      Version: "2012-10-17"
      Statement:
        - Effect: Allow
          Principal: {Service: ec2.amazonaws.com}
          Action: sts:AssumeRole
  vars:
    real:
      access_key: "{{ aws_access_key }}"
      secret_key: "{{ aws_secret_key }}"
      session_token: "{{ aws_session_token | default('') }}"
      region: "{{ aws_region }}"
    sandbox:
      endpoint_url: http://127.0.0.1:{{ sandbox_port | default(4599) }}
      access_key: sandbox
      secret_key: dummy-secret-key
      region: us-east-1
  no_log: true
