"""`make catalogues`: brings each language's catalogue into step with the sentences in the code.

A sentence that is new gets an empty translation, and one that is gone is deleted. With a language's code as
its argument, it starts that catalogue.
"""

import ast
import sys
from collections.abc import Iterator
from pathlib import Path

import jinja2
import polib
from jinja2.ext import extract_from_ast

from edgeagent.words.language import LOCALES

_PACKAGE = LOCALES.parents[1]
_MARKS = {"tr": 1, "N_": 1, "trn": 2}
"""The functions whose first arguments are sentences, and how many."""


def sentences() -> dict[tuple[str, ...], str]:
    """Each sentence, or its singular and plural, with the first file that has it."""
    found: dict[tuple[str, ...], str] = {}
    for path in sorted(
        [*_PACKAGE.rglob("*.py"), *_PACKAGE.rglob("*.html")], key=lambda p: "words" not in p.parts
    ):
        for function, arguments in _calls(path):
            forms = tuple(one for one in arguments[: _MARKS[function]] if isinstance(one, str))
            if forms:
                found.setdefault(forms, path.relative_to(_PACKAGE).as_posix())
    return dict(sorted(found.items(), key=lambda entry: ("words" not in entry[1], entry[1])))


def _calls(path: Path) -> Iterator[tuple[str, list[object]]]:
    """In the order of the lines. An argument that is no literal is None."""
    text = path.read_text(encoding="utf-8")
    if path.suffix == ".html":
        for _, function, strings in extract_from_ast(jinja2.Environment().parse(text), list(_MARKS)):
            yield function, list(strings) if isinstance(strings, tuple) else [strings]
        return
    calls = (node for node in ast.walk(ast.parse(text)) if isinstance(node, ast.Call))
    for call in sorted(calls, key=lambda call: (call.lineno, call.col_offset)):
        if isinstance(call.func, ast.Name) and call.func.id in _MARKS:
            yield call.func.id, [one.value if isinstance(one, ast.Constant) else None for one in call.args]


def refreshed(old: polib.POFile, wanted: dict[tuple[str, ...], str]) -> polib.POFile:
    new, known = polib.POFile(wrapwidth=0), {(entry.msgid, entry.msgid_plural): entry for entry in old}
    new.header, new.metadata = old.header, old.metadata
    for (one, *many), file in wanted.items():
        blank = polib.POEntry(
            msgid=one, msgid_plural="".join(many), msgstr_plural={0: "", 1: ""} if many else {}
        )
        entry = known.get((one, "".join(many)), blank)
        entry.occurrences = [(file, "")]
        new.append(entry)
    return new


def _started(code: str) -> polib.POFile:
    catalogue = polib.POFile()
    catalogue.metadata = {
        "Language": code,
        "Content-Type": "text/plain; charset=UTF-8",
        "Plural-Forms": "nplurals=2; plural=(n != 1);",
    }
    return catalogue


if __name__ == "__main__":
    old = {code: _started(code) for code in sys.argv[1:]}
    old |= {path.stem: polib.pofile(str(path)) for path in LOCALES.glob("*.po")}
    wanted = sentences()
    for code, catalogue in old.items():
        refreshed(catalogue, wanted).save(str(LOCALES / f"{code}.po"))
