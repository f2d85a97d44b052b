defmodule Invoices.Line do
  @moduledoc false
  defstruct [:sku, :category, quantity: 1, cents: 0, discount: 0]
  @type t :: %__MODULE__{}
end

defmodule Invoices.Invoice do
  @moduledoc false
  defstruct [:number, :customer, :country, lines: [], status: :draft, total: 0]
  @type t :: %__MODULE__{}
end

defmodule :invoices do
  @moduledoc "Prices invoices with structs and `Enum` pipelines, and totals them by customer."
  alias Invoices.{Invoice, Line}

  @taxes %{se: 25, de: 19, us: 0, fr: 20}

  @spec run(pos_integer, pos_integer) :: integer
  def run(count, rounds) do
    invoices = count |> :bench_input.integers(1_000_000, 2) |> Enum.map(&invoice/1)

    :bench_input.checksum(rounds, fn _ ->
      invoices
      |> Enum.map(&price/1)
      |> Enum.filter(&(&1.status == :priced))
      |> Enum.group_by(& &1.customer, & &1.total)
      |> Enum.map(fn {customer, totals} -> {customer, Enum.sum(totals)} end)
      |> Enum.sort_by(fn {customer, total} -> {-total, customer} end)
      |> Enum.take(10)
      |> Enum.with_index(1)
      |> Enum.reduce(0, fn {{_, total}, place}, sum -> sum + total * place end)
    end)
  end

  @spec invoice(integer) :: Invoice.t()
  defp invoice(n) do
    lines =
      for m <- :bench_input.integers(rem(n, 9), 10_000, n) do
        category = Enum.at([:books, :food, :tools], rem(m, 3))
        %Line{sku: "sku-#{m}", category: category, quantity: 1 + rem(m, 12), cents: m}
      end

    country = Enum.at([:se, :de, :us, :fr], rem(n, 4))
    %Invoice{number: n, customer: "customer #{rem(n, 97)}", country: country, lines: lines}
  end

  @spec price(Invoice.t()) :: Invoice.t()
  defp price(%Invoice{lines: []} = invoice), do: %{invoice | status: :empty}

  defp price(%Invoice{} = invoice) do
    lines = Enum.map(invoice.lines, &discount/1)
    net = lines |> Enum.map(&div(&1.cents * &1.quantity * (100 - &1.discount), 100)) |> Enum.sum()
    total = net + div(net * Map.fetch!(@taxes, invoice.country), 100)
    %{invoice | lines: lines, total: total, status: :priced}
  end

  @spec discount(Line.t()) :: Line.t()
  defp discount(%Line{quantity: quantity} = line) when quantity >= 10, do: %{line | discount: 15}
  defp discount(%Line{category: :books} = line), do: Map.put(line, :discount, 5)
  defp discount(line), do: line
end
