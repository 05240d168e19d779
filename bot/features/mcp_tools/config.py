"""The file that `MCP_SERVERS` names, in the form that other assistants use too."""

import json
from pathlib import Path
from typing import Annotated, Self

from pydantic import AliasChoices, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from bot.errors import SetupError

ADMINS = "admins"
EVERYONE = "all"

User = Annotated[str, Field(pattern=rf"^(?:{ADMINS}|{EVERYONE}|-?\d+|@\w+)$")]


class ServerConfig(BaseModel):
    """One server. Keys that only other assistants know are ignored."""

    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True)

    command: str = ""
    args: list[str] = Field([], repr=False)
    env: dict[str, str] = Field({}, repr=False)
    cwd: str | None = None
    url: str = Field("", validation_alias=AliasChoices("url", "serverUrl", "httpUrl"), repr=False)
    headers: dict[str, str] = Field({}, repr=False)
    type: str = ""
    disabled: bool = False
    users: Annotated[list[User], BeforeValidator(lambda value: value if isinstance(value, list) else [value])] = [
        ADMINS
    ]
    auto_approve: list[str] = Field([], validation_alias=AliasChoices("autoApprove", "alwaysAllow"))
    disabled_tools: list[str] = Field([], validation_alias="disabledTools")

    @model_validator(mode="after")
    def _has_one_transport(self) -> Self:
        if bool(self.command) == bool(self.url):
            raise ValueError('it needs either "command" or "url"')
        if self.url and not self.url.startswith(("http://", "https://")):
            raise ValueError('"url" must start with http:// or https://')
        return self


def read_config(path: Path) -> tuple[dict[str, ServerConfig], dict[str, str]]:
    """Return the servers that are enabled, and what is wrong with each entry that cannot be used."""
    try:
        content = json.loads(path.read_bytes())
    except OSError as error:
        raise SetupError(f"MCP_SERVERS: cannot read {path}: {error.strerror}.") from None
    except ValueError as error:
        raise SetupError(f"MCP_SERVERS: {path} is not JSON: {error}.") from None
    entries = content.get("mcpServers", content.get("servers")) if isinstance(content, dict) else None
    if not isinstance(entries, dict):
        raise SetupError(f'MCP_SERVERS: {path} must have the form {{"mcpServers": {{"NAME": {{…}}}}}}.')
    servers, faults = {}, {}
    for name, entry in entries.items():
        try:
            servers[name] = ServerConfig.model_validate(entry)
        except ValidationError as error:
            fault = error.errors(include_input=False)[0]  # the input may be a key
            faults[name] = " ".join(["its entry is wrong:", *map(str, fault["loc"]), fault["msg"]])
    return {name: server for name, server in servers.items() if not server.disabled}, faults
