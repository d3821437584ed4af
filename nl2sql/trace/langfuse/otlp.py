"""Encode a run as OpenTelemetry spans, since the SDK's own observations take no start time.

No tracer or exporter is involved, so no OTEL_* setting can sample, cut or redirect them.
"""

import json
from collections.abc import Iterator, Sequence
from typing import Any

from langfuse import LangfuseOtelSpanAttributes as Attribute
from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import ReadableSpan
from opentelemetry.sdk.util.instrumentation import InstrumentationScope
from opentelemetry.trace import SpanContext, TraceFlags

from nl2sql import __version__
from nl2sql.printable import valid_text
from nl2sql.trace.events import Event
from nl2sql.trace.langfuse.destination import span_id, trace_id
from nl2sql.trace.langfuse.disclosure import Disclosure
from nl2sql.trace.langfuse.observations import Observation, observation_tree

_RESOURCE = Resource({"service.name": "nl2sql", "service.version": __version__})
_SCOPE = InstrumentationScope("nl2sql", __version__)


def encode_run(run_id: str, events: Sequence[Event], shown: Disclosure) -> bytes:
    """Encode a run as the body of one request, so that it arrives whole or not at all."""
    root = observation_tree(events, shown)
    # Langfuse looks for these on every span.
    shared = {
        Attribute.TRACE_NAME: f"nl2sql {root.name}",
        Attribute.TRACE_SESSION_ID: shown.start.conversation_id,
        Attribute.RELEASE: __version__,
    }

    def spans(observation: Observation, parent: SpanContext | None) -> Iterator[ReadableSpan]:
        context = SpanContext(
            int(trace_id(run_id), 16),
            int(span_id(run_id, observation.key), 16),
            is_remote=False,
            trace_flags=TraceFlags(TraceFlags.SAMPLED),
        )
        attributes = shared | _attributes(observation)
        yield ReadableSpan(
            _plain(observation.name),
            context,
            parent,
            _RESOURCE,
            {name: _plain(value) for name, value in attributes.items() if value is not None},
            start_time=round(observation.start * 1e6) * 1000,
            end_time=round(observation.end * 1e6) * 1000,
            instrumentation_scope=_SCOPE,
        )
        for child in observation.children:
            yield from spans(child, context)

    return bytes(encode_spans(list(spans(root, None))).SerializeToString())


def _attributes(observation: Observation) -> dict[str, Any]:
    return {
        Attribute.OBSERVATION_TYPE: observation.kind,
        Attribute.OBSERVATION_INPUT: observation.input,
        Attribute.OBSERVATION_OUTPUT: observation.output,
        Attribute.OBSERVATION_LEVEL: observation.level,
        Attribute.OBSERVATION_STATUS_MESSAGE: observation.status,
        Attribute.OBSERVATION_MODEL: observation.model,
        Attribute.OBSERVATION_MODEL_PARAMETERS: observation.model_parameters,
        Attribute.OBSERVATION_USAGE_DETAILS: observation.usage,
        **{
            f"{Attribute.OBSERVATION_METADATA}.{name}": value
            for name, value in observation.metadata.items()
        },
    }


def _plain(value: Any) -> Any:
    """Return a value as an integer or as valid UTF-8, so that a span's attribute can hold it."""
    if isinstance(value, int):
        return value
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return valid_text(text)
