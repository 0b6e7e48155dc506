"""Prints what an installation offers without a broker, one fact a line. Its own Python runs this file."""

import contextlib
import importlib
import inspect
import io
import json
import os
import re
import runpy
import sys
from pathlib import Path

TABLES = (
    *("", "[model]", "[home_assistant]", "[limits]", "[weather]", "[web]"),
    *("[stations.NAME]", "[windows.NAME]", "[[mapping]]"),
)
CHOICES = (
    ("", "clock"),
    ("", "aqi_scale"),
    ("", "sensitivity"),
    ("[model]", "name"),
    ("[weather]", "source"),
)


def keys(where, value):
    """Every key in a JSON value, after the path that leads to it."""
    if isinstance(value, dict):
        for key, inner in value.items():
            yield f"{where}.`{key}`"
            yield from keys(f"{where}.{key}", inner)
    elif isinstance(value, list):
        for inner in value:
            yield from keys(f"{where}[]", inner)


def columns(text):
    """The header of a CSV."""
    return ",".join(f"`{name}`" for name in text.splitlines()[0].split(","))


def edgeagent(*words, given="", status=0):
    """`python -m edgeagent`, without the cost of a process. Returns its output, or its error if it fails."""
    sys.argv, sys.stdin = ["edgeagent", *words], io.TextIOWrapper(io.BytesIO(given.encode()))
    out, errors = io.TextIOWrapper(io.BytesIO(), "utf-8"), io.StringIO()
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(errors):
        try:
            runpy.run_module("edgeagent", run_name="__main__")
        except SystemExit as end:
            assert (end.code or 0) == status, errors.getvalue()
    out.seek(0)
    return errors.getvalue() if status else out.read()


def flags(*command):
    options, _, commands = edgeagent(*command, "--help").partition("\nOptions:")[2].partition("\nCommands:")
    name = " ".join(["flag edgeagent", *(f"`{word}`" for word in command)])
    for names, value in re.findall(r"^  ((?:-\w, )?--[\w-]+)( \S+)?", options, re.M):
        for flag in names.split(", "):
            yield f"{name} `{flag}`{' VALUE' * bool(value)}"
            if value.startswith(" ["):
                yield from (f"{name} `{flag}` `{choice}`" for choice in value.strip(" []").split("|"))
    for inner in re.findall(r"^  (\w[\w-]*)", commands, re.M):
        yield from flags(*command, inner)


def settings():
    """The answer to a wrong key or value lists the right ones."""

    def refusal(table, line):
        Path("wrong.toml").write_text(f"{table}\n{line}")
        return edgeagent("decode", "--config", "wrong.toml", status=2)

    for table in TABLES:
        for key in refusal(table, "zzzz = 1").partition("the keys here are ")[2].strip().split(", "):
            yield " ".join(filter(None, ["setting", table, f"`{key}`"]))
    for table, key in CHOICES:
        for value in re.findall(r'"([\w-]+)"', refusal(table, f'{key} = "?"')):
            yield " ".join(filter(None, ["setting", table, f"`{key}` = `{value}`"]))


def variables():
    """Those that it looks up while it reads its settings."""
    asked, kind = set(), type(os.environ)
    look_up = kind.__getitem__
    kind.__getitem__ = lambda self, name: asked.add(name) or look_up(self, name)
    try:
        edgeagent("decode")
    finally:
        kind.__getitem__ = look_up
    return (f"variable `{name}`" for name in asked if name.startswith(("EDGEAGENT_", "STATE_")))


def printed(history):
    message = json.dumps({"topic": "sensors/porch/air", "payload": '{"pm25": 5, "humidity": 200}'})
    yield from keys("json decode ", json.loads(edgeagent("decode", given=message)))
    figures = edgeagent("backtest", history, "--json", "--forecasts", "forecasts.csv")
    yield from keys("json backtest ", json.loads(figures))
    yield "csv forecasts " + columns(Path("forecasts.csv").read_text())
    yield "csv convert " + columns(edgeagent("convert", history))


def exported(history):
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    Path("weather.csv").write_text(Path(history).read_text().replace("pm25", "wind_speed"))
    for model in ("blend", "ff-obls", "blend --horizons 48 --weather weather.csv --weather-inputs"):
        edgeagent("export", "--from", history, "--model", *model.split(), "--out", "model.onnx")
        session = onnxruntime.InferenceSession("model.onnx")
        # All in one fact, since a further input would break a caller.
        inputs = (f"`{one.name}` {one.type} of rank {len(one.shape)}" for one in session.get_inputs())
        yield f"onnx {model} inputs: {', '.join(inputs)}"
        for place, one in enumerate(session.get_outputs()):
            yield f"onnx {model} output {place}: `{one.name}` {one.type} {one.shape}"
        yield from (f"onnx {model} metadata `{key}`" for key in session.get_modelmeta().custom_metadata_map)


def signature(name, function):
    parameters = [p for p in inspect.signature(function).parameters.values() if p.name != "self"]
    required = [p.name for p in parameters if p.default is p.empty and "VAR" not in p.kind.name]
    yield f"python {name} requires {len(required)}"
    for place, p in enumerate(parameters):
        default = "" if p.default is p.empty else f"={p.default!r}"
        if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD):
            yield f"python {name} argument {place}: `{p.name}`"
        if p.kind in (p.KEYWORD_ONLY, p.POSITIONAL_OR_KEYWORD):
            yield f"python {name} keyword `{p.name}`{default}"


def python():
    package, models, comparison = (
        importlib.import_module(f"edgeagent{inner}") for inner in ("", ".models", ".models.comparison")
    )
    public = {f"`{name}`": getattr(package, name) for name in package.__all__}
    public |= {f"models.`{name}`": getattr(models, name) for name in models.__all__}
    for name, value in vars(comparison).items():
        if name[0] != "_" and getattr(value, "__module__", "") == comparison.__name__:
            public[f"models.comparison.`{name}`"] = value
    for name, value in public.items():
        if inspect.isclass(value) and issubclass(value, Exception):
            yield from (f"python {name} is a {base.__name__}" for base in value.__mro__[1:-2])
            continue
        yield from signature(name, value)
        for member in dir(value) if inspect.isclass(value) else ():
            if inspect.isfunction(inner := getattr(value, member)) and member[0] != "_":
                yield from signature(f"{name}.`{member}`", inner)
            elif member[0] != "_":
                yield f"python {name}.`{member}`"


if __name__ == "__main__":
    history = sys.argv[1]
    os.chdir(Path(history).parent)
    facts = [*flags(), *settings(), *variables(), *printed(history), *exported(history), *python()]
    print(*facts, sep="\n")
