"""A RiskAuditor finds a wrong total by computing it. Needs the `sandbox` extra.

python examples/check_totals.py                             # scripted, with no key
python examples/check_totals.py --model openai:gpt-6-luna
"""

import argparse
import re

from groupchat import Agent, GroupChat, Reply, ToolCall
from groupchat.sandbox import run_python
from groupchat.strategies import Approved, MaxTurns, Stalled
from groupchat.testing import ScriptedModel

BUDGET = """\
# Launch budget

| Item | USD |
|---|--:|
| Hosting | 7,200 |
| Support | 9,650 |
| Training | 1,500 |
| Total | 17,350 |"""

ADD_UP = """\
import re
figures = [int(n.replace(",", "")) for n in re.findall(r"[0-9][0-9,]*", draft)]
print(f"stated {figures[-1]:,} computed {sum(figures[:-1]):,}")"""


def script(request):
    """Stands in for a model. The figures in its replies come from the sandbox."""
    last = request.messages[-1]
    if request.system.startswith("You are Writer"):
        wrong, right = re.search(r'"(.+?)" should be (\S+)', last.text).groups()
        return f"<edit><old>{wrong}</old><new>{right}</new></edit>"
    if last.role != "tool":
        return Reply("", tool_calls=(ToolCall("1", "run_python", {"code": ADD_UP}),))
    _, stated, _, computed = last.text.split()
    return "APPROVED" if stated == computed else f'MUST: "{stated}" should be {computed}\nREVISE'


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--model")
    model = parser.parse_args().model
    if not model:
        print("The replies are scripted. Give --model for a real one.")
    chat = GroupChat(
        [
            Agent("Writer", "Correct the document."),
            Agent("RiskAuditor", "Recompute every total with Python.", tools=[run_python]),
        ],
        model=model or ScriptedModel(script),
        termination=Approved(times=1) | Stalled() | MaxTurns(7),
    )
    chat.run("Check this budget.", draft=BUDGET, review_first=True, show=True)
