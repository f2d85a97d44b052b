defmodule Weather.Reading do
  @moduledoc false
  defstruct [:station, :date, :celsius, :rain]
  @type t :: %__MODULE__{}
end

defmodule :weather do
  @moduledoc "Reads comma-separated measurements, and reports statistics for each station and month."
  alias Weather.Reading

  @spec run(pos_integer, pos_integer) :: integer
  def run(count, rounds) do
    text =
      Enum.map_join(:bench_input.integers(count, 1_000_000, 11), "\n", fn n ->
        "station #{rem(n, 7)},#{Date.add(~D[2023-01-01], rem(n, 365))},#{(rem(n, 500) - 150) / 10},#{rem(n, 40)}"
      end)

    :bench_input.checksum(rounds, fn _ ->
      text
      |> String.split("\n", trim: true)
      |> Enum.map(&parse/1)
      |> Enum.group_by(&{&1.station, &1.date.month})
      |> Enum.sort()
      |> Enum.map(&summary/1)
      |> :erlang.crc32()
    end)
  end

  @spec parse(String.t()) :: Reading.t()
  defp parse(line) do
    [station, date, celsius, rain] = String.split(line, ",")

    %Reading{
      station: station,
      date: Date.from_iso8601!(date),
      celsius: String.to_float(celsius),
      rain: String.to_integer(rain)
    }
  end

  @spec summary({{String.t(), integer}, [Reading.t()]}) :: String.t()
  defp summary({{station, month}, readings}) do
    values = readings |> Enum.map(& &1.celsius) |> Enum.sort()
    mean = Enum.sum(values) / length(values)
    deviation = :math.sqrt(Enum.sum_by(values, &((&1 - mean) ** 2)) / length(values))
    wettest = Enum.max_by(readings, & &1.rain)
    median = Enum.at(values, div(length(values), 2))

    "#{station} #{month}: #{Float.round(mean, 1)} #{round(deviation)} #{median} #{Date.day_of_week(wettest.date)}\n"
  end
end
