---
- name: What plan-format-1.json is the plan of
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Stack
      steady.aws.cloudformation_stack:
        stack_name: queue
        template_body:
          Resources:
            Queue: {Type: AWS::SQS::Queue}
          Outputs:
            Arn: {Value: {Fn::GetAtt: [Queue, Arn]}}
        tags: {team: shop}
      register: queue

    - name: Role, policy and provider
      steady.aws.iam_roles:
        oidc_providers:
          - {url: oidc.example.com, client_ids: [sts.amazonaws.com]}
        policies:
          - name: send
            policy:
              Version: "2012-10-17"
              Statement: {Effect: Allow, Action: sqs:SendMessage, Resource: "{{ queue.stack_outputs.Arn }}"}
        roles:
          - name: web
            assume_role_policy_document:
              Version: "2012-10-17"
              Statement: {Effect: Allow, Action: sts:AssumeRole, Principal: {Service: ec2.amazonaws.com}}
            managed_policies: [send]
            create_instance_profile: true
            tags: {team: shop}
