# The operator's image, with the stock Kinds. Add your project in an image of your own:
#
#   FROM delonix-host:0.1.0
#   COPY delonix.yaml /project/
#   COPY kinds /project/kinds

FROM rust:1.95-bookworm AS build
RUN rustup target add wasm32-unknown-unknown
WORKDIR /source
COPY . .
RUN cargo install --locked --path host/cli --root /built

FROM debian:bookworm-slim
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /built/bin/delonix-host /usr/local/bin/
RUN useradd --uid 65532 --create-home delonix && mkdir /project
# A number, or the kubelet could not tell that it is not root.
USER 65532
WORKDIR /project
ENTRYPOINT ["delonix-host"]
CMD ["operator"]
