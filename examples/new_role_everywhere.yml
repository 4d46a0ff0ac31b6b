---
# Needs the variables account_id, key_id, file_system_id, instance_id and security_group.
- name: A new role, used at once by a key, a file system and an instance
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Role and instance profile
      steady.aws.iam_role:
        name: worker
        assume_role_policy_document:
          Version: "2012-10-17"
          Statement:
            - Effect: Allow
              Principal: {Service: ec2.amazonaws.com}
              Action: sts:AssumeRole
        create_instance_profile: true
      register: worker

    - name: Let it decrypt
      steady.aws.kms_key_policy:
        key_id: "{{ key_id }}"
        policy:
          Version: "2012-10-17"
          Statement:
            - Effect: Allow
              Principal: {AWS: "{{ account_id }}"}
              Action: kms:*
              Resource: "*"
            - Effect: Allow
              Principal: {AWS: "{{ worker.iam_role.arn }}"}
              Action: kms:Decrypt
              Resource: "*"

    - name: Let it mount and write
      steady.aws.efs_file_system_policy:
        file_system_id: "{{ file_system_id }}"
        policy:
          Version: "2012-10-17"
          Statement:
            - Effect: Allow
              Principal: {AWS: "{{ worker.iam_role.arn }}"}
              Action: [elasticfilesystem:ClientMount, elasticfilesystem:ClientWrite]

    - name: Give it to the instance
      steady.aws.ec2_instance_access:
        instance_id: "{{ instance_id }}"
        instance_profile: "{{ worker.iam_role.instance_profile.arn }}"
        security_groups: ["{{ security_group }}"]
        purge_security_groups: false
