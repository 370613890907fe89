"""A chat about a file, from the file to the saved result."""

from teams import team

from groupchat.strategies import Approved


def reviewed(path, replies=("APPROVED",), first=True):
    chat = team(list(replies), ["Writer", "Reviewer"], termination=Approved(times=1))
    return chat.run("Check it.", draft=path, review_first=first)


def shown(tmp_path, data):
    """What agents are shown of a file."""
    (tmp_path / "shown").write_bytes(data)
    return reviewed(tmp_path / "shown").drafts[0]


def revised(tmp_path, data, edit, name="in.docx", review=None):
    """The file after a drafter has applied `edit` to its text, and what was unplaced."""
    source, out = tmp_path / name, tmp_path / f"out-{name}"
    source.write_bytes(data)
    text = edit(shown(tmp_path, data))
    replies = [f"<draft>\n{text}\n</draft>", "APPROVED", "APPROVED"]
    result = reviewed(source, [review, *replies] if review else replies, first=bool(review))
    assert result.output.strip() == text.strip()
    unplaced = result.save_document(out, source, overwrite=True)
    return out.read_bytes(), unplaced


def swap(old, new):
    def edit(text):
        assert old in text
        return text.replace(old, new)

    return edit
