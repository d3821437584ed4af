import pytest

from nl2sql.errors import UsageError
from nl2sql.evaluation.questions import Question, read_questions, sample_of

CLEAN = 'question,gold_sql\n"Cafés, by city?","SELECT a, b FROM t"\n'


def read(tmp_path, content, name="q.csv"):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_questions(tmp_path / name)


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.encode("cp1252"),
        CLEAN.replace("\n", "\r\n"),
        "Question;Gold SQL\nCafés, by city?;SELECT a, b FROM t",
        "GOLD_SQL\tQUESTION\nSELECT a, b FROM t\tCafés, by city?\n",
        f"Our questions,\n,\n{CLEAN},\n\n",
        '\n{"question": "Cafés, by city?", "gold_sql": "SELECT a, b FROM t"}\n',
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, content):
    [question] = read(tmp_path, content)
    assert (question.id, question.question) == (1, "Cafés, by city?")
    assert question.gold_sql == "SELECT a, b FROM t"


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("q.jsonl", '{"question": "a"}\n\n{"question": \n', "line 3: it is not one whole JSON"),
        ("q.jsonl", '{"question": "a"}\n{"text": "b"}\n', "line 2: `question`"),
        ("q.jsonl", '{"id": 1, "question": "a"}\n{"id": "1", "question": "b"}', "line 2: the id"),
        ("q.csv", "question,gold_sql\na,SELECT 1\nb,SELECT 1, 2\n", "line 3: it has more fields"),
        ("q.csv", 'question,gold_sql\n"a\nb",x\n"c,SELECT 1\n', "line 4: its quotes"),
        ("q.csv", "text,sql\na,b\n", "no header with a `question` column"),
        ("q.csv", "", "has no entries"),
    ],
)
def test_a_malformed_file_is_refused_with_its_line(tmp_path, name, content, expected):
    with pytest.raises(UsageError, match=expected):
        read(tmp_path, content, name)


def test_a_sample_is_fixed_and_part_of_every_larger_one():
    questions = [Question(id=number, question="?") for number in range(100)]
    small, large = sample_of(questions, 10), sample_of(questions, 30)
    assert small == sample_of(questions, 10) != questions[:10]
    assert set(small) < set(large)


def test_a_sample_keeps_conversations_whole():
    turns = [Question(id=number, question="?", conversation=number // 3) for number in range(30)]
    sample = sample_of(turns, 4)
    assert len(sample) == 12 and len({turn.conversation for turn in sample}) == 4
