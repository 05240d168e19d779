"""What the user is told when something was not read: the cause, then the cure."""

from bot.locales import _, number
from bot.media import limits
from bot.media.causes import Cause
from memory import InputError


class MediaError(InputError):
    """Its message is in the current language, and holds nothing from the file or the address."""

    def __init__(self, cause: Cause) -> None:
        super().__init__(_sentences()[cause])
        self.cause = cause


def _sentences() -> dict[Cause, str]:
    return {
        Cause.EMPTY: _("This file is empty. Check it and send it again."),
        Cause.TOO_LARGE: _("This file is larger than {limit} MB. Send a smaller one, or send it in parts.").format(
            limit=limits.FILE_BYTES // limits.MB
        ),
        Cause.UNSUPPORTED: _("I can't read this kind of file. Save it as PDF, DOCX, XLSX, HTML, CSV or plain text."),
        Cause.BROKEN: _("This file is damaged or incomplete. Save it again and send the new copy."),
        Cause.TOO_SLOW: _("Reading this took too long, so I stopped. Send a smaller part of it."),
        Cause.TOO_HEAVY: _("Reading this takes more memory than I have. Send a smaller or simpler version."),
        Cause.NOT_INSTALLED: _("A library that reads such files is missing. The bot's owner should reinstall the bot."),
        Cause.NO_TEXT: _("I found no text in this. If it holds pictures, send them as photos."),
        Cause.SCANNED: _(
            "This PDF is a scan: it holds pictures of pages, not text. "
            "Send the pages as photos, or run text recognition (OCR) on it first."
        ),
        Cause.ENCRYPTED: _("This file is protected by a password. Send a copy without one."),
        Cause.TOO_MANY_PAGES: _("This PDF has too many pages (the limit is {limit}). Send it in parts.").format(
            limit=number(limits.PDF_PAGES)
        ),
        Cause.TOO_MUCH_TEXT: _(
            "This document is too long for me. I read up to {characters} characters, in up to {sections} sections. "
            "Send it in parts."
        ).format(characters=number(limits.TEXT_CHARACTERS), sections=number(limits.SECTIONS)),
        Cause.TOO_LARGE_UNPACKED: _(
            "This file unpacks to more than {limit} MB. Save it as PDF, or send it in parts."
        ).format(limit=limits.UNPACKED_BYTES // limits.MB),
        Cause.NOT_A_CALENDAR: _("This is not a calendar. Look for its iCal address, which often ends in .ics."),
        Cause.TOO_MANY_EVENTS: _(
            "This calendar has more than {limit} events, counting repeats. Export a part of it."
        ).format(limit=number(limits.CALENDAR_TIMES)),
        Cause.NOT_AN_IMAGE: _("I can't open this as a picture. Send it as a photo, or as a JPEG or PNG file."),
        Cause.TOO_MANY_PIXELS: _("This picture is larger than {limit} MP. Send it as a photo, not as a file.").format(
            limit=limits.PIXELS // 1_000_000
        ),
        Cause.NO_SOUND: _("I found no sound track in this. Send a voice message, or an MP3 or M4A file."),
        Cause.TOO_LONG: _("This recording is longer than {limit} min. Send it in parts.").format(
            limit=limits.AUDIO_SECONDS // 60
        ),
        Cause.NO_WHISPER: _(
            "Speech recognition is not installed, so please type your message. "
            "The bot's owner can add it with: {command}"
        ).format(command='pip install ".[whisper]"'),
        Cause.NO_WHISPER_MODEL: _(
            "The speech model could not be loaded, so please type your message. "
            "The bot's owner should check TRANSCRIPTION_MODEL and the server's connection to Hugging Face."
        ),
        Cause.BAD_ADDRESS: _("This link does not lead to a web address. I open only http and https links."),
        Cause.NOT_PUBLIC: _(
            "This link leads to a private address, which I don't open. "
            "Send the page as a file, or ask the bot's owner to add the host to LINK_HOSTS."
        ),
        Cause.UNREACHABLE: _("I could not reach this site. Check the link, or try again later."),
        Cause.BAD_CERTIFICATE: _("I could not connect to this site securely. Paste the page's text instead."),
        Cause.NOT_FOUND: _("The site says that this page does not exist. Check the link."),
        Cause.SITE_FAILED: _("The site answered with an error. Try again later, or paste the page's text."),
        Cause.NEEDS_LOGIN: _("This page needs a login, or is closed to bots. Paste its text, or send it as a PDF."),
        Cause.NEEDS_JAVASCRIPT: _(
            "This page needs JavaScript, which I can't run. Paste its text, or send it as a PDF."
        ),
        Cause.NOT_A_PAGE: _(
            "This link leads to neither a page nor a document. Send a picture or a recording directly."
        ),
        Cause.PAGE_TOO_LARGE: _("This page is larger than {limit} MB. Paste the part that matters.").format(
            limit=limits.LINK_BYTES // limits.MB
        ),
        Cause.PAGE_TOO_SLOW: _("This page did not finish loading in {limit} s. Try again, or paste its text.").format(
            limit=limits.LINK_SECONDS
        ),
        Cause.TOO_MANY_REDIRECTS: _("This link keeps redirecting. Open it in a browser and send the final address."),
    }
