"""The manual's links, and its text that must follow something else."""

import re
import unittest

import functions_doc
import options_doc
from manual import PAGES, Page
from project import BUILD, DFFT, SOURCE, scratch_folder

REMEDY = f"run: cmake --build {BUILD} --target update_reference"


def broken_links(page):
    prose = re.sub(r"`[^`\n]*`", "", page.prose)
    for link in re.findall(r"\]\((?!\w+:)([^)\s]+)", prose):
        file, _, anchor = link.partition("#")
        target = page.path.parent / file if file else page.path
        if not target.exists() or (anchor and anchor not in Page(target).anchors):
            yield f"{page.path.name}: {link}"


class Links(unittest.TestCase):
    maxDiff = None

    def test_all_resolve(self):
        self.assertEqual([link for page in PAGES for link in broken_links(page)], [])

    def test_broken_ones_are_found(self):
        path = scratch_folder(self.addCleanup) / "a.md"
        path.write_text(
            "# As `scipy.fft`\n```sh\n# comment\n```\n"
            "[good](a.md#as-scipyfft) [no file](b.md) [no\nheading](#comment)\n"
        )
        self.assertEqual(list(broken_links(Page(path))), ["a.md: b.md", "a.md: #comment"])


class Reference(unittest.TestCase):
    maxDiff = None

    def setUp(self):
        self.page = functions_doc.PAGE.read_text()
        self.headers = "".join(path.read_text() for path in SOURCE.glob("include/dfft/*.h"))

    def test_it_is_generated_from_the_headers(self):
        self.assertEqual(self.page, functions_doc.current_page(), REMEDY)

    def test_it_has_the_functions_of_the_headers_and_no_others(self):
        declared = re.findall(r"^(?:DFFT_API|static) .*?(dfft_\w+)\(", self.headers, re.MULTILINE)
        self.assertCountEqual(re.findall(r"^- `(\w+)\(", self.page, re.MULTILINE), declared)

    def test_it_has_every_key_of_a_query(self):
        comments = re.findall(r"/\*.*?\*/", self.headers, re.DOTALL)
        about_queries = "".join(text for text in comments if re.search("by name|_query", text))
        keys = set(re.findall(r'"(\w+)"', about_queries))
        self.assertIn("flops", keys)
        self.assertEqual(keys - set(re.findall(r"`(\w+)`", self.page)), set())


class Options(unittest.TestCase):
    maxDiff = None

    def test_the_table_is_the_librarys(self):
        self.assertEqual(options_doc.PAGE.read_text(), options_doc.current_page(DFFT), REMEDY)
