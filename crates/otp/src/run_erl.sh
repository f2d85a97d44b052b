#!/bin/sh
# As a daemon, OTP's run_erl closes every descriptor up to the limit, which takes minutes where that is a billion.
# So it gets a low limit, and its command gets the true one back.
# shellcheck disable=SC3045 # dash, BusyBox and Bash all have `ulimit -Sn`
limit=$(ulimit -Sn)
if [ "$1" = -daemon ] && [ $# -ge 4 ] && [ "$limit" -gt 1024 ]; then
    ulimit -Sn 1024
    pipes=$2 logs=$3 command=$4
    shift 4
    set -- -daemon "$pipes" "$logs" "ulimit -Sn $limit; $command" "$@"
fi
exec "$(readlink -f "$0").otp" "$@"
