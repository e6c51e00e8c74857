"""The libraries' symbols and the headers' declarations, against the installed FFTW's."""

import re
import shlex
import unittest
from pathlib import Path

from libraries import OURS, THEIR_HEADERS, THEIRS
from project import (
    BUILD,
    SOURCE,
    cmake_setting,
    mpirun,
    needs_mpi,
    output_of,
    scratch_folder,
)

HERE = Path(__file__).parent
OUR_HEADERS = SOURCE / "capi/fftw/include"
OUR_FORTRAN = BUILD / "capi/fftw/include"
LIBRARIES = [
    f"lib{stem}{end}.so.3"
    for stem in ("fftw3", "fftw3f")
    for end in ("", "_threads", "_omp", "_mpi")
]


def exports(path):
    return set(output_of("nm", "--dynamic", "--defined-only", "--just-symbols", path).split())


def preprocessed(folder, *flags):
    return output_of("mpicc", "-E", "-P", *flags, "-I", folder, folder / "fftw3-mpi.h")


def fortran_text(folder, name):
    """Two of FFTW's procedures have a keyword that its manual does not give."""
    return re.sub(r"&\s*", "", (folder / name).read_text().lower()).replace("(comm_)", "(comm)")


@needs_mpi
class Interface(unittest.TestCase):
    maxDiff = None

    def test_the_exports_are_fftws_public_symbols(self):
        """Those that its headers declare, and those for Fortran."""
        declared = set(re.findall(r"\bfftwf?_\w+", preprocessed(THEIR_HEADERS)))
        for library in LIBRARIES:
            with self.subTest(library):
                public = {
                    name
                    for name in exports(THEIRS / library)
                    if name in declared or re.fullmatch(r"[ds]fftw_\w+|\w+_f03", name)
                }
                self.assertGreater(len(public), 10)
                self.assertEqual(exports(OURS / library), public)

    def test_they_have_fftws_sonames_and_find_each_other(self):
        for library in LIBRARIES:
            self.assertRegex(output_of("objdump", "-p", OURS / library), f"SONAME +{library}\n")
            found = re.findall(r"(\S*fftw\S*) => (\S+)", output_of("ldd", OURS / library))
            self.assertEqual({Path(path).parent for _, path in found}, {OURS})

    def test_the_entry_points_compile_with_fftws_prototypes(self):
        sources = sorted(SOURCE.glob("capi/fftw/entry/*.c"))
        flags = ["-fsyntax-only", "-Werror", "-DDFFT_FFTW_SINGLE=1", "-I", SOURCE / "include"]
        output_of("mpicc", *flags, "-I", THEIR_HEADERS, *sources)

    def test_the_constants_are_fftws(self):
        macros = re.findall(r"#define (FFTW_\w+) \(", preprocessed(THEIR_HEADERS, "-dM"))
        kinds = set(re.findall(r"\bFFTW_[A-Z]\w+", preprocessed(THEIR_HEADERS)))
        self.assertEqual(len(kinds), 11)
        folder = scratch_folder(self.addCleanup)
        names = [
            *macros,
            *kinds,
            *(f"sizeof(fftw_{name})" for name in ("iodim", "iodim64", "r2r_kind")),
        ]
        lines = "".join(f'printf("{name} %.1f\\n", (double){name});' for name in names)
        (folder / "a.c").write_text(f"#include <fftw3-mpi.h>\nint main() {{ {lines} }}")
        printed = []
        for headers in (THEIR_HEADERS, OUR_HEADERS):
            output_of("mpicc", "-I", headers, "a.c", cwd=folder)
            printed.append(output_of(folder / "a.out"))
        self.assertEqual(*printed)

    def test_the_fortran_files_have_fftws_constants_procedures_and_keywords(self):
        constant = r"(fftw_\w+) ?= ?\+?(-?\d+)"
        procedure = r"(?:function|subroutine) (\w+) *(\([\w,]*\)) *bind\(c, name='(\w+)'"
        for name in ("fftw3.f", "fftw3.f03", "fftw3-mpi.f03"):
            for pattern in (constant, procedure)[: 1 + name.endswith("03")]:
                theirs, ours = (
                    set(re.findall(pattern, fortran_text(folder, name)))
                    for folder in (THEIR_HEADERS, OUR_FORTRAN)
                )
                self.assertTrue(theirs)
                self.assertEqual(theirs - ours, set())


@needs_mpi
class Rebuilding(unittest.TestCase):
    """Against an installed copy, which has been moved."""

    @classmethod
    def setUpClass(cls):
        cls.folder = scratch_folder(cls.addClassCleanup)
        cls.cmake = cmake_setting("CMAKE_COMMAND")
        output_of(cls.cmake, "--install", BUILD, "--prefix", cls.folder / "first")
        cls.prefix = (cls.folder / "first").rename(cls.folder / "moved")
        cls.libraries = cls.prefix / cmake_setting("CMAKE_INSTALL_LIBDIR")

    def test_nothing_shadows_fftw_unasked(self):
        for folder in (self.libraries, self.libraries / "pkgconfig", self.prefix / "include"):
            self.assertEqual([*folder.glob("libfftw*"), *folder.glob("fftw*")], [])

    def test_c_through_cmake(self):
        (self.folder / "CMakeLists.txt").write_text(
            f"""
            cmake_minimum_required(VERSION 3.22)
            project(client LANGUAGES C)
            find_package(dfft REQUIRED)
            add_executable(client {HERE}/mpi_client.c)
            target_link_libraries(client PRIVATE dfft::fftw3_mpi m)
            """
        )
        build = self.folder / "build"
        settings = ["-DCMAKE_C_COMPILER=mpicc", f"-DCMAKE_PREFIX_PATH={self.prefix}"]
        generator = ["-G", cmake_setting("CMAKE_GENERATOR")]
        output_of(self.cmake, "-S", self.folder, "-B", build, *generator, *settings)
        output_of(self.cmake, "--build", build)
        self.assertEqual(output_of(*mpirun(2), build / "client"), "fftw-3.3.10-dfft\n")

    @unittest.skipUnless((BUILD / "dfft-fortran.pc").exists(), "needs a Fortran compiler")
    def test_fortran_through_pkg_config(self):
        search = {"PKG_CONFIG_PATH": str(self.libraries / "dfft/fftw/pkgconfig")}
        flags = output_of("pkg-config", "--cflags", "--libs", "fftw3", "fftw3f", env=search)
        program = self.folder / "fortran"
        words = [HERE / "client.f90", "-lfftw3_mpi", *shlex.split(flags), "-o", program]
        output_of("mpifort", "-std=f2018", "-Werror", *words)
        self.assertIn(f"libfftw3.so.3 => {self.prefix}", output_of("ldd", program))
        self.assertEqual(output_of(*mpirun(2), program), "right\n" * 2)
