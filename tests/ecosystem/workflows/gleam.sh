# shellcheck shell=bash
# quick
# needs: gleam
# A new Gleam project: run, tested and shipped.
gleam new greeter --skip-git
overlay gleam
cd greeter || exit
expect "^Hello from $RUNTIME$" gleam run
expect '^all passed$' gleam test
sed -i 's/"déjà vu"/"jamais vu"/' test/greeter_test.gleam
refuse 'Assertion failed' gleam test
gleam export erlang-shipment
expect "^Hello from $RUNTIME$" build/erlang-shipment/entrypoint.sh run
