defmodule Ledger.Deposited do
  @moduledoc false
  defstruct [:account, :amount]
end

defmodule Ledger.Withdrawn do
  @moduledoc false
  defstruct [:account, :amount, fee: 0]
end

defmodule Ledger.Account do
  @moduledoc false
  alias Ledger.{Deposited, Withdrawn}
  defstruct id: nil, balance: 0, limit: 500, version: 0, frozen: false
  @type t :: %__MODULE__{}

  @spec decide(t, tuple) :: {:ok, [struct]} | {:error, atom}
  def decide(%__MODULE__{frozen: true}, _), do: {:error, :frozen}
  def decide(account, {:deposit, amount}), do: {:ok, [%Deposited{account: account.id, amount: amount}]}

  def decide(account, {:withdraw, amount}) do
    cond do
      amount <= account.balance ->
        {:ok, [%Withdrawn{account: account.id, amount: amount}]}

      amount <= account.balance + account.limit ->
        {:ok, [%Withdrawn{account: account.id, amount: amount, fee: 5}]}

      true ->
        {:error, :insufficient}
    end
  end

  @spec evolve(t, struct) :: t
  def evolve(account, %Deposited{amount: amount}), do: change(account, amount)
  def evolve(account, %Withdrawn{amount: amount, fee: fee}), do: change(account, -amount - fee)

  @spec change(t, integer) :: t
  defp change(account, by), do: %{account | balance: account.balance + by, version: account.version + 1}
end

defmodule :ledger do
  @moduledoc "Turns commands into events, and events into the state of accounts."
  alias Ledger.Account

  @spec run(pos_integer, pos_integer) :: integer
  def run(count, rounds) do
    commands =
      for n <- :bench_input.integers(count, 10_000_000, 7) do
        {rem(n, 61), {if(rem(n, 5) < 2, do: :deposit, else: :withdraw), rem(div(n, 61), 400)}}
      end

    :bench_input.checksum(rounds, fn _ ->
      state = Enum.reduce(commands, %{accounts: %{}, log: [], errors: []}, &handle/2)
      balances = for {_, %Account{balance: balance}} <- state.accounts, do: abs(balance)
      Enum.sum(balances) + length(state.log) + Enum.count(state.errors, &(&1 == :insufficient))
    end)
  end

  @spec handle({integer, tuple}, map) :: map
  defp handle({id, command}, state) do
    account = Map.get_lazy(state.accounts, id, fn -> %Account{id: id} end)

    case Account.decide(account, command) do
      {:ok, events} ->
        account = Enum.reduce(events, account, &Account.evolve(&2, &1))
        state = put_in(state.accounts[id], account)
        %{state | log: Enum.reverse(events, state.log)}

      {:error, reason} ->
        Map.update!(state, :errors, &[reason | &1])
    end
  end
end
