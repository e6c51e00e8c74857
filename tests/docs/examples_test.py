"""Runs the fenced blocks of README.md and docs/, as they stand there.

A block is one of these, or Accounts fails:

  commands  Of `sh`. A page's run in order, in a folder with an installed dfft and the inputs of
            workplace.py. Each line is in RUNNABLE, or else in EXCUSED_COMMANDS. A tutorial's
            run unchanged, in an empty folder.
  output    Of `text`, right after commands: the lines that they print, in any order.
  file      Code whose first line is a comment with a file name, which the page's commands use.
  python    A page's are one script, which runs here, or in the test that PAGE_TESTS names.
  fragment  Code that a program in programs/ names as @PAGE#HEADING:LANGUAGE@, between the
            declarations that it needs and the checks of what it did.
  excerpt   Lines of a file in docs/examples that another test runs: see EXCERPTS.
  excused   See EXCUSED_BLOCKS.
"""

import importlib.util
import json
import os
import re
import sys
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from manual import BLOCKS, PAGES, Page
from project import (
    BUILD,
    DFFT,
    LIBRARY,
    SOURCE,
    cmake_setting,
    needs_mpi,
    output_of,
    run,
    scratch_folder,
)
from workplace import environment_in, make_inputs, make_workplace, write_script

RUNNABLE = r"(\S*/)?dfft |mpirun |\./\w+|cc |c\+\+ |gfortran |cmake --install |export "
RUNNABLE += r"|python3 \w+\.py|torchrun "

# Patterns for a line's start. They win over RUNNABLE.
EXCUSED_COMMANDS = {
    "it is CI itself, or a step of it": r"tools/check|\.ci/|ctest |cmake --(preset|build) ",
    "it builds the library anew": r"tools/(quickstart|packaging/)|pip (install|wheel) ",
    "it installs packages": r"sudo apt-get |micromamba |python3 -m venv |source \S*/activate",
    "it is a benchmark or a stress run, of minutes": r".*(tools/bench/|tools/stress)",
    "it needs PyTorch or TensorFlow": r".*heavy_presets\.py",
    "it needs FFTW's clients; tools/fftw-clients runs them": r"tools/fftw-clients|.*dfft fftw ",
    "it is for a real GPU; gpu.bundle packs and starts it": r"tools/gpu-bundle|.*dfft-gpu-tests",
}

EXCUSED_BLOCKS = {
    "architecture.md#architecture:text": "it is a diagram",
    "kernels.md#numba:python": "it needs a real GPU; kernels.numba_function links its example",
}

# install.clients builds and runs the first.
EXCERPTS = {
    "building.md#linking:cmake": "CMakeLists.txt",
    "kernels.md#numba:python": "numba_spectra.py",
}

# Importing SciPy takes seconds, and CI has no PyTorch, so other tests run these pages' Python.
PAGE_TESTS = {
    "docs/python.md": "tests/python/transforms_test.py",
    "docs/pytorch.md": "tests/torch/programs_test.py",
}

# What keeps the commands short: fewer ranks, and smaller sizes to time.
SMALLER = {
    r"(mpirun|dfft run) -n \d+": r"\1 -n 2",
    r" --max-bytes \w+": "",
    r"dfft (bench \w+|tune)": r"\g<0> --max-bytes 1K",
}

PROGRAMS = Path(__file__).with_name("programs")
PLACE = re.compile(r"@(\w+\.md#\S*)@")
FRAGMENTS = {name for path in PROGRAMS.iterdir() for name in PLACE.findall(path.read_text())}
SIMULATED = BUILD / "simulated"
TUTORIALS = {page.path.name: page for page in PAGES if page.path.name.startswith("tutorial-")}


def excuse_for(command):
    return next((why for why, start in EXCUSED_COMMANDS.items() if re.match(start, command)), None)


def is_known(command):
    return excuse_for(command) or re.match(rf"(\w+=\S* )*({RUNNABLE})", command)


def commands_to_run(block):
    """Where there is no simulator, as without the CUDA toolkit, its commands are left out."""
    return [
        command
        for command in block.commands()
        if not excuse_for(command) and ("/simulated" not in command or SIMULATED.exists())
    ]


def file_name(block):
    match = re.match(r"(?://|!|#) (\w+\.\w+)\n", block.text)
    return match and match[1]


def kind_of(block, page):
    if block.name in EXCUSED_BLOCKS:
        return "excused"
    if block.name in EXCERPTS:
        return "excerpt"
    if block.name in FRAGMENTS:
        return "fragment"
    if block.language == "python" and not file_name(block):
        return "python"
    if block.language == "sh" and all(map(is_known, block.commands())):
        return "excused" if all(map(excuse_for, block.commands())) else "commands"
    if block.language == "text" and block.follows:
        return "output" if kind_of(block.follows, page) == "commands" else None
    if name := file_name(block):
        lines = (line for one in blocks_of("commands", page, "sh") for line in commands_to_run(one))
        return "file" if any(name in line.split() for line in lines) else None
    return None


def blocks_of(kind, page, language=None):
    return [
        block
        for block in page.blocks
        if language in (None, block.language) and kind_of(block, page) == kind
    ]


class Accounts(unittest.TestCase):
    maxDiff = None

    def test_every_block_is_run_or_excused(self):
        strays = [block.name for page in PAGES for block in blocks_of(None, page)]
        self.assertEqual(strays, [], __doc__)

    def test_a_new_block_is_noticed(self):
        path = scratch_folder(self.addCleanup) / "new.md"
        path.write_text(
            "```c\ndfft_version();\n```\n"
            "~~~sh\ndfft info\nsrun dfft info\n~~~\n"
            "```text\nthe output of what does not run\n```\n"
            "- In a list:\n  ```\n  without a language\n  ```\n"
            "```cpp\n// unused.cpp\n```\n"
            "```python\n# unused.py\n```\n"
        )
        self.assertEqual(len(blocks_of(None, Page(path))), 6)

    def test_the_lists_have_nothing_stale(self):
        self.assertEqual({*EXCUSED_BLOCKS, *EXCERPTS, *FRAGMENTS} - set(BLOCKS), set())
        used = {excuse_for(command) for command in self.all_commands()}
        self.assertEqual(set(EXCUSED_COMMANDS) - used, set())

    def test_commands_name_files_that_exist(self):
        text = "\n".join(self.all_commands())
        paths = re.findall(r"(?<![\w/-])(?:\./)?((?:tools|tests|docs|capi|\.ci)/[\w./-]*)", text)
        self.assertIn("tools/check", paths)
        self.assertEqual([path for path in paths if not (SOURCE / path).exists()], [])

    def test_excerpts_are_verbatim(self):
        for name, example in EXCERPTS.items():
            with self.subTest(name):
                self.assertIn(BLOCKS[name].text, (SOURCE / "docs/examples" / example).read_text())

    def all_commands(self):
        shell = (block for block in BLOCKS.values() if block.language == "sh")
        return [command for block in shell for command in block.commands()]


@needs_mpi
class ShellCase(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.folder = scratch_folder(cls.addClassCleanup)
        cls.inputs = make_inputs(cls.folder / "inputs")
        # Every page starts from the installation that the manual describes.
        home = make_workplace(cls.folder / "home", cls.inputs)
        script = BLOCKS["building.md#installing:sh"].text + "printf '\\0'; env -0"
        _, *variables, _ = cls.bash(script, home, environment_in(home)).split("\0")
        cls.environment = dict(variable.split("=", 1) for variable in variables)

    @staticmethod
    def bash(script, folder, environment):
        variables = {**environment, "HOME": str(folder)}
        return output_of("bash", "-eu", "-o", "pipefail", "-c", script, cwd=folder, env=variables)

    def check_page(self, page, folder, environment, replacements):
        for block in blocks_of("file", page):
            (folder / file_name(block)).write_text(block.text)
        blocks = blocks_of("commands", page)
        script = "".join("\n".join([*commands_to_run(one), "printf '\\0'\n"]) for one in blocks)
        for pattern, replacement in replacements.items():
            script = re.sub(pattern, replacement, script)
        if "gfortran " in script and not (BUILD / "dfft-fortran.pc").exists():
            self.skipTest("needs the Fortran module")

        outputs = self.bash(script, folder, environment).split("\0")
        for block in blocks_of("output", page):
            printed = outputs[blocks.index(block.follows)]
            self.assertCountEqual(printed.splitlines(), block.text.splitlines(), block.name)
        for name in re.findall(r" (?:-o|--plot) (\w\S*)", script):
            self.assertTrue((folder / name).exists(), f"{name} was not written")


class Commands(ShellCase):
    def check_guide(self, page):
        folder = make_workplace(self.folder / page.path.name, self.inputs)
        self.check_page(page, folder, self.environment, SMALLER)

    def test_each_page(self):
        pages = [page for page in PAGES if blocks_of("commands", page)]
        pages = [page for page in pages if page.path.name not in TUTORIALS]
        with ThreadPoolExecutor(2) as pool:
            checks = {page.path.name: pool.submit(self.check_guide, page) for page in pages}
        for name, check in checks.items():
            with self.subTest(name):
                check.result()

    def test_a_failing_command_is_seen(self):
        with self.assertRaisesRegex(AssertionError, "no-such-flag"):
            self.bash("dfft info --no-such-flag\ndfft info", self.folder, self.environment)


class TutorialCase(ShellCase):
    def follow(self, name, python=sys.executable):
        """PYTHONPATH stands for the installed package, which would take minutes to build."""
        folder, programs = (scratch_folder(self.addCleanup) for _ in range(2))
        write_script(programs / "python3", python)
        write_script(programs / "torchrun", python, "-m", "torch.distributed.run")
        environment = {
            **self.environment,
            "PATH": f"{programs}{os.pathsep}{self.environment['PATH']}",
            "PYTHONPATH": str(SOURCE / "capi/python"),
            "GLOO_SOCKET_IFNAME": "lo",
        }
        self.check_page(TUTORIALS[name], folder, environment, {})


class Tutorials(TutorialCase):
    def test_those_without_pytorch(self):
        for name in sorted(set(TUTORIALS) - {"tutorial-pytorch.md"}):
            with self.subTest(name):
                self.follow(name)


class TorchTutorial(TutorialCase):
    def test_it(self):
        has_torch = importlib.util.find_spec("torch")
        python = sys.executable if has_torch else SOURCE / "build/torch/bin/python"
        if not Path(python).exists():
            self.skipTest("needs PyTorch, which tools/check-torch installs")
        self.follow("tutorial-pytorch.md", python)


class Python(unittest.TestCase):
    def test_each_page(self):
        folder = scratch_folder(self.addCleanup)
        variables = {"PYTHONPATH": str(SOURCE / "capi/python"), "DFFT_LIBRARY": str(LIBRARY)}
        pages = [page for page in PAGES if blocks_of("python", page)]
        pages = [page for page in pages if str(page.path.relative_to(SOURCE)) not in PAGE_TESTS]
        self.assertTrue(pages)
        for page in pages:
            text = ""
            for block in blocks_of("python", page):  # at their own lines, for tracebacks
                text += "\n" * (block.line - 1 - text.count("\n")) + block.text
            script = folder / f"{page.path.name}.py"
            script.write_text(text)
            with self.subTest(page.path.name):
                output_of(sys.executable, script, cwd=folder, env=variables)

    def test_the_other_tests_find_every_block_of_their_pages(self):
        for name, test in PAGE_TESTS.items():
            self.assertIn(f'"{name}"', (SOURCE / test).read_text())
            page = Page(SOURCE / name)
            for block in blocks_of("python", page):
                self.assertIn(f"\n```python\n{block.text}```\n", page.path.read_text())


def filled(template):
    """Code goes in with its own line numbers, and text as a string."""

    def fragment(place):
        block = BLOCKS[place[1]]
        if block.language == "text":
            return json.dumps(block.text.strip())
        next_line = template.read_text().count("\n", 0, place.start()) + 1
        return f'\n#line {block.line} "{block.page}"\n{block.text}#line {next_line} "{template}"\n'

    return f'#line 1 "{template}"\n' + PLACE.sub(fragment, template.read_text())


def c_prelude():
    """The manual leaves out the checks of statuses, so macros put them back."""
    header = (SOURCE / "include/dfft/dfft.h").read_text()
    return filled(PROGRAMS / "prelude.h.in") + "".join(
        f"#define {name}(...) EXPECT({name}(__VA_ARGS__) == DFFT_OK)\n"
        for name in re.findall(r"DFFT_API dfft_status (\w+)", header)
    )


class ProgramCase(unittest.TestCase):
    def build(self, language, source, *flags):
        folder = scratch_folder(self.addCleanup)
        path = folder / {"C": "program.c", "CXX": "program.cpp"}[language]
        path.write_text(source)
        output_of(
            cmake_setting(f"CMAKE_{language}_COMPILER"),
            *("-Wall", "-Wextra", "-Werror", f"-I{SOURCE / 'include'}", path, *flags),
            *("-o", folder / "program"),
        )
        return folder / "program"

    def build_c(self, source, *flags):
        library = [LIBRARY, f"-Wl,--enable-new-dtags,-rpath,{LIBRARY.parent}", "-lm"]
        return self.build("C", c_prelude() + source, "-std=c99", *flags, *library)


class Fragments(ProgramCase):
    def test_on_four_ranks(self):
        program = self.build_c(filled(PROGRAMS / "ranks.c.in"))
        self.assertEqual(output_of(DFFT, "run", "-n", 4, "--", program).split(), ["done"] * 4)

    def test_a_failing_call_is_seen(self):
        result = run(self.build_c("int main(void) { dfft_barrier(NULL, NULL, NULL); }"))
        self.assertEqual(result.returncode, 1)
        self.assertIn("dfft_barrier", result.stderr)


class SimulatedFragments(ProgramCase):
    def setUp(self):
        toolkit = Path(cmake_setting("CUDAToolkit_BIN_DIR")).parent
        self.cuda = ["-isystem", toolkit / "include", SIMULATED / "libgpu_simulator.so"]

    def check(self, program):
        variables = {"SIMULATED_GPUS": "1", "LD_LIBRARY_PATH": str(SIMULATED)}
        self.assertEqual(output_of(program, env=variables), "done\n")

    def test_calls(self):
        self.check(self.build_c(filled(PROGRAMS / "gpu.c.in"), *self.cuda))

    def test_the_kernel(self):
        flags = ["-std=c++20", "-Wno-unknown-pragmas", f"-I{SOURCE / 'tests'}", *self.cuda]
        self.check(self.build("CXX", filled(PROGRAMS / "kernel.cu.in"), *flags))
