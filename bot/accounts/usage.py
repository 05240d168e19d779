"""What was spent, and the limits on it. Days and months are the owner's, in TIMEZONE."""

from dataclasses import dataclass
from datetime import date
from enum import Enum, StrEnum, auto

from bot.llm.client import Charge
from bot.llm.messages import Usage
from bot.metrics import Metrics
from bot.settings import Settings
from bot.storage.sql import Database
from memory import Clock

HOUSE = "#house"  # the account for spending that belongs to no user


class Purpose(StrEnum):
    CHAT = "chat"
    MEMORY = "memory"


class Limit(Enum):
    MINUTE = auto()
    DAY = auto()
    MONTH = auto()


@dataclass(frozen=True, slots=True)
class Spending:
    chat: Usage
    memory: Usage

    @property
    def total(self) -> Usage:
        return Usage(self.chat.tokens + self.memory.tokens, self.chat.cost + self.memory.cost)


class Ledger:
    def __init__(self, db: Database, settings: Settings, clock: Clock, metrics: Metrics) -> None:
        self._db = db
        self._settings = settings
        self._clock = clock
        self._metrics = metrics

    def account(self, memory_id: str, purpose: Purpose) -> Charge:
        async def charge(usage: Usage) -> None:
            self._metrics.tokens.labels(purpose).inc(usage.tokens)
            self._metrics.cost.labels(purpose).inc(usage.cost)
            await self._db.rows(
                """INSERT INTO usage VALUES (:memory_id, :day, :purpose, :tokens, :cost)
                   ON CONFLICT (memory_id, day, purpose)
                   DO UPDATE SET tokens = usage.tokens + :tokens, cost = usage.cost + :cost""",
                memory_id=memory_id,
                day=self._today().isoformat(),
                purpose=purpose,
                tokens=usage.tokens,
                cost=usage.cost,
            )

        return charge

    async def today(self, memory_id: str | None = None) -> Spending:
        return await self._since(self._today(), memory_id)

    async def this_month(self, memory_id: str | None = None) -> Spending:
        return await self._since(self._today().replace(day=1), memory_id)

    async def exhausted(self, memory_id: str) -> Limit | None:
        """The limit that is used up, if any. A call's cost is known only afterwards, so one call can pass it."""
        budget, daily = self._settings.monthly_budget, self._settings.daily_tokens
        if budget and (await self.this_month()).total.cost >= budget:
            return Limit.MONTH
        if daily and (await self.today(memory_id)).total.tokens >= daily:
            return Limit.DAY
        return None

    async def admit(self, memory_id: str) -> Limit | None:
        """Counts one answer, and names the limit that forbids it, if any. Messages answered together count once."""
        if (limit := await self.exhausted(memory_id)) or not self._settings.messages_per_minute:
            return limit
        answers = await self._db.value(
            """INSERT INTO rates VALUES (:memory_id, :now, 1) ON CONFLICT (memory_id) DO UPDATE
               SET answers = CASE WHEN abs(:now - rates.since) >= 60 THEN 1 ELSE rates.answers + 1 END,
                   since = CASE WHEN abs(:now - rates.since) >= 60 THEN :now ELSE rates.since END
               RETURNING answers""",
            memory_id=memory_id,
            now=self._clock().timestamp(),
        )
        return Limit.MINUTE if answers > self._settings.messages_per_minute else None

    def _today(self) -> date:
        return self._clock().astimezone(self._settings.zone).date()

    async def _since(self, day: date, memory_id: str | None) -> Spending:
        """From that day until today. A later day was booked by a clock that was ahead, and blocks nobody."""
        whose = "AND memory_id = :memory_id" if memory_id else ""
        sql = f"""SELECT purpose, sum(tokens), sum(cost) FROM usage
                  WHERE day BETWEEN :day AND :today {whose} GROUP BY purpose"""
        rows = await self._db.rows(sql, day=day.isoformat(), today=self._today().isoformat(), memory_id=memory_id)
        spent = {purpose: Usage(int(tokens), cost) for purpose, tokens, cost in rows}
        return Spending(spent.get(Purpose.CHAT, Usage(0)), spent.get(Purpose.MEMORY, Usage(0)))
