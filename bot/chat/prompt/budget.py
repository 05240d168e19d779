"""Divides a request's budget among the system message, recent turns and recall."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, tzinfo

from bot.chat.prompt.instructions import SystemPrompt, framed, rules
from bot.llm.messages import Abilities, ToolSpec
from memory import Entry, Profile, Role, Turn, clip, count_tokens, fence, fit_profile

MESSAGE_TOKENS = 6  # a message's role and separators
NOTE_TOKENS = 70  # the clock and a warning
MEMORY_SHARE = 0.55  # of what the rules and tools leave, at most, for the profile and recall together
USUAL_SHARE = 0.63  # of the cap: what the recent turns and recall usually fill. Recall gives way, as no cache holds it
LEAST_RECALL = 700  # but not below this, which holds nearly all that a question needs of a consolidated memory
USUAL_TURNS = 30  # the window passes the usual share to hold so many, so that long replies do not empty it
SUMMARY_SHARE = 0.1
TOOLS_SHARE = 1 / 3  # of the cap; on a smaller budget the model gets no tools
BRIEF_BELOW = 1200  # tokens of cap, under which the rules are cut to a line
KEPT_SHARE = 0.5  # of the window after an eviction: a block leaves at once, so the prefix stays put for a while
CROWDING_TOKENS = 1500  # a longer turn that also takes half the window goes past the cap, not over the conversation
WARNING_SHARE = 0.7


@dataclass(frozen=True, slots=True, kw_only=True)
class Materials:
    system: SystemPrompt
    entries: Sequence[Entry]
    summary: str
    turns: Sequence[Turn]  # oldest first, ending with those being answered
    whole: frozenset[int]  # the turns that may go past the cap
    tools: tuple[ToolSpec, ...]
    document_start: Sequence[Turn] = ()  # the first pages of one that was just sent
    zone: tzinfo
    now: datetime  # in that zone
    context_tokens: int
    profile_tokens: int
    recall_tokens: int


@dataclass(frozen=True, slots=True)
class Line:
    turn: Turn
    text: str
    tokens: int


@dataclass(frozen=True, slots=True, kw_only=True)
class Layout:
    system: str
    fixed_tokens: int  # the system message, the tools and the note
    tools: tuple[ToolSpec, ...]
    profile: Profile
    lines: tuple[Line, ...]
    document_start: str
    pages: tuple[int, ...]  # those that `document_start` shows
    recall_tokens: int
    most_recall: int  # what would fit beside the turns that stay whole
    limit: int  # the cap, and whatever goes whole past it
    window_start: int | None  # set if older turns had to leave
    filling: bool


def lay_out(materials: Materials, abilities: Abilities) -> Layout:
    """Give room in this order: rules and tools, profile and summary, recall, a new document, and recent turns."""
    cap = min(materials.context_tokens, abilities.window)
    tools = materials.tools if abilities.tools else ()
    tool_tokens = sum(tool.tokens for tool in tools)
    if tool_tokens > cap * TOOLS_SHARE:
        tools, tool_tokens = (), 0
    names = [tool.name for tool in tools]
    rules_text = rules(materials.system, names, search=abilities.search, brief=cap < BRIEF_BELOW)
    fixed = count_tokens(rules_text) + MESSAGE_TOKENS + tool_tokens + NOTE_TOKENS

    free = max(0, cap - fixed)
    scale = min(1, MEMORY_SHARE * free / max(1, materials.profile_tokens + materials.recall_tokens))
    profile = fit_profile(materials.entries, int(materials.profile_tokens * scale), materials.now, dated=True)
    summary = clip(materials.summary, int(free * SUMMARY_SHARE))
    profile_and_summary = "".join(
        f"\n\n{fence(text, tag)}"
        for text, tag in ((profile.json if profile.entries else "", "profile"), (summary, "summary"))
        if text
    )
    fixed += count_tokens(profile_and_summary)

    recall = max(0, min(materials.recall_tokens, int(MEMORY_SHARE * free) - count_tokens(profile.json)))
    pages = materials.document_start
    document_start = clip("\n".join(f"[{page.speaker}] {page.text}" for page in pages), (cap - fixed - recall) // 2)
    room = cap - fixed - recall - count_tokens(document_start)
    lines = _lines(materials.turns, materials.zone)
    longest_turn = min(room, max(room // 2, CROWDING_TOKENS))
    past_cap = sum(line.tokens for line in lines if line.turn.id in materials.whole and line.tokens > longest_turn)
    usual = int(cap * USUAL_SHARE) - fixed
    usual_turns_tokens = USUAL_TURNS * sum(line.tokens for line in lines) // len(lines)
    window = min(room, max(usual - LEAST_RECALL, usual_turns_tokens))
    kept, start = _evict(lines, materials.whole, window + past_cap, int(window * (1 - KEPT_SHARE)))
    used = sum(line.tokens for line in kept) - past_cap
    wanted_recall = min(recall, max(LEAST_RECALL, usual - used))
    limit = min(abilities.window, cap + past_cap)
    whole_tokens = sum(line.tokens for line in kept if line.turn.id in materials.whole)
    return Layout(
        system=rules_text + profile_and_summary,
        fixed_tokens=fixed,
        tools=tools,
        profile=profile,
        lines=tuple(kept),
        document_start=document_start,
        pages=tuple(page.id for page in pages if f"[{page.speaker}]" in document_start),
        recall_tokens=max(0, min(wanted_recall, recall + room - used)),
        most_recall=limit - fixed - count_tokens(document_start) - whole_tokens,
        limit=limit,
        window_start=start,
        filling=used >= window * WARNING_SHARE,
    )


def with_tools(layout: Layout, more: Sequence[ToolSpec]) -> Layout:
    """Add tools in the middle of an answer. The request makes room for them as it does for results."""
    new = [spec for spec in more if spec not in layout.tools] if layout.tools else []
    return replace(layout, tools=(*layout.tools, *new), fixed_tokens=layout.fixed_tokens + sum(s.tokens for s in new))


def _lines(turns: Sequence[Turn], zone: tzinfo) -> list[Line]:
    lines, several_sittings = [], turns[0].sitting != turns[-1].sitting
    for before, turn in zip([None, *turns], turns, strict=False):
        opens = several_sittings and turn.role is Role.USER and (not before or before.sitting != turn.sitting)
        text = framed(turn, zone, stamped=opens)
        lines.append(Line(turn, text, (turn.tokens if text == turn.text else count_tokens(text)) + MESSAGE_TOKENS))
    return lines


def _evict(lines: list[Line], whole: frozenset[int], room: int, block: int) -> tuple[list[Line], int | None]:
    used = sum(line.tokens for line in lines)
    if used <= room:
        return lines, None
    start = None
    for line in lines:
        if used <= room - block and line.turn.role is Role.USER:
            break
        if line.turn.id not in whole:
            used -= line.tokens
            start = line.turn.id + 1
    return [line for line in lines if line.turn.id >= (start or 0) or line.turn.id in whole], start
