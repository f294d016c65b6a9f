# docker build --build-arg VERSION=0.1.0 --tag fleetgraph .
# Both builders run on the machine's own platform, so --platform needs no emulation.

FROM --platform=$BUILDPLATFORM node:22-slim AS web
WORKDIR /src/web
COPY web/package.json web/package-lock.json web/.npmrc ./
RUN npm ci --include=dev --ignore-scripts --no-audit --no-fund
COPY web/ ./
RUN npm run --silent build

FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . ./
COPY --from=web /src/web/graphiql/bundle/ web/graphiql/bundle/
ARG TARGETOS TARGETARCH VERSION=dev
RUN --mount=type=cache,target=/root/.cache/go-build \
    CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH \
    go build -trimpath -ldflags="-s -w -X main.version=$VERSION" -o /out/fleetgraph ./cmd/fleetgraph

FROM scratch
# For OIDC issuers, Redis and clusters whose certificates are public ones.
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /out/fleetgraph /fleetgraph
COPY LICENSE /LICENSE
# A number, so that Kubernetes can tell that it is not root.
USER 65532:65532
EXPOSE 8080
ENTRYPOINT ["/fleetgraph"]
CMD ["serve"]
