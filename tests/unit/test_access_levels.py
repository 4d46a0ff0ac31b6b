"""Access levels, summaries of long lists, and guards in words."""

import pytest
from ansible_collections.steady.aws.plugins.module_utils._policy.explain.levels import (
    Level,
    is_notable,
    level_of,
    summary_of,
    weightiest_first,
)
from ansible_collections.steady.aws.plugins.module_utils._policy.guard.settings import Exemption, Guard
from ansible_collections.steady.aws.tests.unit.planning import allow


@pytest.mark.parametrize(
    ("level", "patterns"),
    [
        (
            Level.PERMISSIONS,
            "* s3:* iam:PassRole sts:Assume* S3:putbucketpolicy s3:Put?ucketPolicy new:* new:PutPolicy",
        ),
        (Level.WRITE, "s3:PutObject ec2:CreateTags sqs:Send* new:Launch"),
        (Level.READ, "s3:Get* dynamodb:Scan ssm:DescribeDocument new:GetThing new:BatchGet*"),
        (Level.LIST, "s3:ListAllMyBuckets ec2:DescribeVpcs iam:List* new:Describe*"),
    ],
)
def test_a_pattern_has_the_highest_level_that_it_covers(level, patterns):
    assert {pattern: level_of(pattern) for pattern in patterns.split()} == dict.fromkeys(patterns.split(), level)


def test_notable_actions_come_first_and_then_the_higher_levels():
    patterns = ["new:List", "new:Get", "new:Launch", "ssm:GetParameter", "S3:Get*", "iam:PassRole"]
    assert weightiest_first(patterns) == patterns[::-1]
    assert list(map(is_notable, patterns)) == [False] * 3 + [True] * 3


def test_a_summary_names_the_services_with_notable_actions_then_the_weighty_ones_then_the_largest():
    reads = ["a:Get", "b:Get", "b:GetMore", "c:Get", "d:Get", "s3:GetBucketTagging", "DynamoDB:Scan", "e:Get"]
    assert summary_of([*reads, "a:List"]) == [
        {"level": "read", "count": 8, "services": ["dynamodb", "s3", "b", "a", "c"], "more_services": 2},
        {"level": "list", "count": 1, "services": ["a"], "more_services": 0},
    ]


@pytest.mark.parametrize(
    ("guard", "expected"),
    [
        (Guard(no_new_access=True, never=("iam:*", "kms:*")), "guard: no_new_access; never iam:*, kms:*"),
        (Guard(trusted_accounts=(), name="steady_aws_guard"), "steady_aws_guard: trusted_accounts none"),
        (Guard(trusted_accounts=("1", "2")), "guard: trusted_accounts 1, 2"),
        (
            Guard(within=allow(["a:A", "a:B", "a:C", "a:D"])),
            "guard: within a policy that allows a:A, a:B, a:C and 1 more",
        ),
        (
            Guard(never=("iam:*",), exemptions=(Exemption("role a", "why"), Exemption("role b", "why"))),
            "guard: never iam:*\nguard exempts role a (without limits)\nguard exempts role b (without limits)",
        ),
    ],
)
def test_a_guard_in_words(guard, expected):
    assert "\n".join(guard.in_words()) == expected
