# The .deb and the .rpm. scripts/dist sets the variables, and runs nfpm in the folder that becomes the tarball.
name: penstock
version: ${VERSION}
arch: ${ARCH}
section: database
maintainer: The Penstock authors
description: Kafka-compatible event broker whose topics are SQL tables
license: Apache-2.0
contents:
  - {src: penstock, dst: /usr/bin/penstock}
  - {src: penstock.service, dst: /usr/lib/systemd/system/penstock.service}
  - {src: penstock.yaml, dst: /etc/penstock/penstock.yaml, type: config|noreplace}
  - {src: completions/penstock.bash, dst: /usr/share/bash-completion/completions/penstock}
  - {src: completions/penstock.fish, dst: /usr/share/fish/vendor_completions.d/penstock.fish}
  - {src: completions/penstock.zsh, dst: /usr/share/zsh/vendor-completions/_penstock, packager: deb}
  - {src: completions/penstock.zsh, dst: /usr/share/zsh/site-functions/_penstock, packager: rpm}
  - {src: monitoring, dst: /usr/share/penstock/monitoring, type: tree}
  - {src: docs, dst: /usr/share/doc/penstock/docs, type: tree}
  - {src: README.md, dst: /usr/share/doc/penstock/README.md}
  - {src: LICENSE, dst: /usr/share/doc/penstock/LICENSE}
scripts:
  postinstall: ../../deploy/package/install.sh
  preremove: ../../deploy/package/remove.sh
overrides:
  deb:
    depends: ["libc6 (>= ${GLIBC})", libstdc++6, passwd]
  rpm:
    depends: ["glibc >= ${GLIBC}", libstdc++, shadow-utils]
