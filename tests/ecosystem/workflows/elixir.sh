# shellcheck shell=bash
# quick
# The elixir and elixirc commands.
expect '^Elixir 1\.19\.5' elixir --version
expect '^\{"ÉTÉ", 5050\}$' elixir -e 'IO.inspect({String.upcase("été"), Enum.sum(1..100)})'
refuse ArithmeticError elixir -e '1 / String.length("")'

overlay mix
elixirc -o ebin lib/tally.ex
echo 'System.argv() |> Task.async_stream(&String.reverse/1) |> Enum.map(&elem(&1, 1)) |> Tally.main()' >script.exs
expect "^$RUNTIME \\[\\{\"ba\", 2\\}\\]" elixir -pa ebin script.exs ab ab
