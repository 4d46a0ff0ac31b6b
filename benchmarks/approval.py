"""Time runs under an approved plan beside their reviews, where many records are about one resource."""

from benchmarks import workloads
from benchmarks.bench import REPORTING, Target
from tests.support import TRUST, allow


def measure_approval(bench):
    def members(count):
        users = [{"name": f"user-{number}"} for number in range(count)]
        setup = {"users": users, "groups": [{"name": "staff", "inline_policies": {"a": workloads.GRANT}}]}
        joining = {"name": "staff", "users": ["user-{{ item }}"], "purge_users": False}
        return f"{count:,} members join one group", setup, _loop("iam_group", joining, count)

    def policies(count):
        setup = {"roles": [{"name": "web", "assume_role_policy_document": TRUST}]}
        inline = "{{ {'p%d' % item: document} }}"
        adding = {"name": "web", "inline_policies": inline, "purge_inline_policies": False}
        task = {
            **_loop("iam_role", adding, count),
            "vars": {"document": allow("s3:GetObject", "arn:aws:s3:::{{ item }}")},
        }
        return f"One role gets {count} policies", setup, task

    def roles(count):
        listed = workloads.roles(count)
        edits = [{**role, "inline_policies": {"app": workloads.GRANT}} for role in listed]
        return f"{count:,} roles get a policy", {"roles": listed}, {"steady.aws.iam_roles": {"roles": edits}}

    for work, setup, task in (members(100), members(1000), policies(6), policies(60), roles(50), roles(500)):
        bench.sandbox.reset()
        bench.once(bench.playbook([{"steady.aws.iam_roles": setup}]), writes=True)
        playbook = bench.playbook([task])
        review = bench.once([*REPORTING, *playbook, "--check"])
        applied = bench.once([*playbook, "-e", "steady_aws_approved_plan=plan.json"], writes=True)
        for name, figure in (("its review", review), ("under its plan", applied)):
            print(
                f"| {work}, {name} | {figure.seconds:.1f} | | {figure.calls:,} | {figure.megabytes:.0f} |", flush=True
            )
        yield Target(f"{work}, times the CPU of its review", applied.cpu_seconds / review.cpu_seconds, "at most", 2)


def _loop(module, options, count):
    return {f"steady.aws.{module}": options, "loop": f"{{{{ range({count}) | list }}}}"}
