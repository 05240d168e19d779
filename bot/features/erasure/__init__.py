"""`/forget`, and every other way in which something is erased for good."""

from datetime import timedelta

from bot.chat.feature import ButtonHandler, Command, Feature, JobHandler, Periodic, RunsIn, Who
from bot.chat.services import Services
from bot.common.erasure import confirmation
from bot.common.erasure.eraser import REWRITE, Eraser, finish_rewrite
from bot.features.erasure import commands, retention
from bot.locales import N_


async def _clear_disk(services: Services, _alone: bool) -> None:
    await Eraser(services).scrub(None)


FEATURE = Feature(
    commands=[Command("forget", commands.forget, N_("Erase one thing, or everything (I ask first)"), in_menu=True)],
    buttons=[
        ButtonHandler("drop", commands.propose_entry, Who.CHAT_ADMIN),
        ButtonHandler("dropevent", commands.propose_event, Who.CHAT_ADMIN),
        ButtonHandler("remove", commands.propose_document),
        ButtonHandler("unimport", commands.propose_import, Who.PRIVATE_CHAT),
        ButtonHandler(confirmation.CONFIRM, commands.confirm),
        ButtonHandler(confirmation.KEEP, commands.decline),
    ],
    tools=[commands.Forget],
    jobs=[
        JobHandler(REWRITE, finish_rewrite),
        JobHandler(retention.RETENTION, retention.expire_turns),
        JobHandler(confirmation.SUGGESTION, confirmation.pass_on_suggestion, RunsIn.TELEGRAM),
    ],
    periodic=[Periodic(retention.schedule_for_everyone, timedelta(hours=1))],
    on_start=_clear_disk,
)
