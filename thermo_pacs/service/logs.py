"""One JSON object a line, on standard error, with nothing about any patient."""

import json
import logging
import re
import sys
import threading
import traceback
from datetime import UTC, datetime

_LOGGER = logging.getLogger("thermo_pacs")
# These see only job numbers. Other libraries quote the data that troubles them, so only their place is logged.
_TRUSTED = ("thermo_pacs", "dbos")
_QUOTED = re.compile(r"\(.*\)|(?<!\w)(['\"]).*\1", re.DOTALL)


class _Json(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "event": record.getMessage()
            if record.name.startswith(_TRUSTED)
            else f"{record.name} reported a problem at {record.filename}:{record.lineno}",
            **getattr(record, "fields", {}),
        }
        if record.exc_info and record.exc_info[0]:
            frames = traceback.extract_tb(record.exc_info[2])[-6:]
            line["error"] = record.exc_info[0].__name__
            line["at"] = [f"{frame.filename.rpartition('/')[2]}:{frame.lineno}" for frame in frames]
        return json.dumps(line, default=str)


def set_up(level: str) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_Json())
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.raiseExceptions = False
    logging.captureWarnings(True)
    logging.getLogger("py.warnings").setLevel(logging.WARNING if level == "debug" else logging.ERROR)
    logging.getLogger("dbos").addHandler(logging.NullHandler())  # or DBOS adds one of its own
    _LOGGER.setLevel(level.upper())
    sys.excepthook = lambda *failure: _LOGGER.error("crashed", exc_info=failure)
    threading.excepthook = lambda failure: _LOGGER.error("a thread crashed", exc_info=failure.exc_value)


def announce(event: str, **fields: object) -> None:
    """At any log level."""
    _LOGGER.handle(_LOGGER.makeRecord(_LOGGER.name, logging.INFO, "", 0, event, (), None, extra={"fields": fields}))


def info(event: str, **fields: object) -> None:
    _LOGGER.info(event, extra={"fields": fields})


def warning(event: str, **fields: object) -> None:
    _LOGGER.warning(event, extra={"fields": fields})


def fault(event: str, **fields: object) -> None:
    """The exception being handled: its type and place, without its message."""
    _LOGGER.exception(event, extra={"fields": fields})


def unquoted(reason: str | None) -> str | None:
    """A message about an input, without what it quotes from that input."""
    return reason and _QUOTED.sub("(...)", reason)
