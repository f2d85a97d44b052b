defmodule Tally.MixProject do
  use Mix.Project

  def project do
    [app: :tally, version: "0.1.0", escript: [main_module: Tally], test_coverage: [summary: [threshold: 10]]]
  end

  def application, do: [mod: {Tally.Application, []}, extra_applications: [:logger, :crypto]]
end
