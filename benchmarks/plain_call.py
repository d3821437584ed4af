"""Make the baseline: one greedy request for each question, with only the schema's DDL.

    python benchmarks/plain_call.py QUESTIONS.jsonl SOURCE [SAMPLE] > plain.jsonl
    nl2sql eval QUESTIONS.jsonl -s SOURCE --candidates plain.jsonl --without mends --out FILE

The model is the one in OLLAMA_MODEL.
"""

import asyncio
import json
import sys
from contextlib import aclosing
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
    catalog = (await Workspace.open([source], settings)).catalog
    async with aclosing(await Provider.choose(settings)) as provider:
        model = (await provider.models(lambda _: None)).main
        for question in sample_of(questions, int(sample or len(questions))):
            reply = await model.chat(plain_request(catalog, question.text), lambda _: None)
            print(json.dumps({"id": question.id, "sql": reply.text}), flush=True)


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
