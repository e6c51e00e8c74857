"""dfft.abi is dfft.h, and the package uses all of it."""

import ctypes
import os
import re
import shutil
import sys
from ctypes import POINTER, c_char_p, c_double, c_int32, c_int64, c_void_p

from case import Case, dfft
from package import FOLDER
from project import SOURCE, cmake_setting, output_of, run, scratch_folder

HEADER = re.sub(r"/\*.*?\*/", "", (SOURCE / "include/dfft/dfft.h").read_text(), flags=re.DOTALL)
FUNCTIONS = re.findall(r"^DFFT_API\s+([\w *]+?)\s*dfft_(\w+)\((.*?)\);", HEADER, re.M | re.DOTALL)

TYPES = {"void": None, "void*": c_void_p, "char*": c_char_p, "double": c_double}
TYPES |= {"int32_t": c_int32, "int64_t": c_int64, "dfft_log_callback": dfft.abi.LogCallback}
TYPES |= {"dfft_allgather_callback": dfft.abi.AllgatherCallback}
TYPES |= dict.fromkeys(re.findall(r"typedef struct \w+\* (\w+);", HEADER), c_void_p)
TYPES |= dict.fromkeys(re.search(r"typedef int32_t (.*);", HEADER)[1].split(", "), c_int32)


def type_of(declared):
    name = re.sub(r"\bconst\b|\s", "", declared)
    return TYPES[name] if name in TYPES else POINTER(type_of(name.removesuffix("*")))


def parameter_types(parameters):
    if parameters == "void":
        return ()
    return tuple(type_of(re.sub(r"\w+$", "", each)) for each in parameters.split(","))


class Header(Case):
    maxDiff = None

    def test_every_function_has_its_types(self):
        self.assertEqual(len(FUNCTIONS), len(re.findall(r"^\s*DFFT_API\b", HEADER, re.M)))
        self.assertEqual({name for _, name, _ in FUNCTIONS}, set(dfft.abi.ARGUMENTS))
        for result, name, parameters in FUNCTIONS:
            function = getattr(dfft.abi.library, name)
            self.assertEqual(tuple(function.argtypes), parameter_types(parameters), name)
            self.assertIs(function.restype, type_of(result), name)
        callback = re.search(r"typedef void \(\*dfft_log_callback\)\((.*?)\);", HEADER)[1]
        self.assertIs(dfft.abi.LogCallback, ctypes.CFUNCTYPE(None, *parameter_types(callback)))

    def test_every_constant_has_its_value(self):
        defined = re.findall(r"^#define DFFT_(?!API\b|DFFT_H\b)(\w+)(.*)$", HEADER, re.M)
        constants = {k: v for k, v in vars(dfft.abi).items() if k.isupper() and type(v) is int}
        self.assertEqual(constants, {name: int(value.strip(" ()")) for name, value in defined})

    def test_every_function_has_a_use_in_the_package(self):
        sources = "".join(path.read_text() for path in FOLDER.glob("dfft/_*.py"))
        used = set(re.findall(r'(?:library\.|")(\w+)', sources))
        used |= {"plan_" + kind for kind in re.findall(r'_planning\("(\w+)"', sources)}
        used |= {kind + "_destroy" for kind in re.findall(r'(?:Part|Handle)\(.*"(\w+)"', sources)}
        # wait_all serves for one request too, a finaliser must not wait as request_destroy does,
        # and exceptions have names of their own.
        unused = set(dfft.abi.ARGUMENTS) - used - {"wait"}
        self.assertEqual(unused, {"request_destroy", "status_name"})

    def test_every_status_has_an_exception(self):
        statuses = [value for name, value in vars(dfft.abi).items() if name.startswith("ERROR_")]
        self.assertCountEqual([kind.status for kind in dfft.Error.__subclasses__()], statuses)


class Library(Case):
    def test_version_options_and_modules(self):
        version = ".".join(map(str, dfft.library_version()))
        self.assertEqual(version, cmake_setting("CMAKE_PROJECT_VERSION"))
        rows = re.findall(
            r"^\| `(\w+)` \| (\w+) \|", (SOURCE / "docs/options.md").read_text(), re.M
        )
        self.assertEqual([(key, row.scope) for key, row in dfft.options().items()], rows)
        with self.assertRaisesRegex(dfft.ArgumentError, "must be one of mpi"):
            dfft.load_module("mip")

    def test_the_log_goes_to_a_callback(self):
        lines = []
        dfft.set_log_callback(lambda *line: lines.append(line))
        self.addCleanup(dfft.set_log_callback, None)
        dfft.Context(log="info")
        self.assertEqual([level for level, _ in lines], [dfft.abi.LOG_INFO])
        self.assertIn("started on", lines[0][1])

    def test_the_carried_library_comes_first_and_a_missing_one_is_explained(self):
        folder = scratch_folder(self.addCleanup)
        shutil.copytree(FOLDER / "dfft", folder / "dfft")
        environment = {"PYTHONPATH": str(folder), "DFFT_LIBRARY": str(folder / "none.so")}
        command = [sys.executable, "-c", "import dfft; print(dfft.rfft([1, 2]).real)"]
        self.assertRegex(
            run(*command, env=environment).stderr, "ImportError.*none.so.*DFFT_LIBRARY"
        )
        (folder / "dfft/lib").mkdir()
        (folder / "dfft/lib/libdfft.so.1").symlink_to(os.environ["DFFT_LIBRARY"])
        self.assertEqual(output_of(*command, env=environment), "[ 3. -1.]\n")
