"""The template engine that the report and the status page share."""

import jinja2

from edgeagent.words import wording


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
    engine.filters.update(
        amount=wording.amount,
        exact=wording.exact,
        chance=wording.chance,
        percent=wording.percent,
        ratio=wording.ratio,
        words=wording.words,
        category=wording.category,
        ink=wording.ink,
        duration=wording.duration,
        local_time=wording.local_time,
        versus_persistence=wording.versus_persistence,
    )
    return engine
