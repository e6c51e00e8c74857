"""rendezvous=auto under mpirun and plain variables. real_launchers_test.py has the others."""

import os
import sys
import time
import unittest
from pathlib import Path

from launching import (
    ON_GPUS,
    RANK,
    SIMULATOR,
    LaunchCase,
    lines_of,
    needs_gloo,
    needs_simulator,
    start_ranks,
)
from project import BUILD, DFFT, mpirun, needs_mpi, scratch_folder, start

PRIVATE_FOLDER = Path(f"/tmp/dfft-{os.geteuid()}")
PORT = str(os.getpid())  # it only names the job


def until(holds):
    end = time.monotonic() + 60
    while not holds():
        assert time.monotonic() < end
        time.sleep(0.005)


class PlainVariables(LaunchCase):
    def test_ranks_meet_on_one_host(self):
        self.assert_met(lines_of(*start_ranks(3)), 3)
        self.assert_met(lines_of(*start_ranks(2, MASTER_ADDR="localhost", MASTER_PORT=PORT)), 2)
        self.assertEqual(PRIVATE_FOLDER.stat().st_mode & 0o777, 0o700)

    def test_they_may_have_subshells_and_wrappers_of_their_own(self):
        script = f"for r in 0 1; do (timeout 60 env RANK=$r WORLD_SIZE=2 {RANK} | cat) & done; wait"
        self.assert_met(lines_of(start("bash", "-c", script)), 2)

    def test_two_jobs_stay_apart(self):
        """Rank 0 of one job and rank 1 of the other are the first to come."""
        for by_port in (True, False):
            folder = scratch_folder(self.addCleanup)
            jobs = []
            for first, summand in ((0, 1), (1, 10)):
                job = {"WORLD_SIZE": "2", "SUMMAND": str(summand)}
                job |= {"MASTER_PORT": f"{PORT}{first}"} if by_port else {}
                script = f"""RANK={first} {RANK} &
                    until [ -e {folder}/go ]; do sleep 0.01; done; RANK={1 - first} {RANK}; wait"""
                jobs.append(start("sh", "-c", script, env=job | {"DFFT_RENDEZVOUS_FOLDER": folder}))
            until(lambda folder=folder: len(list(folder.iterdir())) >= 2)
            time.sleep(0.1)
            (folder / "go").touch()
            self.assert_met(lines_of(jobs[0]), 2, 2)
            self.assert_met(lines_of(jobs[1]), 2, 20)

    def test_a_restart_passes_over_what_its_predecessor_left(self):
        folder = scratch_folder(self.addCleanup)
        job = {"MASTER_PORT": PORT, "DFFT_RENDEZVOUS_FOLDER": folder}
        killed = start(RANK, env=job | {"RANK": "1", "WORLD_SIZE": "2", "SUMMAND": "100"})
        until(lambda: any(folder.iterdir()))
        killed.kill()
        lines_of(killed)
        self.assert_met(lines_of(*start_ranks(2, **job)), 2)
        self.assertEqual(list(folder.iterdir()), [])

    def test_ranks_on_several_hosts_are_refused_at_once(self):
        remedies = ["DFFT_RENDEZVOUS_FOLDER", "dfft_init_allgather", "mpirun", "PyTorch"]
        for job in ({"LOCAL_WORLD_SIZE": "1"}, {"MASTER_ADDR": "198.51.100.1"}):
            lines = lines_of(*start_ranks(2, "timeout=0", **job))
            self.assert_refused(lines, 2, "UNAVAILABLE", "several hosts", *remedies)

    def test_variables_that_make_no_sense_are_named(self):
        for rank, size in (("2", "2"), ("one", "2"), ("0", "many")):
            lines = lines_of(start(RANK, env={"RANK": rank, "WORLD_SIZE": size}))
            self.assert_refused(lines, 1, f"RANK is '{rank}' and WORLD_SIZE is '{size}'")

    @needs_gloo
    def test_a_shared_folder_joins_hosts(self):
        script = f"""export WORLD_SIZE=2 LOCAL_WORLD_SIZE=1 DFFT_RENDEZVOUS_FOLDER=$TMPDIR
            RANK=0 {RANK} & RANK=1 $ON_SECOND_HOST {RANK}; wait"""
        self.assert_met(self.on_two_hosts(script), 2, transport="gloo")

    @needs_simulator
    def test_each_takes_the_gpu_of_its_local_rank(self):
        job = {"WORLD_SIZE": "2", **SIMULATOR}
        for local_ranks, gpus in (("31", (3, 1)), ("00", (0, 1))):
            places = [job | {"RANK": rank, "LOCAL_RANK": local_ranks[int(rank)]} for rank in "01"]
            self.assert_gpus(lines_of(*[start(RANK, *ON_GPUS, env=env) for env in places]), *gpus)
        alone = start(RANK, *ON_GPUS, "rendezvous=none", env=job | {"RANK": "1", "LOCAL_RANK": "3"})
        self.assert_gpus(lines_of(alone), 3)


class Children(LaunchCase):
    """With a timeout of 2 s, the parents outlast a child only if it gives up sooner."""

    def check(self, lines):
        self.assert_refused(lines[:1], 1, "only inherits")
        self.assert_met(lines[1:], 2)

    def test_a_child_of_one_rank_gives_up_soon(self):
        words = ["--", f"{RANK} timeout=2"]
        self.check(lines_of(*start_ranks(2, *words)))
        self.check(lines_of(start(DFFT, "run", "-n", 2, "--", RANK, *words)))

    def test_so_does_that_of_a_rank_that_never_uses_dfft(self):
        script = f"import subprocess; subprocess.run(['{RANK}', 'timeout=2'])"
        rank = start(sys.executable, "-c", script, env={"RANK": "0", "WORLD_SIZE": "2"})
        self.assert_refused(lines_of(rank), 1, "only inherits RANK", "within 0.5 s")

    def test_the_children_of_all_ranks_meet(self):
        script = f"import subprocess; subprocess.run(['{RANK}'])"
        launcher = start(DFFT, "run", "-n", 2, "--", sys.executable, "-c", script)
        self.assert_met(lines_of(launcher), 2)


@needs_mpi
class OpenMpi(LaunchCase):
    def test_a_job_scripts_second_command_works(self):
        self.assert_met(lines_of(start(*mpirun(2), "sh", "-c", f"{RANK}; {RANK}")), 2, times=2)

    def test_a_second_start_of_mpi_is_a_status(self):
        first = f"{RANK} transport=mpi"
        lines = lines_of(start(*mpirun(2), "sh", "-c", f"{first}; {first}; {RANK}"))
        self.assert_refused(lines[:2], 2, "has started MPI")
        self.assert_met([line for line in lines if "=mpi " in line], 2, transport="mpi")
        self.assert_met([line for line in lines if "=shm " in line], 2)

    def test_so_is_a_start_in_a_child(self):
        for words, cause in (("transport=mpi", "the child of one"), ("rendezvous=mpi", "started")):
            lines = lines_of(start(*mpirun(2), RANK, "rendezvous=mpi", "--", f"{RANK} {words}"))
            self.assert_refused(lines[:1], 1, cause)
            self.assert_met(lines[1:], 2)

    @unittest.skipIf(len(os.sched_getaffinity(0)) < 2, "needs two CPUs")
    def test_a_bound_rank_uses_no_more_threads_than_cpus(self):
        for line in lines_of(start(*mpirun(2), "--bind-to", "hwthread", RANK, "threads=4")):
            self.assertRegex(line, "threads=1 option threads is 4.* bound to 1 CPU.*--bind-to none")
        for line in lines_of(start(*mpirun(2), "--bind-to", "none", RANK, "threads=2")):
            self.assertRegex(line, "threads=2 $")


class ClosedStreams(LaunchCase):
    def test_they_stay_closed(self):
        self.assert_met(lines_of(*start_ranks(2, "closed")), 2)
        if (BUILD / "lib/dfft/gloo.so").exists():
            lines = lines_of(*start_ranks(3, "closed", "transport=gloo"))
            self.assert_met(lines, 3, transport="gloo")

    @needs_mpi
    def test_also_under_mpi(self):
        lines = lines_of(start(*mpirun(2), RANK, "closed", "transport=mpi"))
        self.assert_met(lines, 2, transport="mpi")
