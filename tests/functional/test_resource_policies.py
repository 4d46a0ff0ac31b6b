"""The policies of buckets, queues, topics, repositories and secrets, and owning only some statements."""

import json

import pytest

from tests.functional.policy_holders import BY_ID, NAMED
from tests.functional.reviews import Task, gains
from tests.sandbox import faults
from tests.support import ACCOUNT, IAM, READS, S3_READ, create_role, granting, policy

OUTSIDER = "999999999999"
CALLER = f"{IAM}user/sandbox"


def statement(sid, action="e:Do", principal=ACCOUNT, **more):
    return {"Sid": sid, "Effect": "Allow", "Principal": {"AWS": principal}, "Action": action, "Resource": "*", **more}


class Held:
    """One holder in the sandbox, and tasks on it."""

    def __init__(self, holder, aws, run, is_named):
        self.holder, self._aws, self._run = holder, aws, run
        self.arn = holder.create(aws, "held")
        self.name = "held" if is_named else self.arn

    def task(self, *statements, **options):
        given = {"policy": policy(*statements)} if statements else {}
        return Task(self.holder.module, {self.holder.option: self.name, **given, **options})

    def own(self, *statements, **options):
        return self.task(*statements, purge_statements=False, **options)

    def run(self, task, **options):
        return self._run(task.module, **{**task.options, **options})

    def sids(self):
        return sorted(one["Sid"] for one in self.holder.statements(self._aws, self.name))


@pytest.fixture(params=NAMED)
def named(request, aws, run):
    return Held(NAMED[request.param], aws, run, is_named=True)


@pytest.fixture(params=[*NAMED, *BY_ID])
def held(request, aws, run):
    return Held({**NAMED, **BY_ID}[request.param], aws, run, is_named=request.param in NAMED)


@pytest.fixture
def bucket(aws, run):
    return Held(NAMED["bucket"], aws, run, is_named=True)


def test_a_respelt_policy_is_converged_in_two_reads_by_name_or_arn(sandbox, named):
    everybody = {**statement("B", ["e:One"], Condition={"Bool": {"aws:SecureTransport": True}}), "Principal": "*"}
    task = named.task(statement("A", ["e:One", "e:Two"], [ACCOUNT, OUTSIDER]), everybody)
    result = named.run(task)
    assert (result["changed"], result[named.holder.option]) == (True, "held")
    assert result["policy"] != task.options["policy"]
    assert not [line for line in result["warnings"] if "AWS accepted" in line]

    sandbox.allowed = READS
    for name in ("held", named.arn):
        assert not named.run(task, **{named.holder.option: name})["changed"]
        assert len(sandbox.calls) <= 2


def test_a_new_principal_is_waited_for(sandbox, aws, clock, named):
    sandbox.realism.propagation_delay = 8
    assert named.run(named.task(statement("A", principal=create_role(aws, "new"))))["changed"]
    assert clock.elapsed >= 8


def test_a_missing_holder_fails_without_a_write_and_has_no_policy_to_remove(sandbox, named):
    missing = {named.holder.option: "missing"}
    assert "has no" in named.run(named.task(statement("A")), **missing, fails=True)["msg"]
    assert not named.run(named.task(state="absent"), **missing)["changed"]
    assert "name or its ARN" in named.run(named.task(state="absent"), **{named.holder.option: "a b"}, fails=True)["msg"]
    assert sandbox.writes == []


def test_an_arn_or_a_url_gives_the_region(sandbox, aws, run):
    aws("sqs").create_queue(QueueName="jobs")
    for queue in (f"arn:aws:sqs:us-east-1:{ACCOUNT}:jobs", f"https://sqs.us-east-1.amazonaws.com/{ACCOUNT}/jobs"):
        assert run("sqs_queue_policy", queue=queue, region="eu-west-1", policy=policy(statement(queue[:3])))["changed"]
        assert {request.region for request in sandbox.requests} == {"us-east-1"}


def test_the_guard_refuses_an_outsider(sandbox, named):
    task = named.task(statement("A", principal=OUTSIDER))
    assert OUTSIDER in named.run(task, guard={"trusted_accounts": []}, fails=True)["msg"]
    assert sandbox.writes == []


def test_a_task_owns_only_the_statements_that_it_gives(held):
    held.run(held.own(statement("Theirs")))
    assert held.run(held.own(statement("A"), statement("B")))["changed"]
    assert not held.run(held.own(statement("B")))["changed"]
    assert held.run(held.own(statement("B", "e:Other")))["changed"]
    assert held.sids() == ["A", "B", "Theirs"]
    removal = held.own({"Sid": "A"}, {"Sid": "B"}, state="absent")
    assert held.run(removal)["plan"][0]["reason"] == "remove statements A, B"
    assert held.sids() == ["Theirs"]
    assert not held.run(removal)["changed"]


def test_removing_the_last_statement_removes_the_policy(named):
    before = named.run(named.task(state="absent"))["policy"]
    named.run(named.own(statement("A")))
    assert len(named.run(named.own({"Sid": "A"}, state="absent"))["policy"]) == len(before)
    assert not named.run(named.task(state="absent"))["changed"]


def test_a_key_keeps_a_policy(sandbox, aws, run):
    key = Held(BY_ID["key"], aws, run, is_named=False)
    key.run(key.task(statement("Only", "kms:*")))
    for task in (key.task(state="absent"), key.own({"Sid": "Only"}, state="absent")):
        assert "without a policy" in key.run(task, fails=True)["msg"]
        assert sandbox.writes == []


def test_losing_the_last_statement_of_a_file_system_is_a_gain_for_everybody(aws, run):
    files = Held(BY_ID["file system"], aws, run, is_named=False)
    files.run(files.own(statement("A", "elasticfilesystem:ClientMount")))
    assert files.run(files.own({"Sid": "A"}, state="absent"), check=True, diff=True)["access"]["gained"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"policy": granting("e:A", ACCOUNT)}, "Statement[0] has no Sid"),
        ({"policy": policy(statement("A"), statement("A", "e:B"))}, "the Sid A 2 times"),
        ({"state": "absent"}, "has to give the Sids"),
        ({"state": "absent", "policy": {"Statement": []}}, "has no Sid"),
    ],
)
def test_statements_without_their_own_sids_are_refused(sandbox, bucket, options, message):
    assert message in bucket.run(bucket.own(**options), fails=True)["msg"]
    assert sandbox.calls == []


def test_a_variable_keeps_its_meaning_in_a_policy_of_another_version(aws, bucket):
    def store(resource):
        old = {"Version": "2008-10-17", "Statement": [statement("Old", Resource=resource)]}
        aws("s3").put_bucket_policy(Bucket="held", Policy=json.dumps(old))

    home = bucket.own(statement("Home", Resource="arn:aws:s3:::held/${aws:username}"))
    store("*")
    assert bucket.run(home)["policy"]["Version"] == "2012-10-17"
    store("arn:aws:s3:::held/${literal}")
    assert bucket.run(bucket.own(statement("Plain")))["policy"]["Version"] == "2008-10-17"
    assert "another Version" in bucket.run(home, fails=True)["msg"]


def test_a_later_task_does_not_write_over_an_earlier_ones_statement_on_a_stale_read(sandbox, bucket):
    bucket.run(bucket.own(statement("Old")))
    replies = []

    def first_reply_again(request, proceed):
        replies.append(proceed())
        return replies[0] if 2 < len(replies) < 12 else replies[-1]

    sandbox.on("s3:GetBucketPolicy", first_reply_again)
    bucket.run(bucket.own(statement("A")))
    bucket.run(bucket.own(statement("B")), same_run=True)
    sandbox.heal()
    assert bucket.sids() == ["A", "B", "Old"]


@pytest.mark.parametrize("times", [1, 9])
def test_a_change_that_another_writer_undoes_is_made_again(sandbox, aws, bucket, times):
    rivals = []

    def get_in(request, proceed):
        response = proceed()
        if "Ours" in request.body.decode() and len(rivals) < times:
            rivals.append(statement(f"Rival{len(rivals)}"))
            aws("s3").put_bucket_policy(Bucket="held", Policy=json.dumps(policy(*rivals)))
        return response

    sandbox.on("s3:PutBucketPolicy", get_in)
    result = bucket.run(bucket.own(statement("Ours")), fails=times > 1)
    assert bucket.sids() == ["Ours", "Rival0"] if times == 1 else "keeps rewriting bucket held" in result["msg"]


def test_a_plan_holds_only_the_tasks_own_statements(held, tasks, reviewed):
    listed = [held.own(statement("A")), held.own(statement("B", "e:More"))]
    held.run(held.own(statement("Theirs")))
    approved = reviewed(*listed)
    held.run(held.own(statement("ByHand")))
    assert [result.get("msg") for result in tasks(listed[::-1], approved=approved)] == [None, None]

    approved = reviewed(held.own(statement("A", "e:Next")))
    held.run(held.own(statement("A", "e:ByHand")))
    assert "statement A differs" in tasks([held.own(statement("A", "e:Next"))], approved=approved)[0]["msg"]


def test_the_last_statements_may_go_in_any_order_under_a_plan(named, tasks, reviewed):
    named.run(named.own(statement("A"), statement("B")))
    listed = [named.own({"Sid": sid}, state="absent") for sid in "AB"]
    assert [result.get("msg") for result in tasks(listed[::-1], approved=reviewed(*listed))] == [None, None]
    assert named.sids() == []


def test_a_verdict_rests_on_the_statements_of_others(bucket, verdict):
    assert gains(verdict(bucket.own(statement("Ours")))) == {("bucket held", "e:Do")}
    bucket.run(bucket.own({**statement("Fence", principal="*"), "Effect": "Deny"}))
    assert gains(verdict(bucket.own(statement("Ours")))) == set()


def denying(action, **more):
    return {"Sid": "Fence", "Effect": "Deny", "Principal": "*", "Action": action, "Resource": "*", **more}


@pytest.mark.parametrize("kind", ["bucket", "secret", "repository"])
def test_a_lockout_is_refused_unless_it_is_meant(sandbox, aws, run, kind):
    locked = Held(NAMED[kind], aws, run, is_named=True)
    assert "bypass_policy_lockout_safety_check" in locked.run(locked.task(denying("*")), fails=True)["msg"]
    assert locked.sids() == []
    assert locked.run(locked.task(denying("*")), bypass_policy_lockout_safety_check=True)["changed"]


@pytest.mark.parametrize(
    ("fence", "outcome"),
    [
        (denying("s3:Put*", Resource="arn:aws:s3:::held"), "refused"),
        (denying("s3:*", Condition={"ArnNotLike": {"aws:PrincipalArn": f"{IAM}role/admin"}}), "refused"),
        (denying("s3:*", Condition={"ArnNotLike": {"aws:PrincipalArn": CALLER}}), "passed"),
        (denying("s3:*", Condition={"Bool": {"aws:SecureTransport": "false"}}), "passed"),
        (denying("s3:*", Resource="arn:aws:s3:::held/*"), "passed"),
        (denying("s3:DeleteObject"), "passed"),
        (denying("s3:*", Condition={"StringNotEquals": {"aws:PrincipalAccount": "${s3:ResourceAccount}"}}), "passed"),
        (denying("s3:*", Condition={"StringNotEquals": {"aws:PrincipalAccount": "${aws:SourceAccount}"}}), "passed"),
        (denying("s3:*", Principal={"AWS": OUTSIDER}), "passed"),
        (denying("s3:*", Condition={"StringNotEquals": {"aws:SourceVpce": "vpce-1"}}), "warned"),
    ],
)
def test_only_a_deny_that_surely_hits_the_caller_is_a_lockout(bucket, fence, outcome):
    assert not bucket.run(bucket.task(fence), check=True).get("failed")
    result = bucket.run(bucket.task(fence), fails=outcome == "refused")
    assert ("depends on aws:SourceVpce" in str(result["warnings"])) == (outcome == "warned")


@pytest.mark.parametrize("may_read_role", [True, False])
def test_a_role_with_a_path_may_spare_itself(sandbox, aws, bucket, may_read_role):
    role = create_role(aws, "deployer", Path="/ci/")
    if not may_read_role:
        sandbox.on("iam:GetRole", faults.deny)
    fence = denying("s3:*", Condition={"ArnNotEquals": {"aws:PrincipalArn": role}})
    result = bucket.run(bucket.task(fence), assume_role={"role_arn": role})
    assert ("may lock this caller out" in str(result["warnings"])) != may_read_role


@pytest.mark.parametrize(("is_whole", "removed"), [(False, ["Fence"]), (False, ["A", "Fence"]), (True, ["Fence"])])
def test_a_plan_covers_the_removal_of_no_other_statement(sandbox, bucket, tasks, reviewed, is_whole, removed):
    bucket.run(bucket.own(denying("s3:GetObject"), statement("A")))
    approved = reviewed(bucket.task(state="absent") if is_whole else bucket.own({"Sid": "A"}, state="absent"))

    [result] = tasks([bucket.own(*({"Sid": sid} for sid in removed), state="absent")], approved=approved)

    assert "the playbook has changed since the review: it would call s3:" in result["msg"]
    assert sandbox.writes == []


def test_a_read_that_lags_for_long_erases_no_statement(sandbox, clock, bucket):
    bucket.run(bucket.own(statement("Old")))
    replies, lag = [], {"until": 0}

    def lagging(request, proceed):
        replies.append(proceed())
        return replies[0] if clock.now() < lag["until"] else replies[-1]

    sandbox.on("s3:GetBucketPolicy", lagging)
    bucket.run(bucket.own(statement("Common")))
    bucket.run(bucket.own(statement("Own")), same_run=True)
    lag["until"] = clock.now() + 30
    assert not bucket.run(bucket.own(statement("Common")), same_run=True)["changed"]


def test_a_topics_default_statement_counts_only_where_it_comes_or_goes(aws, run):
    topic = Held(NAMED["topic"], aws, run, is_named=True)
    without_default = topic.own({"Sid": "__default_statement_ID"}, state="absent")
    assert not topic.run(topic.task(state="absent"))["changed"]
    assert "Add one first" in topic.run(without_default, fails=True)["msg"]
    assert topic.run(topic.own(statement("A")), diff=True)["access"]["lost"] == []
    removal = topic.own({"Sid": "A"}, state="absent")
    assert topic.run(removal, check=True, diff=True)["access"]["gained"] == []
    assert topic.run(without_default)["changed"]
    assert topic.run(removal, check=True, diff=True)["access"]["gained"] != []


@pytest.mark.parametrize("step", [1, -1])
def test_a_plan_may_have_the_whole_policy_and_a_part_of_it(bucket, tasks, reviewed, step):
    listed = [bucket.own(statement("A")), bucket.task(statement("A", "e:Whole"))][::step]
    assert [result.get("msg") for result in tasks(listed, approved=reviewed(*listed))] == [None, None]


def test_a_queue_that_the_caller_may_not_look_up_is_not_taken_for_missing(sandbox, aws, clock, run):
    queue = Held(NAMED["queue"], aws, run, is_named=True)
    queue.run(queue.task(statement("A")))
    denial = "The specified queue does not exist or you do not have access to it."
    sandbox.on("sqs:GetQueueUrl", faults.error("AWS.SimpleQueueService.NonExistentQueue", denial))
    started = clock.now()
    assert "Allow sqs:GetQueueUrl" in queue.run(queue.task(state="absent"), fails=True)["msg"]
    assert clock.now() == started


@pytest.mark.parametrize(
    ("host", "region"),
    [
        ("us-west-2.queue.amazonaws.com", "us-west-2"),
        ("queue.amazonaws.com", "us-east-1"),
        ("sqs-fips.us-east-2.amazonaws.com", "us-east-2"),
        ("vpce-1-a.sqs.eu-north-1.vpce.amazonaws.com", "eu-north-1"),
        ("localhost:4566", "eu-west-1"),
    ],
)
def test_every_form_of_a_queues_url_gives_its_region(sandbox, run, host, region):
    run("sqs_queue_policy", queue=f"https://{host}/{ACCOUNT}/jobs", region="eu-west-1", state="absent")
    assert {request.region for request in sandbox.requests} == {region}


def test_a_keys_arn_gives_its_region(sandbox, aws, run):
    key = Held(BY_ID["key"], aws, run, is_named=False)
    arn = f"arn:aws:kms:us-east-1:{ACCOUNT}:key/{key.name}"
    assert key.run(key.own(statement("A")), key_id=arn, region="eu-west-1")["changed"]
    assert {request.region for request in sandbox.requests} == {"us-east-1"}


@pytest.mark.parametrize(
    ("module", "option", "name"),
    [
        ("sns_topic_policy", "topic", f"arn:aws:sns:us-east-1:{OUTSIDER}:news"),
        ("sqs_queue_policy", "queue", f"https://sqs.us-east-1.amazonaws.com/{OUTSIDER}/jobs"),
        ("ecr_repository_policy", "repository", f"arn:aws:ecr:us-east-1:{OUTSIDER}:repository/web"),
        ("secretsmanager_secret_policy", "secret", f"arn:aws:secretsmanager:us-east-1:{OUTSIDER}:secret:a-AbCdEf"),
        ("kms_key_policy", "key_id", f"arn:aws:kms:us-east-1:{OUTSIDER}:key/1"),
    ],
)
def test_a_holder_outside_the_allowed_accounts_is_refused(sandbox, run, module, option, name):
    result = run(module, **{option: name}, policy=policy(statement("A")), allowed_account_ids=[ACCOUNT], fails=True)
    assert f"in account {OUTSIDER}, but allowed_account_ids permits only {ACCOUNT}" in result["msg"]
    assert sandbox.writes == []


@pytest.mark.parametrize("boundary", ["set", "none", "unreadable"])
def test_not_principal_does_not_spare_a_caller_with_a_boundary(sandbox, aws, bucket, boundary):
    aws("iam").create_user(UserName="sandbox")
    if boundary == "set":
        aws("iam").put_user_permissions_boundary(UserName="sandbox", PermissionsBoundary=S3_READ)
    if boundary == "unreadable":
        sandbox.on("iam:GetUser", faults.deny)
    fence = {"Effect": "Deny", "NotPrincipal": {"AWS": CALLER}, "Action": "s3:*", "Resource": "*"}
    result = bucket.run(bucket.task(fence), fails=boundary == "set")
    assert ("who could then never change it again" in result.get("msg", "")) == (boundary == "set")
    assert ("whether it has a permissions boundary" in str(result["warnings"])) == (boundary == "unreadable")


def test_a_deny_that_cannot_be_analysed_may_be_a_lockout(bucket):
    fence = denying("s3:*", Condition={"DateLessThan": {"aws:CurrentTime": "next Tuesday"}})
    assert "a statement that cannot be analysed" in str(bucket.run(bucket.task(fence), check=True)["warnings"])


def test_ecr_is_asked_again_for_a_principal_that_it_does_not_find_yet(sandbox, aws, run):
    repository = Held(NAMED["repository"], aws, run, is_named=True)
    lagging = faults.error("InvalidParameterException", "Invalid parameter at 'PolicyText': 'Principal not found'")
    sandbox.on("ecr:SetRepositoryPolicy", lagging, times=2)
    assert repository.run(repository.task(statement("A")))["changed"]


def test_a_canonical_user_is_refused_with_the_arn_to_use(sandbox, bucket):
    identity = {**statement("A"), "Principal": {"CanonicalUser": "79a59df900b949e55d96a1e698fbaced"}}
    assert "CloudFront Origin Access Identity ID" in bucket.run(bucket.task(identity), fails=True)["msg"]
    assert sandbox.writes == []


def test_another_owners_statement_with_a_deleted_role_is_named_at_once(sandbox, aws, clock, bucket):
    bucket.run(bucket.own(statement("Theirs", principal=OUTSIDER)))
    sandbox.on("s3:GetBucketPolicy", faults.edit(f"(arn:aws:iam::)?{OUTSIDER}(:root)?", "AROADELETED123456789"))
    sandbox.on("s3:PutBucketPolicy", faults.error("MalformedPolicy", "Invalid principal in policy"))
    message = bucket.run(bucket.own(statement("Ours")), fails=True)["msg"]
    assert "The statement Theirs, which this task does not own, names AROADELETED123456789" in message
    assert sandbox.writes == ["s3:PutBucketPolicy"]


@pytest.mark.parametrize(
    ("denial", "principal", "advice"),
    [
        ("public policies are blocked by the BlockPublicPolicy setting", "*", "). Block Public Access refuses"),
        ("Access Denied", "*", "Either this caller lacks s3:PutBucketPolicy, or Block Public Access refuses"),
        ("Access Denied", ACCOUNT, "Allow s3:PutBucketPolicy"),
        ("not authorized, with an explicit deny in a service control policy", ACCOUNT, "which no Allow overrides"),
    ],
)
def test_a_denied_put_gives_its_true_cause(sandbox, bucket, denial, principal, advice):
    sandbox.on("s3:PutBucketPolicy", faults.error("AccessDenied", denial, 403))
    message = bucket.run(bucket.task(statement("A", principal=principal)), fails=True)["msg"]
    assert advice in message
    assert ("Allow s3:" in message) == advice.startswith("Allow")
