"""The controller's half of packaging: find the local files that a template refers to, and hand them to the module."""

from __future__ import annotations

import json
import os
import re
import zipfile
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, NamedTuple

from ..._aws.bucket_keys import FOLDER, content_key
from ..._values.errors import TaskError
from ..template.model import Template
from ..template.syntax import BYTE_ORDER_MARK, MAX_SIZE, TemplateError, parse_tree, write_tree
from .archives import Archive, Exclusions, Opener, PlainFile, UnusableError
from .manifest import MANIFEST, ChildTemplate, Manifest, Packaged
from .references import Content, LocalPath, find_references
from .spelling import known_parameters, spell_out_paths

_MAX_DEPTH = 100
_LOOP_VARIABLE = re.compile(r"[$&]\{\w+\}")


class _Upload(NamedTuple):
    # Its path from the root template.
    name: str
    source: Archive | PlainFile


def _open_binary(path: Path) -> IO[bytes]:
    return path.open("rb")


class Project:
    """A root template on disk, with the templates, files and directories that it refers to at any depth.

    Creating one reads and hashes them all. `scratch` is a directory for the files that go to the module. `opener`
    opens the templates and the files that they name directly, and may decrypt them. `parameters` are the task's.
    """

    def __init__(
        self,
        root: Path,
        scratch: Path,
        opener: Opener = _open_binary,
        exclusions: Exclusions | None = None,
        parameters: Mapping[str, Any] | None = None,
    ) -> None:
        self._root_directory = root.parent.resolve()
        self._scratch = scratch
        self._opener = opener
        self._exclusions = exclusions or Exclusions()
        self._children: list[ChildTemplate] = []
        # By key in the bucket.
        self._uploads: dict[str, _Upload] = {}
        self._known_links: dict[tuple[Path, Content], Packaged] = {}
        # The templates that are being read, from the root to the current one.
        self._template_chain = [self._root_directory / root.name]
        # The first local path that was found, described for a message.
        self.first_path: str | None = None
        with _errors_about(root.name):
            self.text = self._read_template(root)
        template = _parse(self.text)
        spell_out_paths(template, known_parameters(template, parameters or {}))
        self._root_links = self._links_of(template.tree)
        if self._root_links:
            # It is rewritten anyway, and so may have YAML's aliases, which CloudFormation refuses.
            self.text = write_tree(template.tree)

    @property
    def keys(self) -> list[str]:
        """The bucket keys of the files and archives. Those of child templates are only known to the module."""
        return list(self._uploads)

    @property
    def template_texts(self) -> list[str]:
        """The texts of the root template and of all its child templates."""
        return [self.text, *(child["text"] for child in self._children)]

    def files(self, keys: Collection[str] = ()) -> dict[str, str]:
        """Write the manifest and the contents of `keys` to the scratch directory, and return their paths by file name.

        A template that needs no rewriting has no files.
        """
        if not self._root_links:
            return {}
        manifest = Manifest(templates=self._children, links=self._root_links)
        manifest_path = self._scratch / MANIFEST
        manifest_path.write_text(json.dumps(manifest), encoding="ascii")
        paths = [manifest_path, *(self._write_upload(key) for key in self._uploads if key in keys)]
        return {path.name: str(path) for path in paths}

    def _write_upload(self, key: str) -> Path:
        upload = self._uploads[key]
        target = self._scratch / key.removeprefix(FOLDER)
        expected_digest = target.stem
        with _errors_about(upload.name):
            if upload.source.write(target) != expected_digest:
                raise UnusableError("changed while it was being packaged. Run again")
        return target

    def _read_template(self, path: Path) -> str:
        with self._opener(path) as file:
            content = file.read(MAX_SIZE + 1)
        if len(content) > MAX_SIZE:
            raise UnusableError("is larger than 1 MB, which is CloudFormation's limit")
        return content.decode()

    def _links_of(self, tree: dict[str, Any]) -> list[Packaged]:
        """Return a link for each of the current template's references, in their order."""
        return [self._link(reference) for reference in find_references(tree)]

    def _link(self, reference: LocalPath) -> Packaged:
        """Add what a reference of the current template names to the project, and return the link to it."""
        if reference.s3_object:
            return Packaged()
        template = self._template_chain[-1]
        content = reference.form.content
        subject = f"{reference.text!r}, which {reference.place} in {self._relative_name(template)} names,"
        if self.first_path is None:
            self.first_path = subject
        with _errors_about(subject):
            path = _locate(reference, template.parent)
            if (path, content) not in self._known_links:
                if content is Content.TEMPLATE:
                    self._known_links[path, content] = self._add_child(path)
                else:
                    self._known_links[path, content] = self._add_upload(path, content)
        return self._known_links[path, content]

    def _add_child(self, path: Path) -> Packaged:
        if path in self._template_chain:
            cycle = " > ".join(map(self._relative_name, [*self._template_chain, path]))
            raise UnusableError(f"includes itself: {cycle}")
        if len(self._template_chain) > _MAX_DEPTH:
            raise UnusableError(f"is nested more than {_MAX_DEPTH} templates deep")
        template = _parse(self._read_template(path))
        spell_out_paths(template, {})
        self._template_chain.append(path)
        links = self._links_of(template.tree)
        self._template_chain.pop()
        self._children.append(
            ChildTemplate(name=self._relative_name(path), text=write_tree(template.tree), links=links)
        )
        return Packaged(template=len(self._children) - 1)

    def _add_upload(self, path: Path, content: Content) -> Packaged:
        source: Archive | PlainFile
        if path.is_dir() or (content is Content.CODE and not self._is_zip_file(path)):
            source = Archive(path, self._exclusions)
        else:
            source = PlainFile(path, self._opener)
        key = content_key(source.digest(), source.suffix)
        name = self._relative_name(path)
        self._uploads.setdefault(key, _Upload(name, source))
        return Packaged(key=key, name=name)

    def _is_zip_file(self, path: Path) -> bool:
        """Tell whether the file is a zip file. One that only has the name of one is refused."""
        with self._opener(path) as file:
            is_zip_file = zipfile.is_zipfile(file)
        if not is_zip_file and path.suffix.lower() in (".zip", ".jar"):
            raise UnusableError("is not the zip file that its name promises")
        return is_zip_file

    def _relative_name(self, path: Path) -> str:
        return os.path.relpath(path, self._root_directory)


def _parse(text: str) -> Template:
    return Template(text, tree=parse_tree(text.lstrip(BYTE_ORDER_MARK), unroll_aliases=True))


def _locate(reference: LocalPath, directory: Path) -> Path:
    """Return the absolute path that a reference names, given the directory of its template."""
    path = directory / reference.text
    if _LOOP_VARIABLE.search(reference.text) and not path.exists():
        raise UnusableError(
            "has a variable whose values are not known. Only a loop over a list, a mapping or a parameter of the "
            "task's own template can be packaged"
        )
    if not reference.text or not path.exists():
        raise UnusableError(f"is not in {directory}")
    if path.is_dir() and reference.form.content in (Content.BUNDLE, Content.CODE):
        return path.resolve()
    if not path.is_file():
        raise UnusableError("is not a file")
    # The last step is not resolved, so that the paths in a template that is a symbolic link start beside the link.
    return path.parent.resolve() / path.name


@contextmanager
def _errors_about(subject: str) -> Iterator[None]:
    """Turn a failure to read or use a file into a `TaskError` about the `template` option that names `subject`."""
    try:
        yield
    except UnusableError as error:
        raise TaskError(f"template: {subject} {error}.") from None
    except UnicodeError:
        raise TaskError(f"template: {subject} cannot be read as UTF-8. Save it in that encoding.") from None
    except OSError as error:
        raise TaskError(f"template: {subject} cannot be read: {error}.") from None
    except TemplateError as error:
        raise TaskError(f"template: {subject} is not valid. {error}") from None
