#!/bin/sh
# cloud-init only adds keys, so those of an earlier boot that are no longer in $keys are taken out here.
noted=/var/lib/cloud/delonix-keys
if [ -f "$noted" ]; then
    tr ' ' '\n' <"$noted" | while read -r key; do
        case " ${keys:-} " in *" $key "*) continue ;; esac
        for file in /root/.ssh/authorized_keys /home/*/.ssh/authorized_keys; do
            [ -z "$key" ] || [ ! -f "$file" ] || [ -L "$file" ] || sed -i "\\|$key|d" "$file"
        done
    done
fi
echo "${keys:-}" >"$noted"
