"""What a crawl's folder remembers of its last run, in state/crawl.json. No secret is written there."""

import contextlib
import dataclasses
import json
import os
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from crawler.base.config import flag
from crawler.base.disk import write_whole
from crawler.base.errors import UserError
from crawler.base.settings import Config, CrawlSettings
from crawler.base.text import printable

_FILE = "state/crawl.json"
_BUDGETS = ("max_pages", "max_bytes", "max_time")


@dataclass(frozen=True, slots=True)
class Run:
    folder: str
    dispatchers: int
    sockets: str
    opened: list[tuple[str, int]]
    settings: dict[str, Any]
    flags: list[str]  # the settings that came from the command line

    def inherited(self, file: Config | None, has_proxy: bool) -> Config:
        """The settings for a command without seeds: the last run's or, over a file's, those that were flags."""
        if not file and self.settings.get("origins"):  # going on without a login or a proxy would do harm
            raise UserError("the last run had credentials, which are not stored; give its --config again")
        if (
            self.settings.get("proxy")
            and not has_proxy
            and not (file and (file.crawl.proxy or "proxy" not in self.flags))
        ):
            raise UserError("the last run had a proxy, which is not stored; give its --proxy or --config again")
        kept = {field.name for field in dataclasses.fields(CrawlSettings) if field.repr}.difference(_BUDGETS)
        kept &= set(self.flags if file else self.settings)
        values: dict[str, Any] = {key: _frozen(self.settings[key]) for key in kept}
        file = file or Config()
        return dataclasses.replace(file, crawl=dataclasses.replace(file.crawl, **values))


def _frozen(value: object) -> object:
    return tuple(value) if isinstance(value, list) else value


def without_secrets(config: Config) -> dict[str, Any]:
    """The settings as JSON holds them."""
    values = {key: list(v) if isinstance(v, tuple) else v for key, v in dataclasses.asdict(config.crawl).items()}
    ca_file = config.crawl.ca_file and os.path.abspath(config.crawl.ca_file)
    return values | {"proxy": config.crawl.proxy and "set", "ca_file": ca_file, "origins": sorted(config.origins)}


def last(out: Path) -> Run | None:
    try:
        saved = json.loads((out / _FILE).read_bytes())
        opened = [(host, port) for host, port in saved["opened"]]
        return Run(saved["folder"], saved["dispatchers"], saved["sockets"], opened, saved["settings"], saved["flags"])
    except (FileNotFoundError, NotADirectoryError):
        return None
    except (ValueError, KeyError, TypeError):
        raise UserError(f"{out / _FILE} is damaged, or from a newer release") from None


def record(out: Path, before: Run | None, now: Run) -> None:
    """Say which settings differ from the last run's, and keep these. The caller holds the folder."""
    if before:
        for key, value in now.settings.items():
            if (old := before.settings.get(key, value)) != value and key not in _BUDGETS:
                name = "[origins]" if key == "origins" else flag(key)
                print(printable(f"Changed: {name} {_shown(old)} -> {_shown(value)}"), file=sys.stderr)
        # Left by a run that was killed; but those named in a copy of a folder may be in use.
        for socket in Path(before.sockets).glob("*.sock") if before.folder == now.folder else ():
            with contextlib.suppress(OSError):
                socket.unlink()
                socket.parent.rmdir()
    write_whole(out / _FILE, json.dumps(dataclasses.asdict(now), indent=1).encode())


def _shown(value: object) -> str:
    if isinstance(value, list):
        value = ", ".join(value)
    return "unset" if value in (None, "") else value if isinstance(value, str) else json.dumps(value).removesuffix(".0")
