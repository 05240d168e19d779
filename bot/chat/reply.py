"""Gets an answer, stores it, then delivers it. After a crash a stored answer is sent again, not paid for again."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from bot.chat import taps
from bot.chat.buttons import retry_button
from bot.chat.context import Chat
from bot.chat.tool_loop import ToolLoop
from bot.chat.tools import Outcome
from bot.errors import LimitError
from bot.llm.failures import ABOUT_THE_SETUP, Failure, ModelError
from bot.locales import _
from bot.queue.incoming import Interrupt
from bot.screen import Notice
from memory import ErasedError, Recalled, Role, Turn

NO_USE_RETRYING = frozenset({Failure.TOO_LONG, Failure.REFUSED})


@dataclass(frozen=True, slots=True)
class _Result:
    reply: Turn | None = None
    notices: tuple[Notice, ...] = ()
    recalled: Recalled | None = None


async def answer(
    chat: Chat, asked: Sequence[Turn], replacing: Sequence[Turn] = (), completed: Sequence[taps.Completed] = ()
) -> None:
    """Answer the stored turns. A retry names the replies that the new one replaces."""
    link_all = chat.memory.messages.link_all
    async with chat.screen.working():
        if stored := await chat.memory.conversations.answer_to(chat.incoming.origin):
            result = _Result(stored, (_broke_off(stored),) if stored.cut else ())
        else:
            with chat.services.metrics.seconds.time():
                result = await _produce(chat, asked, replacing, completed)
        await chat.services.schedule_consolidation(chat.memory)
        await link_all(chat.screen.take_sent(), turn=asked[-1].id)  # what its tools said
        if result.reply:
            await chat.screen.answer(result.reply.text)
            await link_all(chat.screen.take_sent(), turn=result.reply.id)
    for notice in result.notices:
        await chat.screen.show(notice)
    await link_all(chat.screen.take_sent(), turn=asked[-1].id)
    await chat.ticket.settle()
    for feature in chat.services.features.all:
        if feature.after_answer and result.reply:
            await feature.after_answer(chat, result.reply)
    await chat.services.alerts.watch_account()
    await chat.memory.observe(asked[-1], result.recalled)


async def approved(chat: Chat, token: str) -> None:
    """Run the calls that waited for this tap, and go on with the answer."""
    approval, asked = await taps.pressed_approval(chat, token)
    async with chat.screen.working():
        await answer(chat, asked, completed=await taps.carry_out(chat, approval, asked))
    await taps.close(chat, approval)


async def _produce(
    chat: Chat, asked: Sequence[Turn], replacing: Sequence[Turn], completed: Sequence[taps.Completed] = ()
) -> _Result:
    """Write the reply within the person's limits, or a notice that says why there is none."""
    counted = chat.services.metrics.answers
    retry = ((retry_button(replacing[-1] if replacing else asked[-1]),),)
    try:
        await chat.services.alerts.spend_one(chat.memory.id)
        result = await _write(chat, asked, replacing, completed)
    except LimitError as error:
        counted.labels("over_limit").inc()
        return _Result(notices=(Notice(f"{error} {_('Your message is kept.')}", retry),))
    except ModelError as error:
        counted.labels(error.failure.name.lower()).inc()
        buttons = () if error.failure in NO_USE_RETRYING else retry
        fault = str(error) if error.failure in ABOUT_THE_SETUP else None
        return _Result(notices=(Notice(_failure_text(error.failure), buttons, setup_fault=fault),))
    except ErasedError:
        # The answer may repeat what was erased. Whatever is left of the question gets a new one.
        left = await chat.memory.conversations.turns(turn.id for turn in asked)
        return await _produce(chat, left, replacing, [_without_text(each) for each in completed]) if left else _Result()
    counted.labels("answered" if result.reply else "stopped").inc()
    return result


def _without_text(completed: taps.Completed) -> taps.Completed:
    """Keep only that the call was made. Its arguments and its result may hold what was erased."""
    outcome = Outcome("This call was made, but its details are no longer available. Do not repeat it.")
    return taps.Completed(replace(completed.call, arguments="{}"), outcome)


async def _write(
    chat: Chat, asked: Sequence[Turn], replacing: Sequence[Turn], completed: Sequence[taps.Completed]
) -> _Result:
    """Run the model, and store its reply unless an erasure came in between."""
    epoch = await chat.memory.epoch()
    with_quotes = await chat.services.quotes.added_to(chat.memory, asked)
    loop = ToolLoop(chat, await chat.conversation(), with_quotes, completed=completed)
    try:
        stopped = not await chat.unless_stopped(loop.run())
    except ModelError:
        if not loop.text:
            raise
        stopped = False
    notices = [loop.question] if loop.question else []
    if not loop.text or (stopped and chat.ticket.stop.result() is Interrupt.DROP):
        return _Result(notices=tuple(notices))
    reply = Turn(
        role=Role.ASSISTANT,
        text=loop.text,
        at=chat.now,
        answers=chat.incoming.origin,
        shown=loop.shown,
        foreign_sources=chat.foreign.sources_of(loop.text),
        cut=stopped or not loop.complete,
    )
    async with chat.memory.transaction(epoch=epoch):
        reply = await chat.memory.conversations.reply(reply, asked, replacing=replacing)
    if reply.cut and not stopped:
        notices.append(_broke_off(reply))
    if loop.clipped:
        notices.append(
            Notice(_("That was more than the model can read at once, so it saw only the start. I kept it all."))
        )
    if loop.left_out:
        notices.append(Notice(_("I answered without some text that the model's provider does not accept. I kept it.")))
    return _Result(reply, tuple(notices), loop.recalled)


def _broke_off(reply: Turn) -> Notice:
    return Notice(_("The answer was cut off."), ((retry_button(reply),),))


def _failure_text(failure: Failure) -> str:
    causes = {
        Failure.NO_CREDIT: _("The model's account is out of credit. The bot's owner needs to top it up."),
        Failure.QUOTA: _("The model's daily quota is used up. Try again tomorrow."),
        Failure.REGION: _("The model's provider blocks this bot's country or address. Tell the bot's owner."),
        Failure.BAD_KEY: _("The model's provider refused the bot's key. The bot's owner needs to check it."),
        Failure.UNKNOWN_MODEL: _("The provider does not know this model. The bot's owner needs to check its name."),
        Failure.RATE_LIMIT: _("The model's provider is getting too many requests. Try again in a minute."),
        Failure.TOO_LONG: _("That is too long for the model. Send a shorter part, or start afresh with /new."),
        Failure.REFUSED: _("The model's provider refused to answer that. Try other words."),
        Failure.TIMED_OUT: _("The model took too long to answer."),
        Failure.EMPTY: _("The model's answer was empty."),
        Failure.DOWN: _("I can't reach the model right now."),
        Failure.REJECTED: _("The model's provider rejected the request. The bot's owner may need to look into it."),
    }
    return f"{causes[failure]} {_('Your message is kept.')}"
