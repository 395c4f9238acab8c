FROM docker.io/library/golang:1.26 AS build
WORKDIR /source
COPY go.mod go.sum *.go ./
RUN CGO_ENABLED=0 go build -o /orders .

FROM scratch
COPY --from=build /orders /orders
USER 65532:65532
ENTRYPOINT ["/orders"]
