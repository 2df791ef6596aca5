#!/bin/bash
# enter.sh PROGRAMS COMMAND...
# Runs a command on a make-believe machine: its own network, mounts, processes and cgroups. The unpacked packages
# in PROGRAMS lie over /usr, and the working folder holds /var/lib and /var/log. Nothing is left afterwards.
set -euo pipefail

is_unified() { [ -e /sys/fs/cgroup/cgroup.controllers ]; }

# The cgroup namespace gets a root of its own in each hierarchy.
own_cgroups() {
  if is_unified; then
    # Only the root may hand controllers down while it has processes.
    echo "/sys/fs/cgroup/coracle-node-$$"
    return
  fi
  local controllers path
  while IFS=: read -r _ controllers path; do
    local hierarchy=/sys/fs/cgroup/${controllers#name=}
    if [ -n "$controllers" ] && [ -d "$hierarchy$path" ]; then echo "$hierarchy${path%/}/coracle-node-$$"; fi
  done </proc/self/cgroup
}

remove_cgroups() {
  for _ in $(seq 50); do
    find "${cgroups[@]}" -depth -type d -exec rmdir {} + 2>/dev/null || true
    [ -z "$(find "${cgroups[@]}" -maxdepth 0 2>/dev/null)" ] && return
    sleep 0.2
  done
}

if [ $$ != 1 ]; then
  mapfile -t cgroups < <(own_cgroups)
  trap remove_cgroups EXIT
  # The status by which the caller knows that privileges are lacking.
  unshare --net --mount --cgroup --pid --fork true && mkdir "${cgroups[@]}" || exit 77
  (
    for cgroup in "${cgroups[@]}"; do
      if ! is_unified && [ -e "$cgroup/cpuset.cpus" ]; then
        for set in cpus mems; do cat "$cgroup/../cpuset.$set" >"$cgroup/cpuset.$set"; done
      fi
      echo $BASHPID >"$cgroup/cgroup.procs"
    done
    exec unshare --net --mount --uts --ipc --cgroup --pid --fork --kill-child --mount-proc bash "$0" "$@"
  )
  exit
fi

mount -t overlay overlay -o "lowerdir=$1/usr:/usr" /usr
shift
if is_unified; then
  mount -t sysfs sysfs /sys
  mount -t cgroup2 cgroup2 /sys/fs/cgroup
  mkdir /sys/fs/cgroup/init
  echo 1 >/sys/fs/cgroup/init/cgroup.procs
  sed 's/[^ ]*/+&/g' /sys/fs/cgroup/cgroup.controllers >/sys/fs/cgroup/cgroup.subtree_control
else
  mount -t sysfs sysfs /sys
  mount -t tmpfs tmpfs /sys/fs/cgroup
  for controllers in $(cut -d: -f2 /proc/self/cgroup); do
    hierarchy=/sys/fs/cgroup/${controllers#name=}
    mkdir "$hierarchy"
    mount -t cgroup -o "${controllers/name=/none,name=}" cgroup "$hierarchy"
  done
fi

mount -t tmpfs tmpfs /run
for folder in lib log; do
  mkdir "$folder"
  mount --bind "$folder" "/var/$folder"
done
# The kubelet sets these for the whole kernel, so it is shown copies.
for setting in vm/{overcommit_memory,panic_on_oom} kernel/{panic,panic_on_oops,keys/root_max{keys,bytes}}; do
  cat "/proc/sys/$setting" >"/run/${setting##*/}"
  mount --bind "/run/${setting##*/}" "/proc/sys/$setting"
done
mount --make-rshared /

# The server and the node each have an address. The default route lets the node itself reach cluster IPs.
echo node-1 >/proc/sys/kernel/hostname
ip link set lo up
ip link add lan type bridge
ip address add 10.200.0.1/24 dev lan
ip address add 10.200.0.2/24 dev lan
ip link set lan up
ip route add default dev lan
echo 1 >/proc/sys/net/ipv4/ip_forward
echo 1 >/proc/sys/net/bridge/bridge-nf-call-iptables

# No exec: this shell stays process 1, and reaps what the containers leave.
"$@" && exit 0
