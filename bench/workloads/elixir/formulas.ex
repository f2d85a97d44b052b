defmodule Formulas.Parser do
  @moduledoc "Parser combinators."
  @type t :: (binary -> {:ok, term, binary} | :error)

  @spec char((char -> boolean)) :: t
  def char(accepts?) do
    fn
      <<char::utf8, rest::binary>> -> if accepts?.(char), do: {:ok, char, rest}, else: :error
      _ -> :error
    end
  end

  @spec sequence([t]) :: t
  def sequence(parsers) do
    fn text ->
      Enum.reduce_while(parsers, {:ok, [], text}, fn parser, {:ok, values, text} ->
        case parser.(text) do
          {:ok, value, rest} -> {:cont, {:ok, values ++ [value], rest}}
          :error -> {:halt, :error}
        end
      end)
    end
  end

  @spec choice([t]) :: t
  def choice(parsers),
    do: fn text -> Enum.find_value(parsers, :error, &with(:error <- &1.(text), do: nil)) end

  @spec many(t) :: t
  def many(parser), do: &repeat(parser, &1, [])

  @spec repeat(t, binary, list) :: {:ok, list, binary}
  defp repeat(parser, text, values) do
    case parser.(text) do
      {:ok, value, rest} -> repeat(parser, rest, [value | values])
      :error -> {:ok, Enum.reverse(values), text}
    end
  end

  @spec map(t, (term -> term)) :: t
  def map(parser, fun), do: &with({:ok, value, rest} <- parser.(&1), do: {:ok, fun.(value), rest})
end

defmodule :formulas do
  @moduledoc "Parses and evaluates arithmetic with combinators, which are closures over closures."
  import Formulas.Parser

  @spec run(pos_integer, pos_integer) :: integer
  def run(count, rounds) do
    texts = for seed <- :bench_input.integers(count, 1_000_000, 3), do: formula(3, seed)

    :bench_input.checksum(rounds, fn _ ->
      parser = sum()

      Enum.reduce(texts, 0, fn text, total ->
        {:ok, value, ""} = parser.(text)
        rem(total + abs(value), 1_000_003)
      end)
    end)
  end

  @spec formula(integer, integer) :: String.t()
  defp formula(0, seed), do: "#{rem(seed, 1000)}"

  defp formula(depth, seed) do
    [a, b, c] = for next <- :bench_input.integers(3, 1_000_000, seed), do: formula(depth - 1, next)
    Enum.at(["#{a}+#{b}", "(#{a}-#{b})*#{c}", "#{a}*#{b}-#{c}"], rem(seed, 3))
  end

  @spec sum :: Formulas.Parser.t()
  defp sum, do: chain(chain(factor(), ~c"*"), ~c"+-")

  @spec factor :: Formulas.Parser.t()
  defp factor do
    digit = char(&(&1 in ?0..?9))

    number =
      [digit, many(digit)] |> sequence() |> map(fn [first, rest] -> List.to_integer([first | rest]) end)

    group = [char(&(&1 == ?()), &sum().(&1), char(&(&1 == ?)))] |> sequence() |> map(&Enum.at(&1, 1))
    choice([number, group])
  end

  @spec chain(Formulas.Parser.t(), charlist) :: Formulas.Parser.t()
  defp chain(operand, operators) do
    [operand, many(sequence([char(&(&1 in operators)), operand]))]
    |> sequence()
    |> map(fn [first, rest] -> Enum.reduce(rest, first, &operate/2) end)
  end

  @spec operate(list, integer) :: integer
  defp operate([?+, right], left), do: left + right
  defp operate([?-, right], left), do: left - right
  defp operate([?*, right], left), do: left * right
end
