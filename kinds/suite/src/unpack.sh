#!/bin/sh
# A version's directory appears whole or not at all, however many pods unpack it at once.
set -eu
version=$ARTIFACT_CACHE/$ARTIFACT_SHA256
[ ! -d "$version" ] || exit 0
work=$(mktemp -d "$ARTIFACT_CACHE/.unpacking-XXXXXX")
trap 'rm -rf "$work"' EXIT
cd "$work"
# BusyBox's own TLS takes any certificate. Alpine has another ssl_client, and wget prefers openssl.
if ssl_client --help 2>&1 | grep -q BusyBox && ! command -v openssl >/dev/null; then
    if echo "$ARTIFACT_URL" | grep -qi '^https:'; then
        echo "this image cannot check the server's certificate: set artifact.image to Alpine" >&2
        exit 1
    fi
fi
if [ -n "$ARTIFACT_CA" ]; then
    printf '%s\n' "$ARTIFACT_CA" >ca.pem
    export SSL_CERT_FILE="$work/ca.pem"
fi
wget -q -O archive -- "$ARTIFACT_URL"
if ! echo "$ARTIFACT_SHA256  archive" | sha256sum -c -s; then
    echo "the artifact does not have the digest $ARTIFACT_SHA256, and was not unpacked" >&2
    exit 1
fi
mkdir tree
case $(od -An -tx1 -N3 archive) in
*"1f 8b 08") gunzip -c archive >plain ;;
*"fd 37 7a") xzcat archive >plain ;;
*) mv archive plain ;;
esac
tar -x -o -f plain -C tree
chmod -R a+rX,a-s,go-w tree
mv -T tree "$version" || [ -d "$version" ]
