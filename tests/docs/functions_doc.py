"""functions_doc.py: rewrites docs/functions.md, from its first section on, from the C headers."""

import re
import textwrap
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
PAGE = SOURCE / "docs/functions.md"

# A comment that starts a line, or a function's declaration.
ITEM = re.compile(
    r"^/\*(?P<comment>.*?)\*/|^(?:DFFT_API|static) [^(]*?(?P<name>\w+)\((?P<parameters>.*?)\)",
    re.MULTILINE | re.DOTALL,
)
SECTION = re.compile(r" ---- (.*?) ----(.*)", re.DOTALL)


def wrapped(text, indent=""):
    return textwrap.fill(
        text, 112, subsequent_indent=indent, break_long_words=False, break_on_hyphens=False
    )


def paragraphs_of(comment):
    text = re.sub(r"^ \*", "", comment, flags=re.MULTILINE)
    text = re.sub(r'"(\w+)"', r"`\1`", text)
    text = re.sub(r"\b(?:dfft|DFFT)_\w+(?:\(.*?\))?|\b\w+=\w+", r"`\g<0>`", text)
    return [" ".join(part.split()) for part in text.split("\n\n") if part.strip()]


def sections_of(header):
    text = comment = ""
    for item in ITEM.finditer(header):
        if item["name"]:
            names = re.findall(r"(\w+)(?:,|$)", item["parameters"])
            call = f"{item['name']}({', '.join(name for name in names if name != 'void')})"
            text += wrapped(f"- `{call}`{comment}", "  ") + "\n"
            comment = ""
        elif section := SECTION.match(item["comment"]):
            parts = [f"## {section[1]}", *map(wrapped, paragraphs_of(section[2]))]
            text += "\n" + "".join(f"{part}\n\n" for part in parts)
        else:
            comment = ": " + " ".join(paragraphs_of(item["comment"]))
    return text


def current_page():
    main, mpi = ((SOURCE / "include/dfft" / name).read_text() for name in ("dfft.h", "dfft_mpi.h"))
    headers = main[main.index("/* ---- ") :] + "/* ---- In dfft_mpi.h ---- */"
    page = PAGE.read_text()
    return page[: page.index("\n## ")] + sections_of(headers + mpi[mpi.index("#ifndef") :])


if __name__ == "__main__":
    PAGE.write_text(current_page())
