"""Many roles in one task: one read, the planner of iam_role, and a few writers."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from .._aws.api import Aws
from .._converge.executor import Mode, Run
from .._converge.resource import Result
from .._errors import TaskError
from .._inputs import Options
from .policy_names import PolicyNames
from .role import RoleResource
from .role_listing import read_in_bulk
from .trust_order import trusted_first

# botocore keeps ten connections for each client.
_MOST_WRITERS = 10
_FAILURES_IN_MESSAGE = 3


def converge_roles(options: Options, aws: Aws, mode: Mode) -> Result:
    if not 1 <= options["concurrency"] <= _MOST_WRITERS:
        raise TaskError(f"concurrency must be from 1 to {_MOST_WRITERS}.")
    roles = _parse(options["roles"])
    aws.connection.client("iam")  # Connect before the threads start, so that a failure to do so is reported once.
    for role, state in zip(roles, read_in_bulk(aws, [role.spec for role in roles]) or (), strict=False):
        role.prefetched = state

    # The task sleeps once at the end, instead of each writer after each role.
    settle_times = [role.wait.settle_time for role in roles]
    for role in roles:
        role.wait = replace(role.wait, settle_time=0)

    runs = {role: Run(role, aws, mode) for role in roles}
    pool = ThreadPoolExecutor(options["concurrency"])
    try:
        order, awaited = trusted_first(roles, aws)
        list(pool.map(Run.prepare, runs.values()))
        # These roles are created before any writer starts to wait for them.
        list(pool.map(Run.apply_first_call, [runs[role] for role in awaited]))
        finished = dict(zip(order, pool.map(Run.finish, [runs[role] for role in order]), strict=True))
    finally:
        pool.shutdown(cancel_futures=True)

    results = [finished[role] for role in roles]
    owed = [seconds for seconds, result in zip(settle_times, results, strict=True) if result["changed"] and seconds]
    if owed and not mode.check:
        aws.clock.sleep(max(owed))
    return {**_combine(roles, results, aws, mode), "plan": _in_running_order(finished, awaited)}


def _in_running_order(results: dict[RoleResource, Result], awaited: list[RoleResource]) -> list[Result]:
    plans = {role: list(result["plan"]) for role, result in results.items()}
    early = [plans[role].pop(0) for role in awaited if plans[role]]
    return early + [step for plan in plans.values() for step in plan]


def _parse(entries: Sequence[Options]) -> list[RoleResource]:
    policy_names = PolicyNames()
    roles = []
    for index, entry in enumerate(entries):
        try:
            roles.append(RoleResource(entry, policy_names))
        except TaskError as error:
            raise TaskError(f"roles[{index}] ({entry['name']}): {error}") from None
    for name, count in Counter(role.spec.name.lower() for role in roles).items():
        if count > 1:
            raise TaskError(f"roles lists {name} {count} times. IAM ignores the case of a role's name.")
    return roles


def _combine(roles: list[RoleResource], results: list[Result], aws: Aws, mode: Mode) -> Result:
    permissions = aws.permissions.union(*(result.pop("required_permissions") for result in results))
    warnings = [warning for result in results for warning in result.pop("warnings")]
    diffs = [result.pop("diff", None) for result in results]
    entries = [{"name": role.spec.name, "failed": False, **result} for role, result in zip(roles, results, strict=True)]
    combined: Result = {
        "changed": any(result["changed"] for result in results),
        "required_permissions": sorted(permissions),
        "roles": entries,
        "warnings": warnings,
    }
    if mode.diff:
        combined["diff"] = [diff for diff in diffs if diff and diff["before"] != diff["after"]]
    if failures := [entry for entry in entries if entry["failed"]]:
        shown = " ".join(f"{entry['name']}: {entry['msg']}" for entry in failures[:_FAILURES_IN_MESSAGE])
        message = f"{len(failures)} of {len(entries)} roles failed; roles has each result. {shown}"
        combined.update(TaskError(message, failures[0].get("error", {}).get("code")).result())
    return combined
