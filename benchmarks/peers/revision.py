"""The cost benchmark's job, and a model that plays it the same way for every library."""

import random
import re
from pathlib import Path

MANUAL = (Path(__file__).parents[1] / "data/manual.md").read_text("utf-8")
ROUNDS, CHANGED, FAILING = 5, 0.05, 0.2
AGENTS = {
    "Writer": "Write the document, and revise it to answer the reviews.",
    "Reviewer": "Check logic, facts and clarity.",
    "RiskAuditor": "Find overclaims and unsourced figures.",
}
_FAULTS = [
    "claims more than the rest of the page supports, and a reader who relies on it may be "
    "surprised. Say when it holds, or soften it.",
    "uses a term that has not been explained at this point, so a newcomer has to guess what is "
    "meant. Put it in plainer words.",
    "leaves open who does this and when, which is the first thing that an operator will ask "
    "about it. Name the actor and the moment.",
]


def document(words):
    """The manual's first paragraphs, to that many words."""
    paragraphs = []
    for paragraph in MANUAL.split("\n\n"):
        if words <= 0:
            break
        paragraphs.append(paragraph)
        words -= len(paragraph.split())
    return "\n\n".join(paragraphs)


def task(words, brought):
    return "Revise our manual." if brought else f"Write a manual of {words:,} words for our SDK."


class Player:
    """Obeys its prompt: it sends edits when invited, tags when briefed, and otherwise plain text.

    With `fails="edit"`, one edit in five misquotes the draft, and so does one in five of those
    that it corrects. With `fails="reply"`, one reply of edits in five has one such edit.
    """

    def __init__(self, words, brought=False, fails=None, seed=0):
        self.text, self.brought, self.fails = document(words), brought, fails
        self.chance, self.luck = random.Random(seed), random.Random(-seed - 1)
        self.round, self.reviewed, self.edits, self.wrong = 0, True, [], []
        self.next = self._choose()

    def __call__(self, messages):
        name = next(name for name, job in AGENTS.items() if job in messages[0][1])
        if name == "Writer":
            return self._write(messages[0][1], messages[-1][1])
        assert any(self.text in text for _, text in messages), f"{name} was not shown the draft"
        self.reviewed = True
        return self._review(name)

    def _choose(self):
        found = re.findall(r"(?m)(?:^|(?<=[.?:] ))[^#\s].*?(?:[.?:](?= )|$)", self.text)
        found = [sentence for sentence in found if not sentence.startswith(("|-", "1.", "2."))]
        count = int(len(found) * CHANGED + self.chance.random())
        self.chance.shuffle(found)
        usable = (one for one in found if " " in one and self.text.count(one) == 1)
        return [next(usable) for _ in range(max(1, count))]

    def _write(self, system, last):
        if self.reviewed:  # Or else it is being asked again within its turn.
            self.round, self.reviewed = self.round + 1, False
            if self.brought or self.round > 1:
                self._revise()
        if self.edits and ("<edit>" in last or "edits again" in last):
            return self._edits()
        return f"<draft>\n{self.text}\n</draft>" if "<draft>" in system else self.text

    def _revise(self):
        self.edits = [(old, old.replace(" ", " usually ", 1)) for old in self.next]
        for old, new in self.edits:
            self.text = self.text.replace(old, new)
        self.wrong, self.next = self.edits, self._choose()

    def _edits(self):
        suspects = {"edit": self.wrong, "reply": self.edits[:1], None: []}[self.fails]
        self.wrong = [edit for edit in suspects if self.luck.random() < FAILING]
        quoted = [
            (old.replace(" ", " indeed ", 1) if (old, new) in self.wrong else old, new)
            for old, new in self.edits
        ]
        return "\n".join(f"<edit><old>{old}</old><new>{new}</new></edit>" for old, new in quoted)

    def _review(self, name):
        label, verdict = ("MUST", "REVISE") if self.round < ROUNDS else ("NICE", "APPROVED")
        at = 3 * (name == "RiskAuditor")
        quotes = [" ".join(sentence.split()[:7]) for sentence in (self.next * 6)[at : at + 3]]
        points = [f'{label}: "{q}" {fault}' for q, fault in zip(quotes, _FAULTS, strict=True)]
        return "\n".join([*points, f"Verdict: {verdict}"])
