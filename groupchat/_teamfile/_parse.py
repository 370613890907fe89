"""YAML and JSON files as nodes, within limits."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from .._core._text_files import read_text, refuse_fence
from ._nodes import Context, Mistake, Node, fold

LARGEST_FILE = 2_000_000  # Bytes.
DEEPEST = 40
MAX_VALUES = 50_000  # With every alias written out, like the next.
MAX_CHARACTERS = 20_000_000

_CORE_TAG = re.compile(r"!|tag:yaml\.org,2002:(str|int|float|bool|null|seq|map)")
_QUOTE = "Put text that holds ': ', or opens with a sign, in quotes or under a line ending in |."
_TABS = "Indent with spaces, not tabs."
_SPACES = "It holds no-break spaces, as text from a web page does. Use ordinary ones."
_TOO_DEEP = f"This is nested more than {DEEPEST} deep, which no team needs."


def parse(path: Path, context: Context) -> Node:
    """The file's one document: JSON if its name says so, and otherwise YAML."""
    return parse_text(text_of(path, context), path, context)


def text_of(path: Path, context: Context) -> str:
    """The text of one of a team's files."""
    return context.text(path, lambda path: read_text(path, LARGEST_FILE))


def parse_text(text: str, path: Path, context: Context) -> Node:
    """`parse`, as if `path` held `text`."""
    root = Node("", path, context)
    if not text.strip():
        raise root.mistake("The file is empty.")
    refuse_fence(text, path)
    if path.suffix.lower() == ".json":
        return _Json(root).read(text)
    return _Yaml(root, text).read()


class _Reader:
    def __init__(self, root: Node) -> None:
        self.root = root
        self.values = self.characters = 0

    def node(self, key: str, line: int = 0) -> Node:
        return Node("", self.root.file, self.root.context, key, line)

    def count(self, node: Node, depth: int, values: int = 1, characters: int = 0) -> None:
        self.values += values
        self.characters += characters
        if depth > DEEPEST:
            raise node.mistake(_TOO_DEEP)
        if self.values > MAX_VALUES or self.characters > MAX_CHARACTERS:
            raise node.mistake(
                f"With its aliases written out, the file has more than {MAX_VALUES:,} values or "
                f"{MAX_CHARACTERS:,} characters, which no team needs."
            )

    def mapping(self, pairs: list[tuple[str, Node]]) -> dict[str, Node]:
        found: dict[str, Node] = {}
        for name, node in pairs:
            if first := found.get(name):
                also = f", first on line {first.line}" if first.line else ""
                raise node.mistake(f"The key {name!r:.80} is given twice{also}. Keep one.")
            found[name] = node
        return found


class _Literal(str):
    """A JSON number, as it was written."""


class _Json(_Reader):
    def read(self, text: str) -> Node:
        try:
            data = json.loads(
                text,
                object_pairs_hook=tuple,
                parse_int=_Literal,
                parse_float=_Literal,
                parse_constant=_Literal,
            )
        except json.JSONDecodeError as error:
            raise self.node("", error.lineno).mistake(
                f"This is not valid JSON at column {error.colno}: {error.msg}. JSON has straight "
                "double quotes, no comments, and no comma after a last item."
            ) from None
        except RecursionError:
            raise self.root.mistake(_TOO_DEEP) from None
        return self.build(data, "", 0)

    def build(self, data: Any, key: str, depth: int) -> Node:
        node = self.node(key)
        self.count(node, depth)
        if isinstance(data, tuple):
            node.value = self.mapping(
                [(name, self.build(item, _join(key, name), depth + 1)) for name, item in data]
            )
        elif isinstance(data, list):
            node.value = [
                self.build(item, f"{key}[{at}]", depth + 1) for at, item in enumerate(data)
            ]
        else:
            node.plain = type(data) is not str
            node.value = (
                "" if data is None else json.dumps(data) if type(data) is bool else str(data)
            )
        return node


class _Yaml(_Reader):
    """Reads the parser's events, so that a limit is met before the rest of the file is read."""

    def __init__(self, root: Node, text: str) -> None:
        super().__init__(root)
        self.text, self.lines = text, re.split("[\n\x85\u2028\u2029]", text)
        self.events: Iterator[Any] = yaml.parse(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader))
        self.anchors: dict[str, tuple[Node, int, int, int]] = {}
        self.reached = 0  # The greatest depth within the node that is being built.

    def read(self) -> Node:
        found: list[Node] = []
        try:
            for event in self.events:
                if (
                    isinstance(event, yaml.NodeEvent)
                    and not (node := self.build(event, "", 0)).null
                ):
                    if found:
                        raise node.mistake("A second document begins. Remove the --- above it.")
                    found.append(node)
        except yaml.MarkedYAMLError as error:
            raise self.invalid(error) from None  # The error's own text may quote a key.
        except yaml.reader.ReaderError as error:
            line = self.text.count("\n", 0, self.text.find(chr(error.character))) + 1
            raise self.node("", line).mistake(
                f"YAML does not allow the character U+{error.character:04X}. Remove it."
            ) from None
        if not found:
            raise self.root.mistake("The file is empty, but for comments.")
        return found[0]

    def invalid(self, error: Any) -> Mistake:
        line, began = error.problem_mark.line, (error.context_mark or error.problem_mark).line
        near = "\n".join(self.lines[began : line + 1])
        hint = f"Check the indentation, and the space after each colon and dash. {_QUOTE}"
        if re.search(r"^ *\t", near, re.MULTILINE):
            hint = _TABS
        elif "\xa0" in "".join([*self.lines[max(0, began - 1) : began], near]):
            hint = _SPACES
        elif spaced := re.search(r"\bmodel: +(\w+): +([\w./:-]{1,80})", near):
            hint = f"Write {spaced[1]}:{spaced[2]}, with no space after the colon."
        elif "depth" in error.problem:  # Some builds of libyaml look that far ahead.
            hint = _TOO_DEEP
        elif "escape" in error.problem or "hex" in error.problem:
            hint = "A backslash is special in double quotes. Use single quotes."
        context = f" {error.context} from line {began + 1}" if began != line else ""
        return self.node("", line + 1).mistake(
            f"This is not valid YAML: {error.problem}{context}. {hint}"
        )

    def build(self, event: Any, key: str, depth: int, line: int = 0) -> Node:
        node = self.node(key, line or event.start_mark.line + 1)
        if isinstance(event, yaml.AliasEvent):
            return self.alias(node, str(event.anchor), depth)
        if event.tag and not _CORE_TAG.fullmatch(event.tag):
            raise node.mistake(f"A team file has no tags, such as {event.tag!r:.80}. {_QUOTE}")
        values, characters, reached = self.values, self.characters, self.reached
        self.reached = depth
        self.count(node, depth, 1, len(getattr(event, "value", "")))
        if isinstance(event, yaml.ScalarEvent):
            node.value = event.value
            node.plain = not event.style and not (event.tag or "").endswith("str")
            end: Any = event.end_mark
            if node.plain and end.line < len(self.lines):
                after = re.compile(r" (#[^\s#]\S*)").match(self.lines[end.line], end.column)
                node.comment = after[1] if after else ""
        elif isinstance(event, yaml.SequenceStartEvent):
            items = enumerate(self.members())
            node.value = [self.build(item, f"{key}[{at}]", depth + 1) for at, item in items]
        else:
            node.value = self.pairs(key, depth + 1)
        if event.anchor:
            size = (self.values - values, self.characters - characters, self.reached - depth)
            self.anchors[event.anchor] = (node, *size)
        self.reached = max(reached, self.reached)
        return node

    def alias(self, node: Node, name: str, depth: int) -> Node:
        if name not in self.anchors:
            raise node.mistake(f"*{name:.80} refers to no &{name:.80} that ends above it. {_QUOTE}")
        target, values, characters, height = self.anchors[name]
        self.reached = max(self.reached, depth + height)
        self.count(node, depth + height, values, characters)
        node.value, node.plain, node.comment = target.value, target.plain, target.comment
        return node

    def members(self) -> Iterator[Any]:
        while not isinstance(event := next(self.events), yaml.CollectionEndEvent):
            yield event

    def pairs(self, key: str, depth: int) -> dict[str, Node]:
        pairs = []
        for event in self.members():
            name = self.build(event, key, depth)
            if name.shape != "scalar":
                raise name.mistake(f"A key is a {name.shape} here. {_QUOTE}")
            if name.plain and "\xa0" in name.value:
                raise name.mistake(f"This is no key. {_SPACES}")
            value = self.build(next(self.events), _join(key, name.value), depth, name.line)
            pairs.append((name.value, value))
        own = self.mapping(pairs)
        if merged := own.pop("<<", None):
            for other in merged.value if merged.shape == "list" else [merged]:
                if other.shape != "mapping":
                    raise merged.mistake("<< merges mappings only. Write <<: *name.")
                taken = set(map(fold, own))
                own |= {name: node for name, node in other.value.items() if fold(name) not in taken}
        return own


def _join(key: str, name: str) -> str:
    return f"{key}.{name[:40]}" if key else name[:40]
