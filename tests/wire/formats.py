"""An `Answer` in each wire format, whole and as the events of a stream."""

import json


def pieces(text, size=8):
    return [text[start : start + size] for start in range(0, len(text), size)]


def arguments_text(call):
    return call.arguments if isinstance(call.arguments, str) else json.dumps(dict(call.arguments))


def error_body(wire, message, code=None, type=None, param=None):
    if wire == "anthropic":
        details = {"details": {"error_code": code}} if code else {}
        return {"type": "error", "error": {"type": type, "message": message, **details}}
    return {"error": {"message": message, "type": type, "code": code, "param": param}}


def chat(answer, usage):
    message = {"role": "assistant", "content": answer.text or None}
    if answer.reasoning:
        message["reasoning_content"] = answer.reasoning
    if answer.stop == "refusal":
        message |= {"content": None, "refusal": answer.text}
    for call in answer.tool_calls:
        function = {"name": call.name, "arguments": arguments_text(call)}
        row = {"id": call.id, "type": "function", "function": function}
        if answer.reasoning:
            row["extra_content"] = {"google": {"thought_signature": "signed"}}
        message.setdefault("tool_calls", []).append(row)
    finish = {"length": "length", "filter": "content_filter"}.get(answer.stop)
    finish = finish or ("tool_calls" if answer.tool_calls else "stop")
    body = {"choices": [{"index": 0, "message": message, "finish_reason": finish}]}
    if usage:
        body["usage"] = {
            "prompt_tokens": usage.input_tokens,
            "completion_tokens": usage.output_tokens,
            "total_tokens": usage.total_tokens,
            "prompt_tokens_details": {
                "cached_tokens": usage.cached_tokens,
                "cache_write_tokens": usage.cache_write_tokens,
            },
        }
    return body


def chat_events(whole, request):
    choice = whole["choices"][0]
    deltas = [{"role": "assistant", "content": ""}]
    for field in ("reasoning_content", "content", "refusal"):
        deltas += [{field: piece} for piece in pieces(choice["message"].get(field) or "")]
    for index, call in enumerate(choice["message"].get("tool_calls", ())):
        function = call["function"]
        rows = [{**call, "function": {**function, "arguments": ""}}]
        rows += [{"function": {"arguments": piece}} for piece in pieces(function["arguments"])]
        deltas += [{"tool_calls": [{"index": index, **row}]} for row in rows]
    body = [{"choices": [{"index": 0, "delta": delta, "finish_reason": None}]} for delta in deltas]
    ending = [{"choices": [{"index": 0, "delta": {}, "finish_reason": choice["finish_reason"]}]}]
    if "usage" in whole and request.get("stream_options", {}).get("include_usage"):
        ending.append({"choices": [], "usage": whole["usage"]})
    return body, [*ending, "[DONE]"]


def responses(answer, usage):
    output = []
    if answer.reasoning:
        secret = {"encrypted_content": answer.reasoning}
        output.append({"type": "reasoning", "id": "rs_1", "summary": [], **secret})
    if answer.text:
        part = {"type": "output_text", "text": answer.text, "annotations": []}
        if answer.stop == "refusal":
            part = {"type": "refusal", "refusal": answer.text}
        message = {"type": "message", "id": "msg_1", "role": "assistant", "content": [part]}
        if answer.reasoning:
            message["phase"] = "commentary" if answer.tool_calls else "final_answer"
        output.append(message)
    for n, call in enumerate(answer.tool_calls):
        row = {"call_id": call.id, "name": call.name, "arguments": arguments_text(call)}
        output.append({"type": "function_call", "id": f"fc_{n}", **row})
    reason = {"length": "max_output_tokens", "filter": "content_filter"}.get(answer.stop)
    return {
        "object": "response",
        "status": "incomplete" if reason else "completed",
        "incomplete_details": reason and {"reason": reason},
        "error": None,
        "output": output,
        "usage": usage
        and {
            "input_tokens": usage.input_tokens,
            "output_tokens": usage.output_tokens,
            "input_tokens_details": {
                "cached_tokens": usage.cached_tokens,
                "cache_write_tokens": usage.cache_write_tokens,
            },
        },
    }


def responses_events(whole, request):
    body = [{"type": "response.created", "response": {"status": "in_progress", "output": []}}]
    for index, item in enumerate(whole["output"]):
        opened = {name: value for name, value in item.items() if name in ("type", "id", "phase")}
        body.append({"type": "response.output_item.added", "output_index": index, "item": opened})
        for part in item.get("content", ()):
            kind = f"response.{part['type']}.delta"
            text = part.get("text") or part["refusal"]
            body += [{"type": kind, "output_index": index, "delta": p} for p in pieces(text)]
        kind = "response.function_call_arguments.delta"
        arguments = pieces(item.get("arguments", ""))
        body += [{"type": kind, "output_index": index, "delta": p} for p in arguments]
        body.append({"type": "response.output_item.done", "output_index": index, "item": item})
    return body, [{"type": f"response.{whole['status']}", "response": whole}]


def anthropic(answer, usage):
    content = []
    if answer.reasoning:
        content.append({"type": "thinking", "thinking": answer.reasoning, "signature": "signed"})
    if answer.text:
        content.append({"type": "text", "text": answer.text})
    for call in answer.tool_calls:
        input = call.arguments if isinstance(call.arguments, str) else dict(call.arguments)
        content.append({"type": "tool_use", "id": call.id, "name": call.name, "input": input})
    stop = {"length": "max_tokens", "refusal": "refusal", "filter": "refusal"}.get(answer.stop)
    stop = stop or ("tool_use" if answer.tool_calls else "end_turn")
    body = {"type": "message", "role": "assistant", "content": content, "stop_reason": stop}
    if usage:
        body["usage"] = {
            "input_tokens": usage.input_tokens - usage.cached_tokens - usage.cache_write_tokens,
            "output_tokens": usage.output_tokens,
            "cache_read_input_tokens": usage.cached_tokens,
            "cache_creation_input_tokens": usage.cache_write_tokens,
        }
    return body


def anthropic_events(whole, request):
    usage = whole.get("usage")
    start = {"content": [], "usage": usage and {**usage, "output_tokens": 1}}
    body = [{"type": "message_start", "message": start}, {"type": "ping"}]
    for index, block in enumerate(whole["content"]):
        if block["type"] == "tool_use":
            text = block["input"] if isinstance(block["input"], str) else json.dumps(block["input"])
            empty = {**block, "input": {}}
            deltas = [{"type": "input_json_delta", "partial_json": p} for p in pieces(text)]
        else:
            fields = [field for field in block if field != "type"]
            empty = block | dict.fromkeys(fields, "")
            deltas = [{"type": f"{f}_delta", f: p} for f in fields for p in pieces(block[f])]
        body.append({"type": "content_block_start", "index": index, "content_block": empty})
        body += [{"type": "content_block_delta", "index": index, "delta": d} for d in deltas]
        body.append({"type": "content_block_stop", "index": index})
    total = usage and {"input_tokens": None, "output_tokens": usage["output_tokens"]}
    delta = {"type": "message_delta", "delta": {"stop_reason": whole["stop_reason"]}}
    return body, [{**delta, "usage": total}, {"type": "message_stop"}]


# For each wire: the whole reply, and from it the stream's body and ending.
FORMATS = {
    "chat": (chat, chat_events),
    "responses": (responses, responses_events),
    "anthropic": (anthropic, anthropic_events),
}
