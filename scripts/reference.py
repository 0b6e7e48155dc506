"""`make docs`: writes the parts of the manual that the code knows best.

A page marks such a part with `<!-- generated: NAME -->` and `<!-- end -->`. A setting is described by the
docstring under its field, and a command by its help.
"""

import ast
import inspect
import itertools
import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple, get_args, get_origin

import click
import msgspec

from edgeagent.cli import main
from edgeagent.config.schema import Config, StationConfig
from edgeagent.readings import QUANTITIES

DOCS = Path(__file__).parents[1] / "docs"

_PART = re.compile(r"(<!-- generated: (\S+) -->\n).*?(<!-- end -->)", re.DOTALL)
_FAMILIES = {"--broker": "broker", "--timezone": "file"}
"""The name of each group of options that always come together, by one option of the group."""


class _Option(NamedTuple):
    flag: str
    usage: str
    text: str


def refreshed(page: str) -> str:
    """The page with each generated part written again."""
    parts = {"commands": _commands(), "quantities": _quantities(), "settings": _settings(Config)}
    parts |= {key: _settings(table) for key, table in tables().items()}
    return _PART.sub(lambda match: f"{match[1]}{parts[match[2]]}\n{match[3]}", page)


def tables() -> dict[str, type[msgspec.Struct]]:
    """The config's tables, by key."""
    return {
        field.name: kind
        for field in msgspec.structs.fields(Config)
        for kind in (field.type, *get_args(field.type))
        if isinstance(kind, type) and issubclass(kind, msgspec.Struct)
    }


def _table(header: Sequence[str], rows: Iterable[Iterable[str]]) -> str:
    lines = (header, ["---"] * len(header), *rows)
    return "\n".join(f"| {' | '.join(cells)} |".replace("  ", " ") for cells in lines)


def _code(names: Iterable[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def _quantities() -> str:
    alike = defaultdict(list)
    for name, quantity in QUANTITIES.items():
        alike[quantity.unit].append(f"`{name}` ({quantity.lowest:,} to {quantity.highest:,})")
    return "\n".join(f"- {unit}: {', '.join(names)}" for unit, names in alike.items())


def _settings(table: type[msgspec.Struct]) -> str:
    meanings, rows, overriding = _field_docstrings(table), [], []
    for field in sorted(msgspec.structs.fields(table), key=lambda field: _inherited(table, field.name)):
        if table is Config and field.name in tables():
            continue
        if table is StationConfig and field.name in Config.__struct_fields__:
            overriding.append(field.name)
        elif field.name in meanings:
            rows.append(
                (f"`{field.encode_name}`", _default(field), meanings[field.name] + _choices(field.type))
            )
        else:
            raise ValueError(f"{table.__name__}.{field.name} needs a docstring under it, for the manual")
    if overriding:
        rows.append((_code(overriding), "", "These override the top-level settings for this station."))
    return _table(("key", "default", "meaning"), rows)


def _inherited(table: type, name: str) -> bool:
    return name not in inspect.get_annotations(table)


def _field_docstrings(table: type) -> dict[str, str]:
    found = {}
    for owner in table.__mro__:
        if owner.__module__.startswith("edgeagent"):
            [definition] = ast.parse(inspect.getsource(owner)).body
            for pair in itertools.pairwise(ast.iter_child_nodes(definition)):
                match pair:
                    case ast.AnnAssign(ast.Name(name)), ast.Expr(ast.Constant(str(text))):
                        found[name] = " ".join(text.split())
    return found


def _default(field: msgspec.structs.FieldInfo) -> str:
    value = field.default
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return f"`{json.dumps(value)}`" if isinstance(value, str | int | float) else ""


def _choices(annotation: Any) -> str:
    literals = [kind for kind in (annotation, *get_args(annotation)) if get_origin(kind) is Literal]
    return f" The choices are {_code(get_args(literals[0]))}." if literals else ""


def _commands() -> str:
    """An option that several commands share is described once, after them all."""
    commands = dict(_below(click.Context(main, info_name="edgeagent")))
    takers = defaultdict(list)
    for name, context in commands.items():
        for option in _options(context):
            takers[option].append(name)
    families = {_FAMILIES[option.flag]: names for option, names in takers.items() if option.flag in _FAMILIES}
    family_of = {
        option: title for title in families for option in takers if takers[option] == families[title]
    }
    shared = [option for option, names in takers.items() if len(names) > 1 and option not in family_of]

    sections = []
    for name, context in commands.items():
        usage = " ".join([name, *context.command.collect_usage_pieces(context)[1:]])
        takes = [f"[{title} options](#{title}-options)" for title in families if name in families[title]]
        takes += [f"`{option.flag}`" for option in shared if name in takers[option]]
        sections.append(f"### `{usage}`")
        sections += _paragraphs(context.command.help or "")
        sections.append(_list(option for option in takers if takers[option] == [name]))
        if takes:
            sections.append(f"Shared options: {', '.join(takes)}.")
    for title in families:
        sections.append(f"## {title.capitalize()} options")
        sections.append(_list(option for option in family_of if family_of[option] == title))
    return "\n\n".join(filter(None, [*sections, "## Other shared options", _list(shared)]))


def _paragraphs(text: str) -> Iterator[str]:
    """A paragraph that click is told not to wrap is an example command."""
    for paragraph in inspect.cleandoc(text).split("\n\n"):
        yield f"`{paragraph[1:].strip()}`" if paragraph.startswith("\b") else paragraph


def _below(context: click.Context) -> Iterator[tuple[str, click.Context]]:
    group = context.command
    if isinstance(group, click.Group):
        for name in group.list_commands(context):
            if command := group.get_command(context, name):
                inner = click.Context(command, context, info_name=name)
                yield inner.command_path.removeprefix("edgeagent "), inner
                yield from _below(inner)


def _options(context: click.Context) -> Iterator[_Option]:
    for parameter in context.command.params:
        if isinstance(parameter, click.Option) and (record := parameter.get_help_record(context)):
            extra = parameter.get_help_extra(context)
            text = parameter.help or ""
            text += f" Default: {extra['default']}." if "default" in extra else ""
            text += " Required." if parameter.required else ""
            yield _Option(parameter.opts[-1], record[0], text)


def _list(options: Iterable[_Option]) -> str:
    return "\n".join(f"- `{option.usage}`: {option.text}" for option in options)


if __name__ == "__main__":
    for path in DOCS.glob("*.md"):
        path.write_text(refreshed(path.read_text(encoding="utf-8")), encoding="utf-8")
