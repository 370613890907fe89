"""Tool calls and signed reasoning, put together from the pieces of a Chat Completions stream."""

from __future__ import annotations

import json
from dataclasses import dataclass, field

from ._wire import Json, encode

_GROWING = {"reasoning.text": "text", "reasoning.summary": "summary"}


@dataclass
class PartialCall:
    """A tool call so far.

    Attributes:
        named_again: A later piece repeated its name, which may have announced another call.
    """

    id: object = None
    name: object = None
    arguments: list[str] = field(default_factory=list)
    extra: Json = field(default_factory=dict)
    named_again: bool = False

    def is_whole(self) -> bool:
        """Whether its arguments are a complete object."""
        if not (self.arguments and self.arguments[-1].rstrip().endswith("}")):
            return False
        try:
            json.loads("".join(self.arguments))
        except ValueError:
            return False
        return True


class CallPieces:
    """The tool calls of one reply. Servers may leave out ids and indexes, or repeat them."""

    def __init__(self) -> None:
        self.calls: list[PartialCall] = []
        self._by_index: dict[object, PartialCall] = {}

    def add(self, piece: Json) -> str:
        """Take a piece, and return the text that it adds to the arguments."""
        function = piece.get("function") or {}
        index, id, name = piece.get("index"), piece.get("id"), function.get("name")
        arguments = function.get("arguments") or ""
        text = arguments if isinstance(arguments, str) else encode(arguments).decode()
        call = self._by_index.get(index)
        if call and name and call.name:
            call.named_again = True
            if name != call.name or (id != call.id if id else index is None):
                call = None
        if call is None:
            call = self._open(index, None)
        elif _starts_another(call, text):
            call = self._open(index, call.name)
        call.id, call.name = call.id or id, call.name or name
        if text:
            call.arguments.append(text)
        if piece.get("extra_content"):
            call.extra = {"extra_content": piece["extra_content"]}
        return text

    def _open(self, index: object, name: object) -> PartialCall:
        call = self._by_index[index] = PartialCall(name=name)
        self.calls.append(call)
        return call


def _starts_another(call: PartialCall, text: str) -> bool:
    return not call.id and call.named_again and text.lstrip()[:1] == "{" and call.is_whole()


def whole_details(pieces: list[Json]) -> list[Json]:
    """OpenRouter's `reasoning_details` in whole blocks. A signature covers a block, and ends it."""
    blocks: list[tuple[Json, list[str]]] = []
    for piece in pieces:
        text = piece.get(_GROWING.get(piece.get("type", ""), "")) or ""
        if blocks and _continues(blocks[-1][0], piece, text):
            blocks[-1][0].update({name: value for name, value in piece.items() if value})
            blocks[-1][1].append(text)
        else:
            blocks.append((dict(piece), [text]))
    return [
        {**block, _GROWING[block["type"]]: "".join(texts)} if any(texts) else block
        for block, texts in blocks
    ]


def _continues(block: Json, piece: Json, text: str) -> bool:
    if piece.get("type") not in _GROWING or piece["type"] != block.get("type"):
        return False
    if block.get("signature") and (text or piece.get("signature")):
        return False
    pairs = ((block.get(name), piece.get(name)) for name in ("index", "id"))
    return all(None in pair or pair[0] == pair[1] for pair in pairs)
