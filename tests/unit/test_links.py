"""From links between a task's resources to what each one waits for."""

import itertools

import pytest
from ansible_collections.steady.aws.plugins.module_utils._engine.apply.links import Link, Strength, prerequisites
from ansible_collections.steady.aws.plugins.module_utils._values.errors import TaskError


def test_the_weakest_link_of_a_circle_gives_way():
    links = [
        Link(0, 1, "", Strength.CUSTOMARY),
        Link(0, 1, ""),
        Link(1, 2, "", Strength.ADVISABLE),
        Link(2, 0, "", Strength.CUSTOMARY),
        Link(2, 3, "", Strength.CUSTOMARY),
    ]
    for order in itertools.permutations(links):
        assert prerequisites(5, order) == {0: set(), 1: {0}, 2: {1}, 3: {2}, 4: set()}


def test_a_circle_of_binding_links_is_told_from_each_one_to_what_it_waits_for():
    links = [Link(1, 0, "a needs b"), Link(2, 1, "b needs c"), Link(0, 2, "c needs a"), Link(0, 3, "d needs a")]
    with pytest.raises(TaskError, match="circle: a needs b; b needs c; c needs a"):
        prerequisites(4, links)
