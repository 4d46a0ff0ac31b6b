"""Run three examples against the sandbox, and show the calls that each pass makes."""

import itertools
import json
import tempfile
from typing import NamedTuple

from tests.running import ansible_environment, output_of
from tests.sandbox.server import READ_ONLY_KEY, Sandbox
from tests.support import ROOT


class Pass(NamedTuple):
    title: str
    example: str
    arguments: tuple = ()
    key: str = "sandbox"
    report: str = ""
    status: int = 0


def variables(**values):
    return "-e", json.dumps(values)


STACK, DEPLOY, VENDOR = "role_and_stack.yml", "github_actions.yml", "vendor_access.yml"
ASSUMING = variables(vendor_actions=["cloudwatch:GetMetricData", "sts:AssumeRole"])
WIDER = variables(subject="repo:example/*", bucket_actions=["s3:GetObject", "s3:PutObject", "s3:DeleteObject"])
APPROVED = variables(steady_aws_approved_plan="plan.json")
PASSES = (
    Pass("Create a role, and at once a stack that uses it. New roles are unusable for 4 s.", STACK),
    Pass("Run again, with every write denied.", STACK, key=READ_ONLY_KEY),
    Pass(
        "Preview a change.", STACK, ("--check", "--diff", *variables(team="payments", queue_timeout=60)), READ_ONLY_KEY
    ),
    Pass("Set up a role for GitHub Actions.", DEPLOY),
    Pass("Review a change that widens its access.", DEPLOY, ("--check", *WIDER), READ_ONLY_KEY, "plan.json"),
    Pass(
        "Try to slip in more than was reviewed.",
        DEPLOY,
        (*WIDER, *variables(bucket_actions=["s3:*"]), *APPROVED),
        status=2,
    ),
    Pass("Apply what was approved.", DEPLOY, (*WIDER, *APPROVED), report="applied.json"),
    Pass("Set up a vendor's role and an administrator.", VENDOR),
    Pass("Review letting the vendor assume roles.", VENDOR, ("--check", *ASSUMING), READ_ONLY_KEY, "paths.json"),
)


def summary(requests):
    labels = (r.action + (" (refused)" if r.is_write and not r.took_effect else "") for r in requests)
    runs = [(label, len(list(run))) for label, run in itertools.groupby(labels)]
    return ", ".join(label if count == 1 else f"{count} x {label}" for label, count in runs) or "none"


def main():
    with Sandbox() as sandbox, tempfile.TemporaryDirectory() as home:
        sandbox.realism.propagation_delay = sandbox.realism.permission_delay = 4
        for number, one in enumerate(PASSES, 1):
            print(f"\n=== Pass {number}. {one.title}", flush=True)
            sandbox.heal()
            report = {"ANSIBLE_CALLBACKS_ENABLED": "steady.aws.report", "STEADY_AWS_REPORT": one.report}
            environment = ansible_environment(sandbox, home, AWS_ACCESS_KEY_ID=one.key, **report if one.report else {})
            command = ("ansible-playbook", ROOT / "examples" / one.example, *one.arguments)
            print(output_of(*command, env=environment, cwd=home, status=one.status), end="")
            print("Reads: ", summary(request for request in sandbox.requests if not request.is_write))
            print("Writes:", summary(request for request in sandbox.requests if request.is_write))


if __name__ == "__main__":
    main()
