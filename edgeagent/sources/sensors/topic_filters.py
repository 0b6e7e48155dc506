"""MQTT's topic filters."""

import re

_LEVEL = r"(?:[^/+#\x00-\x1f]*|\+)"
_FILTER = re.compile(rf"(?:{_LEVEL}/)*(?:{_LEVEL}|#)")


def is_filter(text: str) -> bool:
    return 0 < len(text) <= 1024 and bool(_FILTER.fullmatch(text))


def pattern(topic_filter: str) -> re.Pattern[str]:
    """For the whole of a topic, with a group for each wildcard."""
    text = re.escape(topic_filter).replace(r"\+", "([^/]*)")
    return re.compile(text.replace(r"/\#", "(?:/(.*))?").replace(r"\#", "(.*)"), re.DOTALL)
