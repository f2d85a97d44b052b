# shellcheck shell=bash
# needs: rebar3 gleam
# Every command of docs/moving.md, on projects that stock has built first. It is the same for either runtime.
PATH=$PWD/bin:$PEERS/otp29/bin:$PATH
mkdir bin && ln -s "$PURLIN" bin/purlin

# follow HEADING [PATTERN]: runs the commands of a section, which must print a line that matches.
follow() {
    awk -v heading="$1" '/^#/ { inside = index($0, heading) } /^```/ { code = !code; next } inside && code' \
        "$PROJECTS/../../../docs/moving.md" >"$TMPDIR/commands"
    expect . cat "$TMPDIR/commands"
    # shellcheck source=/dev/null
    source "$TMPDIR/commands" >"$TMPDIR/output"
    [ $# -eq 1 ] || expect "$2" cat "$TMPDIR/output"
}
runs_on() { expect "^$1$" erl -noinput -eval "io:format(\"~s~n\", [$WHICH_RUNTIME]), halt()."; }
version=$(purlin --version | cut -d ' ' -f 2)

mkdir rebar3 mix gleam
(cd rebar3 && rebar3 new release my_app && cd my_app && rebar3 as prod release)
(cd mix && mix new my_app && cd my_app && MIX_ENV=prod mix release)
(cd gleam && overlay gleam && cd greeter && gleam build)
(cd rebar3/my_app && follow 'A rebar3 project' "\"$version\"")
(cd mix/my_app && follow 'A mix project' "^$version$")
(cd gleam/greeter && follow 'A Gleam project' 'Hello from purlin')

follow 'Moving to Purlin' "^$version$"
runs_on purlin
store='mnesia:create_schema([node()]), mnesia:start(), mnesia:create_table(t, [{disc_copies, [node()]}]),
    ok = mnesia:wait_for_tables([t], infinity), {ok, d} = dets:open_file(d, []),
    Keys = [#{N => {N * 1.5, "é"}, at => N bsl 70} || N <- lists:seq(1, 100)],
    Found = {length(lists:append([mnesia:dirty_read(t, K) || K <- Keys])), length(lists:append([dets:lookup(d, K) || K <- Keys]))},
    [{ok, ok} = {mnesia:dirty_write({t, K, v}), dets:insert(d, {K})} || K <- Keys],
    io:format("found ~w~n", [Found]), dets:close(d), init:stop().'
expect 'found \{0,0\}' erl -noinput -eval "$store"

follow 'Moving back'
runs_on stock
expect 'found \{100,100\}' erl -noinput -eval "$store"
expect 'found \{100,100\}' purlin erl -noinput -eval "$store"
(cd mix/my_app && expect '0 failures' mix test)
(cd gleam/greeter && expect 'Hello from stock' gleam run)
