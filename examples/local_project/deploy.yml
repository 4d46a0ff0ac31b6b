---
# ansible-playbook deploy.yml -e bucket=YOUR-BUCKET
- name: A parent stack, its child and the child's function, straight from this directory
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Greeter
      steady.aws.cloudformation_stack:
        stack_name: greeter
        template: stacks/parent.yml
        template_bucket: "{{ bucket }}"
        template_parameters:
          Greeting: Hello
        capabilities: [CAPABILITY_IAM]
