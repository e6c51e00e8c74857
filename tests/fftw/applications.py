"""applications.py [--rounds N] [--report] [NAME...]: runs a job of each of Debian's programs on
FFTW and on dfft in turn. It compares their results, and prints how many times faster dfft is."""

import argparse
import re
import shutil
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from project import BUILD, mpirun, output_of, run

JOBS = Path(__file__).parent / "jobs"
ENVIRONMENT = {"OMP_NUM_THREADS": "1", "GMX_MAXBACKUP": "-1"}


@dataclass
class Job:
    command: str
    result: Callable  # of the folder and the standard output
    tolerance: float  # of each number, relative to the largest in its column
    preparation: tuple = ()
    ranks: int = 1


def numbers_in(text):
    return np.array(re.findall(r"-?\d+\.\d+", text), float)


def gromacs_energies(folder, _):
    """Of the first 20 steps. After some more, trajectories part whatever the FFT."""
    run("sh", "-c", "echo Coul.-recip. Potential | gmx energy -dp -e 0.04", cwd=folder)
    return np.loadtxt(folder / "energy.xvg", comments=["#", "@"])[:, 1:]


def espresso_energy(_, text):
    return numbers_in(re.search(r"^! +total energy.*", text, re.MULTILINE)[0])


def band_frequencies(_, text):
    return numbers_in(re.search(r"^result: .*", text, re.MULTILINE)[0])


APPLICATIONS = {
    # A low-pass filter. A pixel may round to the next of its 65,536 levels.
    "ImageMagick": Job(
        "convert image.miff -fft ( -clone 0 mask.miff -compose multiply -composite ) -swap 0"
        " +delete -ift -depth 16 rgb:result.rgb",
        lambda folder, _: np.fromfile(folder / "result.rgb", np.uint16).astype(float),
        2 / 65535,
        (
            "convert -seed 1 -size 1600x1200 plasma: image.miff",
            "convert -size 1600x1600 radial-gradient: mask.miff",
        ),
    ),
    "LAMMPS": Job(
        "lmp -in salt.lammps", lambda folder, _: np.loadtxt(folder / "result.txt"), 1e-11
    ),
    # In single precision.
    "GROMACS": Job(
        "gmx mdrun -nt 1",
        gromacs_energies,
        1e-5,
        ("gmx solvate -cs spc216 -box 4 4 4 -p water.top -o conf", "gmx grompp -f water -p water"),
    ),
    # It prints ten digits.
    "Quantum ESPRESSO": Job("pw.x -in silicon.pw", espresso_energy, 1e-9),
    "MPB": Job("mpb-mpi diamond.ctl", band_frequencies, 1e-9, ranks=2),
}


def run_job(job, folder, library, *flags):
    """The job's result; and its seconds running transforms, running and planning them, and in all.
    The slowest rank counts."""
    words = [*mpirun(job.ranks)] if job.ranks > 1 else []
    words += [BUILD / "bin/dfft", "fftw", *flags, "--"] if library == "dfft" else []
    words += ["env", f"LD_PRELOAD={BUILD}/lib/libfftw_timer.so", *job.command.split()]
    start = time.perf_counter()
    done = run(*words, cwd=folder, env=ENVIRONMENT)
    whole = time.perf_counter() - start
    timers = re.findall(r"fftw_timer: (\S+) planning (\S+) running (\S+)", done.stderr)
    used = ["dfft" if "dfft" in version else "FFTW" for version, *_ in timers]
    if done.returncode != 0 or used != [library] * job.ranks:
        sys.exit(f"{job.command} failed on {library}:\n{done.stdout}{done.stderr}")
    if flags:
        print(
            *re.findall(r"^(?:dfft fftw| +runs| +\d+ +\d+\.\d{6} ).*", done.stderr, re.M), sep="\n"
        )
    planning, running = np.array([times for _, *times in timers], float).T
    return job.result(folder, done.stdout), (running.max(), (planning + running).max(), whole)


def compare(name, job, folder, rounds):
    """Prints a row of the table, and returns its first speed-up."""
    seconds, worst = [], 0
    for _ in range(rounds):
        (expected, theirs), (found, ours) = (run_job(job, folder, lib) for lib in ("FFTW", "dfft"))
        worst = max(worst, (abs(found - expected) / abs(expected).max(axis=0)).max())
        if found.shape != expected.shape or not np.isfinite(found).all() or worst > job.tolerance:
            sys.exit(f"{name} gives\n{found}\non dfft, but\n{expected}\non FFTW")
        seconds.append((theirs, ours))
    theirs, ours = np.array(seconds).transpose(1, 2, 0)
    quartiles = np.percentile(theirs / ours, [50, 25, 75], axis=1).T
    cells = [
        f"{np.median(a):.3f} s, {np.median(b):.3f} s: **{mid:.2f}** ({low:.2f}-{high:.2f})"
        for a, b, (mid, low, high) in zip(theirs, ours, quartiles, strict=True)
    ]
    print(f"| {name} | {' | '.join(cells)} | {worst:.0e} |", flush=True)
    return quartiles[:, 0]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--report", action="store_true", help="list each job's transforms too")
    parser.add_argument("names", nargs="*", default=list(APPLICATIONS))
    arguments = parser.parse_args()
    print("| Program | Transforms | With planning | Whole program | Difference |")
    print("|---|---|---|---|---|")
    speedups = []
    for name in arguments.names:
        job = APPLICATIONS[name]
        with tempfile.TemporaryDirectory() as scratch:
            folder = shutil.copytree(JOBS, Path(scratch, "job"))
            for command in job.preparation:
                output_of(*command.split(), cwd=folder, env=ENVIRONMENT)
            speedups.append(compare(name, job, folder, arguments.rounds))
            if arguments.report:
                run_job(job, folder, "dfft", "--report")
    means = [f"**{statistics.geometric_mean(column):.2f}**" for column in np.transpose(speedups)]
    print(f"| Geometric mean | {' | '.join(means)} | |")


if __name__ == "__main__":
    main()
