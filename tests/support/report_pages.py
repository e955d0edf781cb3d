"""Reading a report without a browser."""

import html
import json
import re


def data_of(page):
    return json.loads(re.search(r'type="application/json">(.*?)</script>', page)[1])


def section(page, name):
    return re.search(rf'<section id="{name}">(.*?)</section>', page, re.S)[1]


def words(markup):
    return " ".join(html.unescape(re.sub("<.*?>", " ", markup)).split())


def cells(markup):
    """The rows of all its tables, headings included."""
    rows = re.findall("<tr>(.*?)</tr>", markup, re.S)
    return [list(map(words, re.findall("<t[hd].*?>(.*?)</t[hd]>", row, re.S))) for row in rows]


def sentences(data, node, heading):
    """Those of a node's details under "split", "gaps" or "rivals", with their lists open."""
    texts = [text if isinstance(text, str) else "".join(text[:3]) for text in data["texts"]]
    return ["".join(texts[part] for part in parts) for parts in data["nodes"][node][heading]]
