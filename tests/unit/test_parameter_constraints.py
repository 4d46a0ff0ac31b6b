"""Parameters against the constraints of their declarations."""

import pytest
from ansible_collections.steady.aws.plugins.module_utils._cloudformation.read.deployed import Deployed
from ansible_collections.steady.aws.plugins.module_utils._cloudformation.read.parameters import Parameter
from ansible_collections.steady.aws.plugins.module_utils._cloudformation.read.validation import require_deployable
from ansible_collections.steady.aws.plugins.module_utils._cloudformation.read.wanted import Wanted
from ansible_collections.steady.aws.plugins.module_utils._cloudformation.template import constraints
from ansible_collections.steady.aws.plugins.module_utils._cloudformation.template.model import Template
from ansible_collections.steady.aws.plugins.module_utils._cloudformation.template.resolve import resolve
from ansible_collections.steady.aws.plugins.module_utils._values.errors import TaskError

STAGES = "Type: String, AllowedValues: [dev, prod]"


def declaring(declaration):
    return resolve(Template(f"Parameters: {{P: {{{declaration}}}}}\nResources: {{}}"), {})


def problem(declaration, value, before=None, **parameter):
    after = declaring(declaration)
    wanted = Wanted(
        after, (Parameter("P", after.template.declarations["P"], **{"deployed": None, "sent": value, **parameter}),)
    )
    try:
        require_deployable(wanted, Deployed(resolved=before and declaring(before)))
    except TaskError as error:
        return str(error)
    return None


@pytest.mark.parametrize(
    ("declaration", "good", "bad", "rule"),
    [
        (STAGES, "prod\n", "prdo", "must be one of 'dev', 'prod'"),
        ("Type: String, AllowedValues: [true, 1]", "true", "True", "must be one of 'true', '1'"),
        ("Type: String, AllowedPattern: '[a-z]+'", "abc", "abc1", "must match [a-z]+"),
        ("Type: String, AllowedPattern: '\\w+'", "abc", "caf\u00e9", "must match \\w+"),
        ("Type: String, AllowedPattern: '[a-z]+(-[a-z]+)*'", "a-b", "a-", "must match [a-z]+(-[a-z]+)*"),
        ("Type: String, MinLength: 2", "ab", "a", "must have a length of at least 2"),
        ("Type: String, MaxLength: '2'", "ab", "abc", "must have a length of at most 2"),
        ("Type: Number", "-1.5", "many", "must be a number"),
        ("Type: Number, MinValue: 1", "1", "0.5", "must be at least 1"),
        ("Type: Number, MaxValue: 9", "9", "10", "must be at most 9"),
        ("Type: Number, AllowedValues: [1, 2]", "1.0", "3", "must be one of '1', '2'"),
        ("Type: List<Number>, MaxValue: 9", "1, 9", "1,10", "must be at most 9, in each of its items"),
        ("Type: CommaDelimitedList, AllowedPattern: '[a-z]'", "a, b", "a,1", "must match [a-z], in each of its items"),
        (f"{STAGES}, ConstraintDescription: Pick a stage.", "dev", "x", "must be one of 'dev', 'prod' (Pick a stage)"),
    ],
)
def test_a_value_is_held_to_each_constraint(declaration, good, bad, rule):
    assert problem(declaration, good) is None
    assert problem(declaration, bad) == f"The parameter P is {bad!r}, but {rule}."


@pytest.mark.parametrize("value", ["known-after-apply", "x-known-after-apply<Queue>", "{{resolve:ssm:/stage}}"])
def test_a_value_that_is_not_known_passes(value):
    assert problem(STAGES, value) is None


@pytest.mark.parametrize("pattern", ["\\p{L}+", "[a-z&&[^b]]+", "[a-c[x-z]]+", "(?<name>x)", "(x+x+)+y"])
def test_a_pattern_that_python_cannot_match_as_java_does_is_left_to_cloudformation(monkeypatch, pattern):
    monkeypatch.setattr(constraints, "_LONGEST_MATCH", 0.2)
    assert problem(f"Type: String, AllowedPattern: '{pattern}'", "x" * 64) is None


def test_a_secret_and_its_allowed_values_stay_out_of_the_message():
    assert problem(f"{STAGES}, NoEcho: true", "hunter2") == "The parameter P must be one of its AllowedValues."
    assert problem(f"{STAGES}, NoEcho: true", None, deployed="****", kept=True) is None


def test_a_default_and_a_kept_value_are_checked_but_not_one_that_cloudformation_has_accepted():
    assert "'test'" in problem(f"{STAGES}, Default: test", None)
    assert "'test'" in problem(STAGES, None, before="Type: String", deployed="test", kept=True)
    assert problem(STAGES, "test", before=STAGES, deployed="test") is None
