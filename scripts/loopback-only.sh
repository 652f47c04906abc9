#!/bin/sh
# Runs a command in a network namespace that has only loopback, so that real agents can reach nothing else.
set -eu
[ "$(id -u)" = 0 ] || as_user="--map-current-user --keep-caps"
# shellcheck disable=SC2086,SC2016
exec unshare --net ${as_user:-} sh -c 'PATH=$PATH:/usr/sbin ip link set lo up && exec setpriv --ambient-caps=-all "$@"' sh "$@"
