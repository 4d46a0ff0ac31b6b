"""The manifest: a JSON file in which the controller tells the module what a template's local paths stand for.

`project` writes it on the controller, where the files are. `package` reads it in the module, which knows the bucket.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import TypedDict

MANIFEST = "project.json"


class Packaged(TypedDict, total=False):
    """What one `Reference` of a template stands for. It is empty for an s3:// URI, which needs no upload."""

    # For a template: its index in `Manifest.templates`.
    template: int
    # For a file or a directory: its key in the bucket, and its path from the root template.
    key: str
    name: str


class ChildTemplate(TypedDict):
    """The template of a nested stack or of a stack set."""

    # Its path from the root template.
    name: str
    text: str
    # One for each of its references, in the order of `find_references`.
    links: list[Packaged]


class Manifest(TypedDict):
    """The whole file."""

    # A template comes after all the templates that it refers to.
    templates: list[ChildTemplate]
    # The links of the root template, whose text the module gets as an option.
    links: list[Packaged]


def name_for_entry(name: str, position: int) -> str:
    """Return the name under which the file of one of a task's many stacks travels."""
    return f"{position}/{name}"


def files_of_entry(files: Mapping[str, str], position: int) -> dict[str, str]:
    """Return those of a task's files that belong to one of its stacks, under their own names."""
    prefix = name_for_entry("", position)
    return {name.removeprefix(prefix): path for name, path in files.items() if name.startswith(prefix)}
