defmodule Suggestions.Trie do
  @moduledoc false
  defstruct count: 0, children: %{}
  @type t :: %__MODULE__{}

  @spec insert(t, [String.t()]) :: t
  def insert(trie, []), do: %{trie | count: trie.count + 1}

  def insert(trie, [letter | rest]) do
    child = trie.children |> Map.get(letter, %__MODULE__{}) |> insert(rest)
    %{trie | children: Map.put(trie.children, letter, child)}
  end

  @spec complete(t, [String.t()], String.t()) :: [{String.t(), integer}]
  def complete(trie, [], word) do
    below = Enum.flat_map(trie.children, fn {letter, child} -> complete(child, [], word <> letter) end)
    if trie.count > 0, do: [{word, trie.count} | below], else: below
  end

  def complete(trie, [letter | rest], word) do
    case trie.children do
      %{^letter => child} -> complete(child, rest, word <> letter)
      _ -> []
    end
  end
end

defmodule :suggestions do
  @moduledoc "Completes prefixes from a tree of words, and ranks the candidates by edit distance."
  alias Suggestions.Trie

  @spec run(pos_integer, pos_integer) :: integer
  def run(count, rounds) do
    words = count |> :bench_input.words(12) |> Enum.map(&to_string/1)

    :bench_input.checksum(rounds, fn round ->
      trie = Enum.reduce(words, %Trie{}, &Trie.insert(&2, String.graphemes(&1)))

      for typed <- Enum.take_every(words, 20 + rem(round, 7)), reduce: 0 do
        total ->
          candidates = Trie.complete(trie, typed |> String.slice(0, 2) |> String.graphemes(), "")
          ranked = Enum.sort_by(candidates, fn {word, count} -> {distance(word, typed), -count, word} end)
          total + (ranked |> Enum.take(3) |> Enum.map(&String.length(elem(&1, 0))) |> Enum.sum())
      end
    end)
  end

  @spec distance(String.t(), String.t()) :: integer
  defp distance(left, right) do
    letters = String.to_charlist(right)

    left
    |> String.to_charlist()
    |> Enum.reduce(Enum.to_list(0..length(letters)), fn letter, [first | _] = row ->
      costs = Enum.zip([letters, row, tl(row)])

      rest =
        Enum.scan(costs, first + 1, fn {other, diagonal, above}, before ->
          Enum.min([before + 1, above + 1, diagonal + if(letter == other, do: 0, else: 1)])
        end)

      [first + 1 | rest]
    end)
    |> List.last()
  end
end
