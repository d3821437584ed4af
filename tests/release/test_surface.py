"""What a program may rely on. A line of surface.txt may be added, and never changed or removed."""

import inspect
from pathlib import Path
from types import SimpleNamespace

import typer

import nl2sql
from nl2sql.cli.main import app
from nl2sql.evaluation.results import Result
from nl2sql.server.mcp_tools import make_server
from nl2sql.server.routes import make_app
from nl2sql.settings import Settings


def commands(group, path):
    for name, command in group.commands.items():
        yield f"command {path} {name}"
        for parameter in command.params:
            yield from (f"command {path} {name} {opt}" for opt in parameter.opts if opt[0] == "-")
        if hasattr(command, "commands"):
            yield from commands(command, f"{path} {name}")


def python():
    yield from (f"python {name}" for name in nl2sql.__all__ if getattr(nl2sql, name))
    methods = {name: each for name, each in vars(nl2sql.Session).items() if name[0] != "_"}
    for name, function in {"connect": nl2sql.connect, **methods}.items():
        yield f"python {name}()"
        for parameter in inspect.signature(function).parameters.values():
            if parameter.name != "self":
                yield f"python {name}({parameter.replace(annotation=parameter.empty)})"


def http():
    described = make_app(None, None, None, None, False).openapi()
    for path, methods in described["paths"].items():
        yield from (f"route {method.upper()} {path}" for method in methods)
    for name, shape in described["components"]["schemas"].items():
        yield from (f"json {name} {field}" for field in shape.get("properties", shape.get("enum")))


async def mcp():
    source = SimpleNamespace(name="", dialect="")
    tools = await make_server(None, source).list_tools()
    return [
        f"mcp {t.name} {name}".strip()
        for t in tools
        for name in ["", *t.input_schema["properties"]]
    ]


async def surface():
    settings = (field.alias or f"nl2sql_{name}" for name, field in Settings.model_fields.items())
    return {
        *commands(typer.main.get_group(app), "nl2sql"),
        *python(),
        *http(),
        *await mcp(),
        *(f"json Result {name}" for name in Result.model_fields),
        *(f"setting {name.upper()}" for name in settings),
    }


async def test_nothing_public_is_lost_or_added_unnoticed():
    assert await surface() == set(Path(__file__).with_name("surface.txt").read_text().splitlines())
