"""From links between a task's resources to what each one waits for."""

import itertools

import pytest
from ansible_collections.steady.aws.plugins.module_utils._engine.schedule.links import (
    Stage,
    Strength,
    link,
    prerequisites,
)
from ansible_collections.steady.aws.plugins.module_utils._values.errors import TaskError


def test_the_weakest_link_of_a_circle_gives_way():
    links = [
        link(0, 1, "", Strength.CUSTOMARY),
        link(0, 1, ""),
        link(1, 2, "", Strength.ADVISABLE),
        link(2, 0, "", Strength.CUSTOMARY),
        link(2, 3, "", Strength.CUSTOMARY),
    ]
    waits = [(), [0], [1], [2], ()]
    for order in itertools.permutations(links):
        assert prerequisites(range(5), order) == {Stage(later): set(map(Stage, one)) for later, one in enumerate(waits)}


def test_a_circle_of_binding_links_is_told_from_each_one_to_what_it_waits_for():
    links = [link(1, 0, "a needs b"), link(2, 1, "b needs c"), link(0, 2, "c needs a"), link(0, 3, "d needs a")]
    with pytest.raises(TaskError, match="circle: a needs b; b needs c; c needs a"):
        prerequisites(range(4), links)
