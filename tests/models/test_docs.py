import doctest
from pathlib import Path

from edgeagent import models
from edgeagent.models import comparison

PAGE = Path(__file__).parents[2] / "docs/models.md"


def test_the_examples_run():
    # A blank line ends an example's output, as the fence does for a reader.
    text = PAGE.read_text(encoding="utf-8").replace("```", "")
    examples = doctest.DocTestParser().get_doctest(text, {}, PAGE.name, str(PAGE), 0)
    failed, attempted = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(examples)
    assert attempted
    assert not failed


def test_every_public_name_and_setting_is_listed():
    text = PAGE.read_text(encoding="utf-8")
    for module in (models, comparison):
        for name in module.__all__:
            assert f"`{name}" in text
            if hasattr(kind := getattr(module, name), "get_params"):
                assert all(f"`{setting}`" in text for setting in kind.__dataclass_fields__)
