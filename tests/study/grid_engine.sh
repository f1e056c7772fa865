#!/usr/bin/env bash
# usage: unshare --net --uts --mount --pid --fork --mount-proc --kill-child grid_engine.sh DIR COMMAND...
# Runs COMMAND beside a one-node Grid Engine. The daemons listen on every interface, hence the private network.
set -euo pipefail
dir=$1
shift
ip link set lo up
ip addr add 127.0.0.2/8 dev lo
hostname node
printf '127.0.0.1 node localhost\n' >"$dir/hosts"
mount --bind "$dir/hosts" /etc/hosts

export SGE_ROOT=$dir SGE_CELL=default
shipped=/usr/share/gridengine tools=/usr/lib/gridengine
mkdir -p "$dir"/{default/common,spooldb,qmaster/job_scripts,execd}
ln -s /var/lib/gridengine/{bin,lib,util,utilbin} "$dir"
echo node >"$dir/default/common/act_qmaster"
sed "s|/var/spool/gridengine|$dir|; s/^admin_user.*/admin_user none/" $shipped/default-bootstrap \
  >"$dir/default/common/bootstrap"
sed -E "s|/var/spool/gridengine|$dir|; s/^(min_[ug]id).*/\1 0/; s|^mailer.*|mailer /bin/true|
  s/^load_report_time.*/load_report_time 00:00:01/; s/^login_shells.*/login_shells none/" \
  $shipped/default-configuration >"$dir/configuration"
$tools/spoolinit berkeleydb libspoolb "$dir/spooldb" init
$tools/spooldefaults configuration "$dir/configuration"
$tools/spooldefaults complexes $shipped/util/resources/centry
$tools/spooldefaults usersets $shipped/util/resources/usersets
$tools/spooldefaults managers root
sge_qmaster
for _ in $(seq 100); do qconf -sh >/dev/null 2>&1 && break || sleep 0.1; done
qconf -as node
sge_execd

qconf -ssconf | sed -E 's/^(schedule_interval).*/\1 0:0:1/' >"$dir/scheduler"
qconf -Msconf "$dir/scheduler"
cat >"$dir/smp" <<'CONF'
pe_name smp
slots 8
user_lists NONE
xuser_lists NONE
start_proc_args NONE
stop_proc_args NONE
allocation_rule $pe_slots
control_slaves FALSE
job_is_first_task TRUE
urgency_slots min
accounting_summary FALSE
qsort_args NONE
CONF
qconf -Ap "$dir/smp"
qconf -sq | sed -E 's/^(qname).*/\1 all.q/; s/^(hostlist).*/\1 node/; s/^(pe_list).*/\1 smp/; s/^(slots).*/\1 8/
  s/^(load_thresholds).*/\1 NONE/' >"$dir/queue"
qconf -Aq "$dir/queue"
for _ in $(seq 300); do
  if qselect -qs u >/dev/null 2>&1; then sleep 0.1; else
    "$@"
    exit
  fi
done
cat "$dir"/qmaster/messages
exit 1
