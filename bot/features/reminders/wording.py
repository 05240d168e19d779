"""When a reminder comes, as a person reads it, and as the model does."""

from collections.abc import Sequence
from datetime import tzinfo

from bot.chat.formatting import shorten
from bot.features.reminders.repeats import rule_in_words
from bot.locales import _, day, day_and_time
from memory import Memory, Reminder, count_tokens, rule_parts

LISTED_CHARS = 120
MOST_TIMES = 2000  # an end that is further off is not looked for


async def when(memory: Memory, reminder: Reminder, zone: tzinfo) -> str:
    following = day_and_time(reminder.next_time or memory.clock(), zone)
    if not (reminder.rule and reminder.due):
        return following
    parts = rule_parts(reminder.rule)
    rule = rule_in_words(parts, reminder.first)
    if "COUNT" in parts or "UNTIL" in parts:
        later = await memory.reminders.times(reminder, reminder.due, MOST_TIMES)
        if len(later) < MOST_TIMES:
            rule = _("{rule}, until {day}").format(rule=rule, day=day([reminder.due, *later][-1], zone))
    return _("{rule}; next on {time}").format(rule=rule, time=following)


def for_the_model(reminders: Sequence[Reminder], zone: tzinfo, tokens: int) -> str:
    """List the first reminders that fit, a line each. They stand by id, so that the text seldom changes."""
    lines = {}
    for each in reminders:
        facts = [f"{each.next_time.astimezone(zone):%a %Y-%m-%d %H:%M}"] if each.next_time else []
        if each.rule:
            facts.append(each.rule)
        if each.compose:
            facts.append("compose")
        line = f"#{each.id} {shorten(each.text, LISTED_CHARS)} ({', '.join(facts)})"
        if (tokens := tokens - count_tokens(line) - 1) < 0:
            break
        lines[each.id] = line
    listed = [lines[number] for number in sorted(lines)]
    if left := len(reminders) - len(lines):
        listed.append(f"…and {left} more in /reminders")
    return "\n".join(listed)
