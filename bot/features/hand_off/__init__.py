"""Passing a client to a person, and back."""

from bot.chat.feature import ButtonHandler, Command, Feature, JobHandler, RunsIn, Who
from bot.features.hand_off.relay import intercept, write_first
from bot.features.hand_off.timer import HAND_OFF, expire, resume
from bot.features.hand_off.tools import NotifyOwner
from bot.locales import N_

FEATURE = Feature(
    commands=[
        Command(
            "write",
            write_first,
            N_("Write to a client as yourself"),
            Who.BOT_ADMIN,
            is_listed=lambda services: services.settings.hand_off,
        )
    ],
    buttons=[ButtonHandler("resume", resume, Who.BOT_ADMIN)],
    tools=[NotifyOwner],
    jobs=[JobHandler(HAND_OFF, expire, RunsIn.TELEGRAM)],
    intercept=intercept,
)
