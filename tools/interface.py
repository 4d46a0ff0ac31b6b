"""Write the snapshot of the public interface, one fact to a line, so that a change shows in review."""

import inspect
import json

import yaml
from ansible_collections.steady.aws.plugins.module_utils import access, policy
from ansible_collections.steady.aws.plugins.module_utils._task.options import ASSUME_ROLE, CONNECTION, RULES

from tests.support import MODULES, ROOT, module_of

SNAPSHOT = ROOT / "tests/publishing/interface.txt"


def facts():
    yield from _options("every module: option ", {**CONNECTION, **RULES})
    yield from _options("every module: option assume_role.", ASSUME_ROLE)
    for name in MODULES:
        module = module_of(name)
        yield from _options(f"{name}: option ", module.ENTRY.options)
        yield from _returns(f"{name}: returns ", yaml.safe_load(module.RETURN))
    for kind in ("callback", "filter", "test"):
        yield from (f"{kind} {path.stem}" for path in sorted((ROOT / "plugins" / kind).glob("*.py")))
    for prefix, library in (("policy", policy), ("access", access)):
        for name in library.__all__:
            public = getattr(library, name)
            yield f"{prefix}.{name}{inspect.signature(public) if inspect.isfunction(public) else ''}"


def _options(prefix, spec):
    for name, option in sorted(spec.items()):
        traits = {key: value for key, value in option.items() if key not in ("options", "no_log")}
        yield f"{prefix}{name} {json.dumps(traits, sort_keys=True)}"
        yield from _options(f"{prefix}{name}.", option.get("options", {}))


def _returns(prefix, returns):
    for name, value in sorted(returns.items()):
        yield f"{prefix}{name} {value['type']}"
        yield from _returns(f"{prefix}{name}.", value.get("contains", {}))


if __name__ == "__main__":
    SNAPSHOT.write_text("".join(f"{fact}\n" for fact in facts()))
