"""Time this collection and its peers side by side on the sandbox, and print Markdown.

Arguments name the groups of measurements to make, such as `tasks stacks`. Without any, all are made.
"""

import json
import sys
import tempfile

from benchmarks import workloads
from benchmarks.approval import measure_approval
from benchmarks.audit import measure_audit, measure_linked_accounts
from benchmarks.bench import DELAYS, HEADER, REPORTING, Bench, Target
from benchmarks.judge import measure_judge
from tests.sandbox import faults
from tests.sandbox.server import Sandbox
from tests.support import ROOT, template

SLOW = DELAYS[1]


def measure_tasks(bench):
    peer, looped, separate = "50 roles in a loop, amazon.aws", "50 roles in a loop", "50 roles as separate tasks"
    as_module, empty = "50 roles in a loop, as a module", "`debug`, 50 tasks"
    as_on_macos = "50 roles in a loop, as macOS runs it"
    roles = workloads.roles(50)
    ours = bench.playbook(workloads.loop("steady.aws.iam_role", roles))
    bench.once(ours, writes=True)
    bench.once(bench.playbook(workloads.loop("amazon.aws.iam_role", roles[:1])))  # Compiles its imports.
    bench.measure(peer, bench.playbook(workloads.loop("amazon.aws.iam_role", roles)), repeats=1)
    bench.measure(looped, ours)
    bench.measure(separate, bench.playbook([{"steady.aws.iam_role": role} for role in roles]))
    bench.measure(as_module, [*ours, "-e", "steady_aws_run_on_controller=false"], repeats=1)
    bench.measure(as_on_macos, [*ours, "-e", "steady_aws_run_on_controller=subprocess"])
    bench.measure("`debug`, a loop of 50", bench.playbook(workloads.loop("ansible.builtin.debug", [{"msg": "x"}] * 50)))
    bench.measure(empty, bench.playbook([{"ansible.builtin.debug": {"msg": "x"}}] * 50))
    yield Target("50 roles in a loop, times as fast as amazon.aws", bench.ratio(peer, looped), "at least", 12)
    yield Target("50 separate tasks, times as fast as that loop", bench.ratio(peer, separate), "at least", 6)
    yield Target("50 separate tasks, times 50 `debug` tasks", bench.ratio(separate, empty), "at most", 1.8)
    yield Target("As a module, times as fast as amazon.aws", bench.ratio(peer, as_module), "at least", 1.25)
    yield Target("As macOS runs it, times as fast as amazon.aws", bench.ratio(peer, as_on_macos), "at least", 5)


def measure_guarded_tasks(bench):
    guarded, empty = "100 separate tasks that change, guarded", "`debug`, 100 tasks"
    roles = workloads.roles(100)
    bench.once(bench.playbook([{"steady.aws.iam_roles": {"roles": roles}}]), writes=True)
    edit = {
        "inline_policies": {"app": workloads.GRANT},
        "guard": {"no_new_administrators": True, "trusted_accounts": []},
    }
    tasks = bench.playbook([{"steady.aws.iam_role": {**role, **edit}} for role in roles])
    bench.measure(guarded, [*REPORTING, *tasks, "--check"], repeats=1)
    bench.measure(empty, bench.playbook([{"ansible.builtin.debug": {"msg": "x"}}] * 100), repeats=1)
    cost = bench.ratio(guarded, empty, of="cpu_seconds")
    yield Target("100 guarded tasks, times the CPU of 100 `debug` tasks", cost, "at most", 3)


def measure_round_trips(bench):
    one, retagging = "A full role", "Changing one of its tags"
    peer, ten = "10 full roles in a loop, amazon.aws", "10 full roles in a loop"
    roles = workloads.full_roles(10)
    ours = bench.playbook(workloads.loop("steady.aws.iam_role", roles))
    bench.once(ours, writes=True)
    bench.measure(peer, bench.playbook(workloads.full_roles_for_amazon_aws(10)), repeats=1)
    bench.measure(ten, ours)
    single = bench.playbook([{"steady.aws.iam_role": roles[0]}])
    bench.measure(one, single)
    retag = bench.playbook([{"steady.aws.iam_role": {**roles[0], "tags": {"team": "web"}}}])
    bench.measure(retagging, retag, before=lambda: bench.once(single, writes=True), writes=True)
    yield Target("A full role, round trips", bench.figures[one, SLOW].round_trips, "at most", 2)
    yield Target("Changing one of its tags, round trips", bench.figures[retagging, SLOW].round_trips, "at most", 5)
    yield Target("10 full roles, times as fast as amazon.aws, 100 ms", bench.ratio(peer, ten, SLOW), "at least", 15)


def measure_stacks(bench):
    parent, large = "A parent of 40 stacks", "A stack of 500 resources, edited, `--check` with the report"
    sam = "160 new SAM functions, `--check` with the report"
    stacks = workloads.stacks(20)
    ours = bench.playbook(workloads.loop("steady.aws.cloudformation_stack", stacks))
    bench.once(ours, writes=True)
    theirs = bench.playbook(workloads.loop("amazon.aws.cloudformation", stacks))
    bench.measure(
        "20 stacks in a loop, amazon.aws", theirs, repeats=1, writes=True
    )  # It sends UpdateStack to find out.
    bench.measure("20 stacks in a loop", ours)

    s3 = bench.client("s3")
    s3.create_bucket(Bucket="templates")
    for number in range(40):
        s3.put_object(Bucket="templates", Key=f"{number}.json", Body=json.dumps(template()))
    urls = [f"https://templates.s3.us-east-1.amazonaws.com/{number}.json" for number in range(40)]
    nesting = bench.playbook([{"steady.aws.cloudformation_stack": workloads.parent_of(urls)}])
    bench.once(nesting, writes=True)
    bench.measure(parent, nesting)

    bench.once(bench.playbook([{"steady.aws.cloudformation_stack": workloads.large_stack(30)}]), writes=True)
    edit = bench.playbook([{"steady.aws.cloudformation_stack": workloads.large_stack(60)}])
    functions = bench.playbook([{"steady.aws.cloudformation_stack": workloads.sam_functions(160)}])
    (bench.home / "unlinted").mkdir()
    (bench.home / "unlinted/sitecustomize.py").write_text("import sys\nsys.modules['cfnlint'] = None\n")
    unlinted = [*REPORTING, f"PYTHONPATH={bench.home / 'unlinted'}"]
    bench.measure(large, [*unlinted, *edit, "--check"])
    bench.measure(sam, [*unlinted, *functions, "--check"])
    bench.measure(f"{sam}, with cfn-lint", [*REPORTING, *functions, "--check"], repeats=1)
    yield Target("Reviewing 160 SAM functions, seconds", bench.figures[sam, 0].seconds, "at most", 3)
    yield Target("A parent of 40 stacks, round trips", bench.figures[parent, SLOW].round_trips, "at most", 25)
    yield Target("Reviewing 500 resources, CPU seconds", bench.figures[large, 0].cpu_seconds, "at most", 3)


def measure_many_stacks(bench):
    creating, converged = "Creating 19 chained stacks, ", "19 chained stacks, "
    throttled = "Creating 200 stacks, at 10 calls a second"

    def start_afresh():
        bench.sandbox.reset()
        bench.sandbox.stack_seconds = {
            prefix + name: seconds for name, seconds, _before in workloads.chains() for prefix in ("", "bench-all-")
        }

    for path, text in workloads.sceptre_project().items():
        (bench.home / path).parent.mkdir(parents=True, exist_ok=True)
        (bench.home / path).write_text(text)
    commands = {
        "Sceptre": [ROOT / ".build/sceptre/bin/sceptre", "launch", "--yes", "all"],
        "`cloudformation_stacks`": bench.playbook(
            [{"steady.aws.cloudformation_stacks": {"stacks": workloads.chained_stacks()}}]
        ),
    }
    for tool, command in commands.items():
        bench.measure(creating + tool, command, 1, start_afresh, writes=True)
        bench.measure(converged + tool, command, writes=True)
    many = bench.playbook([{"steady.aws.cloudformation_stacks": {"stacks": workloads.stacks(200)}}])
    start_afresh()
    # A stack that fails makes the command fail, and that ends the benchmark.
    figure = bench.once(many, writes=True, fault=faults.rate_limit(10))
    print(f"| {throttled} | {figure.seconds:.1f} | | {figure.calls:,} | {figure.megabytes:.0f} |", flush=True)
    created = sum(request.took_effect for request in bench.sandbox.requests)

    peer, ours = commands
    speed = bench.ratio(creating + peer, creating + ours)
    yield Target("Creating 19 stacks, times as fast as Sceptre", speed, "at least", 2)
    speed = bench.ratio(converged + peer, converged + ours, SLOW)
    yield Target("19 stacks, times as fast as Sceptre, 100 ms", speed, "at least", 2)
    yield Target("19 stacks, writes", bench.figures[converged + ours, SLOW].writes, "at most", 0)
    yield Target("200 throttled stacks, created", created, "at least", 200)


def measure_fleets(bench):
    apply, plan = "Creating 500 roles, `terraform apply`", "500 roles, `terraform plan`"
    creating, small, large = "Creating 500 roles, `iam_roles`", "500 roles, `iam_roles`", "5,000 roles, `iam_roles`"
    with_policies = "500 roles with 200 policies, `iam_roles`"

    def start_afresh():
        bench.sandbox.reset()
        (bench.home / "terraform.tfstate").unlink(missing_ok=True)

    (bench.home / "main.tf.json").write_text(json.dumps(workloads.terraform(500, bench.sandbox.url)))
    bench.once(["terraform", "init", f"-plugin-dir={ROOT / '.build/terraform/plugins'}"])
    bench.measure(apply, ["terraform", "apply", "-auto-approve"], 1, start_afresh, writes=True)
    bench.measure(plan, ["terraform", "plan", "-detailed-exitcode"], repeats=1)

    fleet = bench.playbook([{"steady.aws.iam_roles": {"roles": workloads.roles(500)}}])
    bench.measure(creating, fleet, 1, start_afresh, writes=True)
    bench.measure(small, fleet)
    account = bench.playbook([{"steady.aws.iam_roles": workloads.account(500, 200)}])
    bench.once(account, writes=True)
    bench.measure(with_policies, account)

    start_afresh()
    fleet = bench.playbook([{"steady.aws.iam_roles": {"roles": workloads.roles(5000)}}])
    bench.once(fleet, writes=True)
    bench.measure(large, fleet, repeats=1)
    yield Target("500 roles, calls", bench.figures[small, 0].calls, "at most", 25)
    yield Target("500 roles, times as fast as `terraform plan`, 0 ms", bench.ratio(plan, small), "at least", 7)
    yield Target("500 roles, times as fast as `terraform plan`, 100 ms", bench.ratio(plan, small, SLOW), "at least", 7)
    yield Target("5,000 roles, times the time of 500", bench.ratio(large, small), "at most", 12)
    yield Target("5,000 roles, times the memory of 500", bench.ratio(large, small, of="megabytes"), "at most", 12)
    yield Target("5,000 roles, MB", bench.figures[large, 0].megabytes, "at most", 500)
    yield Target("Creating 500 roles, calls", bench.figures[creating, 0].calls, "at most", 1600)
    yield Target(
        "Creating 500 roles, times as fast as `terraform apply`", bench.ratio(apply, creating), "at least", 4.5
    )
    yield Target("500 roles with 200 policies, calls", bench.figures[with_policies, 0].calls, "at most", 25)
    yield from _measure_review(bench)


def _measure_review(bench):
    """The account holds 5,000 roles here."""
    export = "5,000 roles, `iam_export`"
    from_a_file = "5,000 edited roles from a file, `--check` with the report"
    holders = "A policy that 1,000 of 5,000 roles hold, `--check` with the report"
    approved = {count: f"{count:,} edited roles, `--check` against that plan" for count in (500, 5000)}
    bench.measure(export, bench.playbook([{"steady.aws.iam_export": {}}]), repeats=1)
    for count, against_plan in approved.items():
        roles = [{**role, "inline_policies": {"app": workloads.GRANT}} for role in workloads.roles(count)]
        edit = [*bench.playbook([{"steady.aws.iam_roles": {"roles": roles}}]), "--check"]
        bench.measure(f"{count:,} edited roles, `--check` with the report", [*REPORTING, *edit], repeats=1)
        bench.measure(against_plan, [*edit, "-e", "steady_aws_approved_plan=plan.json"], repeats=1)
    (bench.home / "roles.data").write_text(json.dumps(roles))
    from_file = bench.playbook([{"steady.aws.iam_roles": {"roles": "{{ lookup('file', 'roles.data') | from_json }}"}}])
    bench.measure(from_a_file, [*REPORTING, *from_file, "--check"], repeats=1)

    bench.once(bench.playbook([{"steady.aws.iam_roles": workloads.account(1000, 1)}]), writes=True)
    widening = bench.playbook([{"steady.aws.iam_managed_policy": {"name": "policy-0", "policy": workloads.WIDER}}])
    bench.measure(holders, [*REPORTING, *widening, "--check"], repeats=1)
    growth = (approved[5000], approved[500])
    yield Target("Exporting 5,000 roles, calls", bench.figures[export, 0].calls, "at most", 99)
    yield Target("Exporting 5,000 roles, MB", bench.figures[export, 0].megabytes, "at most", 500)
    yield Target(
        "A report on 5,000 edited roles from a file, MB", bench.figures[from_a_file, 0].megabytes, "at most", 300
    )
    yield Target("An approved plan of 5,000, times the time of 500", bench.ratio(*growth), "at most", 10)
    yield Target(
        "An approved plan of 5,000, times the memory of 500", bench.ratio(*growth, of="megabytes"), "at most", 10
    )


GROUPS = {
    "tasks": measure_tasks,
    "guarded-tasks": measure_guarded_tasks,
    "round-trips": measure_round_trips,
    "stacks": measure_stacks,
    "many-stacks": measure_many_stacks,
    "fleets": measure_fleets,
    "judge": measure_judge,
    "approval": measure_approval,
    "audit": measure_audit,
    "linked": measure_linked_accounts,
}


def main(groups):
    targets = []
    with Sandbox() as sandbox, tempfile.TemporaryDirectory() as home:
        bench = Bench(sandbox, home)
        print(HEADER)
        for group in groups:
            sandbox.reset()
            targets += GROUPS[group](bench)
    for table in bench.tables:
        print(f"\n{table}")
    print("\n| Measure | Target | Measured | Met |\n|---|---|---|---|")
    for target in targets:
        met = "yes" if target.is_met else "NO"
        print(f"| {target.name} | {target.bound} {target.limit} | {target.measured:,.4g} | {met} |")


if __name__ == "__main__":
    main(sys.argv[1:] or GROUPS)
