---
- name: A role, and at once a stack that uses it
  hosts: localhost
  gather_facts: false
  vars:
    team: orders
    queue_timeout: 30
  tasks:
    - name: Service role for CloudFormation
      steady.aws.iam_role:
        name: queue-deployer
        assume_role_policy_document:
          Version: "2012-10-17"
          Statement:
            - Effect: Allow
              Principal: {Service: cloudformation.amazonaws.com}
              Action: sts:AssumeRole
        managed_policies:
          - arn:aws:iam::aws:policy/AmazonSQSFullAccess
        tags:
          team: "{{ team }}"
      register: deployer

    - name: Queue stack
      steady.aws.cloudformation_stack:
        stack_name: queue
        template: queue.yml
        template_parameters:
          Timeout: "{{ queue_timeout }}"
        role_arn: "{{ deployer.iam_role.arn }}"
