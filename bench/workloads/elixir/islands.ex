defmodule :islands do
  @moduledoc "Finds the regions of a grid, with `MapSet`, ranges, comprehensions and streams."

  @type point :: {integer, integer}

  @spec run(pos_integer, pos_integer) :: integer
  def run(side, rounds) do
    :bench_input.checksum(rounds, fn round ->
      heights = :bench_input.integers(side * side, 10, round)
      points = for x <- 1..side, y <- 1..side, do: {x, y}
      land = for {point, height} <- Enum.zip(points, heights), height > 4, into: MapSet.new(), do: point

      points
      |> Stream.transform(land, fn point, left ->
        if MapSet.member?(left, point) do
          {region, left} = flood([point], [], MapSet.delete(left, point))
          {[region], left}
        else
          {[], left}
        end
      end)
      |> Stream.map(&(length(&1) * perimeter(&1, land)))
      |> Enum.sum()
    end)
  end

  @spec flood([point], [point], MapSet.t()) :: {[point], MapSet.t()}
  defp flood([], region, left), do: {region, left}

  defp flood([point | pending], region, left) do
    found = point |> neighbours() |> Enum.filter(&(&1 in left))
    flood(found ++ pending, [point | region], Enum.reduce(found, left, &MapSet.delete(&2, &1)))
  end

  @spec perimeter([point], MapSet.t()) :: integer
  defp perimeter(region, land) do
    region |> Enum.flat_map(&neighbours/1) |> Enum.count(&(not MapSet.member?(land, &1)))
  end

  @spec neighbours(point) :: [point]
  defp neighbours({x, y}), do: for({dx, dy} <- [{0, 1}, {1, 0}, {0, -1}, {-1, 0}], do: {x + dx, y + dy})
end
