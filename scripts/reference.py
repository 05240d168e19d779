"""Writes docs/reference.md from the descriptions in the code: `python -m scripts.reference`."""

from collections.abc import Iterator
from enum import Enum
from pathlib import Path

from typer.core import TyperArgument, TyperGroup, TyperOption
from typer.main import get_group

from bot.chat.feature import Who
from bot.cli import build_cli
from bot.features import load_features
from bot.settings import Settings

PAGE = Path(__file__).parents[1] / "docs/reference.md"

TEMPLATE = """\
# Settings and commands

<!-- Written by `python -m scripts.reference`. Edit the descriptions in the code. -->

## Settings

Settings come from the environment, then from `.env` in the working folder. An empty value means the default. Lists are
split by commas or spaces, and `${{X}}` is not expanded. A wrong value stops the command and names the setting.
{settings}

## Telegram commands

`mnemogram chat` has the same commands, and numbers the buttons: `/1` presses the first.

| command | does |
|---|---|
{telegram}

## The command line

`mnemogram` alone sets up on first use, and then runs the bot, or the chat if there is no token. Results go to stdout,
and logs to stderr. A mistake exits 2. All but `migrate` and a whole `restore` work while the bot runs.

`--user` takes a Telegram user's numeric id, or a group's: `--user=-100123`. `--yes` skips the question.

| command | does |
|---|---|
{command_line}
"""

# Each heading stands before the setting that opens its group in `Settings`.
HEADINGS = {
    "telegram_bot_token": "Telegram and access",
    "llm_model": "Models",
    "system_prompt": "The bot's job",
    "timezone": "Memory",
    "data_dir": "The server",
}
AUDIENCES = {
    Who.ANYONE: "",
    Who.CHAT_ADMIN: " In a group, for its admins.",
    Who.PRIVATE_CHAT: " Not in groups.",
    Who.BOT_ADMIN: " For admins.",
}
EXPLAINED_ONCE = {"user", "yes"}  # by the template, for all commands


def row(*cells: str) -> str:
    escaped = [" ".join(cell.split()).replace("|", r"\|") for cell in cells]
    return f"| {' | '.join(escaped)} |"


def shown_default(value: object) -> str:
    if isinstance(value, bool):
        return f"`{str(value).lower()}`"
    if value in (None, (), {}):
        return ""
    return f"`{value}`"


def settings_lines() -> Iterator[str]:
    for name, field in Settings.model_fields.items():
        if name in HEADINGS:
            yield f"\n### {HEADINGS[name]}\n\n| setting | default | meaning |\n|---|---|---|"
        yield row(f"`{name.upper()}`", shown_default(field.default), field.description or "")


def telegram_lines() -> Iterator[str]:
    for command in load_features().commands.values():
        yield row(f"`/{command.name}`", f"{command.summary}.{AUDIENCES[command.who]}")


def spelling(parameter: TyperArgument | TyperOption) -> str:
    """Return the parameter as it is typed, such as `--output OUTPUT`."""
    if isinstance(parameter, TyperArgument):
        return parameter.opts[0].upper()
    if parameter.is_flag:
        return "|".join([parameter.opts[0], *parameter.secondary_opts])
    option = parameter.opts[0]
    if isinstance(parameter.default, Enum):
        return f"{option} {'|'.join(choice.value for choice in type(parameter.default))}"
    return f"{option} {option.removeprefix('--').upper()}"


def command_line_lines(cli: TyperGroup) -> Iterator[str]:
    for name, command in cli.commands.items():
        usage = [name]
        sentences = [command.help or ""]
        for parameter in command.params:
            assert isinstance(parameter, TyperArgument | TyperOption)
            typed = spelling(parameter)
            usage.append(typed if parameter.required else f"[{typed}]")
            if parameter.name not in EXPLAINED_ONCE:
                sentences.append(f"<br>`{typed.split()[0]}`: {parameter.help}")
        yield row(f"`{' '.join(usage)}`", " ".join(sentences))


def render() -> str:
    return TEMPLATE.format(
        settings="\n".join(settings_lines()),
        telegram="\n".join(telegram_lines()),
        command_line="\n".join(command_line_lines(get_group(build_cli()))),
    )


if __name__ == "__main__":
    PAGE.write_text(render(), encoding="utf-8")
