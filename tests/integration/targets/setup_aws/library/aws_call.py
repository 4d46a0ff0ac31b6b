#!/usr/bin/python
"""Make one boto3 call, for the keys, file systems and instances that the collection does not create."""

import json

import boto3
from ansible.module_utils.basic import AnsibleModule


def main():
    spec = {"service": {}, "method": {}, "params": {"type": "dict", "default": {}}}
    spec.update(endpoint_url={}, region={}, access_key={}, secret_key={"no_log": True}, session_token={"no_log": True})
    module = AnsibleModule(spec)
    given = module.params
    session = boto3.Session(given["access_key"], given["secret_key"], given["session_token"] or None, given["region"])
    reply = getattr(session.client(given["service"], endpoint_url=given["endpoint_url"]), given["method"])(
        **given["params"]
    )
    module.exit_json(changed=True, reply=json.loads(json.dumps(reply, default=str)))


if __name__ == "__main__":
    main()
