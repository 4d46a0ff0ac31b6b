"""Unknown values: text that only a real run can know, such as the ARN of a queue that a stack has yet to create.

An unknown value is a placeholder inside an ordinary string, so it survives JSON, Jinja and `register`. No other
module looks for that text.

- An anonymous placeholder, `known-after-apply`, may stand for other text at each place where it appears.
- A named placeholder, `known-after-apply<Queue.Arn@1>`, stands for the same text wherever its name and version appear.
- An open placeholder is a named one that an approval lets stand for any number of values, or for none.
"""

from __future__ import annotations

import re
import secrets
from collections.abc import Callable, Iterator
from typing import NamedTuple

UNKNOWN = "known-after-apply"
# A regular expression for one placeholder, whole.
UNKNOWN_PATTERN = rf"{UNKNOWN}(?:<[\w.%;@-]*>)?"

_PLACEHOLDER = re.compile(UNKNOWN_PATTERN)
_NAMED = re.compile(rf"{UNKNOWN}<(?P<name>[\w.%;-]+)(?:@(?P<version>\w*))?>")
_DIGEST = re.compile(r"[0-9a-f]{16}")
_OPEN_MARK = "_any"


class Unknown(NamedTuple):
    """One placeholder, as it stands in a text."""

    text: str = UNKNOWN

    @classmethod
    def named(cls, name: str, version: str = "") -> Unknown:
        escaped = re.sub(r"[^\w.-]", lambda found: f"%{ord(found.group()):x};", name)
        return cls(f"{UNKNOWN}<{escaped}@{version}>" if version else f"{UNKNOWN}<{escaped}>")

    @property
    def is_anonymous(self) -> bool:
        return self.text == UNKNOWN

    @property
    def name(self) -> str:
        """Its name as the text spells it, or nothing."""
        found = _NAMED.fullmatch(self.text)
        return found["name"] if found else ""

    @property
    def version(self) -> str:
        found = _NAMED.fullmatch(self.text)
        return (found and found["version"]) or ""

    @property
    def is_open(self) -> bool:
        return self.version.endswith(_OPEN_MARK)

    def opened(self) -> Unknown:
        """Return the open form. Each call makes another one for an anonymous placeholder, since two may differ."""
        if self.is_anonymous:
            return Unknown.named("value", secrets.token_hex(8)).opened()
        return self if self.is_open or not self.name else self._with_version(f"{self.version}{_OPEN_MARK}")

    def qualified(self, prefix: str) -> Unknown:
        """Put a prefix before its name, which keeps it apart from those of other templates."""
        return Unknown(self.text.replace("<", f"<{Unknown.named(prefix).name}.")) if self.name else self

    def without_digest(self) -> Unknown:
        """Drop the digest from its version. What that was made from may hold a secret."""
        return self._with_version(self.version[16:]) if _DIGEST.match(self.version) else self

    def _with_version(self, version: str) -> Unknown:
        return Unknown(f"{UNKNOWN}<{self.name}@{version}>")


def unknowns_in(value: object) -> Iterator[Unknown]:
    """Yield each placeholder in a value, at any depth, in a key or in a text. This is the one search for them."""
    # A placeholder has no character that `str` would escape, and this is many times as fast as walking the value.
    return map(Unknown, _PLACEHOLDER.findall(str(value)))


def replace_unknowns(text: str, spell: Callable[[Unknown], str]) -> str:
    """Return the text with what `spell` gives for each placeholder."""
    return _PLACEHOLDER.sub(lambda found: spell(Unknown(found.group())), text)


def has_unknown(value: object) -> bool:
    return any(unknowns_in(value))


def has_anonymous_unknown(value: object) -> bool:
    """Tell whether the value has an anonymous placeholder. Two such values can differ though they look equal."""
    return any(unknown.is_anonymous for unknown in unknowns_in(value))


def is_unknown(value: object) -> bool:
    """Tell whether the value is one placeholder and nothing else."""
    return isinstance(value, str) and _PLACEHOLDER.fullmatch(value) is not None


def is_open(value: object) -> bool:
    """Tell whether the value is one open placeholder."""
    return isinstance(value, str) and value.endswith(f"{_OPEN_MARK}>") and Unknown(value).is_open


def unknown_text(name: str, version: str = "") -> str:
    """Return the named placeholder for this name and version."""
    return Unknown.named(name, version).text


def open_unknown(name: str, version: str = "") -> str:
    """Return the open placeholder for this name and version."""
    return unknown_text(name, f"{version}{_OPEN_MARK}")


def opened(text: str) -> str:
    """Turn a text that is one placeholder into an open one. Any other text stays as it is."""
    return Unknown(text).opened().text


def with_name(text: str, name: str) -> str:
    """Give each anonymous placeholder of a text this name, so that the text equals itself."""
    return replace_unknowns(text, lambda unknown: unknown_text(name) if unknown.is_anonymous else unknown.text)


def show_unknown_names(text: str) -> str:
    """Shorten each named placeholder to its name in angle brackets, for people to read."""
    return replace_unknowns(text, lambda unknown: f"<{unknown.name}>" if unknown.name else unknown.text)


def qualified(text: str, prefix: str) -> str:
    return replace_unknowns(text, lambda unknown: unknown.qualified(prefix).text)


def without_digests(text: str) -> str:
    return replace_unknowns(text, lambda unknown: unknown.without_digest().text)
