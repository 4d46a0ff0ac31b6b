"""Running cfn-lint, where it is installed, on the templates that a review would deploy."""

from __future__ import annotations

import hashlib
import importlib.util
import threading
from collections.abc import Iterator, Sequence
from typing import Any

from .._engine.context import TaskAws
from .._engine.journal.lines import Mark
from .._values.secrets import mask
from .._values.text import first_lines
from .template.resolve import StackTree, walk_stacks

_TOPIC = "cfn-lint"
_MOST_ERRORS = 10
_LONGEST_MESSAGE = 240
# Its schemas and its rules have state.
_LOCK = threading.Lock()


def is_installed() -> bool:
    return importlib.util.find_spec("cfnlint") is not None


def lint_warnings(aws: TaskAws, stacks: StackTree, title: str, secrets: Sequence[str]) -> Iterator[str]:
    """Yield the errors in a stack's template, and in those of its nested stacks."""
    for prefix, resolved in walk_stacks(stacks):
        place = f"{title}/{prefix}".rstrip("/")
        if resolved:
            yield from (f"In {place}, {line}" for line in _findings(aws, resolved.template.text, secrets))


def _findings(aws: TaskAws, text: str, secrets: Sequence[str]) -> list[str]:
    """A run lints each template once, however many stacks, tasks and hosts deploy it."""
    journal, region = aws.task.journal, aws.connection.region
    key = f"{region} {hashlib.sha256(text.encode()).hexdigest()}"
    with _LOCK:
        if known := journal.marks(_TOPIC, key):
            return list(known[0])
        try:
            runner = aws.task.shared.get((_TOPIC, region), lambda: _runner(region))
            errors = [_sentence(match, secrets) for match in _errors(runner, text)]
        except Exception as error:
            # It runs the project's own rules and configuration, and no fault of those is to fail the review.
            reason = " ".join(mask(str(error), secrets).split())[:_LONGEST_MESSAGE]
            errors = [f"the template was not linted, since cfn-lint failed ({type(error).__name__}: {reason})"]
        errors = first_lines(list(dict.fromkeys(errors)), _MOST_ERRORS)
        journal.mark(Mark(_TOPIC, key, errors))
        return errors


def _runner(region: str) -> Any:
    """Load the rules, with the .cfnlintrc of the working directory and of the home directory."""
    # Imported here: it takes most of a second, and is optional.
    from cfnlint.config import ConfigFileArgs, ConfigMixIn
    from cfnlint.runner import Runner

    return Runner(ConfigMixIn(regions=ConfigFileArgs().file_args.get("regions") or [region]))


def _errors(runner: Any, text: str) -> list[Any]:
    from cfnlint.decode.decode import decode_str

    template, unparsed = decode_str(text)
    return [match for match in unparsed or runner.validate_template(template) if match.rule.severity == "error"]


def _sentence(match: Any, secrets: Sequence[str]) -> str:
    place = "/".join(map(str, getattr(match, "path", None) or ())) or f"line {match.linenumber}"
    message = mask(match.message, secrets)
    shortened = message if len(message) <= _LONGEST_MESSAGE else f"{message[:_LONGEST_MESSAGE]}..."
    return f"cfn-lint finds {match.rule.id} at {place}: {shortened}"
