---
- name: Verify
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Describe the stack
      steady.aws.cloudformation_stack_info:
        stack_name: molecule
      register: info

    - name: The stack is up and uses the role
      ansible.builtin.assert:
        that:
          - info.cloudformation.molecule.stack_description.stack_status == 'CREATE_COMPLETE'
          - info.cloudformation.molecule.stack_description.role_arn.endswith(':role/molecule')
