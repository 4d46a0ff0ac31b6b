"""Tags: the options, AWS's list form, and what has to change."""

from __future__ import annotations

import unicodedata
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from .._values.errors import TaskError
from .._values.inputs import Options, matches_any
from .._values.unknown import replace_unknowns

Tags = Mapping[str, str]

MOST_TAGS = 50
# The hidden section of a view that has every tag, including the ignored ones.
ALL_TAGS = "_tags"


class TagSpec(NamedTuple):
    """The tags that a task wants. If `wanted` is None, all tags are left as they are."""

    wanted: Tags | None
    purge: bool = True
    ignore_case: bool = False
    # Patterns of the keys that belong to other tools.
    ignored: tuple[str, ...] = ()

    def managed(self, tags: Tags) -> dict[str, str]:
        """Return the tags that belong neither to AWS nor to other tools."""
        return {key: value for key, value in tags.items() if not self._is_foreign(key)}

    def view(self, tags: Tags) -> dict[str, dict[str, str]]:
        """Return the view's sections for these tags: the managed ones, and a hidden one with all.

        The hidden section lets a task that ignores a tag still tell whether its read has that tag.
        """
        return {"tag": self.managed(tags), ALL_TAGS: dict(tags)}

    def decides(self, key: str) -> bool:
        """Tell whether the task sets or removes the tag with this key, if it is not ignored."""
        return self.wanted is not None and (self.purge or key in self.wanted)

    def as_scope(self) -> dict[str, Any]:
        """Return what it takes to tell the managed tags from the others."""
        return {"ignore_tags": list(self.ignored)} if self.ignored else {}

    def applied_to(self, current: Tags) -> dict[str, str]:
        """Return the tags as the task leaves them."""
        if self.wanted is None:
            return dict(current)
        replaced = {self._normalized(key) for key in self.wanted}
        kept = {
            key: value
            for key, value in current.items()
            if self._normalized(key) not in replaced and (not self.purge or self._is_foreign(key))
        }
        return {**kept, **self.wanted}

    def to_set(self, current: Tags) -> dict[str, str]:
        """Return the tags that are missing or have another value."""
        return {key: value for key, value in (self.wanted or {}).items() if current.get(key) != value}

    def to_remove(self, current: Tags) -> list[str]:
        """Return the keys to remove.

        A key that is only respelt is not removed: where case is ignored, that would delete the new tag.
        """
        staying = {self._normalized(key) for key in self.applied_to(current)}
        return sorted(key for key in current if self._normalized(key) not in staying)

    def _is_foreign(self, key: str) -> bool:
        return key.startswith("aws:") or matches_any(self._normalized(key), map(self._normalized, self.ignored))

    def _normalized(self, key: str) -> str:
        return key.lower() if self.ignore_case else key


def parse_tags(options: Options, ignore_case: bool = False) -> TagSpec:
    """Validate the options tags, purge_tags and ignore_tags."""
    spec = TagSpec(None, options["purge_tags"], ignore_case, tuple(options["ignore_tags"] or ()))
    if options["tags"] is None:
        return spec
    if len(options["tags"]) > MOST_TAGS:
        raise TaskError(f"tags has {len(options['tags'])} entries, and AWS allows {MOST_TAGS}.")
    # str() is how amazon.aws spells values, True included, so its tags need no rewrite.
    wanted = {str(key): str(value) for key, value in options["tags"].items()}
    for key, value in wanted.items():
        if not 1 <= len(key) <= 128 or len(value) > 256:
            raise TaskError(f"tags: {key[:140]!r} needs a key of 1 to 128 characters and a value of at most 256.")
        if key.lower().startswith("aws:"):
            raise TaskError(f"tags: {key!r} starts with aws:, which AWS reserves.")
        twins = [other for other in wanted if other != key and other.lower() == key.lower()]
        if ignore_case and twins:
            raise TaskError(f"tags: {key!r} and {twins[0]!r} are one key here, because IAM ignores case. Keep one.")
    return spec._replace(wanted=spec.managed(wanted))


def require_iam_characters(tags: TagSpec) -> None:
    """Fail if a tag has a character that IAM does not allow."""
    for key, value in (tags.wanted or {}).items():
        for character in replace_unknowns(key + value, lambda _unknown: ""):
            is_letter_digit_or_space = unicodedata.category(character).startswith(("L", "N", "Z"))
            if not is_letter_digit_or_space and character not in "_.:/=+-@":
                raise TaskError(f"tags: {key!r} holds {character!r}. IAM allows letters, digits, spaces and _.:/=+-@")


def from_aws(tags: Iterable[Mapping[str, str]] | None) -> dict[str, str]:
    """Turn AWS's list of keys and values into a dict."""
    return {tag["Key"]: tag["Value"] for tag in tags or ()}


def to_aws(tags: Tags) -> list[dict[str, str]]:
    """Turn a dict into AWS's list of keys and values."""
    return [{"Key": key, "Value": value} for key, value in tags.items()]
