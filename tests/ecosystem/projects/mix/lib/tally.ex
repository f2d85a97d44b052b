defmodule Tally do
  @doc """
      iex> Tally.count("é a é")
      [{"a", 1}, {"é", 2}]
  """
  def count(text), do: text |> String.split() |> Enum.frequencies() |> Enum.sort()

  def main(words), do: IO.puts("#{runtime()} #{inspect(count(Enum.join(words, " ")))}")

  def report do
    digest = Base.encode16(:crypto.hash(:sha256, "abc"), case: :lower)
    IO.puts("#{runtime()} #{node()} pid #{System.pid()} limit #{:erlang.system_info(:process_limit)} #{digest}")
  end

  def runtime do
    :erlang.system_info(:purlin_version) && :purlin
  rescue
    ArgumentError -> :stock
  end
end
