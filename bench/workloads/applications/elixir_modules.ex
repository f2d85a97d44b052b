defmodule :elixir_modules do
  @moduledoc "Compiles generated modules with Elixir's compiler."

  @spec run(pos_integer, pos_integer) :: integer
  def run(functions, modules) do
    {:ok, _} = Application.ensure_all_started(:elixir)

    :bench_input.checksum(modules, fn number ->
      body = Enum.map_join(:bench_input.integers(functions, 1_000_000, number), &function/1)

      source =
        "defmodule Generated#{number} do use GenServer; defstruct [:id, items: []]; def init(x), do: {:ok, x}\n#{body}end"

      [{module, _}] = Code.compile_string(source)
      length(module.__info__(:functions))
    end)
  end

  @spec function(integer) :: String.t()
  defp function(n) do
    """
    def total_#{n}(%__MODULE__{items: items} = order, options \\\\ []) when is_list(items) do
      with {:ok, limit} <- Keyword.fetch(options, :limit), true <- limit > #{n} do
        for {name, count} <- items, count > 0, into: %{}, do: {"\#{order.id}-\#{name}", count * #{n}}
      else
        _ -> items |> Enum.map(&elem(&1, 1)) |> Enum.sum()
      end
    end
    """
  end
end
