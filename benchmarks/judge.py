"""Time the judge: checks with the report and a guard, whose changes each need the whole account or a verdict."""

import json

from benchmarks import audit_account, workloads
from benchmarks.audit import build_account
from benchmarks.bench import REPORTING, Target
from tests.support import ACCOUNT, trusting

_GUARD = json.dumps({"steady_aws_guard": {"never": ["organizations:*"], "trusted_accounts": []}})


def measure_judge(bench):
    def review(work, tasks):
        work += ", guarded"
        bench.measure(work, [*REPORTING, *bench.playbook(tasks), "--check", "-e", _GUARD], repeats=1)
        return work

    def new_roles(count):
        # Ansible copies a list that the task spells out into the result of each item, which would be half of the time.
        role = {"name": "new-{{ item }}", "assume_role_policy_document": trusting(ACCOUNT)}
        loop = {"steady.aws.iam_role": role, "loop": f"{{{{ range({count}) | list }}}}"}
        return review(f"{count} new roles that trust the account, in a loop", [loop])

    few, many = new_roles(60), new_roles(600)

    roles = workloads.roles(500)
    bench.once(bench.playbook([{"steady.aws.iam_roles": {"roles": roles}}]), writes=True)
    edits = [{**role, "inline_policies": {"app": workloads.GRANT}} for role in roles]
    edited = review("500 edited roles", [{"steady.aws.iam_roles": {"roles": edits}}])

    bench.sandbox.reset()
    build_account(bench, 1000)
    steps = review(
        "50 new steps in a loop, 1,000 roles", workloads.loop("steady.aws.iam_role", audit_account.new_steps(50))
    )

    for work, limit in ((many, 15), (steps, 5), (edited, 4)):
        yield Target(f"{work}, seconds", bench.figures[work, 0].seconds, "at most", limit)
    yield Target("600 new roles, times the time of 60", bench.ratio(many, few), "at most", 10)
