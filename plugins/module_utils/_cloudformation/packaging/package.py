"""The module's half of packaging: point a project's templates at the bucket, and list the objects to upload."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from ..._aws.bucket_keys import FOLDER, template_key
from ..._values.errors import TaskError
from ..template.model import Template
from ..template.syntax import parse_tree, write_tree
from .manifest import MANIFEST, ChildTemplate, Manifest, Packaged
from .references import LocalPath, find_references


@dataclass(frozen=True)
class Artifact:
    """An object for the bucket: a child template, a file or an archive. Its key follows from its content."""

    key: str
    # Its path from the root template.
    name: str
    # Its content is one of these. It has neither if the controller has not sent the file.
    template: Template | None = field(default=None, compare=False, repr=False)
    path: str | None = field(default=None, compare=False, repr=False)


@dataclass(frozen=True)
class Package:
    """The root template with S3 locations in place of local paths, and the objects that belong at those locations."""

    template: Template
    artifacts: tuple[Artifact, ...]


class ContentsNeededError(TaskError):
    """Artifacts have to be uploaded, but the controller has not sent their files.

    The action plugin catches this, builds the files and runs the module again. Users see it only if that fails too.
    """

    def __init__(self, artifacts: list[Artifact]) -> None:
        message = f"{artifacts[0].name} or its copy in the bucket changed during the task. Run again."
        super().__init__(message, contents_needed=[artifact.key for artifact in artifacts])


def require_contents(artifacts: Iterable[Artifact]) -> None:
    """Raise `ContentsNeededError` unless the content of each artifact is at hand."""
    missing = [artifact for artifact in artifacts if not artifact.template and not artifact.path]
    if missing:
        raise ContentsNeededError(missing)


def package(template: Template, files: Mapping[str, str], bucket: str | None, url_of: Callable[[str], str]) -> Package:
    """Replace the local paths in a template and in its child templates, as `aws cloudformation package` does.

    `files` is what `Project.files` returned. `url_of` gives the https URL of a key in the bucket.
    """
    manifest: Manifest = json.loads(Path(files[MANIFEST]).read_text(encoding="ascii"))
    packager = _Packager(files, bucket, url_of)
    for child in manifest["templates"]:
        packager.add_child(child)
    root = packager.rewrite(template, manifest["links"])
    return Package(root, tuple(packager.artifacts.values()))


class _PackagedChild(NamedTuple):
    template: Template
    name: str
    # A hash of the template and of all that it refers to, without NoEcho defaults, so that a review can show it.
    public_hash: str


class _Packager:
    """Rewrites templates, children first, and collects the artifacts that they refer to."""

    def __init__(self, files: Mapping[str, str], bucket: str | None, url_of: Callable[[str], str]) -> None:
        self._files = files
        self._bucket = bucket
        self._url_of = url_of
        # In the order of `Manifest.templates`.
        self._children: list[_PackagedChild] = []
        self.artifacts: dict[str, Artifact] = {}

    def add_child(self, child: ChildTemplate) -> None:
        """Rewrite the manifest's next child template, so that later ones can refer to it."""
        original = Template(child["text"])
        linked = [self._public_id(link) for link in child["links"]]
        public_hash = _sha256(ascii([original.without_secrets(()), linked]))
        # Even one without links is rewritten, so that its line ends and comments do not affect its key.
        rewritten = self.rewrite(original, child["links"])
        self._children.append(_PackagedChild(rewritten, child["name"], public_hash))

    def rewrite(self, original: Template, links: list[Packaged]) -> Template:
        """Return a copy of the template with an S3 location in place of each reference."""
        tree = parse_tree(original.text)
        for reference, link in zip(find_references(tree), links, strict=True):
            if "template" in link:
                reference.replace(self._template_url(reference, self._children[link["template"]]))
            else:
                reference.replace(self._object_location(reference, link))
        return Template(write_tree(tree))

    def _public_id(self, link: Packaged) -> str | None:
        """Return text that changes with the content behind the link, but not with a NoEcho default in it."""
        if "template" in link:
            return self._children[link["template"]].public_hash
        return link.get("key")

    def _template_url(self, reference: LocalPath, child: _PackagedChild) -> str:
        """Add the child template to the artifacts, and return its URL."""
        # A review hides the content hash. It shows a nested stack's template instead, but of a stack set's only the
        # key, which therefore needs the public hash.
        public_hash = "" if reference.form.is_nested_stack else child.public_hash
        key = template_key(_sha256(child.template.text), public_hash)
        self.artifacts.setdefault(key, Artifact(key, child.name, child.template))
        return self._url_of(key)

    def _object_location(self, reference: LocalPath, link: Packaged) -> object:
        """Add the linked file, if any, to the artifacts, and return its location in the form of the property."""
        key = link.get("key")
        if key:
            path = self._files.get(key.removeprefix(FOLDER))
            self.artifacts.setdefault(key, Artifact(key, link["name"], path=path))
        if not reference.form.fields:
            return f"s3://{self._bucket}/{key}"
        values = reference.s3_object or (self._bucket, key)
        # The version is optional, among the fields and among the values.
        return dict(zip(reference.form.fields, values, strict=False))


def _sha256(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
