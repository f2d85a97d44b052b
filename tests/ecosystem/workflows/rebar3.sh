# shellcheck shell=bash
# needs: rebar3
# A new rebar3 project: a git dependency that is locked and then upgraded, profiles and an escript.
new_rebar3_project
rebar3 escriptize
expect "^$RUNTIME 24 inches, by units 1\\.$" _build/default/bin/ruler 2
expect "$(git -C ../units rev-parse HEAD)" cat rebar.lock

sed -i 's/version() -> 1/version() -> 2/' ../units/src/units.erl
commit_units second
rm -r _build
rebar3 as loud escriptize
expect 'by units 1!$' _build/loud/bin/ruler 2

rebar3 upgrade units
rebar3 escriptize
expect 'by units 2\.$' _build/default/bin/ruler 2
expect "$(git -C ../units rev-parse HEAD)" cat rebar.lock

# rebar3 compares times in whole seconds.
sleep 1
echo 'broken(' >>src/ruler.erl
refuse 'syntax error' rebar3 compile
