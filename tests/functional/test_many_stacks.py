"""cloudformation_stacks: the order, the outputs that pass between stacks, and failures."""

import json
import signal
import threading

import pytest

from tests.functional.many_stacks import (
    SECRET,
    TEXT,
    by_name,
    entry,
    link,
    operations_in,
    output,
    tagged,
    trading,
)
from tests.sandbox import faults
from tests.support import BROKEN_RESOURCE, READS, queue, template

UNKNOWN = "known-after-apply"


@pytest.fixture
def stacks(run):
    return lambda *entries, **options: run("cloudformation_stacks", stacks=list(entries), **options)


def held(aws, name, key="Parameters"):
    [stack] = aws("cloudformation").describe_stacks(StackName=name)["Stacks"]
    return {item[f"{key[:-1]}Key"]: item[f"{key[:-1]}Value"] for item in stack[key]}


CHAIN = (link("c", "b"), link("b", "a"), link("a"))


def test_outputs_pass_down_a_chain_that_is_listed_backwards(sandbox, aws, stacks):
    result = stacks(*CHAIN)
    assert operations_in(sandbox) == ["Create a", "Create b", "Create c"]
    assert [step["target"] for step in result["plan"]] == ["a", "b", "c"]
    assert [(one["name"], one["region"], one["changed"], one["failed"]) for one in result["stacks"]] == [
        (name, "us-east-1", True, False) for name in "cba"
    ]
    assert held(aws, "c")["In"] == by_name(result, "stack_outputs")["b"]["Url"] == held(aws, "b", "Outputs")["Url"]

    sandbox.allowed = READS
    assert not stacks(*CHAIN)["changed"]
    assert len(sandbox.calls) == 3 * len(CHAIN)


def test_the_same_list_tears_down_in_reverse(sandbox, stacks):
    listed = (*CHAIN[::-1], trading("x", exports=["X"], depends_on=["c"]), trading("y", imports=["X"]))
    stacks(*listed)
    assert [step["target"] for step in stacks(*listed, state="absent", check=True)["plan"]] == list("yxcba")
    stacks(*listed, state="absent")
    assert operations_in(sandbox) == [f"Delete {name}" for name in "yxcba"]
    assert not stacks(*listed, state="absent")["changed"]


def test_an_entry_may_have_its_own_state(sandbox, stacks):
    stacks(entry("old"))
    stacks(entry("old"), entry("new", state="present"), state="absent", concurrency=1)
    assert operations_in(sandbox) == ["Delete old", "Create new"]


def test_a_check_shows_a_change_reaching_every_dependant(sandbox, stacks):
    listed = [link("a"), link("b", "a"), link("c", output("b", "Passed")), link("d", "c"), link("other")]
    stacks(*listed)
    listed[0] = link("a", version="2")
    sandbox.allowed = READS
    check = stacks(*listed, check=True, diff=True)
    # The queue of c keeps its name, and so d is not reached.
    assert by_name(check, "changed") == {"a": True, "b": True, "c": True, "d": False, "other": False}
    assert UNKNOWN in by_name(check, "stack_outputs")["c"]["Passed"]

    sandbox.allowed = None
    assert by_name(stacks(*listed), "changed") == by_name(check, "changed")
    assert UNKNOWN not in str(sandbox.sent("cloudformation:UpdateStack"))


def ssm_writer(value):
    properties = {"Name": "/size", "Type": "String", "Value": value}
    return entry("writer", template(Size={"Type": "AWS::SSM::Parameter", "Properties": properties}))


SSM_READERS = [
    template(
        {"Size": {"Type": "AWS::SSM::Parameter::Value<String>", "Default": "/size"}}, Queue=tagged({"Ref": "Size"})
    ),
    template(Queue=tagged("{{resolve:ssm:/size}}")),
]


@pytest.mark.parametrize("body", SSM_READERS)
def test_a_change_reaches_a_stack_through_an_ssm_parameter(sandbox, stacks, notes, body):
    reader = entry("reader", body, depends_on=["writer"])
    for value, operation in (("1", "Create"), ("2", "Update")):
        check = stacks(reader, ssm_writer(value), check=True, briefing={"reported": True})
        assert by_name(check, "changed") == {"reader": True, "writer": True}
        stacks(reader, ssm_writer(value), briefing={"approved": list(notes["records"])})
        assert operations_in(sandbox) == [f"{operation} writer", f"{operation} reader"]
    retagged = {**ssm_writer("2"), "tags": {"a": "b"}}
    assert by_name(stacks(reader, retagged, check=True), "changed") == {"reader": False, "writer": True}


def test_a_stack_can_be_retired_while_its_users_move_to_what_it_used(sandbox, stacks):
    old = trading("old", exports=["OLD"], depends_on=["net"])
    stacks(trading("net"), old, trading("app", imports=["OLD"]))
    stacks(trading("net", ["NEW"]), {**old, "state": "absent"}, trading("app", imports=["NEW"]))
    assert operations_in(sandbox) == ["Update net", "Update app", "Delete old"]


def test_a_stack_that_awaits_its_change_set_still_counts_for_those_after_it(sandbox, stacks):
    def middle(*exports):
        outputs = {name: {"Value": name, "Export": {"Name": name}} for name in exports}
        body = template({"In": TEXT}, outputs, Queue=queue(QueueName={"Fn::Sub": "${In}-b"}), Other=tagged(*exports))
        return entry("b", body, template_parameters={"In": output("a", "Name")}, fail_on_replacement=True)

    def top(timeout):
        name = {"Fn::Select": [0, [{"Fn::GetAtt": ["Queue", "QueueName"]}]]}
        return entry("a", template(None, {"Name": {"Value": name}}, Queue=queue(VisibilityTimeout=timeout)))

    stacks(top(30), middle("X"))
    listed = (top(40), middle("X", "Y"), trading("c", imports=["Y"]))
    assert "A real run would stop" not in str(stacks(*listed, check=True)["warnings"])
    stacks(*listed)
    assert operations_in(sandbox) == ["Update a", "Update b", "Create c"]


def test_a_missing_template_keeps_all_from_starting(sandbox, stacks, upload):
    url = upload("right.json", template()).replace("right", "wrong")
    missing = {"stack_name": "b", "template_url": url, "template_parameters": {"In": output("a")}}
    assert "S3 has no object" in stacks(link("a"), missing, fails=True)["msg"]
    assert sandbox.writes == []


def test_a_stack_that_was_held_back_gets_no_warning(stacks):
    stacks(link("a"))
    assert (
        stacks(
            link("a", version="2"),
            entry("z", template_parameters={"No": 1}),
            fails="which the template does not declare",
        )["warnings"]
        == []
    )


def test_a_timeout_does_not_fail_the_stacks_that_have_ended(sandbox, stacks):
    def time_out(request, proceed):
        if request.stack == "b":
            signal.pthread_kill(threading.main_thread().ident, signal.SIGALRM)
        return proceed()

    sandbox.on("cloudformation:CreateStack", time_out)
    result = stacks(*CHAIN, fails="timeout", briefing={"timeout": 600})
    assert by_name(result, "failed") == {"a": False, "b": True, "c": True}


def test_a_timeout_fails_a_stack_that_is_being_planned_again(sandbox, stacks):
    def time_out(request, proceed):
        if request.stack == "b" and "Update a" in operations_in(sandbox) and not timed_out.is_set():
            timed_out.set()
            # Python sleeps through a signal that comes just as a thread starts to wait for a lock.
            while not has_ended.wait(0.05):
                signal.pthread_kill(threading.main_thread().ident, signal.SIGALRM)
        return proceed()

    signal.signal(signal.SIGALRM, lambda *signal_and_frame: None)
    timed_out, has_ended, unchanged = threading.Event(), threading.Event(), entry("b", depends_on=["a"])
    stacks(entry("a", template(Queue=tagged("1"))), unchanged)
    sandbox.on("cloudformation:DescribeStacks", time_out)

    try:
        result = stacks(entry("a", template(Queue=tagged("2"))), unchanged, fails="timeout", briefing={"timeout": 600})
    finally:
        has_ended.set()

    assert by_name(result, "failed") == {"a": False, "b": True}


def test_imports_wait_for_their_exports(sandbox, stacks):
    listed = (trading("c", imports=["B"]), trading("b", exports=["B"], imports=["A"]), trading("a", exports=["A"]))
    assert [step["target"] for step in stacks(*listed, check=True)["plan"]] == ["a", "b", "c"]
    stacks(*listed)
    assert operations_in(sandbox) == ["Create a", "Create b", "Create c"]
    stacks(*listed)
    assert len(sandbox.calls) == 3 * len(listed)


@pytest.mark.parametrize("step", [1, -1])
@pytest.mark.parametrize(
    ("after", "expected"),
    [
        ([trading("p"), trading("c")], ["Update c", "Update p"]),
        ([trading("p", state="absent"), trading("c")], ["Update c", "Delete p"]),
        ([trading("p"), trading("c", state="absent")], ["Delete c", "Update p"]),
        ([trading("p"), trading("c"), trading("q", exports=["X"])], ["Update c", "Update p", "Create q"]),
        ([trading("p", exports=["X", "Y"]), trading("c", imports=["Y"])], ["Update p", "Update c"]),
    ],
)
def test_an_import_goes_before_its_export(sandbox, stacks, after, expected, step):
    stacks(trading("p", exports=["X"]), trading("c", imports=["X"]))
    stacks(*after[::step], check=True)
    stacks(*after[::step])
    assert operations_in(sandbox) == expected


def test_an_import_can_become_a_reference_while_its_export_goes(sandbox, aws, stacks):
    stacks(trading("p", exports=["X"]), trading("c", imports=["X"]))
    stacks(entry("p", template(None, {"X": {"Value": "value-X"}})), link("c", output("p", "X")))
    assert operations_in(sandbox) == ["Update c", "Update p"]
    assert held(aws, "c")["In"] == "value-X"


def test_stacks_that_have_come_to_import_from_each_other_still_converge(stacks):
    stacks(trading("a", exports=["A"]), trading("b", exports=["B"], imports=["A"]))
    mutual = (trading("a", exports=["A"], imports=["B"]), trading("b", exports=["B"], imports=["A"]))
    assert by_name(stacks(*mutual), "changed") == {"a": True, "b": False}
    assert not stacks(*mutual)["changed"]


def reading(name, stack, output_name="Url"):
    return entry(name, template(Queue=tagged({"Fn::GetStackOutput": {"StackName": stack, "OutputName": output_name}})))


def test_fn_get_stack_output_orders_and_carries_a_change(sandbox, stacks):
    stacks(reading("b", "a"), link("a"))
    assert operations_in(sandbox) == ["Create a", "Create b"]
    edited = (reading("b", "a"), link("a", version="2"))
    assert by_name(stacks(*edited, check=True), "changed") == {"a": True, "b": True}
    stacks(*edited)
    assert operations_in(sandbox) == ["Update a", "Update b"]
    stacks(*edited[::-1], state="absent")
    assert operations_in(sandbox) == ["Delete b", "Delete a"]


MISTAKES = {
    "circle: stack a takes the output Url of stack b; stack b": [link("a", "b"), link("b", "a")],
    "circle: stack a depends on stack a": [entry("a", depends_on=["a"])],
    "imports B from stack b": [trading("a", ["A"], ["B"]), trading("b", ["B"], ["A"])],
    "template_parameters.In: stack a has no output Uri. It has: Passed, Url": [
        link("a"),
        link("b", output("a", "Uri")),
    ],
    "stack a has no output Uri": [link("a"), reading("b", "a", "Uri")],
    "stack elsewhere is not deployed": [link("a", "elsewhere")],
    "depends_on of stack a has z": [entry("a", depends_on=["z"])],
    "which is to be absent": [link("a", state="absent"), link("b", "a")],
    "imports Z, which no stack exports": [trading("a", imports=["Z"])],
    "lists a in us-east-1 more than once": [entry("a"), entry("a", region="us-east-1")],
    "stacks[1] (a): unsupported key templat": [{"stack_name": "a", "templat": "x"}],
    "stacks[1]: missing required arguments: stack_name": [{"template_body": "x"}],
    "mutually exclusive": [entry("a", template_url="https://x/y")],
    "changeset_name refers to an output": [entry("a", changeset_name=output("sound"))],
    "takes stack and output": [link("a", {"stack": "b", "ouput": "Url"})],
    "the template does not declare": [entry("a", template_parameters={"No": 1})],
}


@pytest.mark.parametrize("check", [True, False])
@pytest.mark.parametrize("message", MISTAKES)
def test_a_mistake_fails_before_any_write(sandbox, stacks, message, check):
    result = stacks(entry("sound"), *MISTAKES[message], check=check, fails=True)
    # A circle may be told from any of its stacks.
    assert all(part.removeprefix("circle: ") in result["msg"] for part in message.split("; ")), result["msg"]
    assert sandbox.writes == []
    assert not result["changed"]


def test_no_order_can_swap_an_export_in_one_run(sandbox, stacks):
    stacks(trading("p", exports=["X"]), trading("c", imports=["X"]))
    result = stacks(trading("p", exports=["Y"]), trading("c", imports=["Y"]), fails=True)
    assert "stack p removes the export X, which is in use by stack c" in result["msg"]
    assert "stack c imports Y from stack p" in result["msg"]
    assert sandbox.writes == []


@pytest.mark.parametrize("options", [{"concurrency": 0}, {"concurrency": 51}, {}])
def test_the_tasks_own_options_are_checked(run, options):
    assert run("cloudformation_stacks", **options, fails=True)["msg"].startswith(("concurrency", "Give stacks"))


def test_an_outside_stack_is_read_once(sandbox, aws, stacks):
    url = stacks(link("base"))["stacks"][0]["stack_outputs"]["Url"]
    stacks(link("a", "base"), link("b", "base"))
    assert held(aws, "a") == held(aws, "b") == {"In": url}
    assert [request.stack for request in sandbox.requests].count("base") == 3


def test_a_check_sees_the_stacks_of_earlier_and_later_tasks(run, stacks):
    run("cloudformation_stack", **link("base"), check=True)
    assert stacks(
        link(
            "a",
            "base",
        ),
        trading("x", exports=["X"]),
        check=True,
        same_run=True,
    )["changed"]
    assert run("cloudformation_stack", **trading("y", imports=["X"]), check=True, same_run=True)["changed"]
    assert not run("cloudformation_stack", **trading("x", exports=["X"]), check=True, same_run=True)["changed"]


def test_references_may_be_items_of_a_list(aws, stacks):
    source = entry("a", template(None, {"One": {"Value": "1"}, "Many": {"Value": "2,3"}}))
    items = [output("a", "One"), output("a", "Many"), 4]
    body = template({"In": {"Type": "CommaDelimitedList"}})
    stacks(source, entry("b", body, template_parameters={"In": items}))
    assert held(aws, "b")["In"] == "1,2,3,4"


PASSWORD = "correct-horse-battery"


def keeper(**options):
    outputs = {"Login": {"Value": {"Fn::Sub": "admin:${Password}"}}}
    body = template({"Password": SECRET}, outputs, Queue=tagged({"Ref": "Password"}))
    return entry("keeper", body, template_parameters={"Password": PASSWORD}, **options)


def taker(declaration):
    body = template({"In": declaration}, {"Echo": {"Value": {"Ref": "In"}}}, Queue=tagged({"Ref": "In"}))
    return entry("taker", body, template_parameters={"In": output("keeper", "Login")})


@pytest.mark.parametrize("is_outside", [False, True])
def test_a_secret_output_is_passed_without_being_shown(sandbox, stacks, progress, notes, journal, is_outside):
    if is_outside:
        stacks(keeper())
    listed = [taker(SECRET), *([] if is_outside else [keeper()])]
    for check in (True, False, True):
        result = stacks(*listed, check=check, diff=True, briefing={"reported": True})
        if not check:
            assert f"admin:{PASSWORD}" in sandbox.sent("cloudformation:CreateStack")[-1].values()
        stored = [file.read_text() for file in journal.iterdir()]
        assert PASSWORD not in json.dumps([result, progress, notes, stored])


@pytest.mark.parametrize("is_outside", [False, True])
def test_a_secret_output_goes_to_no_parameter_that_shows_it(sandbox, stacks, is_outside):
    if is_outside:
        stacks(keeper())
    result = stacks(taker(TEXT), *([] if is_outside else [keeper()]), fails=True)
    assert "Declare the parameter NoEcho" in result["msg"]
    assert sandbox.writes == []


def test_a_revealed_output_may_go_anywhere(aws, stacks):
    stacks(taker(TEXT), keeper(reveal_outputs=True))
    assert held(aws, "taker")["In"] == f"admin:{PASSWORD}"


def test_a_converged_chain_with_a_secret_is_unchanged(sandbox, stacks):
    stacks(taker(SECRET), keeper())
    assert not stacks(taker(SECRET), keeper())["changed"]
    assert operations_in(sandbox) == []


def test_stacks_have_their_own_regions(sandbox, stacks, progress):
    listed = (
        link("cert", region="eu-west-1"),
        link("site", "cert"),
        link("site", output("site", region="us-east-1"), region="ap-south-1"),
    )
    result = stacks(*listed)
    creates = [request for request in sandbox.requests if request.took_effect]
    assert [(one.stack, one.region) for one in creates] == [
        ("cert", "eu-west-1"),
        ("site", "us-east-1"),
        ("site", "ap-south-1"),
    ]
    outputs = [one["stack_outputs"] for one in result["stacks"]]
    assert [one["Passed"] for one in outputs[1:]] == [one["Url"] for one in outputs[:-1]]
    assert {line.partition(":")[0] for line in progress} == {
        "stack cert in eu-west-1",
        "stack site",
        "stack site in ap-south-1",
    }
    assert not stacks(*listed)["changed"]


def test_a_reference_to_namesakes_in_other_regions_needs_a_region(stacks):
    listed = (link("a", region="eu-west-1"), link("a", region="ap-south-1"), link("b", "a"))
    assert "Give the reference a region" in stacks(*listed, fails=True)["msg"]


def test_a_failure_skips_only_its_dependants(sandbox, aws, stacks):
    sandbox.stack_seconds = {"slow": 0.3}
    broken = entry("a", template(None, {"Url": {"Value": {"Ref": "Bad"}}}, Bad=BROKEN_RESOURCE))
    result = stacks(broken, link("b", "a"), link("c", "b"), link("slow"), link("d", "slow"), fails=True)
    assert result["msg"].startswith("3 of 5 stacks failed; each has its own result. a: ")
    assert by_name(result, "skipped_for") == {"a": None, "b": "stack a", "c": "stack a", "slow": None, "d": None}
    assert by_name(result, "stack_status")["d"] == "CREATE_COMPLETE"
    assert sorted(operations_in(sandbox)) == ["Create a", "Create d", "Create slow"]


def test_a_stack_waits_for_no_more_than_its_own_dependencies(sandbox, stacks):
    started = threading.Event()

    def hold_up_slow(request, proceed):
        if request.stack == "after-quick":
            started.set()
        assert request.stack != "slow" or started.wait(20)
        return proceed()

    sandbox.on("cloudformation:CreateStack", hold_up_slow)
    stacks(link("slow"), link("quick"), link("after-quick", "quick"))
    assert started.is_set()


def test_a_stack_that_others_need_is_awaited_even_without_wait(sandbox, stacks):
    sandbox.stack_seconds = {"a": 0.2}
    result = stacks(link("a", wait=False), link("b", "a"))
    assert by_name(result, "stack_status") == {"a": "CREATE_COMPLETE", "b": "CREATE_COMPLETE"}


def test_unmanaged_stacks_are_those_of_the_tasks_regions(run, stacks, upload):
    child = {"Type": "AWS::CloudFormation::Stack", "Properties": {"TemplateURL": upload("child.json", template())}}
    stacks(entry("parent", template(Child=child)), entry("StackSet-1"), entry("gone"), entry("ours"))
    stacks(entry("ours", region="eu-west-1"), entry("far", region="ap-south-1"), entry("gone", state="absent"))
    options = {"report_unmanaged": True, "ignore_unmanaged": ["StackSet-*"], "check": True}

    def found(result):
        return [(one["name"], one["region"], one["status"]) for one in result["unmanaged"]["stacks"]]

    assert found(stacks(entry("ours"), entry("new", region="eu-west-1"), **options)) == [
        ("parent", "us-east-1", "CREATE_COMPLETE"),
        ("ours", "eu-west-1", "CREATE_COMPLETE"),
    ]
    assert [name for name, *_rest in found(run("cloudformation_stacks", **options))] == ["ours", "parent"]


@pytest.mark.parametrize("is_outside", [False, True])
def test_a_piece_of_another_entrys_secret_stays_out_of_a_failure(sandbox, stacks, progress, notes, is_outside):
    if is_outside:
        stacks(keeper())
    failing = taker(SECRET)
    failing["template_body"]["Resources"]["Queue"] = {**BROKEN_RESOURCE, "Metadata": {"Login": {"Ref": "In"}}}
    quoting = faults.edit("(<(?:Resource|Stack)StatusReason>)(?!User|The following)", rf"\1Bad password {PASSWORD}: ")
    sandbox.on(
        "cloudformation:DescribeStackEvents",
        lambda one, proceed: quoting(one, proceed) if one.stack == "taker" else proceed(),
    )
    result = stacks(failing, *([] if is_outside else [keeper()]), fails=True, briefing={"reported": True})
    assert "CreateStack on stack taker ended in ROLLBACK_COMPLETE: Queue" in result["msg"]
    assert PASSWORD not in json.dumps([result, progress, notes])


def test_a_piece_of_another_entrys_secret_is_masked_in_a_refusal(sandbox, stacks, progress, notes):
    sandbox.on("cloudformation:CreateStack", faults.error("ValidationError", f"{PASSWORD} is too weak"), skip=1)
    result = stacks(taker(SECRET), keeper(), fails=True, briefing={"reported": True})
    assert "**** is too weak" in result["msg"]
    assert PASSWORD not in json.dumps([result, progress, notes])


@pytest.mark.parametrize("check", [True, False])
def test_an_importer_whose_first_create_failed_is_deleted_before_the_exporter(sandbox, stacks, check):
    exporter, importer = trading("net", exports=["Id"]), trading("app", imports=["Id"])
    importer["template_body"]["Resources"]["Broken"] = BROKEN_RESOURCE
    assert "ROLLBACK_COMPLETE" in stacks(exporter, importer, fails=True)["msg"]
    result = stacks({"stack_name": "net"}, {"stack_name": "app"}, state="absent", check=check)
    assert [step["target"] for step in result["plan"]] == ["app", "net"]


def test_a_failure_is_said_at_once_and_a_stack_that_hangs_now_and_then(sandbox, stacks, progress):
    def reject(request, proceed):
        return request.error("ValidationError", "Template error") if request.stack == "bad" else proceed()

    sandbox.on("cloudformation:CreateStack", reject)
    sandbox.stack_seconds = {"slow": 600}
    stacks(entry("bad"), entry("slow", wait_timeout=100), concurrency=1, fails="has not ended after 100 s")
    assert progress[0].startswith(
        "stack bad has failed: cloudformation:CreateStack failed for stack bad: Template error"
    )
    reminders = [line for line in progress if line.startswith("still waiting for stack slow, after ")]
    assert len(reminders) == 3
