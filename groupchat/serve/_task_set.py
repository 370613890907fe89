"""Chats that went badly, as a task set for `groupchat eval`."""

import hashlib
import io
import json
import re
import zipfile
from collections.abc import Iterable, Iterator
from pathlib import Path

from .._core._errors import ConfigError
from .._core._events import Start
from .._engine._input import names_a_file
from ._chat import Chat
from ._folder import Folder
from ._index import Row, readable, row_of


def troubled_chats(path: Path, team: str | None) -> Iterator[Chat]:
    """Those that were marked bad, stalled or went to a person, read without the index."""
    folder = Folder(path)
    for chat in readable(folder, folder.stamps()):
        if team in (None, chat.notes.team) and row_of(chat)["trouble"]:
            yield chat


def task_set(chats: Iterable[Chat], name: str) -> dict[str, bytes]:
    """Files by their relative paths: any that the tasks need, and last the set, called `name`."""
    files: dict[str, bytes] = {}
    rows = [(chat.notes.created, _task(chat, files)) for chat in chats if chat.record.history.task]
    if not rows:
        raise ConfigError("No chat was marked bad, stalled or went to a person. Mark one first.")
    rows.sort(key=lambda row: row[0])
    text = "".join(json.dumps(row, ensure_ascii=False) + "\n" for _, row in rows)
    return files | {name: text.encode(errors="replace")}


def zipped(files: dict[str, bytes]) -> bytes:
    """Several files as one."""
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return buffer.getvalue()


def _task(chat: Chat, files: dict[str, bytes]) -> Row:
    """The chat's first task as it was logged, so after any guards."""

    def attach(name: str, data: bytes) -> str:
        safe = re.sub(r"[^\w.-]+", "-", name).strip(".-")[-60:] or "file"
        files[path := f"task-files/{hashlib.sha256(data).hexdigest()[:12]}/{safe}"] = data
        return path

    first, *later = chat.record.history.messages
    start, about = chat.record.events[0], row_of(chat)
    task: Row = {"id": chat.id, "task": first.text}
    if isinstance(start, Start) and start.opens > 1 and later:
        draft = later[0].text  # A draft of one line could be taken for a path of the owner's.
        draft = f"`{draft.strip()}`" if names_a_file(draft) else draft
        is_text = "\n" in draft.strip()
        task["draft"] = draft if is_text else attach("draft.md", draft.encode(errors="replace"))
    if first.files:
        task["files"] = [attach(file.name, file.data) for file in first.files]
    notes = {f"x_{name}": about[name] for name in ("team", "version", "trouble", "comment")}
    return task | notes
