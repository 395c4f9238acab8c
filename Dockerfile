FROM docker.io/library/rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN for program in evenkeel evenkeel-gate evenkeel-relay; do \
      cargo rustc --release --locked --bin $program -- -C target-feature=+crt-static && cp target/release/$program / || exit; \
    done

# `make image` runs this stage alone, on binaries that it compiled outside.
FROM scratch
COPY --from=build /evenkeel /evenkeel-gate /evenkeel-relay /
USER 65532:65532
EXPOSE 8080
ENTRYPOINT ["/evenkeel"]
CMD ["run"]
