"""The zip file around a Word document. A part that is not changed is copied byte for byte."""

from __future__ import annotations

import io
import posixpath
import zipfile
import zlib
from copy import copy
from urllib.parse import unquote

from lxml import etree

from ..._core._errors import ConfigError
from ._xml import MAIN, RELATIONS, Element, make, w

LARGEST_UNPACKED = 200 * 2**20
LARGEST_XML = 50 * 2**20  # Of the parts that are parsed, together. A tree is many times larger.
MOST_PARTS = 10_000
_TYPES = "[Content_Types].xml"
_PACKAGE = "http://schemas.openxmlformats.org/package/2006"
_STRICT = {  # "Strict Open XML" differs in its namespaces.
    b'"http://purl.oclc.org/ooxml/wordprocessingml/main"': f'"{MAIN}"'.encode(),
    b'"http://purl.oclc.org/ooxml/officeDocument/relationships"': f'"{RELATIONS}"'.encode(),
}
_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, ValueError)


class Package:
    """A Word file whose parts can be read, changed and saved."""

    def __init__(self, data: bytes, name: str) -> None:
        self._data, self._name, self._left = data, name, LARGEST_XML
        self._trees: dict[str, Element] = {}
        self._as_read: dict[str, bytes] = {}
        self._strict = False
        try:
            self._zip = zipfile.ZipFile(io.BytesIO(data))
        except _ZIP_ERRORS:
            raise self._damaged("it is cut short") from None
        self._check(self._zip.infolist())
        self._names = {member.casefold(): member for member in self._zip.namelist()}
        self._main = next(iter(self._related("", "officeDocument")), "")
        root = self._tree(self._main) if self._main else None
        body = None if root is None else root.find(w("body"))
        if body is None:
            raise ConfigError(
                f"{name} is a zipped file, but no Word document. Save it as .docx, PDF or text."
            )
        self.body = body

    def parts(self, kind: str) -> list[Element]:
        """The parts of a kind such as `header` or `styles`."""
        return [self._tree(path) for path in self._related(self._main, kind)]

    def part(self, kind: str) -> Element | None:
        """The one part of its kind, if there is one."""
        return next(iter(self.parts(kind)), None)

    def ensure(self, kind: str) -> Element:
        """`part`, added if it is missing."""
        if (found := self.part(kind)) is not None:
            return found
        path = posixpath.join(posixpath.dirname(self._main), f"{kind}.xml")
        while path.casefold() in self._names:
            path = path.replace(".xml", "1.xml")
        self._add(path, make(kind))
        content = f"application/vnd.openxmlformats-officedocument.wordprocessingml.{kind}+xml"
        types = self._tree(_TYPES)
        for stale in [one for one in types if one.get("PartName") == f"/{path}"]:
            types.remove(stale)
        override = f"{{{_PACKAGE}/content-types}}Override"
        etree.SubElement(types, override, PartName=f"/{path}", ContentType=content)
        if (listing := _relations_of(self._main)).casefold() not in self._names:
            self._add(
                listing, etree.fromstring(f'<Relationships xmlns="{_PACKAGE}/relationships"/>')
            )
        relations = self._tree(listing)
        taken = {one.get("Id") for one in relations}
        base = (
            "http://purl.oclc.org/ooxml/officeDocument/relationships" if self._strict else RELATIONS
        )
        etree.SubElement(
            relations,
            f"{{{_PACKAGE}/relationships}}Relationship",
            Id=next(f"rId{n}" for n in range(1, len(taken) + 2) if f"rId{n}" not in taken),
            Type=f"{base}/{kind}",
            Target=posixpath.basename(path),
        )
        return self._trees[path]

    def links(self, kind: str | None = None) -> dict[str, str]:
        """The addresses that the body, or the part of this kind, refers to, by their ids."""
        path = next(iter(self._related(self._main, kind)), self._main) if kind else self._main
        return {one.get("Id", ""): one.get("Target", "") for one in self._relations(path)}

    def saved(self) -> bytes:
        """The file as it is now. If nothing has changed, the very bytes that were read."""
        changed = {
            path: self._written(tree)
            for path, tree in self._trees.items()
            if path not in self._as_read or _bytes(tree) != _bytes(_parse(self._as_read[path]))
        }
        if not changed:
            return self._data
        out = io.BytesIO()
        with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as new:
            for path in dict.fromkeys(self._zip.namelist()):
                data = changed.pop(path) if path in changed else self._read(path)
                new.writestr(copy(self._zip.getinfo(path)), data)
            for path, data in changed.items():
                new.writestr(path, data)
        return out.getvalue()

    def check_members(self) -> None:
        """Find damage now, and not when a run has been paid for."""
        for path in self._zip.namelist():
            self._read(path)
        self._tree(_TYPES)

    def _check(self, members: list[zipfile.ZipInfo]) -> None:
        if any(member.flag_bits & 1 for member in members):
            raise ConfigError(f"{self._name} is encrypted. Save a copy without its password.")
        if any(m.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for m in members):
            raise self._damaged("it is not packed as Word packs files")
        size = sum(member.file_size for member in members)
        if size > LARGEST_UNPACKED or len(members) > MOST_PARTS:
            raise ConfigError(
                f"{self._name} unpacks to {size >> 20:,} MB in {len(members):,} parts; the most is "
                f"{LARGEST_UNPACKED >> 20} MB in {MOST_PARTS:,}. Split it, or shrink its pictures."
            )

    def _add(self, path: str, tree: Element) -> None:
        self._names[path.casefold()], self._trees[path] = path, tree

    def _relations(self, path: str) -> list[Element]:
        listing = _relations_of(path)
        return list(self._tree(listing)) if listing.casefold() in self._names else []

    def _related(self, path: str, kind: str) -> list[str]:
        targets = [
            posixpath.join("/", posixpath.dirname(path), unquote(one.get("Target", "")))
            for one in self._relations(path)
            if one.get("Type", "").endswith(f"/{kind}")
        ]
        keys = [posixpath.normpath(target).lstrip("/").casefold() for target in targets]
        return [self._names[key] for key in keys if key in self._names]

    def _read(self, path: str) -> bytes:
        try:
            with self._zip.open(path) as file:  # No more than it declares, whatever it holds.
                return file.read(self._zip.getinfo(path).file_size + 1)
        except (*_ZIP_ERRORS, KeyError):
            raise self._damaged(f"{path} cannot be unpacked") from None

    def _tree(self, path: str) -> Element:
        path = self._names.get(path.casefold(), path)
        if path not in self._trees:
            data = self._read(path)
            self._left -= len(data)
            if self._left < 0:
                raise ConfigError(
                    f"The text and formatting of {self._name} unpack to over "
                    f"{LARGEST_XML >> 20} MB, which is the most. Split it."
                )
            for strict, usual in _STRICT.items():
                self._strict |= strict in data
                data = data.replace(strict, usual)
            try:
                tree = _parse(data)
            except etree.XMLSyntaxError:
                raise self._damaged(f"{path} is no valid XML, or nests too deeply") from None
            if tree.getroottree().docinfo.doctype:  # type: ignore[attr-defined]
                raise self._damaged(f"{path} declares a document type")
            self._trees[path], self._as_read[path] = tree, data
        return self._trees[path]

    def _written(self, tree: Element) -> bytes:
        data = _bytes(tree)
        for strict, usual in _STRICT.items() if self._strict else ():
            data = data.replace(usual, strict)
        return data

    def _damaged(self, cause: str) -> ConfigError:
        return ConfigError(f"{self._name} is damaged: {cause}. Open it in Word, and save a copy.")


def _relations_of(path: str) -> str:
    folder, name = posixpath.split(path)
    return posixpath.join(folder, "_rels", f"{name}.rels")


def _parse(data: bytes) -> Element:
    return etree.fromstring(data, etree.XMLParser(resolve_entities=False, no_network=True))


def _bytes(tree: Element) -> bytes:
    return etree.tostring(tree, encoding="UTF-8", xml_declaration=True, standalone=True)
