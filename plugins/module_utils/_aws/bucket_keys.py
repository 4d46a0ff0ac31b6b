"""Where the collection stores objects in a task's bucket. All keys are in one folder, so one statement allows them.

| Key | Holds |
|---|---|
| `steady-aws/<sha256><suffix>` | A template, a file or a zipped directory, under the hash of its content |
| `steady-aws/<sha256>-<sha256>.template` | A stack set's template. The first hash leaves out NoEcho defaults. |
| `steady-aws/question-<run>-<number><suffix>` | A copy for a probing change set, deleted afterwards |
"""

from __future__ import annotations

import re

FOLDER = "steady-aws/"
ANY_KEY = f"{FOLDER}*"
ANY_TEMPLATE_KEY = f"{FOLDER}*.template"

_HASH = "[0-9a-f]{64}"
_KEYED_BY_CONTENT = re.compile(rf"/{FOLDER}{_HASH}\b")
_TEMPLATE_HASH = re.compile(rf"(/{FOLDER}(?:{_HASH}-)?){_HASH}(?=\.template$)")


def content_key(content_hash: str, suffix: str) -> str:
    """Return the key of an object that is stored under the hash of its content."""
    return f"{FOLDER}{content_hash}{suffix}"


def template_key(content_hash: str, public_hash: str = "") -> str:
    """Return a template's key. A review can show `public_hash`, since no secret went into it."""
    hashes = f"{public_hash}-{content_hash}" if public_hash else content_hash
    return content_key(hashes, ".template")


def question_key(run_id: str, number: int, suffix: str) -> str:
    """Return the key of a temporary copy for a probing change set."""
    return f"{FOLDER}question-{run_id}-{number}{suffix}"


def is_keyed_by_content(url: str) -> bool:
    """Tell whether the URL names an object by its hash, so that the object cannot change behind it."""
    return _KEYED_BY_CONTENT.search(url) is not None


def hide_template_hash(url: str) -> str:
    """Replace the hash in a template's URL with *. It would let a NoEcho default be guessed."""
    return _TEMPLATE_HASH.sub(r"\1*", url)
