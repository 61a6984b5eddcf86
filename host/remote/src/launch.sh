#!/bin/sh
# Runs on the machine, after `digest` and `size` are set. It fetches the agent if it is not there, and becomes it.
# shellcheck disable=SC2154,SC3067
set -e
cache=${DELONIX_CACHE:-${XDG_CACHE_HOME:-${HOME:?}/.cache}/delonix-host}
agent=$cache/agents/$digest
(umask 077 && mkdir -p "$cache/agents")
if [ ! -O "$cache" ] || [ ! -O "$cache/agents" ]; then
    echo "$cache belongs to another user" >&2
    exit 1
fi
echo
if [ ! -x "$agent" ]; then
    echo "delonix-host: wanted for $(uname -m)"
    trap 'rm -f "$agent.$$"' EXIT
    head -c "$size" >"$agent.$$"
    if [ "$(sha256sum <"$agent.$$" | cut -d' ' -f1)" != "$digest" ]; then
        echo "the agent did not arrive whole" >&2
        exit 1
    fi
    chmod 700 "$agent.$$"
    sync "$agent.$$" 2>/dev/null || sync
    mv "$agent.$$" "$agent"
    find "$cache/agents" -type f -atime +30 -exec rm -f {} +
fi
echo "delonix-host: starting"
DELONIX_CACHE=$cache exec "$agent" agent --lang en
