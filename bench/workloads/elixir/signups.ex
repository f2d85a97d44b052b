defmodule Signups.Invalid do
  @moduledoc false
  defexception [:field, message: "is invalid"]
end

defmodule Signups.Changes do
  @moduledoc false
  defstruct params: %{}, changes: %{}, errors: [], valid?: true
  @type t :: %__MODULE__{}
end

defmodule :signups do
  @moduledoc "Casts and checks form parameters, with `with`, nested access, and `rescue`."
  alias Signups.{Changes, Invalid}

  @fields [name: :string, email: :string, age: :integer, plan: :plan]

  @spec run(pos_integer, pos_integer) :: integer
  def run(count, rounds) do
    forms = count |> :bench_input.integers(100_000, 6) |> Enum.map(&form/1)

    :bench_input.checksum(rounds, fn _ ->
      totals = Enum.reduce(forms, %{plans: %{}, rejected: %{}}, &register/2)
      Enum.sum(Map.values(totals.plans)) * 3 + Enum.sum(Map.values(totals.rejected))
    end)
  end

  @spec form(integer) :: map
  defp form(n) do
    %{
      "name" => "  person #{n} ",
      "email" => if(rem(n, 9) == 0, do: "nobody", else: "P#{n}@Example.org"),
      "age" => if(rem(n, 13) == 0, do: "old", else: "#{rem(n, 90)}"),
      "plan" => Enum.at(~w(free free team team pro gold), rem(n, 6))
    }
  end

  @spec register(map, map) :: map
  defp register(params, totals) do
    with %Changes{valid?: true, changes: user} <- Enum.reduce(@fields, %Changes{params: params}, &cast/2),
         [_, _] <- user.email |> String.downcase() |> String.split("@"),
         true <- user.age in 18..120 do
      update_in(totals, [:plans, user.plan], &((&1 || 0) + 1))
    else
      %Changes{errors: [{field, _} | _]} -> reject(totals, field)
      _ -> reject(totals, :other)
    end
  rescue
    error in Invalid -> reject(totals, error.field)
  end

  @spec reject(map, atom) :: map
  defp reject(totals, why), do: %{totals | rejected: Map.update(totals.rejected, why, 1, &(&1 + 1))}

  @spec cast({atom, atom}, Changes.t()) :: Changes.t()
  defp cast({field, type}, %Changes{} = set) do
    case convert(type, set.params[Atom.to_string(field)]) do
      {:ok, value} -> %{set | changes: Map.put(set.changes, field, value)}
      :error -> %{set | errors: [{field, "is invalid"} | set.errors], valid?: false}
    end
  end

  @spec convert(atom, String.t()) :: {:ok, term} | :error
  defp convert(:string, text), do: {:ok, String.trim(text)}
  defp convert(:plan, text) when text in ~w(free team pro), do: {:ok, String.to_existing_atom(text)}
  defp convert(:plan, _), do: raise(Invalid, field: :plan)

  defp convert(:integer, text) do
    case Integer.parse(text) do
      {number, ""} -> {:ok, number}
      _ -> :error
    end
  end

  @spec plans :: [atom]
  def plans, do: [:free, :team, :pro]
end
