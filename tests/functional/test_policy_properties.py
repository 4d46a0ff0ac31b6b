"""Seeded properties of the comparison, on the copy of AWS's managed policies that moto ships."""

import json
import random

import pytest
from ansible_collections.steady.aws.plugins.module_utils.policy import equivalent, normalize

from tests.functional.policy_model import alter, blur, managed_policies, request_for, respell
from tests.sandbox.evaluator import allows


@pytest.fixture(scope="module")
def corpus():
    documents = list(managed_policies().values())
    assert len(documents) > 1000
    return documents


@pytest.fixture
def rng():
    return random.Random(20121017)


def test_a_respelling_is_equivalent(corpus, rng):
    for document in corpus:
        assert equivalent(document, json.dumps(respell(document, rng)))


def test_one_changed_permission_is_not(corpus, rng):
    for document in corpus:
        assert not equivalent(document, respell(alter(document, rng), rng))


def test_normalize_is_idempotent(corpus, rng):
    for document in corpus:
        canonical = normalize(respell(document, rng))
        assert normalize(canonical) == canonical


def test_equivalent_documents_decide_every_request_alike(corpus, rng):
    outcomes = set()
    for document in rng.sample([document for document in corpus if len(json.dumps(document)) < 3000], 400):
        for other in (normalize(document), respell(document, rng), blur(document, rng), alter(document, rng)):
            requests = [request_for(source, rng) for source in (document, other) * 3]
            alike = all(allows(document, **request) == allows(other, **request) for request in requests)
            outcomes.add((equivalent(document, other), alike))
    assert (True, False) not in outcomes
    # The evaluator can tell documents apart, so the line above can fail.
    assert {(True, True), (False, False)} <= outcomes
