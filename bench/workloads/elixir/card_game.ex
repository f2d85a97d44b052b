defmodule CardGame.Card do
  @moduledoc false
  defstruct [:rank, :suit]
  @type t :: %__MODULE__{}
end

defmodule :card_game do
  @moduledoc "Shuffles, deals and scores hands of poker, with `:rand`, frequencies and sorting."
  alias CardGame.Card

  @spec run(pos_integer, pos_integer) :: integer
  def run(deals, rounds) do
    deck = for suit <- [:clubs, :diamonds, :hearts, :spades], rank <- 2..14, do: %Card{rank: rank, suit: suit}

    :bench_input.checksum(rounds, fn round ->
      :rand.seed(:exsss, round)

      1..deals
      |> Enum.map(fn _ -> deck |> Enum.shuffle() |> Enum.chunk_every(5) |> Enum.take(6) |> winner() end)
      |> Enum.frequencies()
      |> Enum.reduce(0, fn {seat, wins}, sum -> sum + seat * wins end)
    end)
  end

  @spec winner([[Card.t()]]) :: integer
  defp winner(hands), do: hands |> Enum.with_index() |> Enum.max_by(&score(elem(&1, 0))) |> elem(1)

  @spec score([Card.t()]) :: {integer, [integer]}
  defp score(hand) do
    groups =
      hand |> Enum.frequencies_by(& &1.rank) |> Enum.map(fn {rank, n} -> {n, rank} end) |> Enum.sort(:desc)

    {counts, ranks} = Enum.unzip(groups)
    flush? = match?([_], Enum.uniq_by(hand, & &1.suit))
    straight? = length(ranks) == 5 and hd(ranks) - List.last(ranks) == 4
    {class(counts, flush?, straight?), ranks}
  end

  @spec class([integer], boolean, boolean) :: integer
  defp class(_, true, true), do: 8
  defp class([4, 1], _, _), do: 7
  defp class([3, 2], _, _), do: 6
  defp class(_, true, _), do: 5
  defp class(_, _, true), do: 4
  defp class([3 | _], _, _), do: 3
  defp class([2, 2, 1], _, _), do: 2
  defp class([2 | _], _, _), do: 1
  defp class(_, _, _), do: 0
end
