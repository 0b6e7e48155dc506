"""Headless Chromium, and what every page must get right in it."""

from contextlib import contextmanager

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import sync_playwright

from tests.mosquitto import PATIENCE, program

SMALL_PHONE, PHONE, DESKTOP = 320, 360, 1200

_WCAG = {
    "runOnly": ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa", "wcag22aa"],
    "resultTypes": ["violations"],
    "preload": False,
}

_CUT_OFF_OR_OVERLAPPING = """() => {
  const faults = document.documentElement.scrollWidth > innerWidth ? ["the page scrolls sideways"] : [];
  for (const heading of document.querySelectorAll("h1, h2, h3, th, dt")) {
    const texts = document.createTreeWalker(heading, NodeFilter.SHOW_TEXT), range = new Range();
    while (texts.nextNode()) {
      for (const word of texts.currentNode.data.matchAll(/(?<![\\w])\\p{Script=Latin}{2,20}(?![\\w])/gu)) {
        range.setStart(texts.currentNode, word.index);
        range.setEnd(texts.currentNode, word.index + word[0].length);
        if (range.getClientRects().length > 1) faults.push(`${word} breaks across lines`);
      }
    }
  }
  for (const figure of document.querySelectorAll("figure")) {
    const card = figure.closest(".card").getBoundingClientRect();
    const labels = [...figure.querySelectorAll("text")]
      .map(text => [text.textContent, text.getBoundingClientRect()]).filter(([, box]) => box.width);
    labels.forEach(([text, box], index) => {
      if (box.left < card.left || box.right > card.right) faults.push(`${text} leaves its card`);
      if (box.height < 11) faults.push(`${text} is too small to read`);
      for (const [other, to] of labels.slice(index + 1))
        if (box.left < to.right && to.left < box.right && box.top < to.bottom && to.top < box.bottom)
          faults.push(`${text} overlaps ${other}`);
    });
  }
  return faults;
}"""


@contextmanager
def browser():
    with sync_playwright() as playwright:
        opened = playwright.chromium.launch(
            executable_path=program("chromium"), args=["--disable-gpu", "--disable-quic"]
        )
        yield opened
        opened.close()


@contextmanager
def new_tab(opened, **options):
    """On leaving, nothing may have raised in it, broken its security policy, or left the machine."""
    tab, errors, requests = opened.new_page(**options), [], []
    tab.set_default_timeout(PATIENCE * 1000)
    tab.on("pageerror", lambda error: errors.append(error))
    tab.on("console", lambda line: "Content Security Policy" in line.text and errors.append(line.text))
    tab.on("request", lambda request: requests.append(request.url))
    yield tab
    tab.close()
    assert not errors
    assert [url for url in requests if not url.startswith(("http://127.0.0.1:", "file:", "data:"))] == []


@contextmanager
def chromium():
    """A tab in a browser of its own."""
    with browser() as opened, new_tab(opened) as tab:
        yield tab


def accessibility_faults(tab):
    """What axe-core finds against WCAG 2.2 AA, on a phone in light and on a desktop in dark."""
    faults = []
    tab.evaluate(Axe().axe_script)
    for width, scheme in ((PHONE, "light"), (DESKTOP, "dark")):
        tab.set_viewport_size({"width": width, "height": 700})
        tab.emulate_media(color_scheme=scheme)
        for rule in tab.evaluate("options => axe.run(options).then(found => found.violations)", _WCAG):
            faults += [f"{scheme}: {rule['id']}: {node['html'][:150]}" for node in rule["nodes"]]
    return faults


def layout_faults(tab):
    """What is cut off, overlaps or is too small, on a phone or on a desktop."""
    faults = []
    for width in (SMALL_PHONE, PHONE, DESKTOP):
        tab.set_viewport_size({"width": width, "height": 700})
        faults += [f"at {width}: {fault}" for fault in tab.evaluate(_CUT_OFF_OR_OVERLAPPING)]
    return faults
