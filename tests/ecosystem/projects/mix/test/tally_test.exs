defmodule TallyTest do
  use ExUnit.Case, async: true
  doctest Tally

  test "runs on the chosen runtime", do: assert("#{Tally.runtime()}" == System.fetch_env!("RUNTIME"))

  @tag skip: !System.get_env("FAIL")
  test "fails on demand", do: assert(Tally.count("a") == [])
end
