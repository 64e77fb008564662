#!/bin/bash
# Process 1 of the namespaces. It gives them a machine's folders of their own, and runs the command.
# When it exits, the kernel ends every other process in them.
set -euo pipefail
packages=$1 scratch=$2 hierarchies=$3
shift 3

# Anywhere else, these mounts would hide the machine's own folders.
[ $$ = 1 ]

hostname node
mount -t overlay overlay -o "ro,lowerdir=$packages/usr:/usr" /usr
mount -t tmpfs -o mode=755 tmpfs /run
for folder in /var/lib /var/log /var/cache /var/tmp; do
  mkdir -p "$scratch$folder"
  mount --bind "$scratch$folder" "$folder"
done
mkdir -p "$scratch"/etc/{upper,work}
mount -t overlay overlay -o "lowerdir=/etc,upperdir=$scratch/etc/upper,workdir=$scratch/etc/work" /etc

# A hierarchy that is mounted here has our parent cgroup as its root.
mount -t sysfs -o ro sysfs /sys
mount -t tmpfs -o mode=755 tmpfs /sys/fs/cgroup
for controllers in $hierarchies; do
  folder=/sys/fs/cgroup/${controllers#name=}
  mkdir "$folder"
  mount -t cgroup -o "${controllers/name=/none,name=}" cgroup "$folder"
done

# Only the network's settings, which belong to our namespace, stay writable.
mount --bind /proc/sys /proc/sys
mount --bind /proc/sys/net /proc/sys/net
mount -o remount,bind,ro /proc/sys

# The kubelet's mounts must reach the containers. They cannot reach the machine, because unshare has made them private.
mount --make-rshared /
ip link set lo up

# Not `exec`: process 1 must collect containerd's orphans, and bash does.
"$@" &
wait $!
