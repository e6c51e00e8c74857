"""The C++ and Fortran bindings have every function and constant of dfft.h."""

import re
import shutil
import unittest

from project import SOURCE, output_of, scratch_folder

HEADER = re.sub(r"/\*.*?\*/", "", (SOURCE / "include/dfft/dfft.h").read_text(), flags=re.DOTALL)
FUNCTIONS = dict(re.findall(r"DFFT_API [^;(]*?(dfft_\w+)\((.*?)\);", HEADER, re.DOTALL))
CONSTANTS = dict(re.findall(r"#define (DFFT_\w+) \(?(-?\d+)\)?", HEADER))
POINTER_TYPES = re.findall(r"typedef (?:struct \w+\* |\w+ \(\*)(\w+)", HEADER)
FORTRAN = SOURCE / "capi/fortran"


def words_in(paths, comment):
    text = "".join(path.read_text() for path in paths)
    return set(re.findall(r"\w+", re.sub(f"{comment}.*", "", text)))


def passing(parameters):
    """How each parameter of a C prototype is passed."""
    kinds = []
    for parameter in parameters.split(","):
        words = parameter.split()
        if words in ([], ["void"]):
            continue
        if "*" in parameter or words[0] in POINTER_TYPES:
            kinds.append("pointer")
        else:
            kinds.append({"double": "double", "int64_t": 64, "long": 64}.get(words[0], 32))
    return kinds


class Coverage(unittest.TestCase):
    def test_the_header_was_understood(self):
        self.assertEqual(len(FUNCTIONS), HEADER.count("\nDFFT_API "))
        self.assertEqual(CONSTANTS["DFFT_FORWARD"], "-1")

    def test_cxx_uses_everything(self):
        used = words_in((SOURCE / "include/dfft/cxx").glob("*.hpp"), "//")
        self.assertEqual({*FUNCTIONS, *CONSTANTS} - used, set())

    def test_fortran_has_every_constant(self):
        text = (FORTRAN / "dfft_constants.f90").read_text()
        self.assertEqual(dict(re.findall(r"(DFFT_\w+) = (-?\d+)", text)), CONSTANTS)

    def test_fortran_wraps_every_function(self):
        wrappers = [path for path in FORTRAN.glob("*.f90") if not path.match("dfft_c_*")]
        used = words_in(wrappers, "!")
        self.assertEqual([name for name in FUNCTIONS if f"c_{name[5:]}" not in used], [])

    @unittest.skipUnless(shutil.which("gfortran"), "needs gfortran")
    def test_fortran_passes_arguments_as_c_takes_them(self):
        flags = ["-fc-prototypes", "-fsyntax-only", "-J", scratch_folder(self.addCleanup)]
        text = output_of("gfortran", *flags, *FORTRAN.glob("dfft_c_*.f90"))
        text = text.replace("int (*callback)()", "void *callback")
        found = dict(re.findall(r"(dfft_\w+) \((.*?)\);", text))
        self.assertEqual(
            {name: passing(parameters) for name, parameters in found.items()},
            {name: passing(parameters) for name, parameters in FUNCTIONS.items()},
        )
