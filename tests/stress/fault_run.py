"""fault_run.py ENGINE FAULT SEED: ranks at work, and one fault at a random moment.

Prints the seconds from the fault until the last survivor had finalised, or fails with what went
wrong. An engine that ends in "/hosts" needs support/two_hosts.sh around it, and "mpirun" is
shared memory among ranks that MPI has started.
"""

import contextlib
import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from project import BUILD, mpirun

TIMEOUT = 1
# Only a hang reaches this, however loaded the machine is.
PATIENCE = 40
FITTING = ("DFFT_ERROR_PEER", "DFFT_ERROR_TIMEOUT", "DFFT_ERROR_STATE")
SIGNALS = {
    "kill": signal.SIGKILL,
    "stop": signal.SIGSTOP,
    "delay": signal.SIGSTOP,
    "mismatch": signal.SIGUSR2,
}
# After these, the ranks go on.
HARMLESS = ("delay", "mismatch")


def until(holds, what):
    end = time.monotonic() + PATIENCE
    while not holds():
        assert time.monotonic() < end, f"hung before {what}"
        time.sleep(0.002)


def is_alive(process):
    try:
        return Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


class Job:
    """Each rank writes its lines to a file, which is named after its process."""

    def __init__(self, engine, size, seed, timeout, folder):
        transport, _, hosts = engine.partition("/")
        self.size = size
        self.reports, self.meeting = folder / "reports", folder / "meeting"
        self.reports.mkdir()
        self.meeting.mkdir()
        self.by_mpi = transport in ("mpi", "mpirun")
        transport = "auto" if transport == "mpirun" else transport
        rank = ["sh", "-c", f'exec "$@" >{self.reports}/$$ 2>&1', "sh"]
        rank += ["env", f"DFFT_TRANSPORT={transport}", f"DFFT_TIMEOUT={timeout}"]
        program = [BUILD / "tests/bin/busy_rank", seed, "mpi" if self.by_mpi else "auto"]
        if self.by_mpi and hosts:
            slots = f"10.77.0.1:{size // 2},10.77.0.2:{size - size // 2}"
            launcher = ["mpirun", *os.environ["MPI_ACROSS_HOSTS"].split(), "-H", slots, "-n", size]
            commands = [[*launcher, *rank, *program]]
        elif self.by_mpi:
            commands = [[*mpirun(size), "--allow-run-as-root", *rank, *program]]
        else:
            second = os.environ["ON_SECOND_HOST"].split() if hosts else []
            rank += [f"DFFT_RUN_RENDEZVOUS=file:{self.meeting}", f"DFFT_RUN_SIZE={size}"]
            commands = [
                [*(second if r % 2 else []), *rank, f"DFFT_RUN_RANK={r}", *program]
                for r in range(size)
            ]
        quiet = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.DEVNULL)
        self.processes = [subprocess.Popen(map(str, words), **quiet) for words in commands]

    def said(self):
        return {int(file.name): file.read_text() for file in self.reports.iterdir()}

    def count(self, *words):
        return sum(any(word in text for word in words) for text in self.said().values())

    def running(self):
        return [process for process in self.processes if process.poll() is None]

    def ranks_have_ended(self):
        """Open MPI 4.1's mpirun may then still deadlock in its own PMIx_server_finalize."""
        return not any(map(is_alive, self.said()))

    def end(self):
        for process in self.running():
            if self.by_mpi:  # it ends its ranks, unless a cut link keeps it waiting
                process.terminate()
                with contextlib.suppress(subprocess.TimeoutExpired):
                    process.wait(3)
            process.kill()
            process.wait()


def strike(job, fault, victim, dice):
    if fault == "cut":
        subprocess.run(["ip", "link", "set", "wire1", "down"], check=True)
        return
    with contextlib.suppress(ProcessLookupError):  # on a loaded machine, it may have timed out
        os.kill(victim, SIGNALS[fault])
    if fault == "delay":
        time.sleep(dice.uniform(0, 0.3))
        os.kill(victim, signal.SIGCONT)
        for rank in job.said():
            os.kill(rank, signal.SIGUSR1)


def run(job, fault, dice):
    until(lambda: job.count("started") == job.size, "the start")
    # MPI's own start has no deadline.
    early = dice.random() < 0.25 and not job.by_mpi
    if not early:
        until(lambda: job.count("working", "ended") == job.size, "the work")
    time.sleep(dice.uniform(0, 0.01 if early else 0.15))
    victim = dice.choice(sorted(job.said()))
    strike(job, fault, victim, dice)
    struck = time.monotonic()
    victims = [victim] if fault in ("kill", "stop") else []

    def survivors():
        return [text for rank, text in job.said().items() if rank not in victims]

    ended_by_launcher = job.by_mpi and fault == "kill"
    if ended_by_launcher:
        until(job.ranks_have_ended, "the launcher ended the ranks")
    else:
        last_words = ("clean", "holding", "wrong")
        until(lambda: all(any(w in text for w in last_words) for text in survivors()), "the end")
    taken = time.monotonic() - struck
    assert job.count("wrong") == 0, "a wrong result"
    for text in [] if ended_by_launcher else survivors():
        status = text.partition("ended ")[2]
        assert status.startswith("DFFT_OK" if fault in HARMLESS else FITTING), "the status"
        assert ("mismatched" in text) == (fault == "mismatch"), "the mismatch"
        assert text.endswith("clean\n"), "something is left in a process"
    if job.by_mpi and fault == "stop":
        until(job.ranks_have_ended, "the launcher ended the ranks")
    if not job.by_mpi or fault in HARMLESS:
        until(lambda: len(job.running()) <= len(victims), "the exit")
        statuses = [process.poll() for process in job.processes if process.pid not in victims]
        assert not any(statuses), f"exit statuses {statuses}"
    # The next rendezvous clears away the files of a rank that was lost in one.
    if all("working" in job.said()[rank] for rank in victims):
        assert not list(job.meeting.iterdir()), "files are left"
    return taken


def main(engine, fault, seed):
    dice = random.Random(int(seed))
    with tempfile.TemporaryDirectory(prefix="dfft-test-") as folder:
        timeout = PATIENCE if fault in HARMLESS else TIMEOUT
        job = Job(engine, dice.randint(2, 5), seed, timeout, Path(folder))
        try:
            print(run(job, fault, dice))
        except AssertionError as error:
            sys.exit(f"{error}; the ranks said:\n" + "\n".join(job.said().values()))
        finally:
            job.end()


if __name__ == "__main__":
    main(*sys.argv[1:])
