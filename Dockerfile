FROM golang:1.26-bookworm AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN go build -trimpath -o /out/penstock ./cmd/penstock && mkdir /out/data

# This base has the C++ library that DuckDB needs, and no shell.
FROM gcr.io/distroless/cc-debian12:nonroot
COPY --from=build /out/penstock /usr/bin/penstock
COPY --from=build --chown=65532:65532 /out/data /var/lib/penstock
USER 65532:65532
# A broker that listens beyond loopback refuses to start without --auth or --allow-anonymous.
ENV PENSTOCK_DATA=/var/lib/penstock PENSTOCK_KAFKA=0.0.0.0:9092 PENSTOCK_HTTP=0.0.0.0:8092 \
    PENSTOCK_FLIGHT=0.0.0.0:8815 PENSTOCK_PG=0.0.0.0:5439
VOLUME /var/lib/penstock
EXPOSE 9092 8092 8815 5439
ENTRYPOINT ["/usr/bin/penstock"]
CMD ["serve"]
