import re

import pytest

from edgeagent.sources.sensors.decoder import DEFAULT_TOPICS
from scripts import reference
from tests.manual.pages import PAGES, ROOT, prose, spans

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def links(page):
    """The file and anchor of each link within the project."""
    targets = (target.partition("#") for target in re.findall(r"\]\((?!https?:)([^)]+)\)", prose(page)))
    return [((page.parent / path).resolve() if path else page, anchor) for path, _, anchor in targets]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each_page
def test_links_lead_somewhere(page):
    broken = [(path, at) for path, at in links(page) if not path.exists() or (at and at not in anchors(path))]
    assert not broken


def test_the_readme_links_every_page():
    readme, *others = PAGES
    assert set(others) <= {path for path, _ in links(readme)}


@each_page
def test_the_modules_named_exist(page):
    named = [span for span in spans(page) if re.fullmatch(r"[\w/]+\.py", span)]
    roots = (ROOT, ROOT / "edgeagent")
    assert [path for path in named if not any((root / path).exists() for root in roots)] == []


def test_the_architecture_names_every_room():
    rooms = {f"{path.parent.name}/" for path in (ROOT / "edgeagent").glob("*/__init__.py")}
    assert rooms <= set(spans(ROOT / "docs/architecture.md"))


@each_page
def test_the_generated_parts_are_up_to_date(page):
    text = page.read_text(encoding="utf-8")
    assert text == reference.refreshed(text), "run `make docs`"


def test_every_table_of_settings_has_its_part():
    text = (ROOT / "docs/configuration.md").read_text(encoding="utf-8")
    assert set(re.findall(r"generated: (\S+)", text)) == {"settings", *reference.tables()}


def test_the_topics_listed_are_subscribed_to():
    listed = {span for span in spans(ROOT / "docs/messages.md") if re.fullmatch(r"\S*/[+#]\S*", span)}
    assert listed
    assert listed <= set(DEFAULT_TOPICS)
