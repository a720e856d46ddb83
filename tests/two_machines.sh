#!/usr/bin/env bash
# Runs a command as two ranks of Open MPI, in two network namespaces that only a virtual cable joins.
# Start it in a user, network and mount namespace of its own: unshare --map-root-user --net --mount.
set -euo pipefail
mount -t tmpfs none /run
ip netns add other
ip link add cable type veth peer name cable netns other
ip address add 10.0.0.1/24 dev cable && ip -netns other address add 10.0.0.2/24 dev cable
for link in lo cable; do ip link set $link up && ip -netns other link set $link up; done

# It stands in for ssh. To Open MPI the other machine has another name and other temporary files.
install /dev/stdin /run/agent <<'END'
#!/bin/sh
shift
exec ip netns exec other unshare --uts env TMPDIR=/run sh -c "echo other >/proc/sys/kernel/hostname; $*"
END
mpirun --allow-run-as-root --bind-to none --host 10.0.0.1,10.0.0.2 --mca plm_rsh_agent /run/agent --mca btl self,tcp "$@"
awk '/cable:/ { print "megabytes over the cable:", int($2 / 1e6) }' /proc/net/dev >&2
