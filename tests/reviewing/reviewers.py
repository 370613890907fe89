"""A model that plays the built-in team: it objects to each promise, and softens it when asked."""

import re

from teams import text_of, who

from groupchat import ModelError

NOTICE = "# Backups\n\nWe copy each file at night.\n\n## Safety\n\nYour files are 100% safe.\n"
FIXED = NOTICE.replace("100% safe", "well protected")
CLEAN = "# Hours\n\nWe open at nine.\n"


def draft_in(request):
    return re.findall(r"<draft[^>]*>\n(.*?)\n</draft>", text_of(request), re.S)[-1]


def careful(request):
    draft = draft_in(request)
    if "BREAK" in draft:
        return ModelError("The server is down.")
    if who(request) == "Writer":
        return "<edit><old>100% safe</old><new>well protected</new></edit>"
    if who(request) == "RiskAuditor" and "100% safe" in draft:
        return 'MUST: "100% safe" has no source.\nVerdict: REVISE'
    return "Verdict: APPROVED"
