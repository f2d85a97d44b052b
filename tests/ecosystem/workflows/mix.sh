# shellcheck shell=bash
# quick
# A new mix project: compiled, tested with coverage, and built as an escript.
mix new tally --sup
cd tally || exit
expect '1 doctest, 1 test, 0 failures' mix test
overlay mix
expect 'Generated tally app' mix compile --warnings-as-errors
expect '[0-9]+\.[0-9]+% \| Tally +\|?$|[0-9]% \| Tally$' mix test --cover
grep -q 'class="hit"' cover/Elixir.Tally.html
FAIL=1 refuse '1 failure' mix test
mix escript.build
expect "^$RUNTIME \\[\\{\"a\", 1\\}, \\{\"é\", 2\\}\\]" ./tally é a é
