# /// script
# dependencies = [
#   "opentelemetry-sdk",
#   "opentelemetry-exporter-otlp-proto-http",
#   "openai",
#   "httpx",
#   "llama-index-core",
#   "llama-index-llms-openai",
#   "llama-index-observability-otel",
#   "opentelemetry-instrumentation-genai-openai",
# ]
# ///
"""Capture: llamaindex-and-genai. Its agent streams, which only OpenAI's instrumentor sees to the end."""

import os

import clients
import frameworks
import stage
from llama_index.observability.otel import LlamaIndexOpenTelemetry
from opentelemetry.instrumentation.genai.openai import OpenAIInstrumentor

os.environ["OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"] = "span_only"
provider = stage.tracing()
LlamaIndexOpenTelemetry(tracer_provider=provider).start_registering()
OpenAIInstrumentor().instrument()
turn = frameworks.llama_index()
clients.play(lambda history, name, question: turn(name, question))
provider.shutdown()
stage.save(["llama-index-core", "llama-index-observability-otel", "opentelemetry-instrumentation-genai-openai"])
