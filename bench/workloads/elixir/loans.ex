defmodule Loans.Money do
  @moduledoc "Decimal amounts, as a coefficient and a power of ten."
  defstruct coefficient: 0, exponent: 0
  @type t :: %__MODULE__{}

  @spec new(integer, integer) :: t
  def new(coefficient, exponent), do: %__MODULE__{coefficient: coefficient, exponent: exponent}

  @spec add(t, t) :: t
  def add(left, right) do
    exponent = min(left.exponent, right.exponent)
    new(scaled(left, exponent) + scaled(right, exponent), exponent)
  end

  @spec subtract(t, t) :: t
  def subtract(left, right), do: add(left, %{right | coefficient: -right.coefficient})

  @spec multiply(t, t) :: t
  def multiply(left, right), do: new(left.coefficient * right.coefficient, left.exponent + right.exponent)

  @spec round(t, integer) :: t
  def round(%{exponent: exponent} = money, places) when exponent >= -places, do: money

  def round(money, places) do
    unit = Integer.pow(10, -places - money.exponent)
    new(Integer.floor_div(money.coefficient + div(unit, 2), unit), -places)
  end

  @spec compare(t, t) :: :lt | :eq | :gt
  def compare(left, right) do
    case subtract(left, right).coefficient do
      0 -> :eq
      difference when difference < 0 -> :lt
      _ -> :gt
    end
  end

  @spec scaled(t, integer) :: integer
  defp scaled(money, exponent), do: money.coefficient * Integer.pow(10, money.exponent - exponent)
end

defmodule :loans do
  @moduledoc "Works out repayment schedules in decimal arithmetic, with streams."
  alias Loans.Money

  @spec run(pos_integer, pos_integer) :: integer
  def run(count, rounds) do
    loans =
      for n <- :bench_input.integers(count, 40_000_000, 29),
          do: {Money.new(n + 5_000_000, -2), Money.new(1_500_000_000_000 + n * 9973, -15)}

    :bench_input.checksum(rounds, fn _ ->
      interest =
        Enum.map(loans, fn loan ->
          loan |> schedule() |> Enum.map(& &1.interest) |> Enum.reduce(&Money.add/2)
        end)

      Enum.max(interest, Money).coefficient + Enum.min(interest, Money).coefficient
    end)
  end

  @spec schedule({Money.t(), Money.t()}) :: Enumerable.t()
  defp schedule({principal, rate}) do
    payment = principal |> Money.multiply(Money.new(9, -3)) |> Money.round(2)

    %{month: 0, owed: principal, interest: Money.new(0, 0)}
    |> Stream.iterate(fn %{month: month, owed: owed} ->
      interest = owed |> Money.multiply(rate) |> Money.round(2)
      %{month: month + 1, owed: owed |> Money.add(interest) |> Money.subtract(payment), interest: interest}
    end)
    |> Stream.take_while(&(Money.compare(&1.owed, Money.new(0, 0)) == :gt))
  end
end
