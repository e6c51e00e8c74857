#!/bin/bash
# two_hosts.sh COMMAND...: runs it on the first of two hosts, 10.77.0.1 and 10.77.0.2. They are network
# namespaces with names of their own, joined by the veth pair wire1 and wire2. Exit status 77 means
# that they cannot be made here. The command finds three more in its environment:
#
#   $ON_SECOND_HOST COMMAND...
#   mpirun $MPI_ACROSS_HOSTS -H 10.77.0.1:2,10.77.0.2:2 ...
#   $REMOTE_SHELL ADDRESS COMMAND...
#
# With AS_ROOT=1 it makes no user namespace, in which a process could not change its groups.
set -euo pipefail

skip() {
  echo "skipped: $1"
  exit 77
}

# As $REMOTE_SHELL.
[[ ${1-} != 10.77.0.1 ]] || exec bash -c "${*:2}"
if [[ ${1-} == 10.77.0.2 ]]; then
  exec nsenter --target "$SECOND_HOST" --net --uts bash -c "${*:2}"
fi

# Everything runs in new namespaces, whose processes all end with this script.
if [[ -z ${FIRST_HOST-} ]]; then
  isolated=(unshare --net --uts --pid --fork --kill-child --mount-proc)
  [[ -n ${AS_ROOT-} ]] || isolated+=(--user --map-root-user)
  command -v ip >/dev/null || skip "the ip command is missing; install iproute2"
  reason=$("${isolated[@]}" ip link add wire1 type veth 2>&1) ||
    skip "cannot make network namespaces: $reason"
  FIRST_HOST=1 exec "${isolated[@]}" bash "$0" "$@"
fi

script=$(realpath "$0")
TMPDIR=$(mktemp -d)
trap 'rm -rf "$TMPDIR"' EXIT
unshare --net --uts sleep infinity &
export SECOND_HOST=$! TMPDIR REMOTE_SHELL=$script
while [[ /proc/$SECOND_HOST/ns/uts -ef /proc/$$/ns/uts ]]; do sleep 0.01; done

export ON_SECOND_HOST="nsenter --target $SECOND_HOST --net --uts"
export MPI_ACROSS_HOSTS="--allow-run-as-root --bind-to none --mca plm_rsh_agent $script \
  --mca mpi_yield_when_idle 1 --mca btl self,tcp \
  --mca btl_tcp_if_include 10.77.0.0/24 --mca oob_tcp_if_include 10.77.0.0/24"
on_first() { "$@"; }
on_second() { $ON_SECOND_HOST "$@"; }

ip link add wire1 type veth peer name wire2 netns "$SECOND_HOST"
number=1
for host in first second; do
  on_$host hostname $host
  on_$host ip link set lo up
  on_$host ip address add 10.77.0.$number/24 dev wire$number
  on_$host ip link set wire$number up
  number=2
done

"$@"
