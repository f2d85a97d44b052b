# shellcheck shell=bash
# What every workflow can call. RUNTIME is purlin or stock.
unset BASH_ENV
set -E
trap 'echo "FAILED at ${BASH_SOURCE[0]##*/}:$LINENO: $BASH_COMMAND" >&2' ERR

# An Erlang expression whose value is the name of the runtime that evaluates it.
export WHICH_RUNTIME='try erlang:system_info(purlin_version) of _ -> purlin catch _:_ -> stock end'

# expect PATTERN COMMAND...: the command succeeds, and prints a line that matches.
expect() { outcome 0 "$@"; }

# refuse PATTERN COMMAND...: the command fails, and prints a line that matches.
refuse() { outcome 1 "$@"; }

outcome() {
    local failed=0 output
    echo "\$ ${*:3}"
    output=$(mktemp)
    "${@:3}" >"$output" 2>&1 || failed=1
    cat "$output"
    [ "$failed" -eq "$1" ] && grep -aqE -- "$2" "$output" && return
    echo "expected ${1/0/no} failure and a line that matches: $2" >&2
    return 1
}

# await COMMAND...: repeats the command until it succeeds.
await() {
    local deadline=$((SECONDS + 180))
    until "$@" >/dev/null 2>&1; do
        [ "$SECONDS" -lt "$deadline" ] || { "$@" || echo "gave up waiting for: $*" >&2 && return 1; }
        sleep 0.05
    done
}

not() { ! "$@"; }

is_listening() { [ -n "$(ss -Hltn "sport = $1")" ]; }

# overlay PROJECT: copies a project's files over the current directory.
overlay() { cp -r "$PROJECTS/$1/." .; }

# on_terminal COMMAND...: starts the command on a pseudo-terminal, which see, enter and finish then work on.
on_terminal() {
    screen=$(mktemp)
    mkfifo "$screen.keys"
    script -qfec "stty cols 200 rows 50; exec ${*@Q}" /dev/null <"$screen.keys" >"$screen" &
    terminal=$!
    exec {keys}>"$screen.keys"
}

see() { await grep -aqE -- "$1" "$screen" || { cat -v "$screen" && return 1; }; }

enter() { printf '%s\r' "$1" >&"$keys"; }

# Leaves a shell through its job control, which does not stop a remote node.
finish() {
    printf '\a' >&"$keys"
    see -\>
    enter q
    wait "$terminal"
    exec {keys}>&-
}

# make_root RELEASE: makes the file system of a container, with the release as /app and no other Erlang.
make_root() {
    local name
    root=$PWD/root
    mkdir "$root" && mount -t tmpfs image "$root"
    mkdir "$root"/{dev,etc,proc,tmp,usr}
    cp -r "$1" "$root/app"
    echo "127.0.0.1 localhost" >"$root/etc/hosts"
    cp -r /etc/alternatives "$root/etc"
    mount --rbind /dev "$root/dev"
    mount --rbind /usr "$root/usr"
    for name in bin lib lib64 sbin; do ln -s "usr/$name" "$root/$name"; done
    for name in local lib/erlang; do
        [ ! -d "/usr/$name" ] || mount -t tmpfs -o ro hidden "$root/usr/$name"
    done
    if [ "$RUNTIME" = stock ]; then
        # A release of conda's OTP lacks the libraries that it was built against.
        mkdir "$root/libraries" && cp "$PEERS"/otp29/lib/lib{crypto,stdc++,gcc_s,tinfo,z}.so.? "$root/libraries"
    fi
    mount -o remount,ro,bind "$root"
}

# contained COMMAND...: becomes the parent of the command, which runs in that file system as PID 1, under an
# unknown uid, with no HOME, and with as many open files as it may have. Call it in a subshell.
contained() {
    ulimit -n "$(cat /proc/sys/fs/nr_open)" 2>/dev/null || ulimit -n "$(ulimit -Hn)"
    exec unshare --map-user 54321 --map-group 54321 --pid --fork --kill-child --mount-proc --root "$root" \
        /usr/bin/env -i PATH=/usr/bin LANG=C.UTF-8 LD_LIBRARY_PATH=/libraries "$@"
}

in_container() { (contained "$@"); }

# terminate PID: sends SIGTERM to the child of a `contained`, which must then exit with 0.
terminate() {
    kill -TERM "$(pgrep -P "$1")"
    wait "$1"
}

# commit_units MESSAGE: commits the dependency of the rebar3 project, in the repository that $units names.
commit_units() {
    git -C "$units" add .
    git -C "$units" -c user.name=test -c user.email=test@localhost commit --quiet --message "$1"
}

# Makes and enters a rebar3 project that has a git dependency and a plugin.
new_rebar3_project() {
    units=$PWD/units
    cp -r "$PROJECTS/units" "$units"
    git init --quiet --initial-branch main "$units"
    commit_units first
    rebar3 new app ruler
    cd ruler || return
    overlay rebar3
    sed -i "s|@REPOSITORY@|$units|" rebar.config
    mkdir _checkouts && cp -r "$PROJECTS/properties" _checkouts
}
