"""The parts of the reference that are drawn from the code. Each public function yields lines of Markdown."""

import json
import re
from html import escape
from typing import get_args, get_origin

from pydantic import BaseModel
from pydicom.uid import UID
from pynetdicom import PYNETDICOM_IMPLEMENTATION_UID, PYNETDICOM_IMPLEMENTATION_VERSION
from typer.main import get_command

from thermo_pacs.cli.main import app
from thermo_pacs.dicom.limits import TRANSFER_SYNTAXES
from thermo_pacs.ehr import codings
from thermo_pacs.service import listener
from thermo_pacs.service.config import Config
from thermo_pacs.service.config.values import Section

_TYPES = {"string": "text", "integer": "whole number", "number": "number", "boolean": "`true` or `false`"}
_BOUNDS = {"minimum": "from", "exclusiveMinimum": "over", "maximum": "up to"}


def _table(header, rows):
    for row in (header, ["---"] * len(header), *rows):
        yield f"| {' | '.join(row)} |"
    yield ""


def config():
    yield "## Top level\n"
    yield from _keys(Config, "", {})


def _keys(model, path, anchors):
    """A model's keys, and then the tables below it. A model that several keys take is shown once."""
    rows, below, schema = [], [], model.model_json_schema()
    for key, field in model.model_fields.items():
        links = []
        for table, container in _tables(field.annotation):
            inner, tag = f"{path}{key}{'.NAME' if container is dict else ''}", _tag(table)
            if table not in anchors:
                anchors[table] = "-".join(filter(None, (path.partition(".")[0], key, tag)))
                title = f"`[[{inner}]]`" if container is tuple else f"`[{inner}]`"
                title += f', `type = "{tag}"`' if tag else ""
                below.append((f"{'###' if path else '##'} {title} {{ #{anchors[table]} }}\n", table, f"{inner}."))
            links.append(f"[{tag or 'table'}](#{anchors[table]})")
        secret = issubclass(model, Section) and key in model.secrets()
        value = ", ".join(links) or ("[secret](#secrets)" if secret else _value(schema["properties"][key], schema))
        if key == "results":  # each type of destination takes only some kinds
            value = f"list of {_value({'enum': model.takes}, schema)}"
        if key != "type":
            rows.append((f"`{key}`", value, _default(field), field.description or ""))
    yield from _table(("Key", "Value", "Default", "Meaning"), rows)
    for heading, table, inner in below:
        yield heading
        yield from _keys(table, inner, anchors)


def _tag(model):
    field = model.model_fields.get("type")
    return get_args(field.annotation)[0] if field else None


def _tables(annotation, container=None):
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation, container
    for part in get_args(annotation):
        yield from _tables(part, get_origin(annotation) if get_origin(annotation) in (dict, tuple) else container)


def _value(part, schema):
    part = schema["$defs"][part["$ref"].split("/")[-1]] if "$ref" in part else part
    if choices := part.get("enum") or ("const" in part and [part["const"]]):
        return ", ".join(f"`{json.dumps(choice)}`" for choice in choices)
    if options := part.get("anyOf"):
        return " or ".join(dict.fromkeys(_value(each, schema) for each in options if each.get("type") != "null"))
    if part["type"] == "array":
        return f"list of {_value(part.get('items') or part['prefixItems'][0], schema)}"
    if part["type"] == "object":
        return f"table of {_value(part['additionalProperties'], schema)}"
    return " ".join([_TYPES[part["type"]], *(f"{word} {part[key]:g}" for key, word in _BOUNDS.items() if key in part)])


def _default(field):
    if field.is_required():
        return "**required**"
    unset = isinstance(field.default, BaseModel) or field.default in (None, "", (), {})
    return "" if unset else f"`{json.dumps(field.default)}`"


def commands():
    for name, command in get_command(app).commands.items():
        yield from _command(name, command, {})


def _command(name, command, shown):
    """A panel of options that several commands take is shown once."""
    yield f"{'#' * (name.count(' ') + 2)} `{name}`\n\n{command.help or ''}\n"
    panels = {None: []}
    for parameter in command.params:
        usage, text = parameter.get_help_record(command.context_class(command))
        text = re.sub(r" *\[([^\[\]]*)\]$", lambda extra: f" *({escape(extra[1])})*", text)
        panels.setdefault(parameter.rich_help_panel, []).append((f"`{usage}`", text))
    for panel, rows in panels.items():
        first = shown.setdefault((panel, *rows), name)
        if panel and first != name:
            yield f"{panel}: as for [`{first}`](#{first}).\n"
        elif rows:
            yield from _table((panel or "Argument or option", "Meaning"), rows)
    for subname, subcommand in getattr(command, "commands", {}).items():
        yield from _command(f"{name} {subname}", subcommand, shown)


def code_system():
    concepts = json.loads(codings.code_system())["concept"]
    rows = ((f"`{each['code']}`", each["display"], each["definition"]) for each in concepts)
    yield from _table(("Code", "Display", "Definition"), rows)


def implementation():
    yield f"The Implementation Class UID is `{PYNETDICOM_IMPLEMENTATION_UID}`, and the Implementation Version Name"
    yield f"is `{PYNETDICOM_IMPLEMENTATION_VERSION}`."


def accepted_sop_classes():
    in_order = sorted(listener.SOP_CLASSES, key=lambda uid: [*map(int, uid.split("."))])
    yield from _table(("SOP class", "UID"), ((UID(uid).name, f"`{uid}`") for uid in in_order))


def accepted_syntaxes():
    rows = ((uid.name, f"`{uid}`", "yes" if uid in TRANSFER_SYNTAXES else "no") for uid in listener.SYNTAXES)
    yield from _table(("Transfer syntax", "UID", "Analysed"), rows)
