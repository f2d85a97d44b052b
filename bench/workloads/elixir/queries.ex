defmodule Queries.Query do
  @moduledoc false
  defstruct [:from, :limit, select: [], where: [], order: []]
  @type t :: %__MODULE__{}

  @spec new(atom, keyword) :: t
  def new(table, clauses) do
    Enum.reduce(clauses, %__MODULE__{from: table}, fn
      {:where, condition}, query -> %{query | where: query.where ++ [condition]}
      {key, value}, query -> Map.replace!(query, key, value)
    end)
  end

  @spec all(t, map) :: [map]
  def all(query, tables) do
    tables
    |> Map.fetch!(query.from)
    |> Enum.filter(fn row -> Enum.all?(query.where, &evaluate(&1, row)) end)
    |> Enum.sort_by(fn row -> Enum.map(query.order, &row[&1]) end)
    |> Enum.take(query.limit)
    |> Enum.map(&Map.take(&1, query.select))
  end

  @spec evaluate(term, map) :: term
  defp evaluate({:field, name}, row), do: Map.fetch!(row, name)
  defp evaluate({:or, left, right}, row), do: evaluate(left, row) or evaluate(right, row)
  defp evaluate({:>, left, right}, row), do: evaluate(left, row) > evaluate(right, row)
  defp evaluate({:==, left, right}, row), do: evaluate(left, row) == evaluate(right, row)
  defp evaluate({:in, left, values}, row), do: evaluate(left, row) in values
  defp evaluate({:starts, left, prefix}, row), do: String.starts_with?(evaluate(left, row), prefix)
  defp evaluate(value, _), do: value
end

defmodule :queries do
  @moduledoc "Interprets queries over tables whose rows are maps."
  alias Queries.Query

  @spec run(pos_integer, pos_integer) :: integer
  def run(count, rounds) do
    people =
      for {{n, name}, id} <-
            Enum.with_index(Enum.zip(:bench_input.integers(count, 99_999, 1), :bench_input.words(count, 2))) do
        role = Enum.at([:admin, :editor, :reader, :guest], rem(n, 4))
        %{id: id, name: to_string(name), age: 18 + rem(n, 61), role: role, city: "city #{rem(n, 23)}"}
      end

    :bench_input.checksum(rounds, fn round ->
      :people
      |> Query.new(
        where: {:>, {:field, :age}, 30 + rem(round, 30)},
        where: {:or, {:in, {:field, :role}, [:admin, :editor]}, {:starts, {:field, :name}, "ab"}},
        where: {:==, false, {:==, {:field, :city}, "city #{rem(round, 23)}"}},
        order: [:age, :name, :id],
        select: [:id, :age],
        limit: 100
      )
      |> Query.all(%{people: people})
      |> Enum.sum_by(&(&1.id + &1.age))
    end)
  end
end
