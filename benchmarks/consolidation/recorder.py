"""A model whose replies are kept in a folder, so that a run can resume, or be replayed after a change to the guards."""

import hashlib
import json
from dataclasses import dataclass, field
from pathlib import Path

from memory.consolidation.prompt import CHECK
from memory.protocols import ModelRequest
from memory.text.tokens import count_tokens


class UnansweredError(Exception):
    """Names the file that holds a request, and the one that should hold its reply."""


@dataclass
class Recorder:
    folder: Path
    by_file: bool = False  # write each request to a file, for a model that has no API here
    is_small: bool = False  # it gets the prompt of a small model, which asks for no events
    replies: list[str] = field(default_factory=list)  # but those to second looks
    calls: int = 0
    tokens: int = 0

    async def complete(self, request: ModelRequest) -> str:
        is_check = request.system == CHECK
        name = f"check-{hashlib.sha256(request.user.encode()).hexdigest()[:8]}" if is_check else len(self.replies) + 1
        saved = self.folder / f"{name}.txt"
        if not saved.exists():
            self.folder.mkdir(parents=True, exist_ok=True)
            if self.by_file:
                asked = saved.with_suffix(".request")
                parts = f"SYSTEM\n{request.system}\n\nUSER\n{request.user}\n\nSCHEMA\n{json.dumps(request.schema)}\n"
                asked.write_text(parts, encoding="utf-8")
                raise UnansweredError(f"Answer {asked} in {saved}")
            saved.write_text(await _ask_memory_model(request), encoding="utf-8")
        saved.with_suffix(".request").unlink(missing_ok=True)
        reply = saved.read_text(encoding="utf-8")
        self.replies += [] if is_check else [reply]
        self.calls += 1
        self.tokens += count_tokens(request.system + request.user + reply)
        return reply


async def _ask_memory_model(request: ModelRequest) -> str:
    from bot.llm.fallback import BackgroundModel, Models
    from bot.settings import Settings

    async def free(_: object) -> None:
        pass

    models = Models(Settings())
    await models.load()
    return await BackgroundModel(models.memory, free).complete(request)
