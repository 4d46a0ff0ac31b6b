---
- name: A vendor's role, and an administrator for emergencies
  hosts: localhost
  gather_facts: false
  vars:
    vendor_actions: [cloudwatch:GetMetricData]
  tasks:
    - name: Who am I?
      steady.aws.aws_caller_info:
      register: caller

    - name: An administrator for emergencies. It leaves to the account's own policies who may assume it.
      steady.aws.iam_role:
        name: break-glass
        assume_role_policy_document:
          Version: "2012-10-17"
          Statement: {Effect: Allow, Principal: {AWS: "{{ caller.account }}"}, Action: "sts:AssumeRole"}
        managed_policies: [arn:aws:iam::aws:policy/AdministratorAccess]

    - name: A role for a monitoring vendor
      steady.aws.iam_role:
        name: vendor
        assume_role_policy_document:
          Version: "2012-10-17"
          Statement: {Effect: Allow, Principal: {AWS: "999999999999"}, Action: "sts:AssumeRole"}
        inline_policies:
          monitoring:
            Version: "2012-10-17"
            Statement: {Effect: Allow, Action: "{{ vendor_actions }}", Resource: "*"}

    - name: Who is, or can become, an administrator?
      steady.aws.iam_access_info:
