"""Which variables count as a slip for one of ours."""

import pytest
from ansible_collections.steady.aws.plugins.module_utils._values.errors import TaskError
from ansible_collections.steady.aws.plugins.plugin_utils.variables import OF_THE_REPORT, refuse_near_misses


@pytest.mark.parametrize(
    ("name", "meant"),
    [
        ("steady_aws_aproved_plan", "steady_aws_approved_plan"),
        ("stedy_aws_approved_plan", "steady_aws_approved_plan"),
        ("steady_approved_plan", "steady_aws_approved_plan"),
        ("steady.aws.approved_plan", "steady_aws_approved_plan"),
        ("STEADY_AWS_APPROVED_PLAN", "steady_aws_approved_plan"),
        ("steady_aws_plan_approved", "steady_aws_approved_plan"),
        ("steady_aws_gaurd", "steady_aws_guard"),
        ("steady_aws_guards", "steady_aws_guard"),
        ("steady_aws_max_plan_age", "steady_aws_plan_max_age"),
        ("steady_aws_report", "the environment variable STEADY_AWS_REPORT"),
    ],
)
def test_a_near_miss_fails_with_the_right_spelling(name, meant):
    with pytest.raises(TaskError, match=f"The variable {name} has no effect. Did you mean {meant}[?]"):
        refuse_near_misses([name], [])


@pytest.mark.parametrize(
    ("name", "meant"),
    [
        ("STEADY_AWS_FAIL_ON_CHANGES", "STEADY_AWS_FAIL_ON_CHANGE"),
        ("STEADY_AWS_REPROT", "STEADY_AWS_REPORT"),
        ("STEADY_AWS_APPROVED_PLAN", "the Ansible variable steady_aws_approved_plan"),
    ],
)
def test_so_does_one_in_the_environment(name, meant):
    with pytest.raises(TaskError, match=f"The environment variable {name} has no effect. Did you mean {meant}[?]"):
        refuse_near_misses([], [name])


def test_our_own_names_and_unrelated_ones_pass():
    others = ["steady_aws_region", "steady_aws_version", "aws_guard_duty", "approved_plan", "guard", "aws_region", 7]
    environment = [*OF_THE_REPORT, "STEADY_AWS_MODULE_UTILS", "STEADY_AWS_REGION", "AWS_PROFILE"]
    assert refuse_near_misses(["steady_aws_approved_plan", "steady_aws_guard", *others], environment) is None
