defmodule Markup.Block do
  @moduledoc false
  defstruct kind: :paragraph, lines: []
  @type t :: %__MODULE__{}
end

defmodule :markup do
  @moduledoc "Turns light markup into HTML, by matching on binaries and chunking lines."
  alias Markup.Block

  @spec run(pos_integer, pos_integer) :: integer
  def run(lines, rounds) do
    text = Enum.map_join(:bench_input.integers(lines, 100_000, 23), "\n", &line/1)

    :bench_input.checksum(rounds, fn _ ->
      text
      |> String.split("\n")
      |> Enum.map(&classify/1)
      |> Enum.chunk_by(&elem(&1, 0))
      |> Enum.map(fn [{kind, _} | _] = lines -> %Block{kind: kind, lines: Keyword.values(lines)} end)
      |> Enum.map(&html/1)
      |> IO.iodata_to_binary()
      |> :erlang.crc32()
    end)
  end

  @spec line(integer) :: String.t()
  defp line(n) do
    [a, b, c | rest] = :bench_input.words(4 + rem(n, 6), n)

    Enum.at(
      ["# #{a} #{b}", "", "- #{a} *#{b}* #{c}", "- `#{a} < #{b}`", "#{a} é *#{b}* & #{Enum.join(rest, " ")}"],
      min(4, rem(n, 8))
    )
  end

  @spec classify(String.t()) :: {atom, String.t()}
  defp classify("# " <> title), do: {:heading, title}
  defp classify("- " <> item), do: {:list, item}
  defp classify(""), do: {:blank, ""}
  defp classify(line), do: {:paragraph, line}

  @spec html(Block.t()) :: iodata
  defp html(%Block{kind: :blank}), do: []

  defp html(%Block{kind: :list, lines: items}),
    do: ["<ul>", Enum.map(items, &["<li>", inline(&1), "</li>"]), "</ul>"]

  defp html(%Block{kind: :paragraph, lines: lines}), do: ["<p>", inline(Enum.join(lines, " ")), "</p>"]

  defp html(%Block{kind: :heading, lines: titles}) do
    for title <- titles, do: ~s(<h1 id="#{String.replace(title, " ", "-")}">#{inline(title)}</h1>)
  end

  @spec inline(String.t(), [atom], String.t()) :: String.t()
  defp inline(text, open \\ [], done \\ "")
  defp inline("", _, done), do: done
  defp inline("*" <> rest, [:em | open], done), do: inline(rest, open, done <> "</em>")
  defp inline("*" <> rest, open, done), do: inline(rest, [:em | open], done <> "<em>")
  defp inline("`" <> rest, [:code | open], done), do: inline(rest, open, done <> "</code>")
  defp inline("`" <> rest, open, done), do: inline(rest, [:code | open], done <> "<code>")
  defp inline("<" <> rest, open, done), do: inline(rest, open, done <> "&lt;")
  defp inline("&" <> rest, open, done), do: inline(rest, open, done <> "&amp;")
  defp inline(<<char::utf8, rest::binary>>, open, done), do: inline(rest, open, <<done::binary, char::utf8>>)
end
