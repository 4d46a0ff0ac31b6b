"""What amazon.aws created is ok under this collection, with only the modules' names changed."""

import json
import re

import yaml

from tests.running import COLLECTIONS
from tests.support import (
    ACCOUNT,
    POWER_USER,
    READS,
    ROOT,
    SNS_ROLE,
    TRUST,
    allow,
    create_role,
    policy,
    queue,
    task,
    template,
)

CONDITIONAL = policy(
    {
        "Effect": "Allow",
        "Principal": {"AWS": [ACCOUNT]},
        "Action": ["sts:AssumeRole", "sts:TagSession"],
        "Condition": {"Bool": {"aws:MultiFactorAuthPresent": True}, "NumericLessThan": {"aws:MultiFactorAuthAge": 900}},
    }
)
TAGS = {"Team": "data", "Managed": True, "Tier": 1, "Ratio": 1.5}
PARAMETERS = {
    "Flag": {"Type": "String"},
    "Delay": {"Type": "Number"},
    "Name": {"Type": "String", "Default": "x"},
}
OURS = {"cloudformation": "cloudformation_stack"}
TASKS = [
    (
        "iam_managed_policy",
        {"policy_name": "read", "policy": allow(["s3:GetObject"]), "description": "Reads", "tags": TAGS},
    ),
    ("iam_managed_policy", {"name": "nested", "path": "/team/", "policy": json.dumps(allow("sqs:*"))}),
    (
        "iam_role",
        {
            "role_name": "web",
            "assume_role_policy_document": TRUST,
            "managed_policy": ["read", SNS_ROLE],
            "create_instance_profile": True,
            "tags": TAGS,
        },
    ),
    (
        "iam_role",
        {
            "name": "admin",
            "path": "/people/",
            "assume_role_policy_document": CONDITIONAL,
            "boundary": POWER_USER,
            "create_instance_profile": False,
            "description": "People",
            "max_session_duration": 7200,
        },
    ),
    (
        "cloudformation",
        {
            "stack_name": "app",
            "template_body": json.dumps(template(PARAMETERS, Queue=queue(DelaySeconds={"Ref": "Delay"}))),
            "template_parameters": {"Flag": True, "Delay": 3},
            "stack_policy_body": {
                "Statement": [{"Effect": "Allow", "Action": "Update:*", "Principal": "*", "Resource": "*"}]
            },
            "termination_protection": True,
            "tags": TAGS,
        },
    ),
]


def test_nothing_is_written(sandbox, playbook):
    theirs = [{f"amazon.aws.{module}": options} for module, options in TASKS]
    assert all(playbook(theirs, collections=ROOT / ".build/peer").changed)
    sandbox.allowed = READS
    ours = [task(OURS.get(module, module), **options) for module, options in TASKS]
    assert (playbook(ours).changed, sandbox.writes) == ([False] * len(TASKS), [])


def test_the_documented_recipe_puts_both_collections_in_one_account(aws, playbook):
    create_role(aws, "deployer", "222222222222")
    recipe = yaml.safe_load(re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/guides/migration.md").read_text(), re.S)[0])
    results = playbook(recipe, "--check", collections=f"{COLLECTIONS}:{ROOT / '.build/peer'}").results
    assert [result["account"] for result in results[1:]] == ["222222222222"] * 2
