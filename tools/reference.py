"""Write docs/reference/ from the plugins' own documentation."""

import json
import os
import re
import subprocess

from ansible_collections.steady.aws.plugins.module_utils._aws.transient import is_read
from ansible_collections.steady.aws.plugins.module_utils._engine.model.resource import Resource
from ansible_collections.steady.aws.plugins.module_utils._kinds.stacks import DRIFT_ACTIONS
from ansible_collections.steady.aws.plugins.module_utils._task.options import CONNECTION, RULES
from antsibull_docs_parser import dom
from antsibull_docs_parser.parser import Context, parse

from tests.running import BIN, COLLECTIONS
from tests.support import MODULES, ROOT, entry_of, module_of

PLUGINS = {
    kind.removesuffix("s"): sorted(path.stem for path in (ROOT / "plugins" / kind).glob("*.py"))
    for kind in ("modules", "callback", "filter", "lookup", "test")
}
# These pages are written by hand.
TOPICS = ROOT / "docs/reference/topics"
SHARED = {*CONNECTION, *RULES}
NOTICE = "<!-- Written by `make docs` from the plugins' documentation. -->"
# Reads that belong to no one resource.
LISTINGS = [
    *("iam:GetAccountAuthorizationDetails", "iam:ListOpenIDConnectProviders", "iam:ListRoles"),
    *("iam:ListSAMLProviders", "iam:ListUsers", "iam:GetAccessKeyLastUsed"),
    *("cloudformation:ListStacks", "s3:GetObject", "s3:GetObjectVersion", "ssm:GetParameters"),
]


def pages():
    environment = {**os.environ, "ANSIBLE_COLLECTIONS_PATH": str(COLLECTIONS)}
    found, rows = {}, []
    for kind, names in PLUGINS.items():
        command = [BIN / "ansible-doc", "--json", "-t", kind, *(f"steady.aws.{name}" for name in names)]
        printed = subprocess.run(command, env=environment, stdin=subprocess.DEVNULL, capture_output=True, check=True)
        for name, plugin in json.loads(printed.stdout).items():
            if kind == "module":
                shared = {key: option for key, option in plugin["doc"]["options"].items() if key in SHARED}
            found[f"{name.rpartition('.')[2]}.md"] = _page(name, kind, plugin)
            rows.append(f"| {_link(name)} | {kind} | {plugin['doc']['short_description']} |\n")
    titles = {page.read_text().partition("\n")[0].removeprefix("# "): page.name for page in sorted(TOPICS.iterdir())}
    topics = "".join(f"- [{title}](topics/{name})\n" for title, name in titles.items())
    index = f"{NOTICE}\n\n# Reference\n\n## Topics\n\n{topics}\n"
    index += "## Plugins\n\nAll modules take the [shared options](shared_options.md).\n\n"
    return {
        **found,
        "README.md": f"{index}| Plugin | Kind | Purpose |\n|---|---|---|\n{''.join(rows)}",
        "shared_options.md": f"{NOTICE}\n\n# Options of every module\n\n{_table('Option', shared)}\n",
        "read_only_policy.json": json.dumps(_read_only_policy(), indent=2) + "\n",
    }


def _read_only_policy():
    list(map(module_of, MODULES))
    classes = [Resource]
    for known in classes:
        classes += known.__subclasses__()
    kinds = [known.kind for known in classes if hasattr(known, "kind")]
    actions = {action for kind in kinds for listed in kind.maintenance_actions.values() for action in listed}
    allowed = sorted({*filter(is_read, actions), *LISTINGS, *DRIFT_ACTIONS})
    return {"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Action": allowed, "Resource": "*"}]}


def _page(name, kind, plugin):
    doc = plugin["doc"]
    own = {key: option for key, option in doc["options"].items() if key not in SHARED or kind != "module"}
    sections = [
        f"{NOTICE}\n\n# {name}",
        f"{doc['short_description']} ({kind}).",
        _text(doc["description"]),
        "## Options",
        *([_table("Option", own)] if own else []),
        *(["It takes the [shared options](shared_options.md)."] if kind == "module" else []),
        f"## Examples\n\n```yaml\n{plugin['examples'].strip()}\n```",
        *(["## Return values", _table("Key", plugin["return"])] if plugin["return"] else []),
    ]
    return "\n\n".join(sections) + "\n"


def _table(heading, entries):
    return "\n".join([f"| {heading} | Type | Description |", "|---|---|---|", *_rows(entries, "")])


def _rows(entries, prefix):
    for name, entry in sorted(entries.items(), key=lambda item: not item[1].get("required")):
        kind = entry["type"] + (f" of {entry['elements']}" if "elements" in entry else "")
        notes = [_text(entry["description"])]
        inner = entry.get("suboptions") or entry.get("contains") or {}
        if module := _described_in(inner):
            notes.append(_options_of(module, inner))
            inner = {}
        notes += ["**Required.**"] if entry.get("required") else []
        notes += [f"Default: `{json.dumps(entry['default'])}`."] if "default" in entry else []
        for key in ("choices", "aliases"):
            notes += [f"{key.title()}: {', '.join(f'`{item}`' for item in entry[key])}."] if key in entry else []
        notes += [f"Variable: `{source['name']}`." for source in entry.get("env", ())]
        notes += [f"Returned: {_text(entry['returned'])}."] if entry.get("returned", "success") != "success" else []
        yield f"| `{prefix}{name}` | {kind} | {' '.join(notes)} |"
        yield from _rows(inner, f"{prefix}{name}.")


def _described_in(options):
    """Return the module to which all of these options only point, or None if any has a description of its own."""
    modules = set()
    for name, option in options.items():
        pointer = re.fullmatch(rf"See `{name}` of \[(\w+)\]\(\1\.md\)\.", _text(option["description"]))
        if not pointer:
            return None
        modules.add(pointer[1])
    return modules.pop() if len(modules) == 1 else None


def _options_of(module, options):
    """Return the sentences that stand for the rows of options which another module describes."""
    own = entry_of(module).options
    sentence = f"Each entry takes the options of [{module}]({module}.md#options)"
    if missing := sorted(own.keys() - options.keys()):
        sentence += f" except {', '.join(f'`{name}`' for name in missing)}"
    required = ", ".join(f"`{name}`" for name, option in options.items() if option.get("required"))
    needs = f", and needs {required}" if required else ""
    return f"{sentence}{needs}. The shared options go on the task, not on an entry."


def _text(description):
    return " ".join(
        "".join(map(_markdown, paragraph)) for paragraph in parse(description, Context(), errors="exception")
    )


def _markdown(part):
    if part.type is dom.PartType.TEXT:
        return part.text
    if part.type in (dom.PartType.OPTION_NAME, dom.PartType.RETURN_VALUE):
        code = f"`{part.name}: {part.value}`" if part.value else f"`{part.name}`"
        return f"{code} of {_link(part.plugin.fqcn)}" if part.plugin else code
    if part.type is dom.PartType.MODULE:
        return _link(part.fqcn)
    field = {dom.PartType.CODE: "text", dom.PartType.ENV_VARIABLE: "name", dom.PartType.OPTION_VALUE: "value"}
    return f"`{getattr(part, field[part.type])}`"


def _link(name):
    ours = re.fullmatch(r"steady\.aws\.(\w+)", name)
    return f"[{ours[1]}]({ours[1]}.md)" if ours else f"`{name}`"


if __name__ == "__main__":
    for file_name, text in pages().items():
        (ROOT / "docs/reference" / file_name).write_text(text)
