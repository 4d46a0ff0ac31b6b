"""Entries of cloudformation_stacks, and what the sandbox saw of them."""

from tests.support import queue, template

TEXT = {"Type": "String"}
SECRET = {"Type": "String", "NoEcho": True}


def entry(name, body=None, **options):
    return {"stack_name": name, "template_body": body or template(), **options}


def output(stack, name="Url", **more):
    return {"stack": stack, "output": name, **more}


def tagged(*values, **properties):
    """Return a queue that takes these values."""
    tags = [{"Key": f"k{number}", "Value": value} for number, value in enumerate(values)]
    return queue(**({"Tags": tags} if tags else {}), **properties)


def link(name, source=None, version="1", **options):
    """Return a stack whose output Url only its deployment can tell, and that takes another one's."""
    queue_name = {"Fn::Sub": [f"{name}-{version}-${{Part}}", {"Part": {"Fn::Select": [0, ["a"]]}}]}
    outputs = {"Url": {"Value": {"Ref": "Queue"}}, "Passed": {"Value": {"Ref": "In"}}}
    body = template({"In": TEXT}, outputs, Queue=tagged({"Ref": "In"}, QueueName=queue_name))
    given = output(source) if isinstance(source, str) else source or "start"
    return entry(name, body, template_parameters={"In": given}, **options)


def trading(name, exports=(), imports=(), **options):
    """Return a stack that exports and imports these names."""
    outputs = {one: {"Value": f"value-{one}", "Export": {"Name": one}} for one in exports}
    return entry(name, template(None, outputs, Queue=tagged(*({"Fn::ImportValue": one} for one in imports))), **options)


def operations_in(sandbox):
    """Return the stack operations that were started, such as "Create network", in order."""
    started = (request for request in sandbox.requests if request.took_effect and request.action.endswith("Stack"))
    return [f"{request.action.partition(':')[2].removesuffix('Stack')} {request.stack}" for request in started]


def by_name(result, key):
    return {stack["name"]: stack.get(key) for stack in result["stacks"]}
