"""Tool calls that wait for the person's tap. They are shown in full, run at most once, and then the answer goes on."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

import regex
from pydantic import BaseModel, ValidationError

from bot.chat.buttons import StaleError
from bot.chat.context import Chat
from bot.chat.tool_calls import run_tool
from bot.chat.tools import Outcome, Tool, ToolContext, find_tool
from bot.errors import UsageError
from bot.llm.messages import ToolCall
from bot.locales import _
from bot.screen import Button, Notice
from memory import Role, Turn

APPROVE = "approve"
DECLINE = "decline"
OPEN_FOR = timedelta(days=1)
_STATE = "pending.calls."  # an export includes these rows, and any erasure deletes them
_INVISIBLE = regex.compile(r"(?![\n\t\u200c\u200d\ufe0f])[\p{Cc}\p{Cs}\p{Default_Ignorable_Code_Point}]")


class Call(BaseModel):
    name: str
    arguments: str  # JSON
    shown: str = ""  # what the person read

    @classmethod
    def of(cls, tool: Tool, shown: str = "") -> "Call":
        return cls(name=tool.spec().name, arguments=tool.given_arguments(), shown=shown)


class Approval(BaseModel):
    """The calls of one round that wait, and what the answer needs in order to go on."""

    token: str
    person: int
    thread: str
    at: datetime
    asked: list[int]  # the turns being answered
    sources: list[str]  # of the foreign text that was just read
    done: list[Call]  # the changes that the answer had made already
    waiting: list[Call]
    tap: str | None = None  # the origin of the tap, stored before anything runs
    finished: bool = False

    @property
    def state_name(self) -> str:
        """The name that it is stored under. A message has one, so answering again voids the earlier buttons."""
        return f"{_STATE}{self.asked[-1]}"


@dataclass(frozen=True, slots=True)
class Completed:
    """A call that was made before the answer goes on."""

    call: ToolCall
    outcome: Outcome


async def ask(context: ToolContext, waiting: Sequence[Tool], done: Sequence[Call]) -> Notice:
    """Store the calls, and return the question for the person."""
    chat = context.chat
    approval = Approval(
        token=secrets.token_hex(6),
        person=chat.incoming.person.id,
        thread=chat.thread,
        at=chat.now,
        asked=[turn.id for turn in context.asked],
        sources=sorted(chat.foreign.just_read),
        done=list(done),
        waiting=[Call.of(tool, _visible(await tool.describe(chat))) for tool in waiting],
    )
    await _save(chat, approval)
    choice = (Button(_("Yes, do it"), f"{APPROVE} {approval.token}"), Button(_("No"), f"{DECLINE} {approval.token}"))
    return Notice(f"{_('Shall I do this?')}\n{_reason(chat)}\n\n{_listed(approval)}", (choice,), confirmation=True)


async def pressed_approval(chat: Chat, token: str) -> tuple[Approval, list[Turn]]:
    """Return the approval whose button was pressed, and the messages that led to it."""
    approval = next((each for each in await _open_approvals(chat) if each.token == token), None)
    if not approval or approval.thread != chat.thread or approval.tap not in (None, chat.incoming.origin):
        raise StaleError
    if approval.person != chat.incoming.person.id:
        raise UsageError(_("Only the person who asked can answer that."))
    asked = await chat.memory.conversations.turns(approval.asked)
    if not asked or asked[-1].conversation != (await chat.conversation()).id:
        raise StaleError
    return approval, asked


async def carry_out(chat: Chat, approval: Approval, asked: Sequence[Turn]) -> list[Completed]:
    """Run the approved calls, and return all that the answer has done. A tap replayed after a crash runs nothing."""
    for source in approval.sources:
        chat.foreign.add(source, "", just_read=True)
    if not approval.tap:
        approval.tap = chat.incoming.origin
        await _save(chat, approval)
        await chat.say(f"{_('You approved:')}\n\n{_listed(approval)}", in_place=True)
        outcomes = await _run(chat, approval.waiting, asked)
        approval.finished = True
        if await chat.memory.state.get(approval.state_name):  # unless it was erased meanwhile
            await _save(chat, approval)
    elif approval.finished:
        outcomes = [Outcome("It ran, but its result was lost in a restart. Do not repeat it.")] * len(approval.waiting)
    else:
        await close(chat, approval)
        text = _("I was interrupted, and cannot tell whether this was done. Please check before you ask again.")
        raise UsageError(f"{text}\n\n{_listed(approval)}")
    calls = [*approval.done, *approval.waiting]
    results = [Outcome("Done.")] * len(approval.done) + outcomes
    completed = []
    for index, (call, outcome) in enumerate(zip(calls, results, strict=True)):
        call_id = f"call{index:05}"  # nine letters and digits make an id that every provider accepts
        completed.append(Completed(ToolCall(call_id, call.name, call.arguments), outcome))
    return completed


async def close(chat: Chat, approval: Approval) -> None:
    """Delete the approval, unless the answer has gone on to ask another in its place."""
    if any(each.token == approval.token for each in await _open_approvals(chat)):
        await chat.memory.state.delete(approval.state_name)


async def declined(chat: Chat, token: str) -> None:
    approval, asked = await pressed_approval(chat, token)
    text = _("I have not done that.")
    async with chat.memory.transaction():
        # The model must see that the request is settled, or it would try again with the next message.
        reply = Turn(role=Role.ASSISTANT, text=text, at=chat.now, answers=chat.incoming.origin)
        await chat.memory.conversations.reply(reply, asked)
        await chat.memory.state.delete(approval.state_name)
    await chat.say(f"{text}\n\n{_listed(approval)}", in_place=True)


async def _run(chat: Chat, calls: Sequence[Call], asked: Sequence[Turn]) -> list[Outcome]:
    window, _whole = await chat.memory.conversations.window(await chat.conversation(), asked)
    context = ToolContext(chat, asked, window, approved=True)
    outcomes = []
    for call in calls:
        tool = await find_tool(chat, call.name)
        try:
            outcome = await run_tool(context, tool.model_validate_json(call.arguments)) if tool else None
        except ValidationError:  # the tool has changed since
            outcome = None
        outcomes.append(outcome or Outcome("Error: that tool is not available now, so nothing was done."))
    return outcomes


async def _save(chat: Chat, approval: Approval) -> None:
    await chat.memory.state.set(approval.state_name, approval.model_dump_json())


async def _open_approvals(chat: Chat) -> list[Approval]:
    """Return the open approvals, and delete those that have expired."""
    still_open = []
    for name, stored in (await chat.memory.state.starting(_STATE)).items():
        approval = Approval.model_validate_json(stored)
        if chat.now - approval.at < OPEN_FOR:
            still_open.append(approval)
        else:
            await chat.memory.state.delete(name)
    return still_open


def _reason(chat: Chat) -> str:
    if chat.foreign.sources:
        return _("I ask because text written by others was in view, and may have prompted this.")
    return _("I ask because your message does not say exactly this.")


def _listed(approval: Approval) -> str:
    return "\n\n".join(call.shown for call in approval.waiting)


def _visible(text: str) -> str:
    """Spell out the characters that could hide or reorder part of what the person approves."""
    return _INVISIBLE.sub(lambda match: f"<U+{ord(match[0]):04X}>", text)
