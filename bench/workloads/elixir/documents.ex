defprotocol Documents.Render do
  @spec render(t, keyword) :: iodata
  def render(node, options)
end

defmodule Documents.Tag do
  @moduledoc false
  defstruct name: "div", attributes: [], children: []
  @type t :: %__MODULE__{}
end

defimpl Documents.Render, for: Documents.Tag do
  @spec render(Documents.Tag.t(), keyword) :: iodata
  def render(%{name: name, attributes: attributes, children: children}, options) do
    indent = String.duplicate(" ", Keyword.get(options, :depth, 0))
    inner = Keyword.update(options, :depth, 1, &(&1 + 1))
    pairs = Enum.map_join(attributes, fn {key, value} -> ~s( #{key}="#{value}") end)
    [indent, "<#{name}#{pairs}>", Documents.Render.render(children, inner), "</#{name}>\n"]
  end
end

defimpl Documents.Render, for: List do
  @spec render(list, keyword) :: iodata
  def render(nodes, options), do: Enum.map(nodes, &Documents.Render.render(&1, options))
end

defimpl Documents.Render, for: Integer do
  @spec render(integer, keyword) :: iodata
  def render(number, _), do: Integer.to_string(number)
end

defimpl Documents.Render, for: BitString do
  @spec render(String.t(), keyword) :: iodata
  def render(text, _), do: for(<<byte <- text>>, into: "", do: escape(byte))

  @spec escape(byte) :: String.t()
  defp escape(?<), do: "&lt;"
  defp escape(?&), do: "&amp;"
  defp escape(byte), do: <<byte>>
end

defmodule :documents do
  @moduledoc "Renders a tree through a protocol, with keyword options and interpolation."
  alias Documents.Tag

  @spec run(pos_integer, pos_integer) :: integer
  def run(rows, rounds) do
    words = rows |> :bench_input.words(4) |> Enum.map(&List.to_string/1)

    :bench_input.checksum(rounds, fn round ->
      children = words |> Enum.chunk_every(4) |> Enum.with_index(round) |> Enum.map(&row/1)
      %Tag{name: "table", children: children} |> Documents.Render.render([]) |> :erlang.crc32()
    end)
  end

  @spec row({[String.t()], integer}) :: Tag.t()
  defp row({words, index}) do
    cells = for word <- words, do: %Tag{name: "td", children: [String.capitalize(word), " & ", index]}
    class = if rem(index, 2) == 0, do: :even, else: :odd
    %Tag{name: "tr", attributes: [id: index, class: class], children: cells}
  end
end
