---
# ansible-playbook playbook.yml
# ansible-playbook playbook.yml -e wanted_state=absent
- name: Stacks in a tools account and in a workload account that trusts it
  hosts: localhost
  gather_facts: false
  vars:
    wanted_state: present
    tools_account: "222222222222"
    workload_account: "333333333333"
  tasks:
    - name: Tools account
      steady.aws.cloudformation_stacks:
        assume_role:
          role_arn: arn:aws:iam::{{ tools_account }}:role/OrganizationAccountAccessRole
        allowed_account_ids: ["{{ tools_account }}"]
        state: "{{ wanted_state }}"
        stacks:
          - stack_name: pipeline
            template: stacks/pipeline.yml
            template_parameters:
              WorkloadAccount: "{{ workload_account }}"
      register: tools

    # A reference stays within one account, so the pipeline's output comes from the first task's result.
    - name: Workload account, in two regions
      steady.aws.cloudformation_stacks:
        assume_role:
          role_arn: arn:aws:iam::{{ workload_account }}:role/OrganizationAccountAccessRole
        allowed_account_ids: ["{{ workload_account }}"]
        state: "{{ wanted_state }}"
        stacks:
          - stack_name: jobs
            template: stacks/jobs.yml
          - stack_name: jobs
            region: eu-west-1
            template: stacks/jobs.yml
          - stack_name: producer
            template: stacks/producer.yml
            template_parameters:
              Pipeline: "{{ tools.stacks[0].stack_outputs.RoleArn | default('') }}"
              Queues:
                - {stack: jobs, output: QueueArn}
                - {stack: jobs, output: QueueArn, region: eu-west-1}
