"""Settings from a TOML file and from flags. Whatever is wrong is named in one line."""

import argparse
import dataclasses
import difflib
import os
import re
import tomllib
import unicodedata
from collections.abc import Iterable
from pathlib import Path
from typing import Any, TypeVar

import webencodings

from crawler.base.errors import UserError
from crawler.base.settings import Config, CrawlSettings, RevisitSettings

T = TypeVar("T")
MAX_CONFIG_BYTES = 2**20
_PATHS = {"state_dir", "pages", "checkpoints", "dir", "ca_file", "cert_file", "key_file"}
_HOMES = {
    field.name: home
    for home, kind in (("in [revisit]", RevisitSettings), ("in [crawl]", CrawlSettings), ("at the top", Config))
    for field in dataclasses.fields(kind)
}


def load(path: Path | str) -> Config:
    """Read a configuration file. Relative paths in it start from its folder."""
    try:
        with open(path, "rb") as file:
            content = file.read(MAX_CONFIG_BYTES + 1)
        if len(content) > MAX_CONFIG_BYTES:
            raise ValueError("larger than 1 MiB")
        table = _parse(webencodings.decode(content, "utf-8", errors="strict")[0])
        return _build(Config, table, "", Path(path).absolute().parent)
    except OSError as error:
        raise UserError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise UserError(f"{path} is not UTF-8 text; save it as UTF-8") from None
    except (ValueError, RecursionError) as error:
        raise UserError(f"{path}: {error}") from None


def _parse(text: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        place = re.search(r"line (\d+), column (\d+)", str(error))
        odd = text.split("\n")[int(place[1]) - 1][int(place[2]) - 1 :][:1] if place else ""
        if odd.isascii() and odd != "\r":
            raise
        # A no-break space or a curly quote from a word processor looks right on the screen.
        raise ValueError(f"{error}: found {unicodedata.name(odd, ascii(odd)).lower()}") from None


def nearest(word: str, known: Iterable[str]) -> str:
    """A hint to end an error with."""
    close = difflib.get_close_matches(word.lower(), list(known), 1, 0)
    return f"; the nearest is {close[0]}" if close else ""


def _build(kind: type[T], table: object, prefix: str, folder: Path) -> T:
    if not isinstance(table, dict):
        raise ValueError(f"{prefix[:-1]} must be a table, as in [{prefix[:-1]}]")
    fields = {field.name: field for field in dataclasses.fields(kind)}  # type: ignore[arg-type]
    values: dict[str, Any] = {}
    for key, value in table.items():
        if key not in fields:
            hint = f"; {key} belongs {_HOMES[key]}" if key in _HOMES else nearest(key, fields)
            raise ValueError(f"unknown key {prefix}{key}{hint}")
        about, name = fields[key].metadata, prefix + key
        if "section" in about:
            values[key] = _build(about["section"], value, f"{name}.", folder)
        elif "sections" in about:
            if not isinstance(value, dict):
                raise ValueError(f"{name} must hold named tables, as in [{name}.NAME]")
            values[key] = {
                _read(fields[key], title, name): _build(about["sections"], inner, f"{name}.{title}.", folder)
                for title, inner in value.items()
            }
        else:
            values[key] = _read(fields[key], value, name)
            if key in _PATHS and value and not value.startswith("s3://"):
                values[key] = str(folder / os.path.expanduser(value))
    for key, field in fields.items():
        if key not in values and field.default is field.default_factory is dataclasses.MISSING:
            raise ValueError(f"{prefix}{key} is missing")
    return kind(**values)


def _read(field: dataclasses.Field[Any], value: object, name: str) -> Any:
    try:
        return field.metadata["read"](value)
    except ValueError as error:
        shown = "" if field.metadata.get("secret") else f" {value!r}"
        raise ValueError(f"bad value{shown} for {name}: {error}") from None


def flag(key: str) -> str:
    return "--" + key.replace("_", "-")


def add_flags(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("settings (also keys of [crawl] in --config, with underscores)")
    for field in dataclasses.fields(CrawlSettings):
        help = field.metadata["help"].replace("%", "%%")
        if field.default not in (None, "", ()):
            help += f" (default: {str(field.default).lower()})"
        if isinstance(field.default, bool):
            group.add_argument(flag(field.name), action=argparse.BooleanOptionalAction, help=help)
        else:
            action = "append" if field.default == () else "store"
            group.add_argument(flag(field.name), action=action, metavar=field.metadata["metavar"], help=help)


def given(flags: argparse.Namespace) -> dict[str, Any]:
    """The settings among the flags. "none" lifts a limit."""
    try:
        return {
            field.name: None if value == "none" and field.default is None else _read(field, value, flag(field.name))
            for field in dataclasses.fields(CrawlSettings)
            if (value := getattr(flags, field.name)) is not None
        }
    except ValueError as error:
        raise UserError(str(error)) from None


def with_flags(config: Config, flags: argparse.Namespace) -> Config:
    return dataclasses.replace(config, crawl=dataclasses.replace(config.crawl, **given(flags)))
