# An image that holds only the static binary, CA certificates and licences, and does not run as root.
#   docker build -t parley .

FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETARCH
RUN CGO_ENABLED=0 GOOS=linux GOARCH=$TARGETARCH go build -trimpath -ldflags='-s -w' -o /out/parley ./cmd/parley
RUN GOOS=linux GOARCH=$TARGETARCH scripts/notices >/out/THIRD_PARTY_NOTICES
RUN mkdir -p /skeleton/results

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /src/LICENSE /src/NOTICE /out/THIRD_PARTY_NOTICES /out/parley /
COPY --from=build --chown=65532:65532 /skeleton /
# A number, so that Kubernetes can tell that it is not root.
USER 65532:65532
WORKDIR /results
ENTRYPOINT ["/parley"]
