"""Exemptions with limits, trusted organizations, and the exemptions that a refusal offers."""

import datetime

import pytest

from tests.functional.reviews import ADMIN, PROVIDER, Task, deploying, entered_by, fleet, role, stack_role, suggested
from tests.support import (
    ACCOUNT,
    IAM,
    allow,
    both,
    create_bucket,
    deny,
    github_trust,
    granting,
    policy,
    queue,
    trusting,
    trusting_service,
    when,
)

ORGANIZATION, STRANGERS = "o-abc1234567", "o-xyz7654321"
OUTSIDE = "999999999999"
OBJECTS = "arn:aws:s3:::logs/*"
OWN_USER = "arn:aws:iam::*:user/${aws:username}"
NO_IAM = {"never": ["iam:*"]}
NO_OUTSIDERS = {"trusted_accounts": []}
NO_ADMINISTRATORS = {"no_new_administrators": True}
PUBLIC = granting("s3:GetObject", "*", Resource=OBJECTS)
BREAK_GLASS = entered_by(trusting(ACCOUNT), "break-glass", managed_policies=[ADMIN])
TO_BREAK_GLASS = allow("sts:AssumeRole", f"{IAM}role/break-glass")


def exempting(guard, subject, **limits):
    return {**guard, "exempt": [{"subject": subject, "reason": "It is meant.", **limits}]}


def bucket(document):
    return Task("s3_bucket_policy", {"bucket": "logs", "policy": document})


def shared_with(organization):
    return when(PUBLIC, StringEquals={"aws:PrincipalOrgID": organization})


def holding(document, name="ci"):
    return role(name, inline_policies={"p": document})


def group(document, name="engineers"):
    return Task("iam_group", {"name": name, "inline_policies": {"p": document}})


def user(name="alice", **options):
    return Task("iam_user", {"name": name, **options})


def for_service(**condition):
    statement = {"Effect": "Allow", "Principal": {"Service": "cloudtrail.amazonaws.com"}, "Action": "s3:PutObject"}
    return when(policy({**statement, "Resource": OBJECTS}), **condition)


@pytest.fixture(autouse=True)
def logs(aws):
    create_bucket(aws, "logs")


@pytest.fixture
def refusal(verdict):
    return lambda task, guard: verdict(task, guard=guard).get("msg", "")


BY_PATH = "ForAnyValue:StringLike"


@pytest.mark.parametrize(
    ("document", "passes"),
    [
        (shared_with(ORGANIZATION), True),
        (when(PUBLIC, **{BY_PATH: {"aws:PrincipalOrgPaths": f"{ORGANIZATION}/r-ab12/ou-ab12-11111111/*"}}), True),
        (
            when(
                granting("s3:GetObject", OUTSIDE, Resource=OBJECTS), StringEquals={"aws:PrincipalOrgID": ORGANIZATION}
            ),
            True,
        ),
        (
            both(
                PUBLIC,
                when(
                    granting("s3:*", "*", Effect="Deny", Resource=OBJECTS),
                    StringNotEquals={"aws:PrincipalOrgID": ORGANIZATION},
                ),
            ),
            True,
        ),
        (for_service(StringEquals={"aws:SourceOrgID": ORGANIZATION}), True),
        (for_service(StringEquals={"aws:SourceOrgID": STRANGERS}), False),
        (PUBLIC, False),
        (granting("s3:GetObject", OUTSIDE, Resource=OBJECTS), False),
        (shared_with(STRANGERS), False),
        (shared_with([ORGANIZATION, STRANGERS]), False),
        (when(PUBLIC, StringEqualsIfExists={"aws:PrincipalOrgID": ORGANIZATION}), False),
        (when(PUBLIC, StringLike={"aws:PrincipalOrgID": f"{ORGANIZATION}*"}), False),
        (when(PUBLIC, **{BY_PATH: {"aws:PrincipalOrgPaths": "*/ou-ab12-11111111/*"}}), False),
        (when(PUBLIC, **{"ForAllValues:StringLike": {"aws:PrincipalOrgPaths": f"{ORGANIZATION}/*"}}), False),
    ],
)
def test_a_trusted_organization_passes_only_what_is_confined_to_it(refusal, document, passes):
    message = refusal(bucket(document), {"trusted_organizations": [ORGANIZATION]})
    assert message == "" if passes else message.startswith("guard.trusted_accounts refuses the change: bucket logs")


def test_a_trusted_organization_may_enter_a_role_and_its_paths(tasks, refusal):
    tasks([BREAK_GLASS])
    trust = when(trusting("*"), StringEquals={"aws:PrincipalOrgID": ORGANIZATION})
    shared = entered_by(trust, "shared", inline_policies={"p": TO_BREAK_GLASS})
    assert refusal(shared, {"trusted_organizations": [ORGANIZATION]}) == ""
    assert "role shared trusts" in refusal(shared, {"trusted_organizations": [STRANGERS]})


def test_a_bucket_that_was_exempted_for_the_organization_cannot_be_made_public(tasks, refusal):
    guard = exempting(NO_OUTSIDERS, "bucket logs", principals=[ORGANIZATION])
    assert "msg" not in tasks([bucket(shared_with(ORGANIZATION))], guard=guard)[0]
    assert "bucket logs grants s3:GetObject" in refusal(bucket(PUBLIC), guard)
    assert refusal(bucket(PUBLIC), exempting(NO_OUTSIDERS, "bucket logs")) == ""


@pytest.mark.parametrize(
    ("limits", "document", "passes"),
    [
        ({"actions": ["iam:Get*"]}, allow("iam:GetRole"), True),
        ({"actions": ["iam:Get*"]}, allow(["iam:GetRole", "s3:*"]), True),
        ({"actions": ["iam:Get*"]}, allow(["iam:GetRole", "iam:TagRole"]), False),
        ({"actions": ["iam:GetRole"]}, allow("iam:Get*"), False),
        ({"resources": [f"{IAM}role/app-*"]}, allow("iam:GetRole", f"{IAM}role/app-web"), True),
        ({"resources": [f"{IAM}role/app-*"]}, allow("iam:GetRole", f"{IAM}role/app*"), False),
        ({"actions": ["iam:GetRole"], "resources": [f"{IAM}role/a"]}, allow("iam:GetRole"), False),
        ({"condition": {"Bool": {"aws:SecureTransport": True}}}, allow("iam:GetRole"), False),
        ({"principals": ["*"]}, allow("iam:GetRole"), False),
    ],
)
def test_a_gain_is_held_to_the_limits(refusal, limits, document, passes):
    message = refusal(holding(document), exempting(NO_IAM, "role ci", **limits))
    assert message == "" if passes else message.startswith("guard.never refuses the change: role ci gains iam:")


def test_several_exemptions_of_a_subject_add_up(refusal):
    each = [{"subject": "role c*", "reason": "r", "actions": [action]} for action in ("iam:GetRole", "iam:GetUser")]
    assert refusal(holding(allow(["iam:GetRole", "iam:GetUser"])), {**NO_IAM, "exempt": each}) == ""


@pytest.mark.parametrize(
    ("limits", "passes"),
    [
        ({"principals": [OUTSIDE]}, True),
        ({"principals": [f"arn:aws:iam::{OUTSIDE}:role/scanner"]}, True),
        ({"principals": [f"arn:aws:iam::{OUTSIDE}:role/other"]}, False),
        ({"principals": [OUTSIDE], "actions": ["sts:TagSession"]}, False),
        ({"actions": ["*"]}, False),
    ],
)
def test_a_trust_takes_an_exemption_with_its_principal(refusal, limits, passes):
    vendor = entered_by(trusting(f"arn:aws:iam::{OUTSIDE}:role/scanner"), "vendor")
    assert (refusal(vendor, exempting(NO_OUTSIDERS, "role vendor", **limits)) == "") is passes


def test_what_a_role_may_hold_lets_nobody_into_it(tasks, refusal):
    guard = exempting(NO_ADMINISTRATORS, "role break-glass", actions=["*"])
    assert "msg" not in tasks([BREAK_GLASS], guard=guard)[0]
    opened = entered_by(trusting(OUTSIDE), "break-glass")
    assert f"account {OUTSIDE} can become an administrator" in refusal(opened, guard)


def test_only_an_exemption_without_limits_passes_what_cannot_be_judged(sandbox, refusal):
    unjudged = role("ci", managed_policies=[f"{IAM}policy/missing"])
    assert "cannot be judged" in refusal(unjudged, exempting(NO_IAM, "role ci", actions=["*"]))
    assert refusal(unjudged, exempting(NO_IAM, "role ci", until="2999-01-01")) == ""


def test_an_exemption_holds_through_its_last_day(clock, verdict):
    guard = exempting(NO_IAM, "role ci", until="2999-06-30")
    clock.time = datetime.datetime(2999, 6, 30, 23, 59, tzinfo=datetime.timezone.utc).timestamp()
    assert "msg" not in verdict(holding(allow("iam:GetRole")), guard=guard)

    clock.time += 60
    result = verdict(holding(allow("iam:GetRole")), guard=guard)
    assert "role ci gains iam:GetRole" in result["msg"]
    assert "guard.exempt: the exemption of role ci ended on 2999-06-30." in result["warnings"]


@pytest.mark.parametrize(
    ("limits", "cause"),
    [
        ({"actions": []}, "guard.exempt.actions is empty for role ci"),
        ({"principals": ""}, "guard.exempt.principals"),
        ({"actions": ["GetRole"]}, "guard.exempt.actions 'GetRole' is not valid"),
        ({"resources": ["logs/*"]}, "guard.exempt.resources 'logs/*' is not valid"),
        ({"principals": [1402433619]}, "give an account id in quotes"),
        ({"principals": [f"{IAM}role/*"]}, "without wildcards"),
        ({"condition": {"Equals": {"a": "b"}}}, "Equals is not a condition operator"),
        ({"until": "30.06.2027"}, "give a day such as 2027-06-30"),
        ({"until": "2027-02-30"}, "give a day such as 2027-06-30"),
        ({"until": ""}, "give a day such as 2027-06-30"),
    ],
)
def test_a_mistake_in_a_limit_fails_before_any_call(sandbox, refusal, limits, cause):
    assert cause in refusal(holding(allow("s3:GetObject")), exempting(NO_IAM, "role ci", **limits))
    assert sandbox.calls == []


def test_an_organization_needs_its_id(refusal):
    assert "give an organization's id" in refusal(role(), {"trusted_organizations": ["acme"]})


class TestAGroup:
    ROTATING = allow("iam:CreateAccessKey", OWN_USER)
    GUARD = exempting(NO_IAM, "group engineers", actions=["iam:CreateAccessKey"], resources=[OWN_USER])

    @pytest.fixture(autouse=True)
    def engineers(self, tasks):
        tasks([BREAK_GLASS, group(allow("s3:GetObject")), user(groups=["engineers"]), user("bob")])

    def test_covers_what_its_members_gain_through_it(self, tasks, verdict):
        result = verdict(group(self.ROTATING), guard=self.GUARD)
        limits = f"only iam:CreateAccessKey on {OWN_USER}"
        assert "msg" not in result
        assert {"subject": "user alice", "reason": "It is meant.", "limits": limits} in result["access"]["exemptions"]
        assert "msg" not in tasks([group(self.ROTATING), user("bob", groups=["engineers"])], guard=self.GUARD)[-1]

    def test_does_not_cover_more_than_its_limits(self, refusal):
        assert "user alice gains iam:CreateAccessKey on *" in refusal(group(allow("iam:CreateAccessKey")), self.GUARD)

    def test_does_not_cover_a_members_own_policies(self, refusal):
        guard = exempting(NO_IAM, "group engineers")
        assert "user alice gains iam:CreateAccessKey" in refusal(user(inline_policies={"p": self.ROTATING}), guard)

    def test_does_not_cover_who_leaves_its_deny_behind(self, tasks, refusal):
        tasks([group(deny("iam:*")), user(inline_policies={"p": allow("iam:GetRole")})])
        assert "user alice gains iam:GetRole" in refusal(user(groups=[]), exempting(NO_IAM, "group engineers"))

    def test_does_not_cover_a_path_that_a_members_own_deny_had_closed(self, tasks, refusal):
        tasks([user(inline_policies={"p": deny("sts:*")}), group(TO_BREAK_GLASS)])
        guard = exempting(NO_ADMINISTRATORS, "group engineers")
        assert "user alice can become" in refusal(user(inline_policies={}), guard)

    def test_hides_no_path_through_another_group(self, tasks, refusal):
        tasks([group(TO_BREAK_GLASS), group(allow("iam:PutUserPolicy"), "rogue")])
        guard = exempting(NO_ADMINISTRATORS, "group engineers")
        assert "user bob can become" in refusal(user("bob", groups=["engineers", "rogue"]), guard)

    def test_covers_the_paths_that_it_gives_its_members(self, refusal):
        guard = exempting(NO_ADMINISTRATORS, "group engineers")
        assert refusal(group(TO_BREAK_GLASS), guard) == ""
        assert refusal(group(allow("*")), guard) == ""
        assert "user alice can become" in refusal(user(inline_policies={"p": TO_BREAK_GLASS}), guard)

    def test_is_what_a_refusal_offers_for_all_its_members(self, tasks, verdict):
        tasks([user("bob", groups=["engineers"])])
        [offered] = suggested(verdict(group(self.ROTATING), guard=NO_IAM))
        assert offered == {**self.GUARD["exempt"][0], "reason": "say why"}


def test_an_exemption_spares_a_path_only_if_it_spells_out_the_target(tasks, refusal):
    tasks([BREAK_GLASS])

    def allowing(resource):
        return exempting(NO_ADMINISTRATORS, "role ci", actions=["sts:AssumeRole"], resources=[resource])

    assert refusal(holding(TO_BREAK_GLASS), allowing(f"{IAM}role/break-glass")) == ""
    assert "role ci can become an administrator" in refusal(holding(TO_BREAK_GLASS), allowing(f"{IAM}role/*"))


@pytest.mark.parametrize(
    ("guard", "more", "reason"),
    [
        (NO_ADMINISTRATORS, allow("sts:AssumeRole", f"{IAM}role/second"), "can become an administrator: role second"),
        (NO_ADMINISTRATORS, allow("iam:PutRolePolicy", f"{IAM}role/ci"), "administrator: iam:PutRolePolicy"),
        (NO_ADMINISTRATORS, allow("lambda:UpdateFunctionCode"), "may become an administrator"),
        ({"never": ["kms:*"]}, allow("sts:AssumeRole", f"{IAM}role/keys"), "can become role keys"),
    ],
)
def test_an_exempt_path_hides_no_other_of_its_source(tasks, verdict, guard, more, reason):
    second = entered_by(both(trusting(ACCOUNT), trusting_service("lambda")), "second", managed_policies=[ADMIN])
    tasks([BREAK_GLASS, second, entered_by(trusting(ACCOUNT), "keys", inline_policies={"p": allow("kms:*")})])
    guard = exempting(guard, "role ci", actions=["sts:AssumeRole"], resources=[f"{IAM}role/break-glass"])
    change = holding(both(TO_BREAK_GLASS, more))

    result = verdict(change, guard=guard)

    assert reason in result["msg"]
    assert "msg" not in verdict(change, guard={**guard, "exempt": [*guard["exempt"], *suggested(result)]})


def test_an_exempt_trust_hides_no_other_role_that_is_opened_to_the_same_caller(tasks, refusal):
    tasks([fleet(*(entered_by(trusting(ACCOUNT), name, managed_policies=[ADMIN]) for name in "ab"))])
    opened = fleet(*(entered_by(trusting(OUTSIDE), name) for name in "ab"))
    assert "administrator: role b" in refusal(opened, exempting(NO_ADMINISTRATORS, "role a", principals=[OUTSIDE]))


def test_the_diff_names_an_exemption_only_where_it_spares_something(verdict):
    def said(guard, action):
        return verdict(holding(allow(action)), guard=guard)["diff"][0]["prepared"]

    limited = exempting(NO_IAM, "role ci", actions=["iam:GetRole"], until="2999-01-01")
    assert "from a guard: It is meant. (only iam:GetRole, until 2999-01-01)" in said(limited, "iam:GetRole")
    assert "exempt" not in said(limited, "s3:GetObject")
    assert "from a guard: It is meant. (without limits)" in said(exempting(NO_IAM, "role ci"), "iam:GetRole")


WIDER = {"reason": "say why, and note that this would pass more than the change"}
IN_VPC = {"StringEquals": {"aws:SourceVpce": ["vpce-1"]}}
ANY_QUEUE = allow("sqs:SendMessage", {"Fn::Sub": "${Queue.Arn}"})
OFFERS = {
    "an action": (
        holding(allow(["iam:GetRole", "s3:GetObject"], f"{IAM}role/a")),
        NO_IAM,
        [{"subject": "role ci", "actions": ["iam:GetRole"], "resources": [f"{IAM}role/a"]}],
    ),
    "a bucket in a network": (
        bucket(when(PUBLIC, **IN_VPC)),
        NO_OUTSIDERS,
        [
            {
                "subject": "bucket logs",
                "actions": ["s3:GetObject"],
                "resources": [OBJECTS],
                "principals": ["*"],
                "condition": IN_VPC,
            }
        ],
    ),
    "a bucket that a Deny keeps in a network": (
        bucket(
            both(
                PUBLIC,
                when(
                    granting("s3:GetObject", "*", Effect="Deny", Resource=OBJECTS),
                    StringNotEquals=IN_VPC["StringEquals"],
                ),
            )
        ),
        NO_OUTSIDERS,
        [
            {
                "subject": "bucket logs",
                "actions": ["s3:GetObject"],
                "resources": [OBJECTS],
                "principals": ["*"],
                "condition": IN_VPC,
            }
        ],
    ),
    "a service": (
        entered_by(trusting_service("lambda"), "break-glass"),
        NO_ADMINISTRATORS,
        [{"subject": "role break-glass", "actions": ["sts:AssumeRole"], "principals": ["lambda.amazonaws.com"]}],
    ),
    "a vendor, without its external id": (
        entered_by(when(trusting(OUTSIDE), StringEquals={"sts:ExternalId": "hush-hush"}), "vendor"),
        NO_OUTSIDERS,
        [{"subject": "role vendor", "actions": ["sts:AssumeRole"], "principals": [OUTSIDE], **WIDER}],
    ),
    "a step": (
        holding(TO_BREAK_GLASS),
        NO_ADMINISTRATORS,
        [{"subject": "role ci", "actions": ["sts:AssumeRole"], "resources": [f"{IAM}role/break-glass"]}],
    ),
    "an administrator, and who enters it": (
        entered_by(github_trust("repo:o/r:ref:refs/heads/main"), "deploy", managed_policies=[ADMIN]),
        NO_ADMINISTRATORS,
        [
            {"subject": "role deploy", "actions": ["iam:*"], "resources": ["*"]},
            {
                "subject": "role deploy",
                "actions": ["sts:AssumeRoleWithWebIdentity"],
                "principals": [f"{IAM}oidc-provider/token.actions.githubusercontent.com"],
                "condition": {
                    "StringEquals": {"token.actions.githubusercontent.com:sub": "repo:o/r:ref:refs/heads/main"}
                },
            },
        ],
    ),
    "a name that is not known yet": (
        deploying(Queue=queue(), Worker=stack_role(ANY_QUEUE)),
        {"never": ["sqs:*"]},
        [
            {
                "subject": "role Worker in stack app",
                "actions": ["sqs:SendMessage"],
                "resources": [f"arn:aws:sqs:us-east-1:{ACCOUNT}:*"],
                **WIDER,
            }
        ],
    ),
    "what cannot be judged": (role("ci", managed_policies=[f"{IAM}policy/missing"]), NO_IAM, [{"subject": "role ci"}]),
}


@pytest.mark.parametrize("case", OFFERS)
def test_a_refusal_ends_with_the_narrowest_exemptions_that_pass_it(tasks, verdict, case):
    task, guard, expected = OFFERS[case]
    tasks([PROVIDER, BREAK_GLASS])
    offered = suggested(verdict(task, guard=guard))
    assert offered == [{"reason": "say why", **exemption} for exemption in expected]
    assert "msg" not in verdict(task, guard={**guard, "exempt": offered})


def test_many_refusals_are_one_line_each(verdict):
    many = fleet(*(holding(allow("iam:GetRole"), f"app-{number}") for number in range(8)))
    result = verdict(many, guard=NO_IAM)
    summary, *lines = result["msg"].splitlines()
    assert summary == "8 of 8 roles failed, so nothing was written; each has its own result."
    assert [line.partition(" gains ")[0] for line in lines[:8]] == [
        f"guard.never refuses the change: role app-{number}" for number in range(8)
    ]
    assert len(suggested(result)) == len(lines) - 9 == 8
    assert "msg" not in verdict(many, guard={**NO_IAM, "exempt": suggested(result)})
