"""The features, each in a folder of its own. Their order here is that of /help, of the tools and of the prompt."""

from importlib import import_module

from bot.chat.dispatch import COMMON_BUTTONS
from bot.chat.feature import Feature, Features

FOLDERS = (
    "memory_screen",
    "lists",
    "sharing",
    "memory_tools",
    "notes",
    "knowledge",
    "events",
    "erasure",
    "private",
    "settings",
    "speech",
    "conversation",
    "tables",
    "reminders",
    "calendar",
    "contacts",
    "documents",
    "live_location",
    "web",
    "mcp_tools",
    "export",
    "history_import",
    "admin",
    "hand_off",
    "help",
    "learning",
    "backups",
    "damage",
)


def load_features() -> Features:
    """Collect the value named `FEATURE` from each folder's `__init__.py`."""
    features: list[Feature] = [import_module(f"{__name__}.{folder}").FEATURE for folder in FOLDERS]
    return Features([COMMON_BUTTONS, *features])
