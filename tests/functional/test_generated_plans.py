"""Generated playbooks under their approved plans: what was reviewed applies, and nothing unseen is overwritten.

RUN_SEEDS="1000 5000" runs another range of seeds.
"""

import json
import random

import pytest

from tests.functional.allowed import BUCKET, PROVIDER
from tests.functional.generated_runs import Scene
from tests.functional.policy_holders import attempt
from tests.sandbox import faults
from tests.support import IAM, deny, policy, run_seeds, trusting

REFUSED = "The approved plan does not cover"


class Reviewed:
    """One seed's playbook with its plan. The account is as the review found it."""

    def __init__(self, seed, scene):
        self.dice, self.scene = random.Random(seed), scene
        self.states = [self.start_afresh()]

    def start_afresh(self):
        """Build the account, and review the playbook for it. Each time, its instance has another id."""
        allowed = self.scene.build()
        self.approved = [record for records in self.scene.review() for record in records]
        return allowed

    def apply(self, tasks=None):
        """Run the playbook until a task fails. Return the message of that, and note the state after each task."""
        for results, _records in self.scene.play(self.scene.tasks if tasks is None else tasks, approved=self.approved):
            if failures := [result["msg"] for result in results if result.get("failed")]:
                return failures[0]
        return ""

    def as_reviewed(self):
        """Apply it one host at a time. Return all that is allowed on the way, and build the account again."""
        tasks = [[host] for hosts in self.scene.tasks for host in hosts]
        for results, _records in self.scene.play(tasks, approved=self.approved):
            if failures := [result["msg"] for result in results if result.get("failed")]:
                assert REFUSED not in failures[0], failures[0]
                pytest.skip("CloudFormation fails it, as when it cannot detach a policy from a role that is gone.")
            self.states.append(self.scene.allowed())
        is_settled = not self.scene.would_change()
        self.start_afresh()
        return is_settled

    def beyond_the_review(self):
        """Return the requests that are allowed now, and in no state between two reviewed writes."""
        reviewed = set().union(*(state.requests for state in self.states))
        return {one for one in self.scene.allowed().requests - reviewed if not self._is_between_stacks(one)}

    def _is_between_stacks(self, request):
        """A task with several stacks has states between them too, which this test cannot stop at."""
        has_batch = any(host.module == "cloudformation_stacks" for hosts in self.scene.tasks for host in hosts)
        return has_batch and request[0].name in ("r0", "Made", "Extra", "u0", "g0")


@pytest.fixture
def plan(sandbox, aws, run, notes, seed):
    return Reviewed(seed, Scene(seed, sandbox, aws, run, notes))


@pytest.mark.parametrize("seed", run_seeds(120))
def test_the_reviewed_run_applies_after_being_cut_off_and_a_second_time(sandbox, plan):
    is_settled = plan.as_reviewed()
    writes = sum(len(record["calls"]) for record in plan.approved)
    for _attempt in range(2):
        cut_off(sandbox, after=plan.dice.randint(0, writes))
        failure = plan.apply()
        assert REFUSED not in failure or not is_settled, failure
        sandbox.heal()

    for _attempt in range(2):
        failure = plan.apply()
        if is_settled:
            assert failure == ""
            assert plan.scene.allowed().requests == plan.states[-1].requests
        assert plan.beyond_the_review() == set()


def cut_off(sandbox, after):
    """Let the run die once it has made this many writes."""
    made = []

    def dying(request, proceed):
        if request.is_write and not request.access_key.startswith("cloudformation"):
            made.append(request)
            if len(made) > after:
                return faults.error("ProcessDied")(request, proceed)
        return proceed()

    sandbox.on("*", dying)


@pytest.mark.parametrize("seed", run_seeds(120))
def test_hosts_may_come_in_any_order_that_grants_nobody_more(plan):
    plan.as_reviewed()
    shuffled = [plan.dice.sample(hosts, len(hosts)) for hosts in plan.scene.tasks]

    failure = plan.apply(shuffled)

    assert plan.beyond_the_review() == set()
    if REFUSED in failure:
        plan.scene.build()
        assert is_another_run(plan, shuffled), failure


def is_another_run(plan, tasks):
    """Tell whether hosts in this order want one fact in two ways, or pass a state that grants somebody more."""
    if plan.scene.has_rivals():
        return True
    reviewed = set().union(*(state.everything() for state in plan.states))
    steps = set().union(*(state.steps for state in plan.states))
    for _outcome in plan.scene.play([[host] for hosts in tasks for host in hosts]):
        allowed = plan.scene.allowed()
        if allowed.everything() - reviewed or allowed.steps - steps:
            return True
    return False


@pytest.mark.parametrize("seed", run_seeds(120))
def test_a_run_that_skips_tasks_grants_nobody_more(plan):
    plan.as_reviewed()
    kept = [hosts for hosts in plan.scene.tasks if plan.dice.random() < 0.7]

    for _outcome in plan.scene.play(kept, approved=plan.approved):
        assert plan.beyond_the_review() == set()


STOP = deny("sqs:PurgeQueue")


def changes_by_hand(aws, dice):
    """Return pairs of a function that changes one fact, and one that reads that fact."""
    iam, s3, role, text = aws("iam"), aws("s3"), dice.choice(["r0", "r1", "r2"]), json.dumps(STOP)
    arn, inline = f"{IAM}policy/{dice.choice(['p0', 'p1', 'p2'])}", dice.choice(["a", "b", "stack", "extra"])

    def statements():
        return json.loads(attempt(s3.get_bucket_policy, Bucket=BUCKET).get("Policy", '{"Statement": []}'))["Statement"]

    def add_statement():
        fence = {**STOP["Statement"][0], "Sid": dice.choice("AZ"), "Principal": "*", "Action": "s3:PutObjectAcl"}
        others = [one for one in statements() if one["Sid"] != fence["Sid"]]
        s3.put_bucket_policy(
            Bucket=BUCKET, Policy=json.dumps(policy(*others, {**fence, "Resource": f"arn:aws:s3:::{BUCKET}/*"}))
        )

    def default_document():
        found = attempt(iam.get_policy, PolicyArn=arn)
        return (
            found
            and iam.get_policy_version(PolicyArn=arn, VersionId=found["Policy"]["DefaultVersionId"])["PolicyVersion"][
                "Document"
            ]
        )

    def of_role(key):
        return attempt(iam.get_role, RoleName=role).get("Role", {}).get(key)

    def join():
        iam.create_user(UserName="eve")
        iam.add_user_to_group(UserName="eve", GroupName="g0")

    return [
        (
            lambda: iam.put_role_policy(RoleName=role, PolicyName=inline, PolicyDocument=text),
            lambda: attempt(iam.get_role_policy, RoleName=role, PolicyName=inline).get("PolicyDocument"),
        ),
        (
            lambda: iam.put_user_policy(UserName="u0", PolicyName="own", PolicyDocument=text),
            lambda: attempt(iam.get_user_policy, UserName="u0", PolicyName="own").get("PolicyDocument"),
        ),
        (
            lambda: iam.update_assume_role_policy(RoleName=role, PolicyDocument=json.dumps(trusting("333333333333"))),
            lambda: of_role("AssumeRolePolicyDocument"),
        ),
        (lambda: iam.tag_role(RoleName=role, Tags=[{"Key": "team", "Value": "by-hand"}]), lambda: of_role("Tags")),
        (lambda: iam.create_policy_version(PolicyArn=arn, PolicyDocument=text, SetAsDefault=True), default_document),
        (add_statement, lambda: [one for one in statements() if one["Action"] == "s3:PutObjectAcl"]),
        (join, lambda: iam.list_groups_for_user(UserName="eve")["Groups"]),
        (
            lambda: attempt(
                iam.add_client_id_to_open_id_connect_provider, OpenIDConnectProviderArn=PROVIDER, ClientID="x"
            ),
            lambda: (
                "x"
                in attempt(iam.get_open_id_connect_provider, OpenIDConnectProviderArn=PROVIDER).get("ClientIDList", ())
            ),
        ),
    ]


@pytest.mark.parametrize("seed", run_seeds(120))
def test_a_fact_that_has_changed_since_the_review_is_never_overwritten(aws, plan):
    change, read = plan.dice.choice(changes_by_hand(aws, plan.dice))
    # Drift can come before the run, or after its look at the account.
    when = plan.dice.choice([0, plan.dice.randint(0, len(plan.scene.tasks))])
    runs = plan.scene.play(plan.scene.tasks, approved=plan.approved)
    for _task in range(when):
        next(runs)
    try:
        change()
    except aws("iam").exceptions.NoSuchEntityException:
        pytest.skip("An earlier task has deleted it.")
    by_hand = read()

    for _outcome in runs:
        assert read() == by_hand
