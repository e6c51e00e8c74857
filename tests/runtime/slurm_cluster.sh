#!/bin/bash
# slurm_cluster.sh COMMAND...: runs it with a Slurm of two nodes, the hosts of support/two_hosts.sh,
# which must be around it and ends the daemons. Slurm changes its groups, so that needs root.
set -euo pipefail

export SLURM_CONF=$TMPDIR/slurm.conf
mkdir "$TMPDIR"/{state,first,second}
cat >"$SLURM_CONF" <<CONF
ClusterName=test
SlurmctldHost=first(10.77.0.1)
SlurmUser=root
AuthType=auth/none
CredType=cred/none
ProctrackType=proctrack/pgid
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
MpiDefault=none
SlurmdParameters=config_overrides
StateSaveLocation=$TMPDIR/state
SlurmdSpoolDir=$TMPDIR/%n
SlurmctldPidFile=$TMPDIR/controller.pid
SlurmdPidFile=$TMPDIR/%n.pid
TmpFS=$TMPDIR/%n
NodeName=first NodeAddr=10.77.0.1 CPUs=8
NodeName=second NodeAddr=10.77.0.2 CPUs=8
PartitionName=all Nodes=first,second Default=YES
CONF
slurmctld -D &>"$TMPDIR/controller.log" &
slurmd -D &>"$TMPDIR/first.log" &
$ON_SECOND_HOST slurmd -D &>"$TMPDIR/second.log" &
for _ in {1..100}; do
  [[ $(sinfo --noheader --states=idle --format=%D) == 2 ]] && exec "$@"
  sleep 0.2
done
tail "$TMPDIR"/*.log >&2
exit 1
