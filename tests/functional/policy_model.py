"""Material for property tests: real policies, requests aimed at them, and ways to respell or to alter them."""

import copy
import functools
import json
import os
import re
import subprocess
import sys

LISTED = ("Action", "NotAction", "Resource", "NotResource")


def listed(value):
    return value if isinstance(value, list) else [value]


def text(value):
    return json.dumps(value) if isinstance(value, (bool, int, float)) else value


@functools.cache
def managed_policies():
    """Return AWS's managed policies by name, as moto ships them."""
    script = "from moto.iam.aws_managed_policies import aws_managed_policies_data as data; print(data)"
    printed = subprocess.check_output([os.environ.get("SANDBOX_PYTHON", sys.executable), "-c", script])
    return {name: entry["Document"] for name, entry in json.loads(printed).items()}


def request_for(document, rng):
    """Aim at one of the document's statements, since a random request would match none."""
    statement = rng.choice(listed(document["Statement"]))

    def instance(values):
        return re.sub(r"\$\{[^}]*\}|[*?]", "v", text(rng.choice(listed(values) or ["v"])))

    conditions = statement.get("Condition", {}).values()
    return {
        "action": instance(statement.get("Action", statement.get("NotAction"))),
        "resource": instance(statement.get("Resource", statement.get("NotResource"))),
        "context": {k.lower(): instance(v) for tests in conditions for k, v in tests.items() if rng.random() < 0.9},
    }


def respell(document, rng):
    def shuffled(items):
        return rng.sample(list(items), len(items))

    def as_set(values, spell=lambda value: value):
        items = shuffled([spell(item) for item in listed(values)])
        items += items[: rng.randrange(2)]
        return items[0] if len(items) == 1 and rng.random() < 0.5 else items

    def statement(fields):
        result = {"Sid": "", "Condition": {}} if rng.random() < 0.3 else {}
        for field, value in shuffled(fields.items()):
            if field in LISTED:
                value = as_set(value, rng.choice([str.upper, str.lower]) if "Action" in field else str)
            elif field == "Condition":
                value = {op: {k.swapcase(): as_set(v, text) for k, v in shuffled(t.items())} for op, t in value.items()}
            result[field] = value
        return result

    return {**document, "Statement": as_set(document["Statement"], statement)}


def alter(document, rng):
    """Change one permission."""
    altered = copy.deepcopy(document)
    statement = rng.choice(listed(altered["Statement"]))
    field = rng.choice([name for name in (*LISTED, "Effect", "Condition") if name in statement])
    if field == "Effect":
        statement[field] = "Deny" if statement[field] == "Allow" else "Allow"
    elif field == "Condition":
        statement[field]["StringNotEquals"] = {"test:extra": "x"}
    elif rng.random() < 0.3:
        statement[field[3:] if field.startswith("Not") else f"Not{field}"] = statement.pop(field)
    else:
        values = listed(statement[field])
        statement[field] = [*values[rng.randrange(2) :], values[0] + "x"]
    return altered


def blur(document, rng):
    """Change the case of one resource or condition value, which may or may not alter the meaning."""
    blurred = copy.deepcopy(document)
    statement = rng.choice(listed(blurred["Statement"]))
    places = [(statement, field) for field in LISTED if field in statement]
    places += [(tests, key) for tests in statement.get("Condition", {}).values() for key in tests]
    holder, key = rng.choice(places)
    holder[key] = [text(value).swapcase() for value in listed(holder[key])]
    return blurred
