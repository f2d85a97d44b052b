# shellcheck shell=bash
# quick
# A mix release in the foreground and as a daemon, with no other Erlang on PATH.
overlay mix
MIX_ENV=prod mix release --path "a release"
release="$PWD/a release/bin/tally"
PATH=/usr/bin:/bin
[ "$RUNTIME" = purlin ] || export LD_LIBRARY_PATH=$PEERS/otp29/lib

expect "^$RUNTIME nonode@nohost .* limit 65536 ba7816bf" "$release" eval 'Tally.report()'

"$release" start >output &
node=$!
await "$release" pid
expect "^$RUNTIME tally@localhost pid $node " "$release" rpc 'Tally.report()'
on_terminal "$release" remote
see 'iex\(tally@localhost\)1>'
enter 'Tally.report()'
see "$RUNTIME tally@localhost pid $node"
finish
kill -TERM "$node"
wait "$node"
expect 'stopped cleanly' cat output

ulimit -Sn "$(ulimit -Hn)"
"$release" daemon
await "$release" pid
expect "open files +$(ulimit -Hn) " cat "/proc/$("$release" pid)/limits"
[ "$RUNTIME" = stock ] || expect 'open files +1024 ' cat "/proc/$(pgrep run_erl)/limits"
"$release" stop
await not "$release" pid
expect 'stopped cleanly' cat "a release"/tmp/log/erlang.log.1
