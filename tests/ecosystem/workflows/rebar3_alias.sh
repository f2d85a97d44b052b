# shellcheck shell=bash
# needs: rebar3 proper
# One alias that chains xref, Dialyzer, EDoc, EUnit, PropEr, Common Test and cover.
new_rebar3_project
mkdir libraries && ln -s "$PEERS/proper" libraries/proper
export ERL_LIBS=$PWD/libraries
rebar3 check 2>&1 | tee output
for sign in 'cross reference analysis' 'Analyzing [0-9]+ files' 'Running edoc' '2 tests, 0 failures' \
    'OK: Passed 100 test' 'All 1 tests passed' 'ruler +\| +[1-9][0-9]%'; do
    expect . grep -aE "$sign" output
done
grep -q 'The inches in so many feet' doc/ruler.html

sed -i 's/A + B/A - B/' test/prop_ruler.erl
refuse 'Shrinking' rebar3 proper
