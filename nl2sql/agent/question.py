"""Check that what was typed can be asked as a question."""

from nl2sql.errors import UsageError
from nl2sql.printable import valid_text

MAX_QUESTION_CHARACTERS = 8000


def checked_question(question: str) -> str:
    """Return a question as trimmed, valid text, or refuse one that is empty or too long."""
    question = valid_text(question.strip())
    if not question:
        raise UsageError("The question is empty. Type what you want to know about the data.")
    if len(question) > MAX_QUESTION_CHARACTERS:
        raise UsageError(
            f"The question has {len(question):,} characters, and the limit is "
            f"{MAX_QUESTION_CHARACTERS:,}. Shorten it."
        )
    return question
