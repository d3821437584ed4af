"""The baseline: one greedy request for each question, holding the schema's DDL and nothing more.

    python benchmarks/plain_call.py QUESTIONS.jsonl SOURCE [SAMPLE] > plain.jsonl
    nl2sql eval QUESTIONS.jsonl -s SOURCE --candidates plain.jsonl --without mends --out FILE

The model is the one in OLLAMA_MODEL.
"""

import asyncio
import json
import sys
from contextlib import aclosing
from pathlib import Path

from nl2sql.agent.prompts import dialect_name, user
from nl2sql.agent.session import Session
from nl2sql.catalog.ddl import schema_ddl
from nl2sql.evaluation.questions import read_questions, sample_of
from nl2sql.models.chat import ChatRequest, Sampling
from nl2sql.models.provider import Provider
from nl2sql.settings import load_settings


async def main(path: str, source: str, sample: str = "") -> None:
    settings, questions = load_settings(), read_questions(Path(path))
    catalog = (await Session.open([source], settings)).catalog
    task = f"Write one {dialect_name(catalog.dialect)} query. Reply with only the SQL."
    async with aclosing(await Provider.choose(settings)) as provider:
        model = (await provider.models(lambda _: None)).main
        for question in sample_of(questions, int(sample or len(questions))):
            prompt = f"{schema_ddl(catalog, samples=False)}\n\n{task}\nQuestion: {question.text}"
            request = ChatRequest(
                messages=(user(prompt),),
                sampling=Sampling(temperature=0, max_tokens=300),
                context_tokens=8192,
            )
            reply = await model.chat(request, lambda _: None)
            print(json.dumps({"id": question.id, "sql": reply.text}), flush=True)


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
