"""Headless Chromium, and what every page must get right in it."""

from contextlib import contextmanager

from playwright.sync_api import sync_playwright

from tests.mosquitto import PATIENCE, program

PHONE, DESKTOP = 360, 1200

_CUT_OFF_OR_OVERLAPPING = """() => {
  const faults = document.documentElement.scrollWidth > innerWidth ? ["the page scrolls sideways"] : [];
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
def chromium():
    """A tab. On leaving, nothing may have raised in it, broken its security policy, or left the machine."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=program("chromium"), args=["--disable-gpu", "--disable-quic"]
        )
        tab, errors, requests = browser.new_page(), [], []
        tab.set_default_timeout(PATIENCE * 1000)
        tab.on("pageerror", errors.append)
        tab.on("console", lambda line: "Content Security Policy" in line.text and errors.append(line.text))
        tab.on("request", lambda request: requests.append(request.url))
        yield tab
        browser.close()
    assert not errors
    assert [url for url in requests if not url.startswith(("http://127.0.0.1:", "file:", "data:"))] == []


def layout_faults(tab):
    """What is cut off, overlaps or is too small, on a phone or on a desktop."""
    faults = []
    for width in (PHONE, DESKTOP):
        tab.set_viewport_size({"width": width, "height": 700})
        faults += [f"at {width}: {fault}" for fault in tab.evaluate(_CUT_OFF_OR_OVERLAPPING)]
    return faults
