"""Tokens: what views and the summarizer save, what the selector costs, how hard budgets are.

    python benchmarks/tokens.py

cost.py has the figures for a drafter who sends edits. Every figure is a count from seeded, scripted
chats, so it is the same on any computer.
"""

import math
import random
import statistics
from itertools import cycle, islice, takewhile

from groupchat import Agent, GroupChat, Reply, Usage
from groupchat.strategies import (
    Approved,
    LatestDraft,
    LLMSelector,
    MaxTurns,
    Summarizer,
    TokenBudget,
)

TASK = "Announce our backup service in 400 words."
AGENTS = [
    Agent("Writer", "Draft the document and revise it."),
    Agent("Reviewer", "Check logic, facts and clarity."),
    Agent("RiskAuditor", "Find overclaims and unsourced figures."),
]
DRAFT, REVIEW, SUMMARY = 2400, 600, 1200  # Characters. The summarizer asks for 250 words at most.
_WORDS = "the backup keeps each file safe for thirty days and restores it within minutes"
PROSE = " ".join(random.Random(0).choices(_WORDS.split(), k=1000))

# The cache: a read costs a tenth, a write a quarter more, and a shorter prefix is not cached.
READ, WRITE, SHORTEST = 0.1, 1.25, 1024
OUTPUT = 5  # The price of an output token, in input tokens.

SETUPS = {
    "Default view": {},
    "Default view, `Approved()`": {"termination": Approved()},
    "`LatestDraft()`, `Approved()`": {"termination": Approved(), "view": LatestDraft()},
    "`Summarizer(over_tokens=2000)`, `Approved()`": {
        "termination": Approved(),
        "summarizer": Summarizer(over_tokens=2000),
    },
}
MOST_SHARE = {
    ("Default view", 12): 1.1,
    ("Default view", 30): 1.1,
    ("`LatestDraft()`, `Approved()`", 12): 0.55,
    ("`LatestDraft()`, `Approved()`", 30): 0.25,
}
MOST_SELECTOR = 400
LEAST_USED = 0.9


class Meter:
    """Counts prompts at four characters a token, at full and at cached prices."""

    def __init__(self):
        self.tokens = self.cached = 0
        self._stored = []

    def bill(self, texts, store):
        """A prompt reads the whole messages that it shares with the start of a stored one."""
        prompt = sum(map(len, texts)) // 4
        read = max((_shared(texts, earlier) for earlier in self._stored), default=0)
        read *= read >= SHORTEST
        store = store and prompt >= SHORTEST
        self._stored += [texts] * store
        self.tokens += prompt
        self.cached += read * READ + (prompt - read) * (WRITE if store else 1)
        return prompt


def _shared(texts, others):
    same = takewhile(lambda pair: pair[0] == pair[1], zip(texts, others, strict=False))
    return sum(len(text) for text, _ in same) // 4


def texts_of(request):
    return [request.system, *(message.text for message in request.messages)]


def speaker_of(request):
    """The agent that a request is for; `None` for a strategy's."""
    return next((agent.name for agent in AGENTS if agent.instructions in request.system), None)


def words(speaker, turn):
    if speaker == "Writer":
        return f"Draft {turn}: {PROSE}"[: DRAFT - 1] + "."
    return f"Review {turn}: {PROSE}"[: REVIEW - 8] + ".\nREVISE"


class Revising(Meter):
    """Plays the three agents and the summarizer, and notes a turn that lacked what it needs."""

    def __init__(self):
        super().__init__()
        self.said, self.blind = [], []

    async def complete(self, request):
        texts, speaker = texts_of(request), speaker_of(request)
        prompt = self.bill(texts, store=request.cache_key is not None)
        if speaker is None:  # A summary is output that the other set-ups do not pay for.
            self.tokens += SUMMARY // 4
            self.cached += SUMMARY // 4 * OUTPUT
            return Reply(f"Decisions: {PROSE}"[:SUMMARY], Usage(prompt, SUMMARY // 4))
        turn = len(self.said)
        draft_and_reviews = self.said[(turn - 1) // 3 * 3 :]
        if not all(text in "".join(texts) for text in draft_and_reviews):
            self.blind.append(turn)
        self.said.append(words(speaker, turn))
        return Reply(self.said[-1], Usage(prompt, len(self.said[-1]) // 4))


def bare(turns):
    """A loop that sends instructions, task and history, with no names and no other word."""
    meter, history = Meter(), [TASK]
    for turn, agent in enumerate(islice(cycle(AGENTS), turns)):
        meter.bill([agent.instructions, *history], store=turn < turns - len(AGENTS))
        history.append(words(agent.name, turn))
    return meter


def revise(setup, turns):
    """The meter of a chat in which every review asks for changes."""
    model, options = Revising(), dict(SETUPS[setup])
    termination = [options.pop("termination", None), MaxTurns(turns)]
    result = GroupChat(AGENTS, model=model, termination=termination, **options).run(TASK)
    assert len(result.turns) == turns and len(result.drafts) == turns // 3
    assert not model.blind, f"turns {model.blind} did not see the draft and its reviews"
    assert bool(result.summaries) == ("summarizer" in options)
    return model


class Billing:
    """Bills by the character, obeys the output cap, and keeps its own books."""

    def __init__(self, length, per_token=4.0, per_message=0):
        self.length, self.per_token, self.per_message = length, per_token, per_message
        self.billed = 0

    async def complete(self, request):
        texts = texts_of(request)
        # The selector's prompt ends with the names to choose from.
        text = PROSE[: self.length()] if speaker_of(request) else texts[-1].split()[-1]
        prompt = math.ceil(sum(map(len, texts)) / self.per_token) + self.per_message * len(texts)
        wanted = math.ceil(len(text) / self.per_token)
        output = min(wanted, request.max_tokens or wanted)
        self.billed += prompt + output
        return Reply(text[: int(output * self.per_token)], Usage(prompt, output), output < wanted)


def selector_tokens(turns):
    """`LLMSelector`'s input and output tokens a turn, with replies of 600 characters."""
    model = Billing(lambda: 600)
    chat = GroupChat(AGENTS, model=model, selection=LLMSelector(), termination=MaxTurns(turns))
    result = chat.run(TASK)
    assert len(result.turns) == turns
    return result.usage.by_purpose["selection"].total_tokens / turns


def budget_shares(logarithmic, chats=1000):
    """The share of its budget that each seeded chat was billed."""
    shares = []
    for seed in range(chats):
        chance = random.Random(seed)
        budget = round(500 * 100 ** chance.random() if logarithmic else chance.uniform(500, 50_000))
        model = Billing(
            lambda chance=chance: chance.randint(200, 1200),
            chance.uniform(2.5, 5),
            chance.choice([0, 4]),
        )
        selection = LLMSelector() if seed % 2 else None
        chat = GroupChat(AGENTS, model=model, selection=selection, termination=TokenBudget(budget))
        result = chat.run(TASK)
        assert result.usage.total_tokens == model.billed and result.stop.reason == "token_budget"
        shares.append(model.billed / budget)
    return shares


def target(met, what):
    return f"{what}: {'met' if met else '**missed**'}"


def main():
    print("| Set-up | Turns | Tokens | Of bare | At cached prices | Of bare | Target |")
    print("|---|--:|--:|--:|--:|--:|---|")
    for turns in (12, 30):
        base = bare(turns)
        meters = {"Bare loop": base} | {setup: revise(setup, turns) for setup in SETUPS}
        for setup, meter in meters.items():
            share, most = meter.tokens / base.tokens, MOST_SHARE.get((setup, turns))
            print(
                f"| {setup} | {turns} | {meter.tokens:,} | {share:.1%} | {meter.cached:,.0f} | "
                f"{meter.cached / base.cached:.1%} | "
                f"{target(share <= most, f'{most:.0%}') if most else ''} |"
            )

    print("\n| Turns | Selector tokens a turn | Target |\n|--:|--:|---|")
    for turns in (12, 30, 300):
        tokens = selector_tokens(turns)
        print(f"| {turns} | {tokens:.0f} | {target(tokens <= MOST_SELECTOR, MOST_SELECTOR)} |")

    print("\n| Budgets of 500 to 50,000 | Overshoots in 1,000 | Median use | Target |")
    print("|---|--:|--:|---|")
    for name, logarithmic in (("Uniform", False), ("Log-uniform", True)):
        shares = budget_shares(logarithmic)
        over, used = sum(share > 1 for share in shares), statistics.median(shares)
        verdict = target(not over and used >= LEAST_USED, f"0 and {LEAST_USED:.0%}")
        print(f"| {name} | {over} | {used:.1%} | {verdict} |")


if __name__ == "__main__":
    main()
