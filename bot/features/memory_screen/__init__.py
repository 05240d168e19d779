"""`/memory` and `/remember`: seeing what the bot knows, and changing it."""

from bot.chat.feature import ButtonHandler, Command, Feature, InputHandler, Who
from bot.features.memory_screen import browser, edits
from bot.locales import N_

FEATURE = Feature(
    commands=[
        Command("memory", browser.memory, N_("See and change what I know about you"), in_menu=True),
        Command("remember", edits.remember, N_("Tell me something to remember"), in_menu=True),
    ],
    buttons=[
        ButtonHandler("page", browser.page),
        ButtonHandler("topic", browser.topic),
        ButtonHandler("entry", browser.entry),
        ButtonHandler("search", browser.ask_search),
        ButtonHandler("downloads", browser.downloads),
        ButtonHandler("json", browser.raw),
        ButtonHandler("tick", edits.tick_off),
        ButtonHandler("correct", edits.ask_correction, Who.CHAT_ADMIN),
        ButtonHandler("flag", edits.flag, Who.CHAT_ADMIN),
    ],
    inputs=[InputHandler("entry", edits.correct)],
    undo=[edits.RevertEdit],
)
