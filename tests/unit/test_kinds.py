"""The declarations of the kinds, and the permissions that follow from them."""

from types import SimpleNamespace

import pytest
from ansible_collections.steady.aws.plugins.module_utils._aws.permissions import Need, permissions_for
from ansible_collections.steady.aws.plugins.module_utils._kinds.registry import KINDS
from ansible_collections.steady.aws.plugins.module_utils._task.resources import BY_KIND
from ansible_collections.steady.aws.plugins.module_utils._values.text import join_titles

CONNECTION = SimpleNamespace(region="eu-west-1", identity=SimpleNamespace(account="1", partition="aws"))


def arns(action, **params):
    need = Need(action, params, CONNECTION, {("role", "web"): "/app/"})
    return sorted(permission.arn for permission in permissions_for(need, KINDS.targets_of(action)))


def test_each_kind_with_options_has_a_resource():
    assert {kind.name for kind in KINDS if kind.options} == BY_KIND.keys()


@pytest.mark.parametrize("kind", list(KINDS), ids=lambda kind: kind.name)
def test_the_titles_of_each_kind_are_joined_under_its_plural(kind):
    assert kind.plural.startswith(kind.name[:-1])
    assert join_titles([kind.title("a"), kind.title("b")], KINDS.plurals) == f"2 {kind.plural} (a, b)"


@pytest.mark.parametrize(
    ("action", "params", "expected"),
    [
        ("iam:TagRole", {"RoleName": "Web"}, ["arn:aws:iam::1:role/Web", "arn:aws:iam::1:role/app/Web"]),
        (
            "iam:DetachUserPolicy",
            {"PolicyName": "p", "UserName": "u"},
            ["arn:aws:iam::1:user/*/u", "arn:aws:iam::1:user/u"],
        ),
        (
            "iam:GetInstanceProfile",
            {"IamInstanceProfile": {"Name": "host"}},
            ["arn:aws:iam::1:instance-profile/*/host", "arn:aws:iam::1:instance-profile/host"],
        ),
        ("cloudformation:DescribeStacks", {"StackName": "app"}, ["arn:aws:cloudformation:eu-west-1:1:stack/app/*"]),
        ("cloudformation:DescribeStacks", {}, ["*"]),
        ("sqs:GetQueueUrl", {"Holder": "known-after-apply<Jobs>"}, ["arn:aws:sqs:eu-west-1:1:*"]),
    ],
)
def test_an_action_gets_the_arns_of_what_its_call_names(action, params, expected):
    assert arns(action, **params) == expected


@pytest.mark.parametrize("action", ["lambda:AddPermission", "iam:UpdateLoginProfile", "sns:Subscribe"])
def test_an_action_that_no_kind_declares_gets_no_arn(action):
    assert arns(action, UserName="u", Holder="topic") == []
