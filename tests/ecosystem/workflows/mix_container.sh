# shellcheck shell=bash
# quick
# A mix release as containers run it.
overlay mix
MIX_ENV=prod mix release --path release
make_root release

contained /app/bin/tally start >output 2>&1 &
container=$!
await grep -q limit output
expect "^$RUNTIME tally@localhost pid 1 limit 65536 ba7816bf" in_container /app/bin/tally rpc 'Tally.report()'
expect '^\{nil, "54321\\n", \{:error, :erofs\}\}' in_container /app/bin/tally rpc \
    'IO.inspect({System.get_env("HOME"), elem(System.cmd("id", ["-u"]), 0), File.touch("/tmp/file")})'
terminate "$container"
expect 'stopped cleanly' cat output
