"""Time iam_access_info, and run Cloudsplaining on the same account."""

import json

from benchmarks import audit_account
from benchmarks.bench import REPORTING, Target
from tests.support import ROOT

_CLOUDSPLAINING = ROOT / ".build/cloudsplaining/bin/cloudsplaining"
_SCANS = {"Cloudsplaining": "", "Cloudsplaining `--flag-all-risky-actions`": "--flag-all-risky-actions"}


def measure_audit(bench):
    small, large = (f"Who can be an administrator, {count:,} roles" for count in (1000, 10000))
    readers, peer = "Who can read an object, 1,000 roles", "The same 1,000 roles, Cloudsplaining"
    asking = bench.playbook([{"steady.aws.iam_access_info": {}}])
    build_account(bench, 1000)
    bench.measure(small, asking)
    bench.measure(peer, _scanning(""), repeats=1)
    reading = {"action": "s3:GetObject", "resource": "arn:aws:s3:::data/2/report"}
    bench.client("s3").create_bucket(Bucket="data")
    bench.measure(readers, bench.playbook([{"steady.aws.iam_access_info": reading}]))
    bench.tables.append(_comparison(bench, asking))
    build_account(bench, 10000)
    bench.measure(large, asking, repeats=1)
    for work in (small, readers):
        yield Target(f"{work}, seconds", bench.figures[work, 0].seconds, "at most", 5)
        yield Target(f"{work}, calls", bench.figures[work, 0].calls, "at most", 25)
    yield Target("10,000 roles, times the CPU of 1,000", bench.ratio(large, small, of="cpu_seconds"), "at most", 12)
    yield Target("1,000 roles, times as fast as Cloudsplaining", bench.ratio(peer, small), "at least", 2)


def build_account(bench, role_count):
    (bench.home / "account.data").write_text(json.dumps(audit_account.account(role_count)))
    lists = {
        key: f"{{{{ (lookup('file', 'account.data') | from_json).{key} }}}}" for key in ("roles", "policies", "users")
    }
    bench.once(bench.playbook([{"steady.aws.iam_roles": lists}]), writes=True)


def _scanning(flags):
    return [
        "sh",
        "-c",
        f'"$0" download && "$0" scan --input-file default.json --skip-open-report {flags}',
        _CLOUDSPLAINING,
    ]


def _comparison(bench, asking):
    """Return a table of the cases, with whether each tool says that the role can escalate."""
    bench.once([*REPORTING, *asking])
    [audit] = json.loads((bench.home / "plan.json").read_text())["audits"]
    flagged = {"This collection": {one["source"].removeprefix("role ") for one in audit["principals"]}}
    for tool, flags in _SCANS.items():
        bench.once(_scanning(flags))
        results = json.loads((bench.home / "iam-results-default.json").read_text())
        risky = {key for key, policy in results["inline_policies"].items() if policy["PrivilegeEscalation"]["findings"]}
        flagged[tool] = {role["name"] for role in results["roles"].values() if risky & role["inline_policies"].keys()}
    rows = [["Role", "Has a path", *flagged], ["---"] * (2 + len(flagged))]
    for case in audit_account.CASES:
        answers = (case.has_path, *(case.name in names for names in flagged.values()))
        rows.append([case.name, *("yes" if answer else "no" for answer in answers)])
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)
