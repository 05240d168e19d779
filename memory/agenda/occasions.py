"""`Memory.occasions`: the birthdays and anniversaries to bring up. Writing to the person is the application's work."""

import re
from contextlib import suppress
from datetime import date, timedelta

from memory.agenda.agenda import Agenda, AgendaItem
from memory.db.store import Store
from memory.db.tables.state import KEPT
from memory.discretion import unasked
from memory.errors import EmbedderError
from memory.pages.names import is_name
from memory.profile import PLANS
from memory.protocols import Embedder
from memory.records import Author, Entry, Mention
from memory.visibility import visibility

NOTICE = timedelta(days=7)  # time enough to find a present
MOST_HINTS = 3
_WISHES = "what they like, love or wish for; hobbies; ideas for a gift"
# Consolidation is told to file a death under the key "died". The other words serve facts that were filed otherwise.
_DEATH_IN_KEY = re.compile(r"\b(died|death|dead|deceased|passed away)\b")
_DEATH_AS_VALUE = re.compile(r"(died|deceased|passed away)\b|dead$", re.IGNORECASE)
# Keys are in English, whatever the user's language.
_OWN_BIRTHDAY = {"birthday", "birth_date", "birthdate", "date_of_birth", "born"}


class Occasions:
    def __init__(self, store: Store, agenda: Agenda, embedder: Embedder) -> None:
        self._store = store
        self._agenda = agenda
        self._embedder = embedder

    async def exist(self) -> bool:
        return any(entry.yearly for entry in await self._store.logbook.dated(PLANS))

    async def coming(self, today: date) -> list[AgendaItem]:
        """Those of the next week that may be brought up unasked.

        That leaves out the user's own birthday, and all of someone who has died or whose very relation is sensitive.
        """
        week = await self._agenda.between(today, today + NOTICE) if await self.exist() else []
        dates = {item: item.source for item in week if item.is_yearly and isinstance(item.source, Entry)}
        entries = await self._store.logbook.current() if dates else []
        delicate = {entry.subject for entry in entries if entry.subject and _is_delicate(entry)}
        return [
            item
            for item, entry in dates.items()
            if not (item.is_sensitive or entry.subject in delicate or _is_own_birthday(entry))
        ]

    async def hints(self, item: AgendaItem) -> list[Entry]:
        """The facts on the person's page that best tell what they would like. None is sensitive."""
        if not (isinstance(item.source, Entry) and (subject := item.source.subject)):
            return []
        page = [entry for entry in await self._store.logbook.current() if entry.subject == subject]
        facts = [entry for entry in (await visibility(self._store, needs=unasked)).filter(page) if _is_hint(entry)]
        facts.sort(key=lambda entry: entry.said_at, reverse=True)
        if len(facts) > MOST_HINTS:
            with suppress(EmbedderError):  # the latest will do
                texts = [f"{entry.key.replace('_', ' ')}: {entry.value}" for entry in facts]
                cosines = await self._embedder.embed_passages(texts) @ await self._embedder.embed_query(_WISHES)
                facts = [facts[place] for place in (-cosines).argsort()]
        return facts[:MOST_HINTS]

    async def mark_told(self, item: AgendaItem, today: date) -> bool:
        """True once in the week before the day, and once on it."""
        if not isinstance(item.source, Entry):
            return False
        day = item.starts.date()
        stage = f"{day} {'today' if day == today else 'ahead'}"
        async with self._store.transaction():
            # Rewording a fact gives it a new id, so it goes by that of its first version.
            history = await self._store.logbook.history(*item.source.place)
            name = f"{KEPT}occasion.{min((each.id for each in history), default=0)}"
            if not history or await self._store.state.get(name) == stage:
                return False
            await self._store.state.set(name, stage)
        return True


def _is_own_birthday(entry: Entry) -> bool:
    return not (entry.subject or entry.about) and entry.key in _OWN_BIRTHDAY


def _tells_of_death(entry: Entry) -> bool:
    """Whether the key says so, or the value begins by saying so, as in `status: deceased`."""
    return bool(_DEATH_IN_KEY.search(entry.key.replace("_", " ")) or _DEATH_AS_VALUE.match(entry.value or ""))


def _is_delicate(entry: Entry) -> bool:
    """Whether the fact is a reason not to bring up its subject at all."""
    return _tells_of_death(entry) or (is_name(entry) and entry.mention in (Mention.RELEVANT, Mention.MUTED))


def _is_hint(entry: Entry) -> bool:
    is_delicate = entry.sensitive or entry.secret or entry.unlabelled
    return not (is_delicate or entry.yearly or is_name(entry) or entry.author is Author.CARD)
