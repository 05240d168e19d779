"""`/memory` and `/remember`: seeing what the bot knows, and changing it."""

from bot.chat.feature import ButtonHandler, Command, Feature, InputHandler, Who
from bot.features.memory_screen import browser, edits, home, look_back, page_edits, pages
from bot.locales import N_

FEATURE = Feature(
    commands=[
        Command("memory", home.memory, N_("See and change what I know"), in_menu=True),
        Command("remember", edits.remember, N_("Remember something"), in_menu=True),
    ],
    buttons=[
        ButtonHandler("page", home.home),
        ButtonHandler("me", home.own_topics),
        ButtonHandler("lists", home.lists),
        ButtonHandler("people", pages.people),
        ButtonHandler("projects", pages.projects),
        ButtonHandler("about", pages.page),
        ButtonHandler("lookback", look_back.look_back),
        ButtonHandler("topic", browser.topic),
        ButtonHandler("entry", browser.entry),
        ButtonHandler("search", home.ask_search),
        ButtonHandler("downloads", home.downloads),
        ButtonHandler("json", home.raw),
        ButtonHandler("correct", edits.ask_correction, Who.CHAT_ADMIN),
        ButtonHandler("flag", edits.flag, Who.CHAT_ADMIN),
        ButtonHandler("mention", edits.set_mention, Who.CHAT_ADMIN),
        ButtonHandler("rename", page_edits.ask_name, Who.CHAT_ADMIN),
        ButtonHandler("merge", page_edits.choose_other, Who.CHAT_ADMIN),
        ButtonHandler("mergewith", page_edits.ask_to_merge, Who.CHAT_ADMIN),
        ButtonHandler("merged", page_edits.merge, Who.CHAT_ADMIN),
        ButtonHandler("split", page_edits.start_split, Who.CHAT_ADMIN),
        ButtonHandler("pick", page_edits.pick, Who.CHAT_ADMIN),
        ButtonHandler("move", page_edits.move_one, Who.CHAT_ADMIN),
        ButtonHandler("moveto", page_edits.ask_destination, Who.CHAT_ADMIN),
        ButtonHandler("movetome", page_edits.move_to_own, Who.CHAT_ADMIN),
    ],
    inputs=[
        InputHandler("entry", edits.correct),
        InputHandler(page_edits.RENAME, page_edits.rename),
        InputHandler(page_edits.MOVE, page_edits.move),
    ],
    undo=[edits.RevertEdit],
)
