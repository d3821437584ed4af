"""A run as a Mermaid flowchart."""

import re

from nl2sql.printable import one_line
from nl2sql.trace.events import Event
from nl2sql.trace.steps import duration, steps_of

_SHAPES = {"ask": '(["{}"])', "end": '(["{}"])', "tool": '[["{}"]]', "check": '{{{{"{}"}}}}'}
_STROKES = {"good": "#1c7038", "warning": "#b87a00", "bad": "#b3261e"}


def mermaid_report(events: list[Event]) -> str:
    steps = steps_of(events)
    lines = ["flowchart TD"]
    for number, step in enumerate(steps, 1):
        label = _escaped(
            f"{number} {step.kind}: {one_line(step.label, 70)} {duration(step.seconds)}"
        )
        tone = f":::{step.tone}" if step.tone in _STROKES else ""
        node = _SHAPES.get(step.kind, '["{}"]').format(label)
        lines.append(f"    s{number}{node}{tone}")
    lines += [f"    s{number} --> s{number + 1}" for number in range(1, len(steps))]
    lines += [
        f"    classDef {tone} stroke:{hue},stroke-width:2px" for tone, hue in _STROKES.items()
    ]
    return "\n".join(lines)


def _escaped(text: str) -> str:
    """Anything that could end a label, or be read as HTML or a directive, becomes an entity."""
    return re.sub(r"[^\w ,.=()*?'-]", lambda match: f"#{ord(match[0])};", text.strip())
