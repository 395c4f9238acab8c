FROM docker.io/library/rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo rustc --release --locked --bin evenkeel -- -C target-feature=+crt-static \
    && cp target/release/evenkeel /evenkeel

# `make image` runs this stage alone, on a binary that it compiled outside.
FROM scratch
COPY --from=build /evenkeel /evenkeel
USER 65532:65532
EXPOSE 8080
ENTRYPOINT ["/evenkeel"]
CMD ["run"]
