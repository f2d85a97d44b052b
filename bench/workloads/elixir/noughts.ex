defmodule Noughts.Game do
  @moduledoc false
  defstruct board: %{}, turn: :x, winner: nil
  @type t :: %__MODULE__{}

  @spec moves(t, integer) :: [{integer, integer}]
  def moves(game, side), do: for(x <- 1..side, y <- 1..side, not Map.has_key?(game.board, {x, y}), do: {x, y})

  @spec play(t, {integer, integer}) :: t
  def play(%__MODULE__{turn: turn} = game, point) do
    board = Map.put(game.board, point, turn)

    won? =
      Enum.any?([{1, 0}, {0, 1}, {1, 1}, {1, -1}], fn {dx, dy} ->
        run_length(board, point, dx, dy, turn) + run_length(board, point, -dx, -dy, turn) >= 2
      end)

    %{game | board: board, turn: if(turn == :x, do: :o, else: :x), winner: won? && turn}
  end

  @spec run_length(map, {integer, integer}, integer, integer, atom) :: integer
  defp run_length(board, {x, y}, dx, dy, turn) do
    next = {x + dx, y + dy}
    if board[next] == turn, do: 1 + run_length(board, next, dx, dy, turn), else: 0
  end
end

defmodule :noughts do
  @moduledoc "Plays three in a row by alpha-beta search, on a board that is a map of points."
  alias Noughts.Game

  @spec run(pos_integer, pos_integer) :: integer
  def run(depth, rounds) do
    :bench_input.checksum(rounds, fn round ->
      game = Game.play(%Game{}, {1 + rem(round, 4), 1 + rem(div(round, 4), 4)})
      100 + search(game, depth, -100, 100)
    end)
  end

  @spec search(Game.t(), integer, integer, integer) :: integer
  defp search(%Game{winner: winner}, depth, _, _) when winner in [:x, :o], do: -10 - depth

  defp search(game, 0, _, _),
    do: Enum.count(game.board, fn {{x, y}, mark} -> mark == game.turn and x in 2..3 and y in 2..3 end)

  defp search(game, depth, alpha, beta) do
    Enum.reduce_while(Game.moves(game, 4), alpha, fn move, best ->
      best = max(best, -search(Game.play(game, move), depth - 1, -beta, -best))
      if best >= beta, do: {:halt, best}, else: {:cont, best}
    end)
  end
end
