"""Time iam_access_info, and run Cloudsplaining on the same account."""

import json

from benchmarks import audit_account
from benchmarks.bench import REPORTING, Target
from tests.support import ACCOUNT, ROOT, trusting

_CLOUDSPLAINING = ROOT / ".build/cloudsplaining/bin/cloudsplaining"
_LINKED = 20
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


def measure_linked_accounts(bench):
    """The first account is a hub, whose administrator each of the others trusts, and which trusts them all."""
    accounts = [ACCOUNT, *(str(500_000_000_000 + number) for number in range(_LINKED - 1))]
    for account in accounts:
        others = accounts[1:] if account == ACCOUNT else [ACCOUNT]
        shared = {
            "name": "audit",
            "assume_role_policy_document": trusting(*others),
            "managed_policies": [audit_account.ADMIN],
        }
        build_account(bench, 499, account, shared)
    links = [f"arn:aws:iam::{account}:role/audit" for account in accounts]
    one, linked = "Who can be an administrator, 500 roles", f"The same, across {_LINKED} linked accounts"
    bench.measure(one, bench.playbook([{"steady.aws.iam_access_info": {}}]))
    bench.measure(linked, bench.playbook([{"steady.aws.iam_access_info": {"linked_accounts": links}}]), repeats=1)
    for of in ("seconds", "cpu_seconds"):
        yield Target(
            f"{_LINKED} linked accounts, times the {of} of one", bench.ratio(linked, one, of=of), "at most", _LINKED
        )


def build_account(bench, role_count, account=ACCOUNT, *more_roles):
    content = json.loads(json.dumps(audit_account.account(role_count)).replace(ACCOUNT, account))
    (bench.home / "account.data").write_text(json.dumps({**content, "roles": [*content["roles"], *more_roles]}))
    lists = {
        key: f"{{{{ (lookup('file', 'account.data') | from_json).{key} }}}}" for key in ("roles", "policies", "users")
    }
    bench.once(
        bench.playbook([{"steady.aws.iam_roles": {**lists, "access_key": account, "secret_key": "dummy"}}]), writes=True
    )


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
