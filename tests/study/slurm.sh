#!/usr/bin/env bash
# usage: unshare --net --uts --mount --pid --fork --mount-proc --kill-child slurm.sh DIR COMMAND...
# Runs COMMAND beside a one-node Slurm. The daemons listen on every interface, hence the private network.
set -euo pipefail
dir=$1
shift
ip link set lo up
ip addr add 127.0.0.2/8 dev lo
hostname localhost
mkdir -p "$dir"/{state,spool}
export SLURM_CONF=$dir/slurm.conf
cat >"$SLURM_CONF" <<CONF
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
AuthType=auth/munge
AuthInfo=socket=$dir/munge.socket
StateSaveLocation=$dir/state
SlurmdSpoolDir=$dir/spool
SlurmctldPidFile=$dir/slurmctld.pid
SlurmdPidFile=$dir/slurmd.pid
SlurmctldLogFile=$dir/slurmctld.log
SlurmdLogFile=$dir/slurmd.log
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0
SlurmdParameters=config_overrides
ReturnToService=2
KillWait=1
NodeName=localhost NodeAddr=127.0.0.1 CPUs=8 RealMemory=16000
PartitionName=debug Nodes=ALL Default=YES State=UP
CONF
mungekey --create --keyfile="$dir/munge.key"
munged --force --key-file="$dir/munge.key" --socket="$dir/munge.socket" --pid-file="$dir/munge.pid" \
  --log-file="$dir/munge.log" --seed-file="$dir/munge.seed"
slurmctld
slurmd -N localhost
for _ in $(seq 300); do
  if [ "$(sinfo --noheader --format=%t)" = idle ]; then
    "$@"
    exit
  fi
  sleep 0.1
done
cat "$dir"/*.log
exit 1
