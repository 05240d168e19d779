"""With `SPEECH_MODEL`, an answer comes as a voice note too. `/voice` chooses when."""

import logging
from contextlib import suppress

from bot.accounts.usage import Purpose
from bot.chat.buttons import rows
from bot.chat.context import Chat
from bot.chat.feature import ButtonHandler, Command, Feature, Who
from bot.errors import UsageError
from bot.features.speech.reading import spoken_parts
from bot.llm.failures import ModelError
from bot.llm.speech import speak
from bot.locales import N_, _
from bot.queue.incoming import is_chat
from bot.screen import Button
from memory import Turn

CHOICES = {"in-kind": N_("When I send a voice note"), "always": N_("Always"), "never": N_("Never")}

log = logging.getLogger(__name__)


async def voice(chat: Chat, arguments: str) -> None:
    if not chat.services.settings.speech_model:
        raise UsageError(_("I cannot speak yet. The bot's owner can set SPEECH_MODEL."))
    text = _("When should I answer with a voice note as well?")
    if (choice := "-".join(arguments.lower().split())) in CHOICES:
        await chat.prefer(voice=choice)
        text = f"✅ {_('Saved.')}\n\n{text}"
    buttons = [
        Button(f"✓ {_(label)}" if name == chat.preferences.voice else _(label), f"voice {name}")
        for name, label in CHOICES.items()
    ]
    await chat.say(text, *rows(buttons, 1), in_place=True)


async def answer_aloud(chat: Chat, answer: Turn) -> None:
    """Send the answer as a voice note too, if that is wanted. A failure costs only the sound."""
    model, choice = chat.services.settings.speech_model, chat.preferences.voice
    spoke = any(attachment.kind == "voice" for attachment in chat.incoming.attachments)
    is_wanted = choice == "always" or (choice == "in-kind" and spoke)
    if model and is_wanted and is_chat(chat.memory.id) and not answer.cut:
        with suppress(UsageError):  # the chat takes no voice notes
            await chat.unless_stopped(_send_parts(chat, model, answer))


async def _send_parts(chat: Chat, model: str, answer: Turn) -> None:
    services, settings = chat.services, chat.services.settings
    endpoint, charge = services.models.endpoint(model), services.ledger.account(chat.memory.id, Purpose.CHAT)
    for part in spoken_parts(answer.text):
        if await services.ledger.exhausted(chat.memory.id):
            return
        try:
            sound = await speak(endpoint, settings.speech_voice, part, settings.llm_timeout, charge)
        except ModelError as error:
            log.warning("An answer was not read aloud", exc_info=error)
            return
        if sound.startswith(b"RIFF"):  # Telegram takes no WAV as a voice note
            await chat.screen.send_file("answer.wav", sound)
        else:
            await chat.screen.send_voice(sound)
        await chat.memory.messages.link_all(chat.screen.take_sent(), turn=answer.id)


FEATURE = Feature(
    commands=[
        Command(
            "voice",
            voice,
            N_("Choose when I answer aloud"),
            Who.CHAT_ADMIN,
            is_listed=lambda services: bool(services.settings.speech_model),
        )
    ],
    buttons=[ButtonHandler("voice", voice, Who.CHAT_ADMIN)],
    after_answer=answer_aloud,
)
