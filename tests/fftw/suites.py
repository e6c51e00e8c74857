"""suites.py PYFFTW_SOURCE: runs the tests of Debian's Octave and pyFFTW on dfft."""

import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from project import DFFT, SOURCE

ON_DFFT = [DFFT, "fftw", "--report", "--"]
OCTAVE_FILES = "fft.cc-tst fft2.cc-tst fftw.cc-tst fftconv.m fftfilt.m freqz.m interpft.m"
# pyFFTW's tests import these, which its source on PyPI lacks.
MISSING_FILES = {
    "__init__.py": "",
    "_get_default_args.py": """import inspect
def get_default_args(function):
    listed = inspect.signature(function).parameters.values()
    return {p.name: p.default for p in listed if p.default is not p.empty}
""",
}


def printed_by(*command, **arguments):
    """Standard output. A command that was to run on dfft must have done so."""
    done = subprocess.run(command, capture_output=True, text=True, check=False, **arguments)
    if command[0] == DFFT and "dfft fftw: the transforms of" not in done.stderr:
        sys.exit(f"{command} has not run on dfft to its end:\n{done.stdout}{done.stderr}")
    return done.stdout


def check_octave():
    paths = [next(Path("/usr/share/octave").rglob(name)) for name in OCTAVE_FILES.split()]
    script = "".join(
        f"[n, of] = test('{path}'); printf('passed %d of %d\\n', n, of);" for path in paths
    )
    printed = printed_by(*ON_DFFT, "octave-cli", "--norc", "--eval", script)
    counts = [tuple(map(int, pair)) for pair in re.findall(r"passed (\d+) of (\d+)", printed)]
    if len(counts) != len(paths) or not all(0 < passed == total for passed, total in counts):
        sys.exit(printed)
    print(f"Octave: all {sum(total for _, total in counts)} tests pass")


def failures_in(printed):
    return set(re.findall(r"^(?:FAILED|ERROR) (\S+)", printed, re.MULTILINE))


def check_pyfftw(source):
    """Tests that fail on FFTW too are for a later pyFFTW than Debian's. Of the rest, just those
    must fail that the manual lists."""
    listed = set(re.findall(r"`(test_\w+)`", (SOURCE / "docs/fftw.md").read_text()))
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(Path(source, "tests"), Path(folder, "tests"))
        for name, text in MISSING_FILES.items():
            Path(folder, "tests", name).write_text(text)
        pytest = [sys.executable, "-m", "pytest", "-q", "--tb=no", "--disable-warnings"]
        printed = printed_by(*ON_DFFT, *pytest, "tests", cwd=folder)
        failed = failures_in(printed)
        on_both = failures_in(printed_by(*pytest, *failed, cwd=folder)) if failed else set()
    ours = {name.rpartition("::")[2] for name in failed - on_both}
    print(f"pyFFTW: {printed.splitlines()[-1]}; {len(on_both)} of the failures occur on FFTW too")
    if ours != listed:
        sys.exit(f"{sorted(failed - on_both)} fail on dfft alone, but the manual lists {listed}")


if __name__ == "__main__":
    check_octave()
    check_pyfftw(*sys.argv[1:])
