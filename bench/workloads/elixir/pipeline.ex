defmodule Pipeline.Request do
  @moduledoc false
  defstruct [
    :method,
    :path,
    :status,
    :body,
    headers: [],
    reply_headers: [],
    params: %{},
    assigns: %{},
    halted: false
  ]

  @type t :: %__MODULE__{}

  @spec assign(t, atom, term) :: t
  def assign(request, key, value), do: %{request | assigns: Map.put(request.assigns, key, value)}

  @spec reply(t, integer, iodata) :: t
  def reply(request, status, body), do: %{request | status: status, body: body, halted: true}
end

defmodule Pipeline.Query do
  @moduledoc false
  @spec call(Pipeline.Request.t(), keyword) :: Pipeline.Request.t()
  def call(request, _) do
    case String.split(request.path, "?", parts: 2) do
      [path, query] -> %{request | path: path, params: URI.decode_query(query)}
      [_] -> request
    end
  end
end

defmodule Pipeline.Login do
  @moduledoc false
  alias Pipeline.Request

  @spec call(Request.t(), keyword) :: Request.t()
  def call(request, options) do
    with {_, "Bearer " <> token} <- List.keyfind(request.headers, Keyword.fetch!(options, :header), 0),
         {:ok, name} <- Base.decode64(token) do
      Request.assign(request, :user, name)
    else
      _ -> Request.reply(request, 401, "who are you?")
    end
  end
end

defmodule Pipeline.Router do
  @moduledoc false
  alias Pipeline.Request

  @spec call(Request.t(), keyword) :: Request.t()
  def call(request, _) do
    route(request.method, String.split(request.path, "/", trim: true), request)
  rescue
    KeyError -> Request.reply(request, 400, "a parameter is missing")
  end

  @spec route(String.t(), [String.t()], Request.t()) :: Request.t()
  defp route("GET", ["users", id], request),
    do: Request.reply(request, 200, "#{request.assigns.user} sees #{id}")

  defp route("GET", ["search"], request),
    do: Request.reply(request, 200, ["found ", Map.fetch!(request.params, "q")])

  defp route("POST", ["users"], request) do
    Request.reply(%{request | reply_headers: [{"location", "/users/1"} | request.reply_headers]}, 201, "")
  end

  defp route(_, _, request), do: Request.reply(request, 404, "not found")
end

defmodule :pipeline do
  @moduledoc "Passes web requests through modules that are chosen at run time."
  alias Pipeline.{Login, Query, Request, Router}

  @steps [{Query, []}, {Login, header: "authorization"}, {Router, []}]

  @spec run(pos_integer, pos_integer) :: integer
  def run(count, rounds) do
    requests = Enum.map(:bench_input.integers(count, 100_000, 19), &request/1)

    :bench_input.checksum(rounds, fn _ ->
      Enum.sum_by(requests, fn request ->
        done =
          Enum.reduce_while(@steps, request, fn {module, options}, request ->
            request = module.call(request, options)
            {if(request.halted, do: :halt, else: :cont), request}
          end)

        done.status + IO.iodata_length(done.body)
      end)
    end)
  end

  @spec request(integer) :: Request.t()
  defp request(n) do
    paths = [
      "/users/#{n}",
      "/users/#{n}",
      "/search?q=red+shoes&page=#{rem(n, 9)}",
      "/users",
      "/search?p=1",
      "/gone"
    ]

    login = if rem(n, 11) == 0, do: [], else: [{"authorization", "Bearer " <> Base.encode64("user#{n}")}]
    method = if rem(n, 7) == 0, do: "POST", else: "GET"
    %Request{method: method, path: Enum.at(paths, rem(n, 6)), headers: [{"accept", "*/*"} | login]}
  end
end
