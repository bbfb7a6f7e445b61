FROM --platform=$BUILDPLATFORM golang:1.27 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETARCH
RUN go run ./release -o /out linux/$TARGETARCH && mv /out/kedge-linux-$TARGETARCH /out/kedge

# Root certificates, time zones and a user with a home, but no shell.
FROM gcr.io/distroless/static-debian13:nonroot
COPY --from=build /out/kedge /usr/local/bin/kedge
ENV KEDGE_LISTEN=:8080 KEDGE_LOG_FORMAT=json
EXPOSE 8080
ENTRYPOINT ["kedge"]
CMD ["serve"]
