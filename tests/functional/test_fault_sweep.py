"""Faults at the calls of every resource's create, update and delete, and seeded pairs of them.

A thorough run has every fault at every call. Any other has each fault at two or three calls, and fewer pairs. A stale
read and a not-found read strike only a read that follows a write.
"""

import itertools
import json
import random
import re

import pytest

from tests.functional.subjects import INLINE_POLICY, ONE_STATEMENT, SUBJECTS, TWO_STACKS
from tests.sandbox import faults
from tests.support import THOROUGH, create_profile, seeds

SWEPT = {**SUBJECTS, "inline policy": INLINE_POLICY, "one statement": ONE_STATEMENT, "two stacks": TWO_STACKS}
NOT_FOUND = {
    "cloudformation:DescribeChangeSet": ("ChangeSetNotFound", ""),
    "iam": ("NoSuchEntity", "The role with name x cannot be found."),
    "cloudformation": ("ValidationError", "Stack with id x does not exist"),
    "kms": ("NotFoundException", ""),
    "elasticfilesystem": ("PolicyNotFound", ""),
    "s3": ("NoSuchBucketPolicy", ""),
    "sqs": ("QueueDoesNotExist", ""),
    "sns": ("NotFound", ""),
    "ecr": ("RepositoryPolicyNotFoundException", ""),
    "secretsmanager": ("ResourceNotFoundException", ""),
    "ec2": ("InvalidInstanceID.NotFound", ""),
}
EFFECTS = {
    "throttling": faults.throttle,
    "500": faults.fail,
    "lost reply": faults.lose_reply,
    "concurrent modification": faults.error("ConcurrentModification", status=409),
    "denial": faults.deny,
    "death": faults.lose_reply,
}
FAULTS = (*EFFECTS, "stale read", "not-found read")
FINAL = {"denial", "death"}
PAIRS = 16


def inject(sandbox, schedule):
    """Strike the calls at the positions in `schedule`. Return a mapping that gains each fault as it strikes."""
    struck, replies, counter = {}, {}, itertools.count()

    def effect(request, proceed):
        key = (request.action, request.path, json.dumps({**request.params, "StackName": request.stack}))
        if "death" in struck:
            # For AWS, a dead process is one whose calls stop coming. That includes its clean-up.
            return request.error("ProcessDied", "")
        fault = schedule.get(next(counter))
        if fault is None:
            response = proceed()
            replies.setdefault(key, response)
            return response
        # Only a read of what has been written can lag.
        may_lag = not request.is_write and request.service != "sts" and any_effect(sandbox, request.stack)
        if fault.endswith("read") and not may_lag:
            return proceed()
        struck[fault] = request.action
        if fault == "stale read":
            return replies.get(key) or proceed()
        if fault == "not-found read":
            return request.error(*NOT_FOUND.get(request.action, NOT_FOUND[request.service]), 404)
        return EFFECTS[fault](request, proceed)

    sandbox.on("*", effect)
    return struck


def any_effect(sandbox, stack=""):
    writes = (request for request in sandbox.requests if request.took_effect and stack in ("", request.stack))
    return any("steady-aws-question" not in str(request.params) for request in writes)


def schedules(writing, rng):
    """Yield each fault by itself. Then pairs: trouble at a write, and more of it soon after, under a lagging IAM."""
    for number, fault in enumerate(FAULTS):
        after_a_write = [at for at in range(len(writing)) if any(writing[:at]) and not writing[at]]
        positions = after_a_write if fault.endswith("read") else range(len(writing))
        stride = 1 if THOROUGH else max(1, len(positions) // 2)
        yield from (({position: fault}, 0) for position in positions[number % stride :: stride])
    writes = [position for position, is_write in enumerate(writing) if is_write]
    for _pair in seeds(PAIRS):
        first = rng.choice(writes)
        pair = {first: rng.choice(["lost reply", "lost reply", "500"]), first + rng.randint(1, 3): rng.choice(FAULTS)}
        yield pair, rng.choice([0, 6])


@pytest.mark.parametrize(
    ("kind", "stage"), [(kind, stage) for kind, subject in SWEPT.items() for stage in subject.stages]
)
def test_no_fault_leaves_it_worse(sandbox, aws, clock, run, kind, stage):
    subject, names = SWEPT[kind], (f"n{number}" for number in itertools.count())
    earlier = list(itertools.takewhile(lambda name: name != stage, subject.stages))
    create_profile(aws, "a")
    create_profile(aws, "b")

    def fresh():
        identity = subject.arrange(aws, next(names))
        for name in earlier:
            run(subject.module, **subject.options(identity, name))
        clock.time += 10
        return identity

    bystander, clean = fresh(), fresh()
    # The first run on a connection makes one call more, to learn whose account it is.
    run("aws_caller_info")
    untouched = subject.observe(aws, run, **bystander)
    run(subject.module, **subject.options(clean, stage))
    writing = [request.is_write for request in sandbox.requests]
    expected = subject.observe(aws, run, **clean)
    assert expected != untouched or stage == "update after asking"

    hit = set()
    for schedule, lag in schedules(writing, random.Random(f"{kind} {stage}")):
        identity = fresh()
        options = subject.options(identity, stage)
        struck = inject(sandbox, schedule)
        sandbox.realism.replica_lag = lag
        result = run(subject.module, **options, fails=None)
        case = f"{schedule} struck {struck}, lag {lag}: {result.get('msg')}"
        assert FINAL & {*struck} or not result.get("failed"), case
        assert not result.get("failed") or re.search("is not authorized|AccessDenied|ProcessDied", str(result)), case
        # What got no answer, and can then not be read, counts as made.
        unreadable = "death" in struck or (len(schedule) > 1 and "denial" in struck)
        assert result["changed"] == any_effect(sandbox) or (unreadable and result["changed"]) or "death" in struck, case
        assert result.get("failed") or result["changed"], case
        hit.update(struck)

        sandbox.heal()
        sandbox.realism.replica_lag = 0
        second = run(subject.module, **options)
        assert result.get("failed") or not second["changed"], case
        assert subject.observe(aws, run, **identity) == expected, case
    assert hit == {*FAULTS}
    assert subject.observe(aws, run, **bystander) == untouched
