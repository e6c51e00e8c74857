#!/usr/bin/env python3
"""Runs the benchmarks of docs/performance.md, prints their tables, and writes JSON and a chart."""

import argparse
import json
import math
import os
import statistics
import subprocess
from pathlib import Path

from chart import bar_chart

Row = dict[str, str]
Word = str | Path

ROOT = Path(__file__).resolve().parents[2]

# The chart's bars: a label, and the table and first cell of the row.
BARS = [
    ("1000 rows of 8192, complex64", "local", "complex64:1000x8192"),
    ("1000 rows of 8192, float32", "local", "float32:1000x8192"),
    ("1024 rows of 16384, complex64", "local", "complex64:1024x16384"),
    ("8313 rows of 1009, complex64", "local", "complex64:8313x1009"),
    ("one row of 256, complex128", "local", "complex128:1x256"),
    ("one row of 8, complex64", "local", "complex64:1x8"),
    ("256³ float64", "local", "float64:256x256x256:axes=0,1,2"),
    ("256³ complex128 on two ranks", "distributed", "complex128:256x256x256"),
    ("allreduce of 1 MiB on two ranks", "collectives", "allreduce:1048576"),
]


def table_of(*command: Word, environment: dict[str, str] | None = None) -> list[Row]:
    """Passes on what the command prints, and gives the rows of its Markdown table."""
    print(f"\n$ {' '.join(map(str, command))}\n", flush=True)
    lines = []
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, text=True, env=os.environ | (environment or {})
    ) as process:
        for line in process.stdout or []:
            print(line, end="", flush=True)
            if line.startswith("| "):
                lines.append([cell.strip() for cell in line.split("|")[1:-1]])
    if process.returncode != 0:
        raise SystemExit(f"{command[0]} failed")
    return [dict(zip(lines[0], cells, strict=True)) for cells in lines[1:]]


def speedup(row: Row) -> float:
    return float(row["Speed-up"].split()[0])


def points(row: Row) -> int:
    _, shape, *rest = row["Case"].split(":")
    axes = next((word[5:].split(",") for word in rest if word.startswith("axes=")), ["-1"])
    return math.prod(int(shape.split("x")[int(axis)]) for axis in axes)


def measure(build: Path, output: Path, peers: Path | None, cores: int) -> dict[str, list[Row]]:
    programs = build / "bin"
    local: list[Word] = [
        programs / "bench-local",
        "--wisdom",
        output / f"wisdom{'.tuned' if peers else ''}",
    ]
    environment = {}
    if peers:
        local += ["--peers", peers]
        environment["LD_PRELOAD"] = str(peers / "lib/libstdc++.so.6")  # DUCC needs its own
        environment["LD_LIBRARY_PATH"] = f"{peers}/fftw/lib:{peers}/ipp"
    ranks = ["mpirun", "-n", str(cores)]

    tables = {"local": table_of(*local, "all", environment=environment)}
    if "avx512" in subprocess.check_output([programs / "dfft", "info"], text=True):
        tables["avx2"] = table_of(*local, "--isa", "avx2", "all", environment=environment)
    tables["threads"] = table_of(
        *local, "--threads", str(cores), "threaded", environment=environment
    )
    tables["scaling"] = table_of(programs / "bench-scaling", str(cores))
    for name in ("planning", "accuracy"):
        tables[name] = table_of(programs / f"bench-{name}")
    wisdom = output / "wisdom.mpi"
    tables["distributed"] = table_of(*ranks, programs / "bench-distributed", "--wisdom", wisdom)
    tables["collectives"] = table_of(*ranks, programs / "bench-collectives")
    return tables


def summarise(tables: dict[str, list[Row]]) -> dict[str, float]:
    def mean(rows: list[Row]) -> float:
        return statistics.geometric_mean(map(speedup, rows))

    local = tables["local"]
    allreduces = [row for row in tables["collectives"] if row["Case"].startswith("allreduce")]
    return {
        "local cases, geometric mean": mean(local),
        "the same with AVX2 at most": mean(tables.get("avx2", local)),
        "local cases of 16 points or more, worst": min(
            speedup(row) for row in local if points(row) >= 16
        ),
        "allreduce, geometric mean": mean(allreduces),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=ROOT / "build/release")
    parser.add_argument("--peers", type=Path, help="a folder that install-peers has filled")
    parser.add_argument("--cores", type=int, default=2, help="for the threads, and for the ranks")
    parser.add_argument("--chart", type=Path, help="where the chart goes, if not beside the JSON")
    arguments = parser.parse_args()
    output = arguments.build / "report"
    output.mkdir(exist_ok=True)

    tables = measure(
        arguments.build, output, arguments.peers and arguments.peers.resolve(), arguments.cores
    )
    summary = summarise(tables)
    print("\n| Over the fastest peer | Speed-up |\n|---|---|")
    for name, ratio in summary.items():
        print(f"| {name} | {ratio:.2f} |")
    (output / "results.json").write_text(json.dumps({"summary": summary, **tables}, indent=1))

    bars = [
        (label, next(speedup(row) for row in tables[table] if row["Case"] == case))
        for label, table, case in BARS
    ]
    bars.append((f"all {len(tables['local'])} local cases", summary["local cases, geometric mean"]))
    chart = arguments.chart or output / "speed.svg"
    chart.write_text(bar_chart("Times as fast as the fastest peer", bars))
    print(f"\nWrote {output / 'results.json'} and {chart}")


if __name__ == "__main__":
    main()
