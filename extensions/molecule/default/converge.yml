---
- name: Converge
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Service role
      steady.aws.iam_role:
        name: molecule
        assume_role_policy_document:
          Statement:
            - Effect: Allow
              Principal: {Service: [cloudformation.amazonaws.com]}
              Action: [sts:AssumeRole]
      register: service_role

    - name: Stack
      steady.aws.cloudformation_stack:
        stack_name: molecule
        role_arn: "{{ service_role.iam_role.arn }}"
        template_body:
          Resources:
            Queue: {Type: AWS::SQS::Queue}
