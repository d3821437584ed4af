"""What counts as a question."""

from nl2sql.errors import UsageError

MAX_QUESTION_CHARACTERS = 8000


def checked_question(question: str) -> str:
    # Bytes that a terminal sent in another encoding arrive as lone surrogates.
    question = question.strip().encode(errors="replace").decode()
    if not question:
        raise UsageError("The question is empty. Type what you want to know about the data.")
    if len(question) > MAX_QUESTION_CHARACTERS:
        raise UsageError(
            f"The question has {len(question):,} characters, and the limit is "
            f"{MAX_QUESTION_CHARACTERS:,}. Shorten it."
        )
    return question
