"""A chat application on the official clients, which sends no session ids.

Usage: app.py URL KEY MODEL REQUESTS [SPANS]

It sends the requests of a JSON file in order, even sessions through OpenAI's client and odd ones through
Anthropic's, and prints the usage of each reply. With SPANS, it writes OpenTelemetry spans there as OTLP JSON.
"""

import collections
import json
import sys
import time

import anthropic
import openai

url, key, model, requests_path, *spans_path = sys.argv[1:]


def instrument(path):
    from google.protobuf.json_format import MessageToJson
    from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
    from opentelemetry.instrumentation.anthropic import AnthropicInstrumentor
    from opentelemetry.instrumentation.openai_v2 import OpenAIInstrumentor
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import ConsoleSpanExporter, SimpleSpanProcessor

    exporter = ConsoleSpanExporter(
        out=open(path, "w"), formatter=lambda span: MessageToJson(encode_spans([span]), indent=None) + "\n"
    )
    provider = TracerProvider()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    OpenAIInstrumentor().instrument(tracer_provider=provider)
    AnthropicInstrumentor().instrument(tracer_provider=provider)


def ask_openai(request, history):
    system = [{"role": "system", "content": request["system"]}] if request["system"] else []
    args = dict(model=model, messages=system + history, max_tokens=request["max_tokens"])
    if request["stream"]:
        chunks = list(openai_client.chat.completions.create(**args, stream=True, stream_options={"include_usage": True}))
        text = "".join(choice.delta.content or "" for chunk in chunks for choice in chunk.choices)
        usage = chunks[-1].usage
    else:
        reply = openai_client.chat.completions.create(**args)
        text, usage = reply.choices[0].message.content, reply.usage
    return text, usage.prompt_tokens, usage.prompt_tokens_details.cached_tokens, usage.completion_tokens


def ask_anthropic(request, history):
    args = dict(model=model, messages=history, max_tokens=request["max_tokens"])
    if request["system"]:
        args["system"] = request["system"]
    if request["stream"]:
        with anthropic_client.messages.stream(**args) as stream:
            for _ in stream:
                pass
            reply = stream.get_final_message()
    else:
        reply = anthropic_client.messages.create(**args)
    cached = reply.usage.cache_read_input_tokens or 0
    blocks = [{"type": "text", "text": block.text} for block in reply.content]
    return blocks, reply.usage.input_tokens + cached, cached, reply.usage.output_tokens


if spans_path:
    instrument(*spans_path)
openai_client = openai.OpenAI(base_url=url + "/v1", api_key=key, max_retries=0)
anthropic_client = anthropic.Anthropic(base_url=url, api_key=key, max_retries=0)

histories = collections.defaultdict(list)
with open(requests_path) as file:
    requests = json.load(file)
for request in requests:
    session = request["session"]
    history = histories[session]
    history.append({"role": "user", "content": request["text"]})
    ask = ask_anthropic if session % 2 else ask_openai
    content, prompt, cached, output = ask(request, history)
    history.append({"role": "assistant", "content": content})
    print(json.dumps({"session": session, "prompt_tokens": prompt, "cached_tokens": cached, "output_tokens": output}))
    time.sleep(0.25)
