"""Make the baseline: one greedy request for each question, with only the schema's DDL.

    python benchmarks/plain_call.py QUESTIONS.jsonl SOURCE [SAMPLE] > plain.jsonl
    nl2sql eval QUESTIONS.jsonl -s SOURCE --candidates plain.jsonl --without mends --out FILE

The model is the one that the settings name. SOURCE may also be a folder that holds NAME/NAME.sqlite
for each question's `db`; `eval` then takes it as --databases.
"""

import asyncio
import json
import sys
import time
from contextlib import aclosing
from itertools import groupby
from pathlib import Path

from nl2sql.agent.prompts.messages import dialect_name, user
from nl2sql.agent.workspace import Workspace
from nl2sql.catalog.catalog import Catalog
from nl2sql.catalog.ddl import schema_ddl
from nl2sql.evaluation.questions import read_questions, sample_of
from nl2sql.models.chat import ChatRequest, Sampling
from nl2sql.models.provider import Provider
from nl2sql.settings import load_settings


def plain_request(catalog: Catalog, question: str, max_tokens: int = 300) -> ChatRequest:
    task = f"Write one {dialect_name(catalog.dialect)} query. Reply with only the SQL."
    prompt = f"{schema_ddl(catalog, samples=False)}\n\n{task}\nQuestion: {question}"
    sampling = Sampling(temperature=0, max_tokens=max_tokens)
    return ChatRequest(messages=(user(prompt),), sampling=sampling, context_tokens=8192)


async def main(path: str, source: str, sample: str = "") -> None:
    settings, questions = load_settings(), read_questions(Path(path))
    asked = sample_of(questions, int(sample or len(questions)))
    async with aclosing(await Provider.choose(settings)) as provider:
        model = (await provider.models(lambda _: None)).main
        for name, group in groupby(sorted(asked, key=lambda q: str(q.db)), lambda q: str(q.db)):
            own = Path(source, name, f"{name}.sqlite")
            workspace = await Workspace.open([str(own) if own.is_file() else source], settings)
            for question in group:
                request = plain_request(workspace.catalog, question.text)
                began = time.perf_counter()
                reply = await model.chat(request, lambda _: None)
                cost = {"seconds": time.perf_counter() - began, "tokens": reply.reply_tokens}
                print(json.dumps({"id": question.id, "sql": reply.text, **cost}), flush=True)


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
