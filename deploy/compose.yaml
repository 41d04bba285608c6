# One broker for development, which only this machine and the other containers can reach.
# Clients on this machine use localhost:9092, and those in containers penstock:9093.
name: penstock
services:
  penstock:
    build: ..
    environment:
      PENSTOCK_ALLOW_ANONYMOUS: "true"
      PENSTOCK_ADVERTISE: localhost:9092
      PENSTOCK_LISTENER: containers://0.0.0.0:9093?advertise=penstock:9093
    ports: ["127.0.0.1:9092:9092", "127.0.0.1:8092:8092", "127.0.0.1:8815:8815", "127.0.0.1:5439:5439"]
    volumes: ["data:/var/lib/penstock"]
    restart: unless-stopped
    stop_grace_period: 40s
    ulimits: {nofile: 262144}
volumes:
  data:
