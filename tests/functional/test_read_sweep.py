"""With any one read denied or garbled, a task gives the same answer, fails, or says what it did not check."""

import itertools
import re

import pytest

from tests.functional.subjects import INLINE_POLICY, SUBJECTS, TWO_STACKS
from tests.sandbox import faults
from tests.support import (
    IAM,
    S3_READ,
    THOROUGH,
    TRUST,
    allow,
    create_bucket,
    create_profile,
    granting,
    template,
    trusting,
)

SWEPT = {**SUBJECTS, "inline policy": INLINE_POLICY, "two stacks": TWO_STACKS}
FAULTS = {"denied": faults.deny, "garbled": faults.garble, "emptied": faults.without_fields()}
# AWS itself answers these with nothing where there is nothing.
MAY_BE_EMPTY = ("sqs:GetQueueAttributes", "cloudformation:GetStackPolicy")
REVIEW = {"check": True, "diff": True, "briefing": {"reported": True}}


def doubts(result):
    """Return all that a result says it does not know."""
    unchecked = [change["unchecked"] for change in result.get("resource_changes") or ()]
    undetermined = [reason for one in (result, *result.get("stacks", ())) for reason in one.get("undetermined") or ()]
    is_unknown = result.get("access", {}).get("verdict") == "unknown"
    caveats = [one["reason"] for one in result.get("access", {}).get("caveats", ())]
    return {*result["warnings"], *caveats, *filter(None, unchecked), *undetermined, *["unknown"][:is_unknown]}


def reads_of(sandbox):
    # A connection asks only once who it is.
    return sorted({one.action for one in sandbox.requests if not one.is_write} - {"sts:GetCallerIdentity"})


def sweep(sandbox, task, answer_of):
    """Strike each read of the task with each fault, and hold the result to the one without a fault."""
    sound = task()
    assert not sound.get("failed"), sound["msg"]
    for action, fault in itertools.product(reads_of(sandbox), FAULTS):
        if fault == "emptied" and action in MAY_BE_EMPTY:
            continue
        sandbox.on(action, FAULTS[fault])
        result = task()
        sandbox.heal()
        case = f"{action} {fault}: {result.get('msg')}"
        if result.get("failed"):
            assert action in result["msg"] or "AWS has returned" in result["msg"] or "may not" in result["msg"], case
        else:
            assert doubts(result) - doubts(sound) or answer_of(result) == answer_of(sound), case


def stages(sampled):
    return [
        (kind, stage) for kind, subject in SWEPT.items() for stage in subject.stages if THOROUGH or stage in sampled
    ]


@pytest.fixture
def before_stage(aws, clock, run):
    """Bring a fresh subject to where a stage starts, and return the task of that stage."""
    create_profile(aws, "a")
    create_profile(aws, "b")

    def before_stage(kind, stage):
        subject = SWEPT[kind]
        identity = subject.arrange(aws, "swept")
        for name in itertools.takewhile(lambda name: name != stage, subject.stages):
            run(subject.module, **subject.options(identity, name))
        clock.time += 10
        return lambda **more: run(subject.module, **subject.options(identity, stage), **more)

    return before_stage


@pytest.mark.parametrize(("kind", "stage"), stages(["update", "delete"]))
def test_a_review_and_a_converged_run(sandbox, before_stage, kind, stage):
    def answer_of(result):
        # An id that could not be read is left empty, which says nothing of what happens.
        changes = [{**change, "physical_resource_id": ""} for change in result.get("resource_changes") or ()]
        return [result["changed"], result["plan"], result.get("access"), changes]

    task = before_stage(kind, stage)
    sweep(sandbox, lambda: task(fails=None, **REVIEW), answer_of)
    task()
    sweep(sandbox, lambda: task(fails=None, check=True), answer_of)


QUESTIONS = {
    "administrators": ("iam_access_info", {}),
    "access": ("iam_access_info", {"action": "s3:GetObject", "resource": "arn:aws:s3:::logs/*"}),
    "export": ("iam_export", {}),
    "roles": ("iam_role_info", {}),
    "unmanaged": ("iam_roles", {"roles": [], "report_unmanaged": True}),
    "unmanaged stacks": ("cloudformation_stacks", {"stacks": [], "report_unmanaged": True}),
    "stack": ("cloudformation_stack_info", {"stack_name": "app", "all_facts": True, "stack_drift": True}),
    "drift": ("cloudformation_stack", {"stack_name": "app", "detect_drift": True}),
}


@pytest.mark.parametrize("question", QUESTIONS)
def test_a_question(sandbox, aws, run, stack, question):
    run("iam_managed_policy", name="all", policy=allow("*"))
    run("iam_user", name="ann", managed_policies=[S3_READ])
    run("iam_role", name="admin", assume_role_policy_document=trusting(f"{IAM}user/ann"), managed_policies=["all"])
    run("iam_role", name="web", assume_role_policy_document=TRUST)
    objects = f"{create_bucket(aws, 'logs')}/*"
    run("s3_bucket_policy", bucket="logs", policy=granting("s3:GetObject", f"{IAM}role/web", Resource=objects))
    stack(template_body=template())
    module, options = QUESTIONS[question]

    def answer_of(result):
        # Each detection stamps the stack's description.
        whole = str({key: value for key, value in result.items() if key != "required_permissions"})
        return re.sub(r"'(last_check_timestamp|stack_drift_status)': '[^']*',? ?", "", whole)

    def ask():
        return run(module, **options, check=True, fails=None)

    ask()
    sweep(sandbox, ask, answer_of)


@pytest.mark.parametrize(("kind", "stage"), stages(["update"]))
def test_no_missing_field_ends_in_a_traceback(sandbox, before_stage, kind, stage):
    fields = {}

    def note_fields(request, proceed):
        response = proceed()
        found = re.findall(r'<(\w+)>|"(\w+)": ?', response.body.decode()) if response.ok else ()
        fields.setdefault(request.action, set()).update("".join(groups) for groups in found)
        return response

    task = before_stage(kind, stage)
    sandbox.on("*", note_fields)
    task(**REVIEW)
    cases = [(action, name) for action in reads_of(sandbox) for name in sorted(fields[action])]
    sandbox.heal()
    for action, name in cases if THOROUGH else cases[::4]:
        sandbox.on(action, faults.without_fields(name))
        result = task(fails=None, **REVIEW)
        sandbox.heal()
        if "its reply has no" in result.get("msg", ""):
            assert action in result["msg"] or "iam:ListRoles" in result["msg"], name


def test_a_field_that_is_missing_after_a_write_is_named_and_the_write_listed(sandbox, run):
    sandbox.on("iam:*Policy", faults.without_fields("DefaultVersionId"))
    result = run("iam_managed_policy", name="reports", policy=allow("s3:GetObject"), fails=True)
    assert "iam:GetPolicy failed for policy reports: its reply has no DefaultVersionId" in result["msg"]
    assert result["changed"]
    assert [step["action"] for step in result["plan"]] == ["iam:CreatePolicy"]


def test_a_write_with_a_garbled_reply_may_have_taken_effect(sandbox, run):
    sandbox.on("iam:CreateRole", faults.garble, times=1)
    assert run("iam_role", name="web", assume_role_policy_document=TRUST)["changed"]
