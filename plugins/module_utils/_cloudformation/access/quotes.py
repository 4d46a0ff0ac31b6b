"""Track which unknown values may hold a quote or a backslash.

A template can build a policy as JSON text, with Fn::Sub or Fn::Join. A value with a quote in it could then end the
string that it is put in, and add statements of its own.
"""

from __future__ import annotations

import re
from typing import Any

from ..._values.trees import walk
from ..._values.unknown import unknowns_in

_QUOTE_OR_BACKSLASH = re.compile(r'["\\]')


class EscapedJson(str):
    """The result of Fn::ToJsonString, which escapes the values that it is given."""


class QuoteTracker:
    """Records what is known about the placeholders of one `Deployment`. Any other may hold a quote."""

    def __init__(self) -> None:
        self._quote_free: set[str] = set()
        self._dynamic_references: set[str] = set()

    def mark_quote_free(self, placeholder: str) -> str:
        """Record that the placeholder's value holds neither a quote nor a backslash, and return the placeholder."""
        self._quote_free.add(placeholder)
        return placeholder

    def mark_dynamic_reference(self, placeholder: str) -> str:
        """Record that the placeholder stands for a dynamic reference, and return the placeholder."""
        self._dynamic_references.add(placeholder)
        return placeholder

    def unescaped_placeholders(self, json_text: str) -> list[str]:
        """Return the placeholders in JSON text whose values could end the string that they are in."""
        placeholders = dict.fromkeys(unknown.text for unknown in unknowns_in(json_text))
        if isinstance(json_text, EscapedJson):
            # CloudFormation replaces a dynamic reference only after Fn::ToJsonString has run.
            return [placeholder for placeholder in placeholders if placeholder in self._dynamic_references]
        return [placeholder for placeholder in placeholders if placeholder not in self._quote_free]

    def is_quote_free(self, node: Any) -> bool:
        """Tell whether no string in a rendered node can hold a quote or a backslash."""
        texts = [part for part in walk(node) if isinstance(part, str)]
        return not any(_QUOTE_OR_BACKSLASH.search(text) or self.unescaped_placeholders(text) for text in texts)
