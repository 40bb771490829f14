"""Every option. Its value comes from the command line, else a GROUNDWATCH_* variable, else groundwatch.toml."""

import os
import tomllib
from difflib import get_close_matches
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from pydantic import ValidationError, ValidationInfo, field_validator
from pydantic_core import ErrorDetails
from pydantic_settings import (
    BaseSettings,
    InitSettingsSource,
    PydanticBaseSettingsSource,
    SettingsConfigDict,
    SettingsError,
)

from groundwatch_core.errors import InputError
from groundwatch_core.settings.alerts import AlertSettings
from groundwatch_core.settings.collector import CollectorSettings
from groundwatch_core.settings.console import ConsoleSettings
from groundwatch_core.settings.conversation import ConversationSettings
from groundwatch_core.settings.groundedness import GroundednessSettings
from groundwatch_core.settings.privacy import PrivacySettings
from groundwatch_core.settings.service import ServiceSettings
from groundwatch_core.settings.stream import StreamSettings
from groundwatch_core.settings.traces import TraceSettings

CONFIG_VARIABLE = "GROUNDWATCH_CONFIG"
_MAX_FILE_BYTES = 2**20


class Settings(
    BaseSettings,
    ServiceSettings,
    CollectorSettings,
    StreamSettings,
    TraceSettings,
    PrivacySettings,
    GroundednessSettings,
    ConversationSettings,
    AlertSettings,
    ConsoleSettings,
):
    model_config = SettingsConfigDict(env_prefix="GROUNDWATCH_", env_ignore_empty=True, extra="forbid")

    @property
    def store_file(self) -> Path:
        """Where the store is, unless `database` is set."""
        return self.data / "store.db"

    @property
    def has_store(self) -> bool:
        return self.database is not None or self.store_file.is_file()

    @field_validator("*", mode="before")
    @classmethod
    def _as_typed(cls, value: Any, info: ValidationInfo) -> Any:
        """A choice in any letter case, as on the command line, and `~` where no shell has expanded it."""
        kind = cls.model_fields[str(info.field_name)].annotation
        if isinstance(value, str) and get_origin(kind) is Literal:
            return next((choice for choice in get_args(kind) if choice.lower() == value.strip().lower()), value)
        return os.path.expanduser(value) if isinstance(value, str) and kind in (Path, Path | None) else value

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        return init_settings, env_settings, InitSettingsSource(settings_cls, _read_file(_config_file()))


def _config_file() -> str:
    return os.environ.get(CONFIG_VARIABLE) or "groundwatch.toml"


def _read_file(path: str) -> dict[str, Any]:
    if not os.path.isfile(path):
        return {}
    try:
        if os.path.getsize(path) > _MAX_FILE_BYTES:
            raise InputError(f"{path} is larger than {_MAX_FILE_BYTES // 2**20} MiB")
        return {name.lower(): value for name, value in tomllib.loads(Path(path).read_text("utf-8-sig")).items()}
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML in UTF-8: {error}") from None


def _problem(item: ErrorDetails) -> str:
    name = ".".join(map(str, item["loc"]))
    if item["type"] != "extra_forbidden" or len(item["loc"]) > 1:
        return f"{name}: {item['msg']}"
    if isinstance(item["input"], dict) and item["input"].keys() & Settings.model_fields.keys():
        return f"[{name}] in {_config_file()}: settings stand at the top of the file, under no heading"
    meant = "".join(f" (is it {close}?)" for close in get_close_matches(name, Settings.model_fields, 1))
    return f"{name} in {_config_file()} is not a setting{meant}"


def load_settings(**options: Any) -> Settings:
    """Read the settings. `options` beat every other source, except those that are None."""
    if os.environ.get(CONFIG_VARIABLE) and not os.path.isfile(_config_file()):
        raise InputError(f"{CONFIG_VARIABLE} names {_config_file()}, which is not a file")
    try:
        return Settings(**{name: value for name, value in options.items() if value is not None})
    except ValidationError as error:
        raise InputError(f"bad setting: {'; '.join(map(_problem, error.errors()[:10]))}") from None
    except SettingsError as error:
        raise InputError(f"bad setting: {error}; lists and tables are written as JSON in variables") from None
