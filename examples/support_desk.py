"""A support desk that routes by meaning, checks each answer, and remembers its customers.

python examples/support_desk.py          # four requests, with scripted replies and no key
python examples/support_desk.py "Where is my parcel?" --customer 1001 --model openai:gpt-6-luna

A rule sends large refunds to a person, and embeddings route the rest. Policy checks the answer;
if the two conflict, the Arbiter settles it. The embedder needs `pip install ".[semantic]"`.
"""

import argparse
import os
import re
import tempfile
from pathlib import Path

from groupchat import (
    Agent,
    ChatError,
    ConfigError,
    GroupChat,
    Human,
    Memory,
    Pick,
    Recall,
    Reply,
    ToolCall,
    ToolStart,
)
from groupchat.strategies import MaxTurns, Rule, Rules, SemanticSelector
from groupchat.testing import ScriptedModel

REFUND_LIMIT = 200
POLICY = (
    "You work at the support desk of a shop for smart devices. Its policy: refunds within 30 days "
    f"of purchase, then store credit; only the Supervisor grants refunds from ${REFUND_LIMIT}; "
    "lost or damaged parcels are replaced free; never ask for a password."
)
DESKS = {
    "Billing": "Payments, charges, refunds, invoices, prices, discounts and subscriptions",
    "Technical": "Devices and the app not working: errors, crashes, set-up, updates, Wi-Fi, "
    "Bluetooth and batteries",
    "Shipping": "Delivery of orders: tracking, late, lost or damaged parcels, addresses and "
    "couriers",
    "Account": "Signing in, passwords, two-factor codes, profile details, privacy and closing an "
    "account",
}
NUMBER = r"\d{1,9}(?:[,.]\d{1,3}){0,4}"
AMOUNT = re.compile(rf"(?:[$€£]|usd) ?({NUMBER})|({NUMBER}) ?(?:[$€£]|usd|dollar|euro|pound)", re.I)


def large_refund(state):
    """The request asks for money back and names a sum that reaches the limit."""
    if not re.search(r"refund|reimburs|\bback\b", state.task, re.I):
        return False
    # The cents go; any other separator marks thousands, as in 1,200.50 and 1.200,50.
    sums = [re.sub(r"[,.]\d\d?$|[,.]", "", a or b) for a, b in AMOUNT.findall(state.task)]
    return any(int(whole) >= REFUND_LIMIT for whole in sums)


def settled(state):
    return state.last.speaker in ("Arbiter", "Supervisor") or state.last.verdict == "approved"


def desk(model, memory, embedder=None):
    """The team for one customer, whose namespace `memory` is."""
    answer = "Answer the customer in a few sentences. Save lasting facts about them with remember."
    front = [
        Agent(name, answer, description=about, memory=memory, tools=memory.tools())
        for name, about in DESKS.items()
    ]
    # An agent with no description is reached only by a rule, or as the fallback.
    front.append(Agent("Reception", "Say kindly what this desk can help with.", memory=memory))
    policy = Agent(
        "Policy",
        "Check the answer against the policy. If it agrees, reply APPROVED. If not, give the "
        "answer that the policy requires, and end with REVISE.",
    )
    arbiter = Agent(
        "Arbiter",
        "Two answers conflict. Decide which is right, and reply with the customer's answer only.",
        memory=memory,
    )
    supervisor = Human("Supervisor")
    return GroupChat(
        [*front, policy, arbiter, supervisor],
        model=model,
        instructions=POLICY,
        drafter=[*front, arbiter, supervisor],
        selection=Rules(
            Rule(then="Supervisor", after="user", when=large_refund),
            Rule(then="Policy", after=[*DESKS, "Reception"]),
            Rule(then="Arbiter", after="Policy"),
        )
        | SemanticSelector(embedder, fallback="Reception"),
        termination=MaxTurns(3) | settled,
    )


def serve(chat, request, ask):
    """Run one request, asking the Supervisor if it comes to that, and print what happened."""
    print(f"\nCustomer: {request}")
    result = chat.run(request)
    if result.pending:
        result = chat.run(resume=result, answer=ask())
    for event in result.events:
        if isinstance(event, Pick):
            print(f"  -> {event.speaker} ({event.reason})")
        elif isinstance(event, Recall) and event.texts:
            print(f"     recalls {list(event.texts)}")
        elif isinstance(event, ToolStart) and event.tool == "remember":
            print(f"     remembers {event.arguments['text']!r}")
        elif event in result.turns:
            print(f"     {event.text}")
    print(f"Desk: {result.output}")
    return result


def demo(path, model=None, embedder=None):
    """Four chats with one customer. They share nothing but the memory file."""
    note = ToolCall("1", "remember", {"text": "Parcels should go to the side door."})
    script = {
        "My parcel is late. Please have the courier use the side door from now on.": [
            Reply("", tool_calls=(note,)),
            "Sorry for the wait. I have noted the side door.",
            "APPROVED",
        ],
        "I'd like a refund of $40 for the plug I bought two months ago.": [
            "Of course, I will refund the $40 to your card.",
            "After 30 days the policy allows only store credit. REVISE",
            "As the purchase is over 30 days old, we can offer you $40 in store credit.",
        ],
        "Please refund the $1,250 I paid for the alarm system.": [],
        "My new parcel arrived damaged.": [
            "We will send a free replacement, to the side door as you asked.",
            "APPROVED",
        ],
    }
    results = []
    for request, replies in script.items():
        chat = desk(model or ScriptedModel(replies), Memory(path, namespace="1001"), embedder)
        results.append(serve(chat, request, lambda: "I have approved your refund of $1,250."))
    return results


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("request", nargs="?", help="by default, four requests in turn")
    parser.add_argument("--model", default=os.environ.get("GROUPCHAT_MODEL"))
    parser.add_argument("--customer", default="1001", help="whose request it is")
    parser.add_argument("--memory", default="support_desk.db", help="the file kept for requests")
    args = parser.parse_args()
    if args.request is not None and not args.model:
        parser.error("a request of your own needs --model, such as local or openai:NAME")
    try:
        if args.request is not None:
            chat = desk(args.model, Memory(args.memory, namespace=args.customer))
            serve(chat, args.request, lambda: input("Supervisor, your answer: "))
            return
        scripted = "The Supervisor's answer is" if args.model else "With no --model, replies are"
        print(f"{scripted} scripted. The routing and the memory are real.")
        with tempfile.TemporaryDirectory() as folder:
            demo(Path(folder, "memory.db"), args.model)
    except (ConfigError, ChatError) as error:
        raise SystemExit(error) from None
    except EOFError:
        raise SystemExit("\nThis request needs the Supervisor, and nobody answered.") from None
    except KeyboardInterrupt:
        raise SystemExit(130) from None


if __name__ == "__main__":
    main()
