"""Has the model write one answer, with as many tool calls as it needs and may have."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache

from bot.accounts.usage import Purpose
from bot.chat import taps
from bot.chat.attachments import fetch_pictures
from bot.chat.context import Chat
from bot.chat.foreign import PAGE, SEARCH, SENT
from bot.chat.formulas import Formulas
from bot.chat.prompt import instructions
from bot.chat.prompt.budget import BRIEF_BELOW, Layout, lay_out, with_tools
from bot.chat.prompt.echoes import without_echoes
from bot.chat.prompt.request import Extras, Step, build
from bot.chat.prompt.sources import files_in_view, gather, recall
from bot.chat.refusals import RefusalFilter
from bot.chat.tool_calls import not_run, run_calls
from bot.chat.tool_offer import ToolOffer
from bot.chat.tools import Outcome, ToolContext
from bot.llm.failures import Failure, ModelError
from bot.llm.messages import Abilities, Reply, Request, ToolCall
from bot.locales import _
from bot.screen import Notice
from memory import Conversation, Recalled, Shown, Turn

MOST_ROUNDS = 6
MOST_CALLS = 50  # in one answer


class ToolLoop:
    """One answer being written. It holds what has been streamed so far, so that a stop or a failure loses none."""

    def __init__(
        self,
        chat: Chat,
        conversation: Conversation,
        asked: Sequence[Turn],
        *,
        scheduled_by: Sequence[Turn] | None = None,
        completed: Sequence[taps.Completed] = (),
    ) -> None:
        """A briefing is `scheduled_by` the message that asked for it, if that still exists. Its tools only read.

        An answer that goes on after a tap starts with the calls that it has `completed`.
        """
        self._chat = chat
        self._conversation = conversation
        self._asked = asked
        self._scheduled_by = scheduled_by
        self._completed = completed
        self._changes = [taps.Call(name=each.call.name, arguments=each.call.arguments) for each in completed]
        self._tools = ToolOffer(chat, read_only=scheduled_by is not None)
        self._replies: list[Reply] = []
        self._uncited: dict[str, str] = {}  # titles by address, of sources that the answer did not name
        self._notes: list[str] = []  # from the features
        self._formulas = Formulas()
        self.recalled: Recalled | None = None
        self.shown = Shown()
        self.clipped = False
        self.left_out = False  # the provider refused some of what the request held
        self.question: Notice | None = None  # a question for the person, with which a tool ended the answer

    @property
    def text(self) -> str:
        sources = {url: title for reply in self._replies for url, title in reply.sources.items()} | self._uncited
        cited = "\n".join(f"- {title} <{url}>" for url, title in sources.items())
        return "\n\n".join(filter(None, [*map(self._for_the_reader, self._replies), cited]))

    def _for_the_reader(self, reply: Reply) -> str:
        text = without_echoes(reply.text, finished=reply.complete)
        return self._formulas.written_out(text, finished=reply.complete).rstrip()

    def _preview(self, _text: str) -> None:
        self._chat.screen.preview(self.text)

    @property
    def complete(self) -> bool:
        return bool(self._replies) and self._replies[-1].complete

    @property
    def _clock_and_notes(self) -> str:
        parts = [instructions.clock(self._chat.now, self._chat.zone), *self._notes]
        if self._scheduled_by is not None:
            parts.append(instructions.SCHEDULED)
        return " ".join(parts)

    async def run(self) -> None:
        """Ask the model, run its tools, and ask again, until it answers or has used up its rounds."""
        chat = self._chat
        models, ledger = chat.services.models, chat.services.ledger
        model = models.chosen(chat.preferences.model)
        refusals = RefusalFilter(chat, self._conversation, self._asked, model)
        with chat.memory.query_cache():  # many features ask the memory the same things
            offered = [] if self._conversation.private else await self._tools.at_first(model.abilities)
            await refusals.load()
            materials = await gather(chat, self._conversation, self._asked, tuple(tool.spec() for tool in offered))
            materials = refusals.materials(materials)
            layout_for = cache(lambda abilities: lay_out(materials, abilities))  # a fallback model may have less room
            extras = await self._extras(layout_for(model.abilities), model.abilities)
            await self._note_what_is_shown(layout_for(model.abilities))
        context = ToolContext(chat, self._asked, [*(self._scheduled_by or ()), *materials.turns])
        if self._completed:
            calls, outcomes = [each.call for each in self._completed], [each.outcome for each in self._completed]
            extras = await self._with_results(extras, calls, outcomes)
            await self._tools.add_by_name({call.name for call in calls})
            if self.question or self._finish_if_final(outcomes):
                return
        rounds_left = MOST_ROUNDS
        in_request: set[str] = set()  # the names of the tools that the last request held

        def compose(abilities: Abilities) -> Request:
            nonlocal in_request
            abilities = replace(abilities, tools=abilities.tools and rounds_left > 0)
            layout = with_tools(layout_for(abilities), [tool.spec() for tool in self._tools.found])
            if chat.foreign.just_read - {SENT, SEARCH, PAGE}:  # the provider's own search cannot wait for a tap
                abilities = replace(abilities, search=False)
            request, self.clipped = build(layout, materials.whole, refusals.extras(extras), abilities)
            in_request = {spec.name for spec in request.tools}
            chat.sent_to_model.update(message.text for message in request.messages)
            return request

        charge = ledger.account(chat.memory.id, Purpose.CHAT)
        on_text = None if chat.ticket.in_crowd else self._preview  # a stream costs a third of a message's CPU
        while True:
            self._replies.append(reply := Reply())
            try:
                await models.answer(model, compose, reply, charge, on_text)
            except ModelError as error:
                if error.failure is Failure.REFUSED and await refusals.search(
                    materials, layout_for(model.abilities), refusals.extras(extras)
                ):
                    materials, self.left_out = refusals.materials(materials), True
                    layout_for.cache_clear()
                    self._replies.pop()
                    continue
                if error.failure is not Failure.EMPTY or not (extras.rounds and rounds_left):
                    raise
                rounds_left = 0  # some models fall silent after a tool's result, and answer when it is plain text
                continue
            if len(self._replies) == 1 and not (reply.calls or self.text):  # it only repeated the prompt
                continue
            if not (reply.calls and reply.complete and rounds_left):
                break
            if reply.sources:
                chat.foreign.add(SEARCH, reply.text, just_read=True)
            # A small window or the model's own limits may have left the tools out of the request.
            allowed = [tool for tool in (*offered, *self._tools.found) if tool.spec().name in in_request]
            if allowed:
                allowed += await self._tools.add_by_name({call.name for call in reply.calls} - in_request)
            calls_left = MOST_CALLS - sum(map(len, extras.rounds))
            outcomes = await run_calls(context, allowed, reply.calls[: max(calls_left, 0)])
            if skipped := reply.calls[len(outcomes) :]:
                outcomes.append(not_run(skipped))
                allowed = []
            extras = await self._with_results(extras, reply.calls[: len(outcomes)], outcomes)
            await self._ask_for_tap(context, outcomes)
            if self.question or self._finish_if_final(outcomes):
                return
            rounds_left -= 1
            if not allowed or await ledger.exhausted(chat.memory.id):
                rounds_left = 0
            note = extras.note if rounds_left else f"{self._clock_and_notes} {instructions.NO_MORE_TOOLS}"
            extras = replace(extras, note=note)
        if not self.text:
            raise ModelError(model.name, Failure.EMPTY)
        self._uncited = chat.foreign.citations.missing_from(self.text)

    def _finish_if_final(self, outcomes: Sequence[Outcome]) -> bool:
        """End the answer without another request, if the tools have left the model nothing to say."""
        if not all(outcome.is_final for outcome in outcomes):
            return False
        self._replies.append(Reply(text="" if self.text else _("Saved."), complete=True))
        return True

    async def _note_what_is_shown(self, layout: Layout) -> None:
        """Sort what the first request holds into the person's words, their memory and foreign text."""
        foreign = self._chat.foreign
        foreign.add_asked(self._asked)
        foreign.add_turns([line.turn for line in layout.lines])
        foreign.add_records(await self._chat.memory.conversations.shown(self.shown))

    async def _with_results(self, extras: Extras, calls: Sequence[ToolCall], outcomes: Sequence[Outcome]) -> Extras:
        """Add a round's results. They count as read only now: the model wrote all its calls before it saw any."""
        for outcome in outcomes:
            self.shown |= outcome.shown
            self.question = self.question or outcome.question
            self._tools.add(outcome.offers)
            self._chat.foreign.add_records(await self._chat.memory.conversations.shown(outcome.shown))
            if outcome.source:
                self._chat.foreign.add(outcome.source, outcome.text, just_read=True)
        steps = tuple(Step(call, outcome.text) for call, outcome in zip(calls, outcomes, strict=True))
        images = [image for outcome in outcomes for image in outcome.images]
        return replace(extras, rounds=(*extras.rounds, steps), images=(*extras.images, *images))

    async def _ask_for_tap(self, context: ToolContext, outcomes: Sequence[Outcome]) -> None:
        """End the answer with a question, if any call waits. Nobody is there to ask during a briefing."""
        self._changes += [taps.Call.of(outcome.changed) for outcome in outcomes if outcome.changed]
        waiting = [outcome.waiting for outcome in outcomes if outcome.waiting]
        if waiting and self._scheduled_by is None:
            if self.question:
                await self._chat.screen.show(self.question)
            self.question = await taps.ask(context, waiting, self._changes)

    async def _extras(self, layout: Layout, abilities: Abilities) -> Extras:
        """Gather what goes beside the new message: the recalled block, the clock and the pictures."""
        chat, conversation = self._chat, self._conversation
        scheduled = self._scheduled_by is not None
        warn = bool(layout.tools) and layout.filling and not (conversation.warned or scheduled)
        if (layout.window_start or warn) and not scheduled:
            await chat.memory.conversations.move_window(conversation, layout.window_start or 0, warned=warn)
        self.recalled, added = await recall(chat, conversation, layout, self._asked)
        self.shown = Shown(layout.pages, tuple(entry.id for entry in layout.profile.entries))
        self.shown |= self.recalled.shown | added.shown
        turns = [line.turn for line in layout.lines]
        for feature in chat.services.features.all:
            if feature.prompt_note and (note := await feature.prompt_note(chat, turns)):
                self._notes.append(note)
        notes = [self._clock_and_notes, instructions.WINDOW_FILLING] if warn else [self._clock_and_notes]
        files = files_in_view(turns) if abilities.vision else ()
        return Extras(
            recalled="\n".join(filter(None, [added.text, self.recalled.text])),
            recalled_tokens=added.tokens + self.recalled.tokens,
            note=" ".join(notes) if layout.limit >= BRIEF_BELOW else "",  # a tiny model answers the note instead
            first_asked=self._asked[0].id,
            images=await fetch_pictures(chat, files),
        )
