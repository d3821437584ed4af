"""A reply that gives a reason in place of SQL."""

import re

from nl2sql.trace.answer import Answer, Clarification

_DECLINE = re.compile(r"^\W*(UNANSWERABLE|OFF[ _-]TOPIC|CLARIFY)\**:\**\s*(\S.*)", re.M)


def find_decline(text: str, question: str) -> Answer | None:
    match = _DECLINE.search(text)
    if match is None:
        return None
    reason = match[2].strip("` ")
    if match[1] == "CLARIFY":
        asked, *choices = (part.strip() for part in reason.split("|"))
        if asked == "your question":  # It has only copied the instructions.
            return None
        clarification = Clarification(question=asked, choices=[c for c in choices if c])
        return Answer(status="clarify", question=question, clarification=clarification)
    if match[1] == "UNANSWERABLE":
        return Answer(status="unanswerable", question=question, summary=reason)
    return Answer(status="off_topic", question=question, summary=reason)
