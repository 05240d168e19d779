"""Runs the model's tool calls, and fits their results into the next request."""

import json
from collections.abc import Sequence
from dataclasses import replace

from pydantic import ValidationError

from bot.chat.context import LongResult
from bot.chat.tools import Outcome, ReadMore, Tool, ToolContext, in_pages, long_result_tokens, one_page
from bot.errors import UsageError
from bot.llm.messages import ToolCall
from bot.locales import _
from memory import InputError, clip, defuse, fence

RESULT_SHARE = 1 / 6  # of CONTEXT_TOKENS
ECHO_TOKENS = 40  # of an argument, in the later requests of the same answer
WAITING = "Not done: it needs the user's approval."


async def run_calls(context: ToolContext, tools: Sequence[type[Tool]], calls: Sequence[ToolCall]) -> list[Outcome]:
    """Run one round's calls in order, but for those that need a tap."""
    by_name = {tool.spec().name: tool for tool in tools}
    statuses = {by_name.get(call.name, Tool).status for call in calls}
    context.chat.screen.status(_(statuses.pop() if len(statuses) == 1 else Tool.status))
    return [await _run(context, by_name, call) for call in calls]


def not_run(calls: Sequence[ToolCall]) -> Outcome:
    """The result of the first of the calls that are over an answer's limit. It stands for them all."""
    first = calls[0]
    text = f"Not run, and nor were the {len(calls) - 1} calls after it: this answer has used up its calls."
    text += f" Tell the user what is left undone, from this one on: {clip(defuse(first.arguments), ECHO_TOKENS)}"
    first.name, first.arguments = "not_run", "{}"  # providers refuse a history that holds a broken call
    return Outcome(text)


async def _run(context: ToolContext, tools: dict[str, type[Tool]], call: ToolCall) -> Outcome:
    arguments = call.arguments or "{}"
    call.arguments = "{}"  # providers refuse a history that holds broken JSON
    if call.name not in tools:
        call.name = "unknown_tool"
        return Outcome(f"Error: there is no such tool. These exist: {', '.join(tools)}.")
    try:
        tool = tools[call.name].model_validate_json(arguments)
    except ValidationError as error:
        faults = (f"{' '.join(map(str, fault['loc']))} {fault['msg']}" for fault in error.errors(include_input=False))
        return Outcome(f"Error: {'; '.join(faults).strip()}")
    given = tool.model_dump(mode="json", by_alias=True, exclude_unset=True)
    brief = {name: clip(value, ECHO_TOKENS) if isinstance(value, str) else value for name, value in given.items()}
    call.arguments = json.dumps(brief, ensure_ascii=False)
    try:
        if await tool.needs_tap(context):
            return Outcome(WAITING, waiting=tool)
    except (UsageError, InputError) as error:
        return Outcome(f"Error: {error}")
    return await run_tool(context, tool)


async def run_tool(context: ToolContext, tool: Tool) -> Outcome:
    """Run one call, and return its result as it enters the next request."""
    try:
        outcome = await tool.run(context)
    except (UsageError, InputError) as error:
        return Outcome(f"Error: {error}")
    settings = context.chat.services.settings
    room = long_result_tokens(settings) if outcome.long else int(settings.context_tokens * RESULT_SHARE)
    text = defuse(outcome.text)
    if clip(text, room) != text:
        results = context.chat.long_results
        results.append(LongResult(await in_pages(text, room), outcome.source))
        text = one_page(results[-1].pages, 1, f"read_more with result {len(results)}")
        outcome = replace(outcome, offers=(*outcome.offers, ReadMore))
    changed = None if tool.reads_only else tool
    return replace(outcome, text=fence(text, "quote") if outcome.source else text, changed=changed)
