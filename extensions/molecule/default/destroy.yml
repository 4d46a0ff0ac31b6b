---
- name: Destroy
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Stack
      steady.aws.cloudformation_stack:
        stack_name: molecule
        state: absent

    - name: Service role
      steady.aws.iam_role:
        name: molecule
        state: absent
