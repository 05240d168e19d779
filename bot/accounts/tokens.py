"""Secrets that let someone in: invitations and MCP tokens. Only their hashes are stored."""

import hashlib
import secrets
from datetime import timedelta
from typing import Literal

from bot.storage.control import AccessChanged, record_nothing
from bot.storage.sql import Database
from memory import Clock

Purpose = Literal["invitation", "mcp"]


class Tokens:
    def __init__(self, db: Database, clock: Clock, changed: AccessChanged = record_nothing) -> None:
        self._db = db
        self._clock = clock
        self._changed = changed

    async def issue(self, purpose: Purpose, subject: str, lasts: timedelta | None = None) -> str:
        secret = secrets.token_urlsafe(24)
        await self._db.rows(
            "INSERT INTO passes VALUES (:hash, :purpose, :subject, :expires)",
            hash=_hash(secret),
            purpose=purpose,
            subject=subject,
            expires=(self._clock() + lasts).timestamp() if lasts else None,
        )
        await self._changed()
        return secret

    async def subject(self, purpose: Purpose, secret: str, *, use_up: bool = False) -> str | None:
        valid = "FROM passes WHERE hash = :hash AND purpose = :purpose AND (expires IS NULL OR expires > :now)"
        sql = f"DELETE {valid} RETURNING subject" if use_up else f"SELECT subject {valid}"
        found: str | None = await self._db.value(
            sql, hash=_hash(secret), purpose=purpose, now=self._clock().timestamp()
        )
        return found

    async def revoke(self, purpose: Purpose, subject: str) -> int:
        sql = "DELETE FROM passes WHERE purpose = :purpose AND subject = :subject RETURNING 1"
        revoked = await self._db.rows(sql, purpose=purpose, subject=subject)
        await self._changed()
        return len(revoked)


def _hash(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
