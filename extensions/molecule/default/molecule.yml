---
prerun: false
dependency:
  name: galaxy
  enabled: false
ansible:
  # Every task inherits these, whatever its collection, in place of the shell's own AWS settings.
  # molecule cannot unset a variable, so the keys are empty and a profile holds the dummy ones.
  env:
    AWS_ENDPOINT_URL: http://127.0.0.1:${SANDBOX_PORT:-4599}
    AWS_URL: http://127.0.0.1:${SANDBOX_PORT:-4599}
    AWS_IGNORE_CONFIGURED_ENDPOINT_URLS: "false"
    AWS_REGION: us-east-1
    AWS_DEFAULT_REGION: us-east-1
    AWS_PROFILE: sandbox
    AWS_DEFAULT_PROFILE: sandbox
    AWS_CONFIG_FILE: ${MOLECULE_SCENARIO_DIRECTORY}/aws.ini
    AWS_SHARED_CREDENTIALS_FILE: /dev/null
    AWS_ACCESS_KEY_ID: ""
    AWS_SECRET_ACCESS_KEY: ""
    AWS_ACCESS_KEY: ""
    AWS_SECRET_KEY: ""
    AWS_SESSION_TOKEN: ""
    AWS_SECURITY_TOKEN: ""
    AWS_WEB_IDENTITY_TOKEN_FILE: ""
    AWS_CONTAINER_CREDENTIALS_FULL_URI: ""
    AWS_CONTAINER_CREDENTIALS_RELATIVE_URI: ""
    AWS_EC2_METADATA_DISABLED: "true"
    no_proxy: 127.0.0.1,${no_proxy}
  executor:
    args:
      ansible_playbook:
        - --inventory=${MOLECULE_SCENARIO_DIRECTORY}/inventory/hosts.yml
scenario:
  test_sequence: [converge, idempotence, verify, destroy]
