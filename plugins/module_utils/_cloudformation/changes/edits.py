"""The old and the new value of each property that an update edits, as text for a reviewer."""

from __future__ import annotations

import json
import re
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from ..._engine.model.resource_change import Edit
from ..._policy.language.statements import SECRET_KEYS
from ..._values.secrets import WITHHELD
from ..template.likeness import reads_the_same
from ..template.resolve import NO_VALUE, as_mapping, is_function, takes_secret
from ..template.syntax import as_text

# The diff has a longer value, and a script, line by line.
_LONGEST = 200
_NAME_OF_A_SECRET = re.compile(r"(password|passphrase|secret(string)?|token|(api|private|access)_?key)$", re.IGNORECASE)


def edits_of(old: Mapping[str, Any], new: Mapping[str, Any], secrets: Collection[str]) -> Iterator[Edit]:
    """Yield the edits between a resource's two definitions, in which the parameters in `secrets` are still Refs."""
    before, after = ({**body, **as_mapping(body.get("Properties")), "Properties": None} for body in (old, new))
    for path, *values in _differences(before, after, ()):
        texts = [None if value is None else _short(value) for value in values]
        is_secret = takes_secret(values, secrets) or _NAME_OF_A_SECRET.search(path[-1])
        if is_secret or any(key in f"{path}{values}".lower() for key in SECRET_KEYS):
            texts = [text and WITHHELD for text in texts]
        if all(len(text) <= _LONGEST and "\n" not in text for text in texts if text):
            yield Edit(".".join(path), *texts)


def as_shown(node: Any) -> str:
    """Return a resolved value as text. What only a deployment can tell goes by its name, as in <Queue.Arn>."""
    match node:
        case {"Ref": name} | {"Fn::ImportValue": name} if len(node) == 1:
            return f"<{as_shown(name)}>"
        case {"Fn::GetAtt": list(parts)}:
            return f"<{'.'.join(map(as_shown, parts))}>"
        case {"Fn::Join": ["", list(parts)]}:
            return "".join(map(as_shown, parts))
        case {"Fn::Base64": text}:
            return as_shown(text)
        case dict():
            return f"{{{', '.join(f'{key}: {_short(item)}' for key, item in node.items())}}}"
        case list():
            return f"[{', '.join(_short(item) for item in node if item != NO_VALUE)}]"
    return as_text(node)


def _short(node: Any) -> str:
    return as_shown(node) or json.dumps("")


def _differences(old: Any, new: Any, path: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], Any, Any]]:
    """Yield the innermost places that differ. A policy is left to the verdict on access."""
    if reads_the_same(old, new) or any(_is_policy(side) for side in (old, new)):
        return
    old, new = _by_name(old), _by_name(new)
    if all(side is None or (isinstance(side, dict) and not is_function(side)) for side in (old, new)) and (old or new):
        for key in {**(old or {}), **(new or {})}:
            yield from _differences(as_mapping(old).get(key), as_mapping(new).get(key), (*path, key))
    elif isinstance(old, list) and isinstance(new, list):
        yield from _in_lists(old, new, path)
    elif path and "Statement" not in str([old, new]):
        yield path, old, new


def _in_lists(old: list[Any], new: list[Any], path: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], Any, Any]]:
    """Compare lists of mappings item by item, or else by the items that go and come. Any other list is one value."""
    gone, added = [item for item in old if item not in new], [item for item in new if item not in old]
    if not all(isinstance(item, dict) and not is_function(item) for item in (*gone, *added)):
        yield path, old, new
    elif len(gone) == len(added):
        for old_item, new_item in zip(gone, added, strict=True):
            yield from _differences(old_item, new_item, (*path, str(new.index(new_item))))
    elif "Statement" not in str([gone, added]):
        yield from (((*path, str(old.index(item))), item, None) for item in gone)
        yield from (((*path, str(new.index(item))), None, item) for item in added)


def _by_name(node: Any) -> Any:
    """Turn a list of tags or of variables into a mapping, so that an edit is named by its key."""
    for key in ("Key", "Name") if isinstance(node, list) and node else ():
        if all(as_mapping(item).keys() == {key, "Value"} and isinstance(item[key], str) for item in node):
            return {item[key]: item["Value"] for item in node}
    return node


def _is_policy(node: Any) -> bool:
    return "Statement" in as_mapping(node) and "Effect" in str(node)
