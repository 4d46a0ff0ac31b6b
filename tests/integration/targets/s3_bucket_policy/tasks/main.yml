---
- name: Test s3_bucket_policy
  module_defaults:
    group/steady.aws.aws: "{{ setup_aws_connection }}"
  block:
    - name: A bucket
      steady.aws.cloudformation_stack:
        stack_name: "{{ setup_aws_name }}"
        template_body:
          Resources:
            Holder:
              Type: AWS::S3::Bucket
              Properties:
                BucketName: "{{ setup_aws_name }}"

    - name: The account
      steady.aws.aws_caller_info: {}
      register: s3_bucket_policy_caller

    - name: Preview, apply, and apply again
      steady.aws.s3_bucket_policy:
        bucket: "{{ setup_aws_name }}"
        purge_statements: false
        policy:
          Version: "2012-10-17"
          Statement:
            - Sid: Test
              Effect: Allow
              Principal: {AWS: "{{ s3_bucket_policy_caller.account }}"}
              Action: s3:ListBucket
              Resource: "arn:{{ s3_bucket_policy_caller.partition }}:s3:::{{ setup_aws_name }}"
      check_mode: "{{ item }}"
      loop: [true, false, false]
      register: s3_bucket_policy_runs

    - name: Only the second run wrote, and it did as the first had planned
      ansible.builtin.assert:
        that:
          - s3_bucket_policy_runs.results | map(attribute='changed') == [true, true, false]
          - s3_bucket_policy_runs.results[0].plan | map(attribute='action') == s3_bucket_policy_runs.results[1].plan | map(attribute='action')
  always:
    - name: Delete the bucket
      steady.aws.cloudformation_stack:
        stack_name: "{{ setup_aws_name }}"
        state: absent
