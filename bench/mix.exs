defmodule Bench.MixProject do
  use Mix.Project

  # Mix builds the Elixir workloads so that their protocols are consolidated, as in a real project.
  @spec project :: keyword
  def project do
    [
      app: :bench,
      version: "0.0.0",
      elixirc_paths: ["workloads"],
      erlc_paths: ["support"],
      build_path: "../target/bench/mix"
    ]
  end
end
