"""Review a document that you already have, and revise it until it is approved.

python examples/review_document.py notice.md --model openai:gpt-6-luna --out revised.md
"""

import argparse
from pathlib import Path

from groupchat import Agent, ChatError, ConfigError, GroupChat
from groupchat.strategies import Approved, LatestDraft, MaxTurns, Stalled, TokenBudget

CHAT = GroupChat(
    [
        Agent("Reviewer", "Check logic, facts and clarity.", temperature=0.2),
        Agent("RiskAuditor", "Find overclaims and unsourced figures.", temperature=0.1),
        Agent("Writer", "Fix what the reviews ask for, and keep the rest.", temperature=0.3),
    ],
    drafter="Writer",  # The reviewers go first: a good document needs no Writer.
    view=LatestDraft(),
    termination=Approved() | Stalled() | MaxTurns(14) | TokenBudget(300_000),
)

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("file", type=Path, help="a text or Markdown file; it is not changed")
    parser.add_argument("--task", default="Make this document ready to publish.")
    parser.add_argument("--model", help="by default GROUPCHAT_MODEL; it must be a capable one")
    parser.add_argument("--out", type=Path, help="where to write the result")
    args = parser.parse_args()
    if args.out and not args.out.parent.is_dir():
        parser.error(f"--out: there is no folder {args.out.parent}")
    if args.model == "local":
        print("The default local model is too small and slow for an open review like this one.")
    try:
        draft = args.file.read_text(encoding="utf-8-sig")
        result = CHAT.replace(model=args.model).run(args.task, draft=draft, show=True)
        if args.out:
            args.out.write_text(result.output.rstrip("\n") + "\n", encoding="utf-8")
    except UnicodeDecodeError:
        raise SystemExit(f"{args.file} is not UTF-8 text. Save it as UTF-8.") from None
    except (OSError, ConfigError, ChatError) as error:
        raise SystemExit(error) from None
    except KeyboardInterrupt:
        raise SystemExit(130) from None
