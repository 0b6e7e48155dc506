"""The template engine that the report and the status page share."""

import jinja2
from markupsafe import Markup, escape

from edgeagent.words import language, wording


def _translated(text: str, /, **values: object) -> Markup:
    """A catalogue holds no markup. A template passes that as a value, and other values are escaped."""
    return escape(language.tr(text)).format(**values)


def environment(*packages: str) -> jinja2.Environment:
    """Templates from the `templates` folders of these packages and this one. Every value is escaped."""
    folders = [jinja2.PackageLoader(package) for package in (*packages, "edgeagent.words")]
    engine = jinja2.Environment(
        loader=jinja2.ChoiceLoader(folders),
        autoescape=True,
        auto_reload=False,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    engine.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    engine.globals.update(tr=_translated, trn=language.trn, spoken=language.spoken)
    engine.filters.update(
        plain=wording.plain,
        tenths=wording.tenths,
        pollutant=wording.pollutant,
        full_time=wording.full_time,
        amount=wording.amount,
        exact=wording.exact,
        chance=wording.chance,
        percent=wording.percent,
        ratio=wording.ratio,
        category=wording.category,
        ink=wording.ink,
        duration=wording.duration,
        local_time=wording.local_time,
        versus_persistence=wording.versus_persistence,
    )
    return engine
