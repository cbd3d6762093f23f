#!/bin/sh
# The half of scripts/submit that runs at a site, always in the run's folder: sh agent.sh FUNCTION [ARGUMENT ...]
#
# A service is a detached process tree on the login node. It logs to SERVICE.log and is known by a mark in its
# environment, which unlike a process number cannot pass to a stranger. The file `ending` stops new work.

fail() {
  printf '%s\n' "$*" >&2
  exit 1
}

load_module() {
  wanted_module=$1
  # Where sh is bash, the login files are written for bash.
  # shellcheck disable=SC3040
  [ -z "${BASH_VERSION-}" ] || set +o posix
  # shellcheck disable=SC1091
  command -v module >/dev/null || . /etc/profile
  module load "$wanted_module" || fail "cannot load the module $wanted_module"
}

say() { printf '%s %s\n' "$(date '+%F %T')" "$*"; }

has_slurm() { [ "$scheduler" = slurm ]; }

# Asked about a cluster by name, Slurm prints that name even with --noheader.
rows() { sed '/^CLUSTER: /d; /^$/d'; }

# on_each_cluster COMMAND ...: the usual cluster, and those to which --clusters has sent jobs. Sets $there.
on_each_cluster() {
  for cluster in '' $(sort -u clusters 2>/dev/null); do
    there=${cluster:+--clusters=$cluster}
    "$@" || return
  done
}

# --- Services

# processes PATTERN: those of the services whose names match.
processes() { grep -lzxsE "SIGMAQ_SERVICE=$name/($1)" /proc/[0-9]*/environ | cut -d/ -f3; }

is_running() { [ -n "$(processes "$1")" ]; }

stop() {
  tries=0
  while pids=$(processes "$1") && [ -n "$pids" ]; do
    signal=TERM
    [ $((tries += 1)) -lt 100 ] || signal=KILL
    [ $tries -lt 200 ] || fail "cannot end the processes $pids"
    # shellcheck disable=SC2086
    kill -s $signal $pids 2>/dev/null
    sleep 0.1
  done
}

# start SERVICE FUNCTION [ARGUMENT ...]
start() {
  service=$1
  shift
  stop "$service"
  rm -f "$service.log" "$service.started"
  SIGMAQ_SERVICE=$name/$service setsid sh ./agent.sh service "$service" "$@" </dev/null >>"$service.log" 2>&1 &
  await "$service" test -e "$service.started"
}

service() {
  : >"$1.started"
  shift
  [ -e ending ] || "$@"
}

# await SERVICE CONDITION ...
await() {
  log=$1.log
  shift
  tries=0
  until "$@"; do
    if [ $((tries += 1)) -gt 1200 ] || grep -qs 'ended with status' "$log"; then
      fail "$PWD/$log: $(tail -n 5 "$log")"
    fi
    sleep 0.05
  done
}

# listen SERVICE FUNCTION [ARGUMENT ...]: returns when the service has its port.
listen() {
  listener=$1
  shift
  start "$listener" keep "$@"
  await "$listener" grep -q '^listening on' "$listener.log"
}

# Runs a command again and again until it succeeds. The pause grows, or a site might ban us for our redials.
keep() {
  pause=1
  until [ -e ending ]; do
    began=$(date +%s)
    "$@" && return
    say "$1 ended with status $?"
    [ $(($(date +%s) - began)) -lt $((2 * patience)) ] || pause=1
    sleep $pause
    [ $((pause *= 2)) -le "$patience" ] || pause=$patience
  done
}

# The server is wanted for as long as the run lasts, even after a SIGTERM.
serve() { "${bin}sigmaq-taskserver" "$@" && [ -e ending ]; }

tunnel() { "${bin}sigmaq-tunnel" "$@"; }

slave() { "${bin}sigmaq-slave" "$@"; }

open_gateway() { is_running gateway || listen gateway tunnel "$@"; }

# forward SCRIPT SSH ...: sends the other end its script, and then a line every second.
forward() {
  unset SSH_AUTH_SOCK # an agent forwarded from the laptop would be gone at the first redial
  script=$1
  shift
  { printf '%s\n' "$script" && while echo; do sleep 1; done; } 2>/dev/null | "$@" >/dev/null
  return 1
}

# Shows why a link did not come up, and stops trying.
abandon() {
  tail -n 4 "$1.log"
  [ "$1" = gateway ] || stop "$1"
}

# --- Starting

# The address from which this machine reaches the partition's nodes: the narrowest one that they can use.
inner_address() {
  for node in $(sinfo --noheader --Node ${1:+"--partition=$1"} ${2:+"--clusters=$2"} --format=%o | rows | head -n 20); do
    target=$(getent ahostsv4 "$node" | sed 's/ .*//;q')
    PATH=$PATH:/usr/sbin:/sbin ip route get "$target" 2>/dev/null | sed -n 's/.* src \([^ ]*\).*/\1/p' | grep . &&
      return
  done
  fail "found no route to a compute node${1:+ of the partition $1}:" \
    "check partition, or set address to this login node's address as the nodes see it"
}

# prepare ADDRESS PARTITIONS CLUSTERS
prepare() {
  for program in sigmaq sigmaq-taskserver sigmaq-tunnel sigmaq-slave; do
    problem=$("$bin$program" --version 2>&1) || fail "cannot run $bin$program; check bin and modules. $problem"
  done
  if has_slurm; then
    command -v sbatch >/dev/null || fail 'there is no sbatch: add a module that has it, or set scheduler = "none"'
  fi
  address=${1:-$(inner_address "$2" "$3")} || exit
  [ ! -e watch.started ] || finish || exit
  [ ! -e master.log ] || cat master.log >>master-earlier.log
  rm -rf ending working exit-status stop-status master.id master.log master.out result.json run.job output
  mkdir output || exit
  printf 'home=%s\n' "$HOME"
  echo "node=$(uname -n)"
  echo "address=$address"
  echo "ports=$(cat /proc/net/tcp /proc/net/tcp6 2>/dev/null | awk 'sub(/.*:/, "", $2) { printf "%s ", $2 }')"
}

check_inputs() {
  for file; do
    [ -r "$file" ] || { printf 'cannot read %s\n' "$file" >&2 && exit 2; }
  done
}

# Finds a mistyped option before the wait in the queue.
check_command() { "${bin}sigmaq" "$@" --help >/dev/null; }

job_file() { cat run.job; }

ask_server() { "${bin}sigmaq" status --job-file=run.job "$@"; }

await_server() {
  deadline=$(($(date +%s) + patience))
  until ask_server "--connect=$1" >/dev/null 2>&1; do
    [ "$(date +%s)" -lt $deadline ] || fail "the task server does not answer here"
  done
}

# submit LOG [OPTION ...]. Slurm reads % and \ in a log's whole path as a pattern, so each job also opens its own.
submit() {
  log=$1
  shift
  case $(pwd -P) in *[%\\]*) log=/dev/null ;; esac
  job=$(sbatch --parsable "--job-name=$name" "--output=$log" --open-mode=append --requeue "$@") || return
  case $job in *\;*) echo "${job#*;}" >>clusters ;; esac
}

submit_master() {
  exec >>master.log 2>&1
  submit master.log "$@" || exit
  echo "$job" >master.id
}

# Groups are held until there is work, or they could use up their time while the master is queued. The work may
# begin, and even end, while they are being submitted.
submit_groups() {
  left=$1
  shift
  [ -e working ] || set -- --hold "$@"
  while [ $((left -= 1)) -ge 0 ] && [ ! -e ending ]; do submit group-%j.log "$@" || exit; done
  [ ! -e working ] || release_groups || :
  [ ! -e ending ] || cancel_jobs
}

release_groups() {
  : >working
  on_each_cluster release_held
}

release_held() {
  ids=$(queued '%i %r') || return
  for id in $(echo "$ids" | sed -n 's/ JobHeldUser$//p'); do scontrol ${there:+"$there"} release "$id" || return; done
}

await_work() {
  [ -e working ] || ask_server "--connect=$1" --json --watch | { grep -q '"jobs":\[{' && release_groups; }
  [ -e working ] && release_groups
}

start_groups() {
  left=$1 number=1
  shift
  while [ $((left -= 1)) -ge 0 ]; do
    while [ -e group-$number.log ]; do number=$((number + 1)); done
    start group-$number keep slave "$@"
  done
}

# --- In a Slurm job; the master also as a service

# record_status STATUS [FILE]
record_status() { echo "$1" >"status.$$" && mv "status.$$" "${2:-exit-status}"; }

# Slurm gives notice of pre-emption only to a job's steps. This step passes it on.
forward_notice() {
  # shellcheck disable=SC2016
  srun --mpi=none --ntasks=1 --cpu-bind=none sh -c \
    'trap "kill $0; exit" TERM; while kill -0 "$0"; do sleep 1 & wait; done' "$1" </dev/null >/dev/null 2>&1 &
}

# Slurm requeues a pre-empted job only if it is still there when its grace time is over.
outlast_grace_time() {
  trap - TERM
  has_slurm && scontrol --oneliner show job "$SLURM_JOB_ID" | grep -q 'JobState=RUNNING.* PreemptTime=[0-9]' || return 0
  scontrol show partition "$SLURM_JOB_PARTITION" | grep -q PreemptMode=CANCEL || sleep infinity
}

# supervise PROGRAM ...: sets $code. SIGTERM makes the program save its work, and srun would turn it into SIGKILL.
supervise() {
  "$@" &
  child=$!
  trap 'interrupted=yes; kill $child 2>/dev/null' TERM
  ! has_slurm || forward_notice $child
  interrupted=yes code=1
  while [ "$interrupted" ]; do
    interrupted=
    wait $child
    waited=$?
    [ $waited = 127 ] || code=$waited
  done
}

# A master that was stopped may be requeued, so its status counts only once its job has left the queue.
master() {
  exec 2>>master.log
  rm -f stop-status
  supervise "${bin}sigmaq" "$@" >master.out
  outcome=exit-status
  [ "$code" -lt 3 ] || ! has_slurm || outcome=stop-status
  [ "$code" -le 3 ] || { say "the master was killed: status $code" >&2 && code=1; }
  record_status "$code" $outcome
  [ $outcome = exit-status ] || outlast_grace_time
  return "$code"
}

lone_slave() {
  exec >>"group-$SLURM_JOB_ID.log" 2>&1
  supervise "${bin}sigmaq-slave" "$@"
  outlast_grace_time
  return "$code"
}

# group MPI [OPTION ...]. Slurm pins the ranks only if it counted cores for each; else they share the node.
group() {
  exec >>"group-$SLURM_JOB_ID.log" 2>&1
  mpi=$1
  shift
  cores=${SLURM_CPUS_PER_TASK:+--cpus-per-task=$SLURM_CPUS_PER_TASK}
  # Ranks that share a node would all pin their threads to its first cores.
  [ -n "$cores" ] || [ "${SLURM_NTASKS:-1}" -le "${SLURM_JOB_NUM_NODES:-1}" ] || unset OMP_PROC_BIND OMP_PLACES
  trap : TERM
  srun "--mpi=$mpi" "${cores:---cpu-bind=none}" --export=ALL --kill-on-bad-exit=1 "${bin}sigmaq-slave" "$@"
  code=$?
  outlast_grace_time
  return $code
}

# --- Watching and ending

# queued FORMAT: the run's jobs on the cluster $there.
queued() { listed=$(squeue ${there:+"$there"} --all --noheader "--user=$(id -u)" "--name=$name" "--format=$1") && echo "$listed" | rows; }

# The state of the master's job, or nothing once it has left the queue. master.id holds NUMBER[;CLUSTER].
master_job() {
  IFS=';' read -r number cluster <master.id || return
  there=${cluster:+--clusters=$cluster}
  states=$(queued '%i %T (%r)') && echo "$states" | sed -n "s/^$number //p"
}

# A controller that does not answer says nothing about the job.
master_is_lost() {
  if has_slurm; then
    [ -s master.id ] && state=$(master_job) && [ -z "$state" ]
  else
    [ -e master.started ] && ! is_running master
  fi
}

# The master is given up at the second miss, since a shared file system may show its status late.
watch_master() {
  exec >>master.log 2>&1
  ticks=0 misses=0 stopped=0
  
  until [ -e exit-status ] || [ -e ending ]; do
    sleep 0.5
    # For its first seconds a stopped master is looked at often.
    if [ -e stop-status ]; then stopped=$((stopped + 1)); else stopped=0; fi
    [ $((stopped > 0 && stopped < 20)) = 1 ] || [ $(((ticks += 1) % (2 * patience))) = 0 ] || continue
    if master_is_lost; then misses=$((misses + 1)); else misses=0; fi
    # Listing the folder makes NFS forget which files it has found absent.
    if [ $misses = 0 ] || ! ls >/dev/null || [ -e exit-status ]; then continue; fi
    if [ -e stop-status ]; then
      mv stop-status exit-status
    elif [ $misses -ge 2 ]; then
      say "the master has gone without a word: its job was cancelled, or its node failed"
      record_status 1
    fi
  done
  wind_up
}

# The tunnel ends with the server. A site that is cut off just then would wait for ever, so it has a limit.
watch_tunnel() {
  heard=$(date +%s) ticks=0
  while is_running tunnel; do
    sleep 1
    [ $(((ticks += 1) % patience)) = 0 ] || continue
    ! ask_server "--connect=$1" >/dev/null 2>&1 || heard=$(date +%s)
    [ $(($(date +%s) - heard)) -lt $((180 * patience)) ] || { say "the server is silent: giving up" && break; }
  done
  wind_up
}

cancel_there() { scancel ${there:+"$there"} "--user=$(id -u)" "--name=$name"; }

cancel_jobs() {
  has_slurm || return 0
  tries=0
  on_each_cluster cancel_there || return
  while ids=$(on_each_cluster queued %i) || return; [ -n "$ids" ]; do
    [ $((tries += 1)) -lt 240 ] || { echo "Slurm has not yet ended the cancelled jobs $ids" >&2 && return 1; }
    sleep 0.5
  done
}

# Stopping the server tells the other sites, so the links go last.
wind_up() {
  : >ending
  ! is_running server || "${bin}sigmaq" stop --job-file=run.job >/dev/null 2>&1
  cancel_jobs
  cancelled=$?
  stop 'server|gateway|tunnel|master|release|(link|group)-.*'
  rm -f run.job master.started
  [ ! -e server.log ] || [ -e exit-status ] || record_status 3
  return $cancelled
}

finish() {
  stop watch
  wind_up
}

activity() { if is_running watch && [ ! -e ending ]; then echo active=yes; else echo active=no; fi; }

log_size() { if [ -e master.log ]; then wc -c <master.log; else echo 0; fi; }

# progress BYTES: waits for news, and then prints a line of state and the master's log after those bytes.
progress() {
  ticks=0
  while sleep 0.5 && is_running watch && [ "$(log_size)" -le "$1" ] && [ $((ticks += 1)) -lt 10 ]; do :; done
  if ! is_running watch; then
    [ -e ending ] || { say "the login node has lost the run's processes" >>master.log && wind_up; }
    echo "finished $(cat exit-status 2>/dev/null || echo 3)"
  elif [ ! -s master.id ] && [ ! -e master.log ]; then
    echo "waiting no master has been submitted"
  elif [ -s master.id ] && { [ ! -s master.log ] || [ -e stop-status ]; }; then
    echo "waiting $(master_job | sed "s/^/the master's job is /")"
  else
    echo running
  fi
  [ ! -e master.log ] || tail -c +$(($1 + 1)) master.log
}

results() { find master.log master.out result.json output -type f -print0 2>/dev/null || :; }

report() {
  [ ! -e exit-status ] || echo "the master ended with status $(cat exit-status)"
  is_running watch || echo "the run has ended here"
  if has_slurm; then on_each_cluster queued 'Slurm job %i: %T on %D nodes, %L left, %R' || exit; fi
  for log in link-*.log group-*.log; do
    [ ! -s "$log" ] || printf '%s: %s\n' "$log" "$(tail -n 1 "$log")"
  done
  ! is_running server || ask_server
}

name='' scheduler='' patience='' bin=''
# shellcheck disable=SC1091
. ./settings.sh </dev/null >&2
# A user's own filters and formats, such as SQUEUE_STATES, would hide the run's jobs.
# shellcheck disable=SC2046
unset $(env | sed -nE 's/^((SQUEUE|SCANCEL|SINFO)_[A-Z_]+)=.*/\1/p') SBATCH_WAIT
"$@"
