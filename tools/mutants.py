"""The mutants that mutmut makes of the planners, the gate and the policy code."""

import ast
import importlib
import inspect
import re
from dataclasses import dataclass

from tests.support import ROOT

SOURCES = ROOT / "plugins/module_utils"
PACKAGE = "ansible_collections.steady.aws.plugins.module_utils"

# Files, and the functions that count where a file also reads AWS.
SCOPE = {
    "_aws/tags.py": ".*",
    "_cloudformation/plan/calls.py": ".*",
    "_cloudformation/plan/planner.py": ".*",
    "_cloudformation/plan/proposals.py": ".*",
    "_cloudformation/read/request.py": ".*",
    "_ec2/instance.py": "plan|_wanted_groups|_profile_differs|_names_profile|_set_.*|_associate|_give_profile",
    "_engine/model/compatibility.py": ".*",
    "_engine/secrets/masking.py": ".*",
    "_engine/review/gate.py": ".*",
    "_iam/*/plan.py": ".*",
    "_iam/provider.py": "plan|_create|_update|_call",
    "_iam/role/calls.py": ".*",
    "_iam/identity/calls.py": ".*",
    "_iam/order/policies.py": ".*",
    "_iam/order/rule.py": ".*",
    "_iam/order/trust.py": ".*",
    "_iam/identity/rules.py": ".*",
    "_iam/users/calls.py": ".*",
    "_policy/**/*.py": ".*",
    "_resource_policies/*.py": "plan|put|delete|comparable|_write|_wanted",
}
# Only on request, since most tests of these need the sandbox.
ON_REQUEST = {"_access/**/*.py": ".*", "_approval/*.py": ".*"}


class UnimportableError(Exception):
    """The module calls the mutant as it loads, and fails."""


@dataclass(frozen=True)
class Mutant:
    file: str
    function: tuple[str, ...]
    line: int
    # A test that runs none of these lines cannot notice the mutant.
    reach: range
    in_signature: bool
    source: str
    start: int
    end: int
    replacement: str

    def install(self):
        """Change the function in place, so that whatever has imported it gets the mutant."""
        module = vars(importlib.import_module(f"{PACKAGE}.{self.file.removesuffix('.py').replace('/', '.')}"))
        mutated = dict(module)
        code = compile(self.source[: self.start] + self.replacement + self.source[self.end :], self.file, "exec")
        try:
            exec(code, mutated)
        except Exception as error:
            raise UnimportableError from error
        old, new = _find(module, self.function), _find(mutated, self.function)
        old.__code__ = new.__code__
        if self.in_signature:
            old.__defaults__, old.__kwdefaults__ = new.__defaults__, new.__kwdefaults__

    def __str__(self):
        before = self.source[: self.start].rpartition("\n")[2]
        after = self.source[self.end :].partition("\n")[0]
        old, new = (
            " ".join(f"{before}{text}{after}".split())
            for text in (self.source[self.start : self.end], self.replacement)
        )
        return f"{self.file}:{self.line} {'.'.join(self.function)}\n  - {old}\n  + {new}\n"


def files(on_request=False):
    """Return each file in scope, with the pattern of its functions."""
    scope = {**SCOPE, **ON_REQUEST} if on_request else SCOPE
    return {str(path.relative_to(SOURCES)): names for glob, names in scope.items() for path in SOURCES.glob(glob)}


def mutants_of(file, names):
    # It is large, and would slow each fork of the process that runs the tests.
    from mutmut.mutation.file_mutation import create_mutations

    source = (SOURCES / file).read_text()
    offsets = [0, *(match.end() for match in re.finditer("\n", source))]
    functions = [(path, node) for path, node in _functions(ast.parse(source)) if re.fullmatch(names, node.name)]
    # mutmut passes over decorated functions, so it is shown their decorators as comments.
    module, mutations = create_mutations(file, re.sub(r"(?m)^( *)@", r"\1#", source))[:2]
    mutants = []
    for mutation in mutations:
        span = mutation.source_span
        for path, function in functions:
            if _holds(function, span.start_line):
                statements = [n for n in ast.walk(function) if isinstance(n, ast.stmt) and _holds(n, span.start_line)]
                statement = statements[-1]
                in_signature = statement is function
                compound = hasattr(statement, "body") and not in_signature
                mutant = Mutant(
                    file,
                    path,
                    span.start_line,
                    range(statement.lineno, (span.end_line if compound else statement.end_lineno) + 1),
                    in_signature,
                    source,
                    offsets[span.start_line - 1] + span.start_column,
                    offsets[span.end_line - 1] + span.end_column,
                    module.code_for_node(mutation.mutated_node),
                )
                mutants.append(mutant)
    return mutants


def _functions(parent, path=()):
    for node in parent.body:
        if isinstance(node, ast.FunctionDef):
            yield (*path, node.name), node
        elif isinstance(node, ast.ClassDef):
            yield from _functions(node, (*path, node.name))


def _holds(node, line):
    return node.lineno <= line <= node.end_lineno


def _find(namespace, path):
    found = namespace[path[0]]
    if path[1:]:
        return _find(vars(found), path[1:])
    # A property keeps its function in fget, and a cached one in func.
    return inspect.unwrap(getattr(found, "fget", None) or getattr(found, "func", found))
