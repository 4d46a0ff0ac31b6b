"""Seeded properties of the access analyser, judged by the sandbox's evaluator, which shares no code with it."""

import json
import random
from collections import Counter

import pytest
from ansible_collections.steady.aws.plugins.module_utils import access
from ansible_collections.steady.aws.plugins.module_utils._policy.compare import judge, sentences
from ansible_collections.steady.aws.plugins.module_utils._policy.guard.breaches import refusals
from ansible_collections.steady.aws.plugins.module_utils._policy.guard.settings import Guard
from ansible_collections.steady.aws.plugins.module_utils._policy.guard.suggestions import suggestions
from ansible_collections.steady.aws.plugins.module_utils._policy.language.alignment import aligned
from ansible_collections.steady.aws.plugins.module_utils._policy.lint import mistakes
from ansible_collections.steady.aws.plugins.module_utils._policy.model.change import PolicyChange
from ansible_collections.steady.aws.plugins.module_utils._values.unknown import UNKNOWN, unknown_text
from ansible_collections.steady.aws.plugins.module_utils.policy import equivalent
from ansible_collections.steady.aws.tests.unit.policy_builders import labelled

from tests.functional.policy_generator import BUCKET, World, rewritten
from tests.functional.policy_model import alter, managed_policies, respell
from tests.sandbox.evaluator import allows

ROUNDS = 200
REQUESTS = 60
WIDENS, NARROWS = ("wider", "mixed", "unknown"), ("narrower", "mixed", "unknown")


@pytest.fixture
def rng():
    return random.Random(20121017)


def worlds(rng):
    return (World(rng, with_principals=number % 3 == 0) for number in range(ROUNDS))


def permits(side, request):
    return allows(list(side.documents.values()), **request, boundary=side.boundary)


def change_of(before, after):
    return PolicyChange("it", "resource" if "Principal" in str([before, after]) else "identity", before, after)


def one(document):
    return labelled({"the policy": document})


def check(before, after, requests):
    result = judge(change_of(before, after))
    for entries, has, lacks in ((result["gained"], after, before), (result["lost"], before, after)):
        for entry in entries:
            assert permits(has, entry["example"]), (before, after, entry)
            assert not permits(lacks, entry["example"]), (before, after, entry)
    for request in requests:
        was, becomes = permits(before, request), permits(after, request)
        assert was == becomes or result["verdict"] in (WIDENS if becomes else NARROWS), (before, after, request)
    assert len(sentences(json.loads(json.dumps(result)))) >= len(result["gained"] + result["lost"])
    return result["verdict"]


def test_each_example_replays_and_no_request_contradicts_a_verdict(rng):
    verdicts = Counter()
    for world in worlds(rng):
        policy = world.policy()
        verdicts[check(one(policy), one(world.edited(policy)), [world.request() for _round in range(REQUESTS)])] += 1
    assert min(verdicts[name] for name in ("same", "wider", "narrower", "mixed")) > ROUNDS / 20
    assert verdicts["unknown"] < ROUNDS / 50


def test_so_it_is_with_several_policies_and_a_boundary(rng):
    verdicts = Counter()
    for _round in range(ROUNDS):
        world = World(rng, with_principals=False)
        first, second, fence = world.policy(), world.policy(), world.policy()
        before = labelled({"a": first, "b": second}, rng.choice([fence, fence, None]))
        after = labelled(
            {"a": rng.choice([first, world.edited(first)]), "b": second}, rng.choice([fence, world.edited(fence), None])
        )
        verdicts[check(before, after, [world.request() for _round in range(REQUESTS)])] += 1
    assert verdicts["unknown"] < ROUNDS / 50


def test_a_policy_rewritten_in_many_ways_is_the_same(rng):
    verdicts = Counter()
    for world in worlds(rng):
        policy = world.policy()
        verdicts[access.compare(policy, respell(rewritten(rewritten(policy, rng), rng), rng))["verdict"]] += 1
    assert set(verdicts) <= {"same", "unknown"}
    assert verdicts["unknown"] < ROUNDS / 50


def test_one_request_is_decided_as_the_evaluator_decides_it(rng):
    answers = set()
    for world in worlds(rng):
        policy = world.policy()
        for request in (world.request() for _round in range(10)):
            answers.add((access.allows(policy, **request), allows(policy, **request)))
    assert answers == {(True, True), (False, False)}


def test_a_guard_passes_nothing_that_breaks_it(rng):
    outcomes = Counter()
    for world in worlds(rng):
        before, ceiling = world.policy(), world.policy()
        after = world.edited(before)
        requests = [world.request() for _round in range(REQUESTS)]
        gained = [request for request in requests if allows(after, **request) and not allows(before, **request)]
        broken = {
            Guard(never=("s3:Put*",)): any(request["action"] == "s3:PutObject" for request in gained),
            Guard(no_new_access=True): bool(gained),
        }
        within = Guard(within=ceiling), any(not allows(ceiling, **request) for request in gained)
        for guard, is_broken in (*broken.items(), within):
            outcomes[is_broken, bool(refusals(guard, change_of(one(before), one(after)), ""))] += 1
    assert outcomes[True, False] == 0
    assert min(outcomes[True, True], outcomes[False, False]) > ROUNDS / 4


def test_an_exemption_spares_nothing_beyond_its_limits(rng):
    outcomes = Counter()
    for world in worlds(rng):
        before = world.policy()
        after = world.edited(before)
        change, guard = change_of(one(before), one(after)), Guard(no_new_access=True)
        offered = suggestions(guard, change, "")
        assert refusals(guard.exempting(offered), change, "") == []

        # The same exemptions, for another change.
        later = world.edited(after)
        spared = {"Version": "2012-10-17", "Statement": list(map(as_statement, offered))}
        requests = (world.request() for _round in range(REQUESTS))
        gained = (request for request in requests if allows(later, **request) and not allows(before, **request))
        is_broken = any(not allows(spared, **request) for request in gained)
        outcomes[is_broken, bool(refusals(guard.exempting(offered), change_of(one(before), one(later)), ""))] += 1
    assert outcomes[True, False] == 0
    assert min(outcomes[True, True], outcomes[False, False]) > ROUNDS / 20


def as_statement(exemption):
    elements = {"Action": list(exemption.actions) or "*", "Resource": list(exemption.resources) or "*"}
    return {"Effect": "Allow", **elements, "Condition": exemption.condition or {}}


def test_no_value_of_unknown_text_contradicts_a_verdict(rng):
    def replaced(document, old, new):
        return json.loads(json.dumps(document).replace(old, new))

    verdicts = Counter()
    for world in worlds(rng):
        policy, name = world.policy(), rng.choice([UNKNOWN, unknown_text("Name")])
        known, unknown = rng.choice([(f"{BUCKET}a", BUCKET + name), ('"a', f'"{name}'), ("s3:Get", f"s3:{name}")])
        known, unknown = ('"a"', f'"{name}"') if known == '"a' else (known, unknown)
        sides = [replaced(side, known, unknown) for side in (policy, world.edited(policy))]
        verdict = access.compare(*sides)["verdict"]
        verdicts[verdict] += 1
        for _round in range(REQUESTS):
            values = rng.choices(["a", "b", "*", "Get", "a/b", ""], k=2)
            before, after = (replaced(sides[at], name, values[at if name == UNKNOWN else 0]) for at in (0, 1))
            request = world.request()
            was, becomes = allows(before, **request), allows(after, **request)
            assert was == becomes or verdict in (WIDENS if becomes else NARROWS), (sides, values, request)
    assert verdicts["same"] > ROUNDS / 20


def test_edits_to_managed_policies_are_decided_and_replay(rng):
    small = [document for document in managed_policies().values() if len(json.dumps(document)) < 6000]
    verdicts = {check(one(document), one(alter(document, rng)), []) for document in rng.sample(small, ROUNDS)}
    assert verdicts == {"same", "wider", "narrower", "mixed"}


def test_every_managed_policy_is_free_of_mistakes():
    assert {name for name, document in managed_policies().items() if mistakes(document, "identity")} == set()


def test_alignment_keeps_the_meaning_and_leaves_no_difference_of_spelling(rng):
    for world in worlds(rng):
        before = world.policy()
        assert equivalent(aligned(before, respell(world.edited(before), rng)), before)
        map_keys_and_texts = respell(before, rng)
        assert aligned(before, map_keys_and_texts) == map_keys_and_texts
