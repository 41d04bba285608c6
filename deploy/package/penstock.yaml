# Each key is a flag of `penstock serve`. `penstock doctor --config` checks this file, and the machine.
data: /var/lib/penstock

# To serve other machines:
# kafka: 0.0.0.0:9092
# http: 0.0.0.0:8092
# auth: true
# admin-password-file: /etc/penstock/admin-password
# tls-cert: /etc/penstock/server.pem
# tls-key: /etc/penstock/server.key

# To join a cluster:
# catalog: postgres://penstock@db/penstock
# store: s3://events/prod
