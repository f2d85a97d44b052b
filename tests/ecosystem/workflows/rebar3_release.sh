# shellcheck shell=bash
# needs: rebar3
# A rebar3 release, unpacked from its archive: in the foreground, as a daemon, and as containers run it.
new_rebar3_project
rebar3 tar
mkdir unpacked
tar --extract --directory unpacked --file _build/default/rel/ruler/ruler-1.0.0.tar.gz
make_root unpacked
release=$PWD/unpacked/bin/ruler
PATH=/usr/bin:/bin
export PIPE_DIR=$PWD/pipes/
[ "$RUNTIME" = purlin ] || export LD_LIBRARY_PATH=$PEERS/otp29/lib

"$release" foreground >output &
node=$!
await "$release" ping
expect "$RUNTIME ruler@localhost pid $node limit 65536 ba7816bf" "$release" eval 'ruler:report().'
kill -TERM "$node"
wait "$node"
expect 'stopped cleanly' cat output

"$release" daemon
expect '^pong$' "$release" ping
on_terminal "$release" remote_console
see '\(ruler@localhost\)1>'
enter 'ruler:report().'
see "$RUNTIME ruler@localhost pid"
finish
"$release" stop
refuse 'not running|not responding' "$release" ping
expect 'stopped cleanly' cat unpacked/log/erlang.log.1

# The start script makes the directory of the logs, unless it is there.
contained RUNNER_LOG_DIR=/tmp /app/bin/ruler foreground >printed 2>&1 &
container=$!
await grep -q limit printed
expect "^$RUNTIME ruler@localhost pid 1 limit 65536 ba7816bf" cat printed
terminate "$container"
expect 'stopped cleanly' cat printed
