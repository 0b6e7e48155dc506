"""The language that sentences come out in. It is English, except inside a `speaking` block.

Each further language is one gettext catalogue in `locales/`. `make catalogues` collects what they must hold:
the literal arguments of `tr`, `trn` and `N_`, in the code and in the templates.
"""

import io
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from gettext import GNUTranslations, NullTranslations
from pathlib import Path

LOCALES = Path(__file__).with_name("locales")
LANGUAGES = ("en", *sorted(path.stem for path in LOCALES.glob("*.po")))

_spoken = ContextVar("language", default="en")
_owners = "en"


def use_language(code: str) -> None:
    """Make this the owner's language, for the whole process."""
    global _owners
    _owners = code


@contextmanager
def speaking(code: str | None = None) -> Iterator[None]:
    """Translate into this language, or else into the owner's. Other threads are not affected."""
    token = _spoken.set(code or _owners)
    try:
        yield
    finally:
        _spoken.reset(token)


def spoken() -> str:
    return _spoken.get()


def first_known(tags: Iterable[str]) -> str | None:
    """The first language that there is a catalogue for, among tags such as `de-AT`."""
    codes = (tag.strip().lower().partition("-")[0] for tag in tags)
    return next((code for code in codes if code in LANGUAGES), None)


@cache
def _catalogue(code: str) -> NullTranslations:
    if code == "en":
        return NullTranslations()
    import polib

    return GNUTranslations(io.BytesIO(polib.pofile(str(LOCALES / f"{code}.po")).to_binary()))


def N_(text: str) -> str:
    """Mark a text for the catalogues, which `tr` is given later."""
    return text


def tr(text: str, /, **values: object) -> str:
    """A text in the spoken language, with any values in its placeholders."""
    translated = _catalogue(_spoken.get()).gettext(text) if text else ""
    return translated.format_map(values) if values else translated


def trn(one: str, many: str, count: int, /, **values: object) -> str:
    """The form that goes with a count, which takes the place of `{count}`."""
    return _catalogue(_spoken.get()).ngettext(one, many, count).format(count=number(f"{count:,}"), **values)


def number(english: str) -> str:
    """A written number, with the spoken language's marks for thousands and decimals."""
    return english.translate(_marks(_spoken.get()))


@cache
def _marks(code: str) -> dict[int, int]:
    sample = _catalogue(code).gettext(N_("1,234.5"))
    return str.maketrans(",.", sample[1] + sample[5])


def joined(sentences: Iterable[str]) -> str:
    """Sentences in a row. Not every script puts a space between them."""
    text = ""
    for sentence in filter(None, sentences):
        text = tr("{before} {after}", before=text, after=sentence) if text else sentence
    return text
