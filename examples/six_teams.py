"""Compare six teams, and then find a cheaper stop rule for one of them.

python examples/six_teams.py                     # on this computer, with no key, and slowly
python examples/six_teams.py openai:gpt-6-luna

Change a prompt and run it again: only the calls that have changed are paid for.
"""

import sys
from pathlib import Path

from groupchat import Agent, GroupChat, count_words, evaluate, tune
from groupchat.evaluation import grid, read_tasks
from groupchat.strategies import Approved, MaxTurns, ParallelReview, RoundRobin

tasks = read_tasks(Path(__file__).with_name("tasks.jsonl"))[:5]
chat = GroupChat(
    [
        Agent("Writer", "Use only the given facts, in plain words."),
        Agent("Checker", "Check that every fact in the task is there."),
        Agent("Editor", "Check that it is short and clear."),
    ],
    model=sys.argv[1] if sys.argv[1:] else "local",
    termination=Approved(times=2) | MaxTurns(9),
)
selections = {
    "in turn": RoundRobin(),
    "editor first": RoundRobin(["Writer", "Editor", "Checker"]),
    "parallel": ParallelReview(),
}

report = evaluate(
    grid(chat, selection=selections, temperature=[0, 0.7]),
    tasks,
    measures={"words": lambda result: count_words(result.output)},
    save="runs",
)
print(report)
report.save("report.html")  # With the plot of quality against cost, and the failed chats.

chats = [row.transcript for row in report.results if row.team == "in turn, 0"]
print(tune(chats, tasks=tasks))
