"""A planned team whose replies depend on the request alone, so that it can be resumed anywhere."""

import re

from teams import team, text_of, who

from groupchat.strategies import Planner

PLAN = "Facts:\n- Backups are nightly.\nSteps:\n1. Researcher looks.\n2. Writer writes."


def ledger(name="Researcher", done="no", progress="yes", instruction="Look it up."):
    judged = f"REASON: Why.\nDONE: {done}\nPROGRESS: {progress}"
    return f"{judged}\nNEXT: {name}\nINSTRUCTION: {instruction}"


def planned(decide, planner=None, names=("Researcher", "Writer"), say=None, **options):
    """`decide(turn, plan)` answers the question before a turn, given their numbers."""

    def reply(request):
        text = text_of(request)
        if name := who(request):
            return say(request) if say else f"{name} finds that backups run {len(text)} times."
        if turn := re.search(r"Decide on turn (\d+)", text):
            return decide(int(turn[1]), int(re.search(r"^Plan (\d+):", text, re.M)[1]))
        return PLAN

    return team(reply, names, **{"drafter": (), "selection": planner or Planner(), **options})


def second_plan_works(turn, plan):
    if plan == 1:
        return ledger(progress="no")
    return ledger("Writer", done="yes" if turn > 3 else "no", instruction="Write it up.")
