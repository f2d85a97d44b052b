defmodule Tally.Application do
  use Application

  def start(_type, _arguments) do
    Tally.report()
    Supervisor.start_link([], strategy: :one_for_one)
  end

  def stop(_state), do: IO.puts("stopped cleanly")
end
