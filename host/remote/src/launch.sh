#!/bin/sh
# Runs on the machine, after `digest` is set. It fetches the agent if it is not there, and becomes it.
# shellcheck disable=SC2154,SC3013,SC3067
set -e
cache=${DELONIX_CACHE:-${XDG_CACHE_HOME:-${HOME:?}/.cache}/delonix-host}
folder=$cache/agents/$digest
[ -d "$folder" ] || (umask 077 && mkdir -p "$folder")
if [ ! -O "$cache" ] || [ ! -O "$cache/agents" ] || [ ! -O "$folder" ]; then
    echo "$cache belongs to another user" >&2
    exit 1
fi

# Asks for the next file of a sort. `name` is empty if there is none.
fetch() {
    echo "delonix-host: wants $1 for $(uname -m)"
    read -r name sum size
    [ "$name" ] || return 0
    head -c "$size" | gzip -d >"$folder/.$$"
    if [ "$(sha256sum <"$folder/.$$")" != "$sum  -" ]; then
        echo "the agent did not arrive whole" >&2
        exit 1
    fi
    chmod 700 "$folder/.$$"
    sync "$folder/.$$" 2>/dev/null || sync
    mv -f "$folder/.$$" "$folder/$name"
}

# To take the digests at each start would cost more than the rest of a run.
is_as_checked() {
    for file in "$folder/agent" "$folder"/*; do
        [ -x "$file" ] && [ -e "$folder/.checked" ] && [ ! "$file" -nt "$folder/.checked" ] || return 1
    done
}

echo
if ! is_as_checked; then
    trap 'rm -f "$folder/.$$"' EXIT
    fetch agent
    # An older system, or one with another C library, gets the controller's.
    if [ -e "$folder/loader" ] || ! "$folder/agent" --version >/dev/null 2>&1 </dev/null; then
        while [ "$name" ]; do fetch library; done
    fi
    touch "$folder/.checked"
    find "$cache/agents" -mindepth 1 -maxdepth 1 -mtime +30 ! -name "$digest" -exec rm -rf {} +
fi
set -- "$folder/agent" agent --lang en
[ ! -e "$folder/loader" ] || set -- "$folder/loader" --library-path "$folder" "$@"
echo "delonix-host: starting"
DELONIX_CACHE=$cache exec "$@"
