"""Which entries of a change set are real. The shapes follow the API reference."""

import pytest
from ansible_collections.steady.aws.plugins.module_utils._cloudformation.read.change_sets import (
    ChangeSet,
    changes_of,
    changes_something,
)
from ansible_collections.steady.aws.plugins.module_utils._cloudformation.read.compare import (
    StackComparison,
    Uncertainty,
    Visibility,
)

SAME, UNSURE, DIFFERENT = (
    StackComparison(),
    StackComparison(own_uncertainties=(Uncertainty("macro"),)),
    StackComparison(("the template",)),
)
EMPTY = ChangeSet("arn", "FAILED", status_reason="The submitted information didn't contain changes.")


def entry(name, source, cause="", kind="T"):
    detail = {"ChangeSource": source, "CausingEntity": cause, "Evaluation": "Dynamic"}
    return {"LogicalResourceId": name, "ResourceType": kind, "Action": "Modify", "Details": [detail]}


def listing(*entries, **children):
    return ChangeSet("arn", "CREATE_COMPLETE", entries=entries, children=children)


def nested(name, source="Automatic", cause=""):
    return entry(name, source, cause, "AWS::CloudFormation::Stack")


ECHO = entry("Q", "ResourceAttribute", "A.Outputs.Id")


@pytest.mark.parametrize(
    ("change_set", "child", "real"),
    [
        (listing(nested("A"), ECHO, entry("R", "ResourceReference", "Q")), SAME, []),
        (listing(nested("A"), ECHO, entry("R", "ResourceReference", "Q")), DIFFERENT, ["A", "Q", "R"]),
        (listing(nested("A", "ParameterReference", "Key"), ECHO), SAME, ["A", "Q"]),
        (listing(nested("A"), entry("Q", "DirectModification")), SAME, ["Q"]),
        (listing(nested("A"), entry("Q", "ResourceAttribute", "Unlisted.Arn")), SAME, ["Q"]),
        (listing(nested("A"), {**ECHO, "Details": []}), SAME, ["Q"]),
        (listing({**nested("A"), "Action": "Remove"}), SAME, ["A"]),
        (listing(nested("A"), ECHO, A=EMPTY), UNSURE, []),
        (listing(nested("A")), UNSURE, ["A"]),
        (listing(nested("A"), A=listing()), UNSURE, ["A"]),
        (listing(nested("A"), A=listing(entry("Q", "DirectModification"))), UNSURE, ["A", "A/Q"]),
    ],
)
def test_what_is_listed_only_because_of_an_idle_child_is_left_out(change_set, child, real):
    reading = StackComparison(children={"A": child})
    assert [change.logical_id for change in changes_of(change_set, reading, lambda path: True)] == real
    assert changes_something(change_set, reading) == bool(real)


@pytest.mark.parametrize(("seen", "changes"), [(Visibility.AS_ENTRY, False), (Visibility.BY_STATUS, True)])
def test_idle_children_settle_only_a_doubt_that_an_entry_would_show(seen, changes):
    reading = StackComparison(own_uncertainties=(Uncertainty("NoEcho", seen),), children={"A": SAME})
    assert changes_something(listing(nested("A")), reading) == changes
    assert changes_something(listing(), reading)
    assert not changes_something(EMPTY, reading)
