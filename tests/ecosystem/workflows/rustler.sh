# shellcheck shell=bash
# needs: rustler
# A NIF library made with Rustler.
cp "$PROJECTS/rustler/rusty.erl" "$PEERS/rustler/debug/librusty.so" .
erlc rusty.erl
expect '^all passed$' erl -noinput -eval 'rusty:main(), halt().'
