"""Every limit on what people send. docs/limits.md lists them for owners."""

MB = 1024 * 1024

FILE_BYTES = 50 * MB  # Telegram's own servers hand a bot at most 20 MB
UNPACKED_BYTES = 200 * MB  # of a DOCX, which is a ZIP archive
PDF_PAGES = 2_000
PDF_TABLE_SECONDS = 40  # spent on finding tables; later pages are read as plain text
TEXT_CHARACTERS = 5_000_000  # War and Peace has about 3,200,000
SECTIONS = 20_000
PAGE_BYTES = 4_000  # of UTF-8 in one stored page; a token is at least one byte, and about four in English

CALENDAR_TIMES = 200_000  # in one calendar, counting each repeat
CALENDAR_FILE_YEARS = 5  # for which repeats are worked out
CALENDAR_FEED_YEARS = 2  # the span moves on as the feed is refreshed
CONTACT_PAGES = 100  # from one file

PIXELS = 210_000_000  # the largest phone cameras have 200 million
IMAGE_SIDE = 1_568  # hosted models scale a larger picture down themselves

AUDIO_SECONDS = 60 * 60
SAMPLE_RATE = 16_000  # what Whisper hears

LINKS_PER_MESSAGE = 3
LINK_CHARACTERS = 4_096
LINK_BYTES = 20 * MB  # after decompression
LINK_REDIRECTS = 5
LINK_SECONDS = 20  # for the whole download, redirects included
LINK_PARSE_SECONDS = 45  # an answer waits for it

PARSE_SECONDS = 120
PARSE_BYTES = 1024 * MB
PARSERS_AT_ONCE = 2  # of each kind, so that a photo never waits for a book

WHISPER_START_SECONDS = 15 * 60  # the first run downloads the model
WHISPER_SLOWDOWN = 5  # seconds allowed for each second of sound
WHISPERS_AT_ONCE = 1
