"""The `orbweave` command. A command's module has `configure(parser)` and `run(args) -> exit status`."""

import argparse
import importlib
import os
import sys
from typing import NoReturn

from crawler.base.errors import explain
from crawler.base.text import printable

COMMANDS = {
    "demo": "crawl a built-in web with three dispatchers, then report their locality",
    "crawl": "crawl from this machine into a folder; run it again to resume",
    "pages": "list, read, verify, remove and export what was fetched",
    "locality": "report from dispatchers' logs how many links stayed local",
    "init": "write a cluster's configuration, certificates and systemd units",
    "general": "run a cluster's general dispatcher",
    "dispatcher": "run a regional dispatcher",
    "spider": "run a spider pool",
    "status": "show a running cluster or crawl",
    "seed": "add seeds to a running cluster or crawl",
    "block": "stop fetching from a domain",
}


class Parser(argparse.ArgumentParser):
    """Reports a mistake in one line."""

    def error(self, message: str) -> NoReturn:
        unknown = message.partition("unrecognized arguments: ")[2]
        if unknown.startswith("-"):
            from crawler.base.config import nearest

            word = unknown.split()[0].partition("=")[0]
            message = f"unknown flag {word}{nearest(word, self._option_string_actions)}"
        self.exit(2, f"{self.prog}: {printable(message)}\n")


def _overview() -> Parser:
    from crawler.base.settings import VERSION

    parser = Parser(prog="orbweave", description="A distributed, polite web crawler that archives to WARC.")
    parser.add_argument("--version", action="version", version=f"orbweave {VERSION}")
    commands = parser.add_subparsers(metavar="COMMAND")
    for name, help in COMMANDS.items():
        commands.add_parser(name, help=help)
    return parser


def _dispatch(words: list[str]) -> int:
    if not words or words[0] not in COMMANDS:
        _overview().parse_args(words or ["--help"])
        return 2
    command = importlib.import_module(f"dispatcher.cli.{words[0]}")
    parser = Parser(prog=f"orbweave {words[0]}", description=COMMANDS[words[0]].capitalize() + ".", allow_abbrev=False)
    command.configure(parser)
    # argparse cannot mix flags among positional arguments when there are subcommands.
    parse = parser.parse_args if parser._subparsers else parser.parse_intermixed_args
    status: int = command.run(parse(words[1:]))
    return status


def main() -> int:
    try:
        status = _dispatch(sys.argv[1:])
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except KeyboardInterrupt:
        return 130
    except Exception as error:
        if (line := explain(error)) is None:
            raise
        print(f"orbweave: {printable(line)}", file=sys.stderr)
        return 1
    return status
