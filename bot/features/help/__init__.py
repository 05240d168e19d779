"""`/start` and `/help`."""

from bot.chat.context import Chat
from bot.chat.dispatch import refusal
from bot.chat.feature import ButtonHandler, Command, Feature
from bot.locales import N_, _, ngettext
from bot.screen import Button
from bot.settings import Settings


async def start(chat: Chat, _arguments: str) -> None:
    parts = [_greeting(chat.services.settings)]
    if not chat.services.settings.greeting:  # with a greeting of its own the bot has a job, and that says what it is
        parts.append(_examples(chat))
    parts.append(f"{_privacy(chat)}\n{_('/help lists all that I can do.')}")
    await chat.say("\n\n".join(parts))


async def show_help(chat: Chat, _arguments: str) -> None:
    commands = [
        f"/{command.name}: {_(command.summary)}"
        for command in chat.services.features.commands.values()
        if command.is_listed(chat.services) and not await refusal(chat, command.who)
    ]
    # The commands alone fill a phone's screen.
    await chat.say("\n".join(commands), [Button(_("Things to try"), "examples")])


async def show_examples(chat: Chat, _arguments: str) -> None:
    await chat.say(_examples(chat))


def _greeting(settings: Settings) -> str:
    return settings.greeting or _("Hello! I am an assistant that remembers. Just write to me.")


def _examples(chat: Chat) -> str:
    """List things to try, but only those that work in this set-up."""
    settings = chat.services.settings
    able = chat.services.models.chosen(chat.preferences.model).abilities
    lines = [
        ("💬", True, _("“My sister Maria loves tulips.” Months later: “What should I give Maria?”")),
        ("⏰", able.tools, _("“Remind me on Friday at six to call Mum.”")),
        ("🛒", able.tools, _("“Put milk on the shopping list.”")),
        ("🧮", able.tools, _("“Taxi, 12 euros.” Later: “How much did I spend on taxis this month?”")),
        ("🌐", settings.web_search or (able.tools and settings.search_provider), _("“What is in the news today?”")),
        ("🎤", settings.transcription_model, _("Send a voice message instead of typing.")),
        ("📷", able.vision, _("Send a photo: “What is this plant?”")),
        ("📄", True, _("Send a PDF, Word or Excel file: “When does my lease end?”")),
        ("🔗", settings.read_links, _("Send a link: “Sum this up.”")),
        (
            "📦",
            not chat.in_group,
            _("Used ChatGPT or Claude? Export your chats in its settings, and send me the file."),
        ),
    ]
    return "\n".join([_("Things to try:"), *(f"{icon} {text}" for icon, works, text in lines if works)])


def _privacy(chat: Chat) -> str:
    """Say who reads what. The owner sets the greeting, but cannot leave this out."""
    settings = chat.services.settings
    facts = [
        _(
            "I keep our conversations and what I learn from them on the server of this bot's owner. "
            "The owner can read them, and the AI provider that writes my answers sees your messages."
        )
    ]
    if settings.owner_can_read:
        facts.append(_("My admins can read your profile here in Telegram, and export it."))
    if settings.hand_off:
        facts.append(_("I may pass you to a person. They then see your contact, your profile and your messages."))
    if days := settings.retention_days:
        kept = ngettext("Messages are erased after {count} day.", "Messages are erased after {count} days.", days)
        facts.append(kept.format(count=days))
    if chat.in_group:
        facts.append(_("In a group I keep only what is addressed to me, in a memory that the whole group shares."))
    return "\n\n".join([" ".join(facts), _("/memory shows what I know, and /forget erases it for good.")])


FEATURE = Feature(
    commands=[
        Command("start", start, N_("What I remember, and who can read it"), in_menu=True),
        Command("help", show_help, N_("List all commands"), in_menu=True),
    ],
    buttons=[ButtonHandler("examples", show_examples)],
)
