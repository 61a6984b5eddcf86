# shellcheck shell=bash disable=SC2154
# Runs the rest of the row on a throwaway machine, whose registry has busybox as `sleep:1`, from `image/`.

if ((EUID != 0)); then
    echo "SKIPPED $row: it needs root" >&2
    exit
elif [[ -z ${BENCH_APART:-} ]]; then
    mkdir bin
    for name in busybox curl dnsmasq docker-registry ip nft runc; do
        ln -s "$("$root/scripts/servers" "$name")" "bin/$name"
    done
    BENCH_APART=1 PATH=$PWD/bin:$PATH exec "$root/scripts/apart" "$root/bench/run" "$row"
fi

registry=127.0.0.1:5000
mkdir -p ours image/bin theirs

cat >registry.yml <<END
version: 0.1
storage: { filesystem: { rootdirectory: $PWD/registry } }
http: { addr: "$registry" }
END
docker-registry serve registry.yml &>registry.log &
cp "$(command -v busybox)" image/bin/sleep
ln image/bin/sleep image/bin/httpd
tar -C image -cf layer.tar bin
send() { curl -sSf --retry 20 --retry-delay 1 --retry-connrefused "$@"; }
digest() { echo "sha256:$(sha256sum <"$1" | cut -d' ' -f1)"; }
# upload FILE TYPE: prints its descriptor.
upload() {
    local place
    place=$(send -X POST -w '%header{location}' "$registry/v2/sleep/blobs/uploads/" 2>/dev/null)
    send -T "$1" "$place&digest=$(digest "$1")"
    printf '{"mediaType": "application/vnd.oci.image.%s", "digest": "%s", "size": %d}' \
        "$2" "$(digest "$1")" "$(stat -c%s "$1")"
}
cat >config.json <<END
{"os": "linux", "architecture": "$(uname -m | sed 's/x86_64/amd64/; s/aarch64/arm64/')",
 "config": {"Cmd": ["/bin/sleep", "86400"]},
 "rootfs": {"type": "layers", "diff_ids": ["$(digest layer.tar)"]}}
END
manifest=application/vnd.oci.image.manifest.v1+json
cat >manifest.json <<END
{"schemaVersion": 2, "mediaType": "$manifest", "config": $(upload config.json config.v1+json),
 "layers": [$(upload layer.tar layer.v1.tar)]}
END
send -T manifest.json -H "Content-Type: $manifest" "$registry/v2/sleep/manifests/1"
