"""Time the access analyser on the copy of AWS's managed policies that moto ships, and print Markdown."""

import json
import random
import statistics
import sys
import time

from tests.functional.policy_model import alter, managed_policies
from tests.running import COLLECTIONS

sys.path.insert(0, str(COLLECTIONS))

from ansible_collections.steady.aws.plugins.module_utils._policy.compare import judge
from ansible_collections.steady.aws.plugins.module_utils._policy.model.change import NOBODY, Policies, PolicyChange
from ansible_collections.steady.aws.plugins.module_utils.access import compare

BOUNDARY = "SageMakerStudioProjectUserRolePermissionsBoundary"


def row(work, function, cases):
    times, unknown = [], 0
    for case in cases:
        start = time.process_time()
        unknown += function(*case)["verdict"] == "unknown"
        times.append(1000 * (time.process_time() - start))
    print(f"| {work} | {len(times):,} | {unknown} | {statistics.median(times):,.1f} | {max(times):,.0f} |", flush=True)


def role_changes(policies, rng):
    """The role is created, loses its boundary, gets another, and has each of its policies edited."""
    names = sorted(policies.keys() - {BOUNDARY}, key=lambda name: -len(json.dumps(policies[name])))[:10]
    largest = {name: policies[name] for name in names}
    role = Policies.unnamed(largest.values(), policies[BOUNDARY])
    edited = Policies.unnamed([alter(document, rng) for document in largest.values()], role.boundary)
    others = (
        Policies({}),
        Policies.unnamed(largest.values()),
        Policies.unnamed(largest.values(), policies["PowerUserAccess"]),
        edited,
    )
    return [(PolicyChange(NOBODY, "identity", other, role),) for other in others]


def main():
    policies, rng = managed_policies(), random.Random(20121017)
    documents = list(policies.values())
    print("| Access analysis | Comparisons | `unknown` | Median CPU (ms) | Worst CPU (ms) |\n|---|--:|--:|--:|--:|")
    row("A role with the ten largest policies and a boundary", judge, role_changes(policies, rng))
    row("Each managed policy, edited", compare, [(document, alter(document, rng)) for document in documents])
    row("Each against ReadOnlyAccess", compare, [(policies["ReadOnlyAccess"], document) for document in documents])


if __name__ == "__main__":
    main()
