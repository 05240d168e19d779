"""Finds what the provider refused in a chat request, and takes it out, so that it costs no other message."""

import re
from collections.abc import Sequence
from dataclasses import replace

from bot.accounts.usage import Purpose
from bot.chat.context import Chat
from bot.chat.prompt.budget import Layout, Materials
from bot.chat.prompt.request import Extras, Step
from bot.llm.client import Model
from bot.llm.failures import ModelError
from bot.llm.fallback import BackgroundModel
from memory import Conversation, ModelUnavailableError, Refused, Turn, find_refused, is_refused, texts_of

MOST_SEARCHES = 4  # for one answer: what is left out makes room for other texts, which may be refused too


class RefusalFilter:
    """What is left out of one answer's requests."""

    def __init__(self, chat: Chat, conversation: Conversation, asked: Sequence[Turn], model: Model) -> None:
        self._memory = chat.memory
        self._conversation = conversation
        self._asked = asked
        self._model = BackgroundModel(model, chat.services.ledger.account(chat.memory.id, Purpose.CHAT))
        self._refused = Refused()
        self._epoch = 0
        self.searches = 0  # that found something to leave out

    async def load(self) -> None:
        """Read what is known. A message that is asked again gets another chance."""
        refusals = self._memory.refusals
        self._epoch = await self._memory.epoch()
        self._refused = await refusals.known_for(self._model.model.name)
        if any(map(self._refused.has, self._asked)):
            await refusals.clear(self._asked)
            self._refused = await refusals.known()

    def materials(self, materials: Materials) -> Materials:
        refused, system = self._refused, materials.system
        system = replace(
            system,
            instructions=refused.without_lines(system.instructions or ""),
            overview=refused.without_lines(system.overview),
            sections=[replace(section, text=refused.without_lines(section.text)) for section in system.sections],
        )
        return replace(
            materials,
            system=system,
            entries=[entry for entry in materials.entries if not refused.has(entry)],
            summary=refused.without_sentences(materials.summary),
            turns=[refused.without_quote(turn) for turn in materials.turns if not refused.has(turn)],
            document_start=[page for page in materials.document_start if not refused.has(page)],
        )

    def extras(self, extras: Extras) -> Extras:
        kept = self._refused.without_lines
        rounds = tuple(tuple(Step(step.call, kept(step.result) or "…") for step in steps) for steps in extras.rounds)
        return replace(extras, recalled=kept(extras.recalled), rounds=rounds)

    async def search(self, materials: Materials, layout: Layout, extras: Extras) -> bool:
        """Note what the last request was refused for. Returns whether it is worth sending again without that."""
        try:
            return await self._search(_texts_in(materials, layout, extras))
        except ModelUnavailableError as error:
            raise (error.__cause__ if isinstance(error.__cause__, ModelError) else error) from None

    async def _search(self, texts: Sequence[str]) -> bool:
        asked = [turn for turn in self._asked if not self._refused.has(turn)]
        if refused := [turn for turn in asked if await is_refused(self._model, [turn.text])]:
            await self._note([turn.text for turn in refused], refused)
        elif self.searches < MOST_SEARCHES and (found := await find_refused(self._model, texts)):
            await self._note(list(found), [])
        else:
            await self._blame(asked)
            return False
        self.searches += 1
        return not all(map(self._refused.has, asked))

    async def _blame(self, asked: Sequence[Turn]) -> None:
        """No text explains the refusal, so it was for a picture or for the answer that the model began.

        The new message is the likeliest cause. After three in a row it must be the conversation, which then leaves
        the window.
        """
        if {asked[0].id - 1, asked[0].id - 2} <= self._refused.turns:
            await self._memory.conversations.move_window(self._conversation, asked[0].id, warned=False)
        await self._note([], asked)

    async def _note(self, texts: Sequence[str], turns: Sequence[Turn]) -> None:
        stored = [turn for turn in turns if turn.conversation]  # a briefing's request is not, and only borrows an id
        await self._memory.refusals.note(texts, stored, model=self._model.model.name, epoch=self._epoch)
        self._refused = await self._memory.refusals.known()


def _texts_in(materials: Materials, layout: Layout, extras: Extras) -> list[str]:
    """The parts of a request that can be left out. The new messages come first, so a combination is not put on them."""
    system = materials.system
    pages = [page for page in materials.document_start if page.id in layout.pages]
    blocks = [
        system.instructions or "",
        system.overview,
        *(section.text for section in system.sections),
        extras.recalled,
    ]
    blocks += [step.result for steps in extras.rounds for step in steps]
    lines = [line for block in blocks for line in block.split("\n") if not re.fullmatch(r"</?\w+>", line)]
    newest_first = [line.turn for line in reversed(layout.lines)]
    return [*texts_of([*newest_first, *layout.profile.entries, *pages], materials.summary), *lines]
