"""rendezvous=auto under torchrun, MPICH's mpiexec and srun. `tools/stress launchers` runs it."""

import importlib.util
import os
import shutil
import sys
import unittest
from pathlib import Path

from launching import ON_GPUS, RANK, SIMULATOR, LaunchCase, lines_of, needs_simulator
from project import start

HERE = Path(__file__).parent
TORCHRUN = f"{sys.executable} -m torch.distributed.run"
PYTHON_RANK = HERE / "torch_rank.py"
# Nothing listens outside namespaces of the test's own, in which every port is free.
# Without a port, newer agents meet at the name of the host, which does not resolve there.
ONE_AGENT = f"{TORCHRUN} --master-addr 127.0.0.1 --master-port 29500"


def on_gpus():
    variables = [f"{name}={value}" for name, value in SIMULATOR.items()]
    return " ".join(["env", *variables, str(RANK), *ON_GPUS])


@unittest.skipUnless(importlib.util.find_spec("torch"), "needs PyTorch")
class Torchrun(LaunchCase):
    def with_two_agents(self, words):
        agent = f"{TORCHRUN} --nnodes 2 --nproc-per-node 2 --master-addr 10.77.0.1"
        return self.on_two_hosts(f"""
            GLOO_SOCKET_IFNAME=wire1 {agent} --node-rank 0 {words} &
            GLOO_SOCKET_IFNAME=wire2 $ON_SECOND_HOST {agent} --node-rank 1 {words}
            wait $!""")

    def test_two_jobs_on_one_host(self):
        job = f"{ONE_AGENT} --nproc-per-node 2 --no-python"
        script = f"SUMMAND=5 {job} --master-port 29501 {RANK} & {job} {RANK}; wait $!"
        lines = self.on_two_hosts(script)
        self.assert_met([line for line in lines if "sum=2" in line], 2)
        self.assert_met([line for line in lines if "sum=2" not in line], 2, 10)

    def test_a_restart(self):
        script = f"{ONE_AGENT} --nproc-per-node 3 --max-restarts 1 {PYTHON_RANK} restart"
        self.assert_met(self.on_two_hosts(script), 3)

    @needs_simulator
    def test_gpus(self):
        script = f"{ONE_AGENT} --nproc-per-node 3 --no-python {on_gpus()}"
        self.assert_gpus(self.on_two_hosts(script), 0, 1, 2)

    def test_python_meets_across_hosts_in_the_store_command_after_command(self):
        command = f"{sys.executable} {PYTHON_RANK} auto"
        lines = self.with_two_agents(f"--no-python sh -c '{command} && {command}'")
        self.assert_met(lines, 4, transport="shm+gloo", times=2)

    def test_rank_0_serves_the_store_if_there_is_no_agent(self):
        rank = f"{sys.executable} {PYTHON_RANK} auto"
        script = f"""export WORLD_SIZE=2 MASTER_ADDR=10.77.0.1 MASTER_PORT=29500
            RANK=0 {rank} & RANK=1 $ON_SECOND_HOST {rank}; wait $!"""
        self.assert_met(self.on_two_hosts(script), 2, transport="gloo")

    def test_process_groups(self):
        self.assert_met(self.with_two_agents(f"{PYTHON_RANK} groups"), 4, transport="shm+gloo")

    def test_c_needs_a_shared_folder_across_hosts(self):
        lines = self.with_two_agents(
            f"--no-python sh -c '{RANK}; {RANK} rendezvous_folder=$TMPDIR'"
        )
        self.assert_refused(lines[:4], 4, "torchrun started 4 ranks", "DFFT_RENDEZVOUS_FOLDER")
        self.assert_met(lines[4:], 4, transport="shm+gloo")


@unittest.skipUnless(shutil.which("mpiexec.hydra"), "needs MPICH")
class Mpich(LaunchCase):
    """dfft itself is built with Open MPI."""

    def test_two_jobs_on_one_host(self):
        command = ["mpiexec.hydra", "-n", 3, "sh", "-c", f"{RANK}; {RANK}"]
        jobs = [start(*command, env={"SUMMAND": summand}) for summand in "15"]
        self.assert_met(lines_of(jobs[0]), 3, 3, times=2)
        self.assert_met(lines_of(jobs[1]), 3, 15, times=2)

    @needs_simulator
    def test_gpus(self):
        self.assert_gpus(lines_of(start("mpiexec.hydra", "-n", 2, *on_gpus().split())), 0, 1)

    def test_across_hosts(self):
        launcher = """mpiexec.hydra -launcher rsh -launcher-exec "$REMOTE_SHELL" -iface wire1 \
            -hosts 10.77.0.1:2,10.77.0.2:1 -n 3"""
        lines = self.on_two_hosts(f"{launcher} {RANK}; {launcher} {RANK} rendezvous_folder=$TMPDIR")
        self.assert_refused(lines[:3], 3, "mpiexec started 3 ranks")
        self.assert_met(lines[3:], 3, transport="shm+gloo")


@unittest.skipUnless(shutil.which("slurmd") and os.geteuid() == 0, "needs Slurm, and root")
class Slurm(LaunchCase):
    def in_cluster(self, script):
        return self.on_two_hosts(
            f'{HERE / "slurm_cluster.sh"} bash -ec "$SCRIPT"',
            SCRIPT=script,
            AS_ROOT="1",
            OMPI_MCA_btl="self,tcp",
            OMPI_MCA_btl_tcp_if_include="10.77.0.0/24",
        )

    def test_one_node_with_any_process_manager(self):
        step = f"-N 1 -n 3 sh -c '{RANK}; {RANK}'"
        lines = self.in_cluster(f"for kind in none pmi2 pmix; do srun --mpi=$kind {step}; done")
        self.assert_met(lines, 3, times=6)

    @needs_simulator
    def test_gpus(self):
        step = f"srun -N 2 --ntasks-per-node 2 -m cyclic {on_gpus()} transport=gloo"
        step += " rendezvous_folder=$TMPDIR"
        self.assert_gpus(self.in_cluster(step), 0, 0, 1, 1)

    def test_two_nodes_with_pmix(self):
        lines = self.in_cluster(f"srun --mpi=pmix -N 2 -n 4 sh -c '{RANK}; {RANK}'")
        self.assert_refused(lines[:4], 4, "has started MPI")
        self.assert_met(lines[4:], 4, transport="shm+mpi")

    def test_two_nodes_without(self):
        step = f"-N 2 -n 4 sh -c '{RANK}; {RANK} rendezvous_folder=$TMPDIR'"
        lines = self.in_cluster(f"for kind in none pmi2; do srun --mpi=$kind {step}; done")
        self.assert_refused(lines[:8], 8, "srun started 4 ranks", "without PMIx", "--mpi=pmix")
        self.assert_met(lines[8:], 4, transport="shm+gloo", times=2)

    @unittest.skipUnless(importlib.util.find_spec("torch"), "needs PyTorch")
    def test_torchrun_and_the_store_under_srun(self):
        copied = "RANK=$SLURM_PROCID WORLD_SIZE=4 MASTER_ADDR=10.77.0.1 MASTER_PORT=29500"
        agent = f"{TORCHRUN} --nnodes 2 --nproc-per-node 2 --master-addr 10.77.0.1"
        lines = self.in_cluster(f"""
            srun -N 2 -n 4 sh -c '{copied} {sys.executable} {PYTHON_RANK} auto'
            srun -N 2 -n 2 sh -c '{agent} --node-rank $SLURM_PROCID {PYTHON_RANK} auto'""")
        self.assert_met(lines, 4, transport="shm+gloo", times=2)
