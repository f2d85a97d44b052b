# shellcheck shell=bash
# IEx with a name and emulator flags, and a second one that works in the first from afar.
on_terminal iex --sname first --erl "+S 10"
see 'iex\(first@localhost\)1>'
enter 'IO.puts("#{node()} has #{System.schedulers()}")'
see 'first@localhost has 10'
enter 'h Enum.sum'
see 'Returns the sum'

expect '^true$' elixir --sname second -e 'IO.inspect(Node.connect(:first@localhost))'
expect '^10$' elixir --sname second --rpc-eval first@localhost 'IO.inspect(System.schedulers())'
(
    on_terminal iex --sname third --remsh first@localhost
    see 'iex\(first@localhost\)1>'
    enter 'IO.puts("#{node()} sees #{inspect(Node.list(:connected))}")'
    see 'first@localhost sees .*third@localhost'
    finish
)
finish
expect '^iex\(2\)> 42$' iex <<<$'x = 6\nx * 7'
