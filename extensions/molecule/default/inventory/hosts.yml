---
all:
  hosts:
    localhost:
      ansible_connection: local
  vars:
    # Spelt out, so that the scenario cannot reach a real account.
    sandbox:
      endpoint_url: http://127.0.0.1:{{ lookup('ansible.builtin.env', 'SANDBOX_PORT', default=4599) }}
      access_key: sandbox
      secret_key: dummy-secret-key
      region: us-east-1
