---
- name: A role for one Kubernetes service account of an EKS cluster
  hosts: localhost
  gather_facts: false
  vars:
    cluster_issuer_url: https://oidc.eks.us-east-1.amazonaws.com/id/0123456789ABCDEF0123456789ABCDEF
    service_account: system:serviceaccount:shop:worker
  tasks:
    - name: Let the cluster log in
      steady.aws.iam_openid_connect_provider:
        url: "{{ cluster_issuer_url }}"
        client_ids: [sts.amazonaws.com]
      register: cluster

    - name: Role of the service account
      vars:
        issuer: "{{ cluster.provider.issuer }}"
      steady.aws.iam_role:
        name: shop-worker
        assume_role_policy_document:
          Version: "2012-10-17"
          Statement:
            - Effect: Allow
              Principal: {Federated: "{{ cluster.provider.arn }}"}
              Action: sts:AssumeRoleWithWebIdentity
              Condition:
                # Ansible does not template keys, so an expression builds the whole mapping.
                StringEquals: "{{ {issuer ~ ':sub': service_account, issuer ~ ':aud': 'sts.amazonaws.com'} }}"
        managed_policies:
          - arn:aws:iam::aws:policy/AmazonSQSReadOnlyAccess
