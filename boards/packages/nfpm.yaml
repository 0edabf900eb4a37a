# boards/packages/build sets the variables, and runs nfpm in a folder that holds root/ and scripts/.
name: crocoedge
version: ${PACKAGE_VERSION}
version_schema: none
release: "1"
arch: ${PACKAGE_ARCH}
section: net
priority: optional
maintainer: ${MAINTAINER}
homepage: https://github.com/crocoedge/crocoedge
license: Apache-2.0
description: |
  battery-aware edge agent for IoT gateways
  It records MQTT sensor data durably, publishes alerts at once, keeps SQL views
  up to date as the battery allows, and syncs Parquet upstream.
contents:
  - {src: root/usr, dst: /usr, type: tree}
  - {src: polkit-1/rules.d/60-crocoedge.rules, dst: /usr/share/polkit-1/rules.d/60-crocoedge.rules, packager: rpm}
scripts:
  postinstall: scripts/postinst
  preremove: scripts/prerm
  postremove: scripts/postrm
overrides:
  deb:
    recommends: [ca-certificates]
    suggests: [mosquitto-clients, polkitd]
  rpm:
    recommends: [ca-certificates]
  ipk:
    scripts:
      preinstall: scripts/check-cpu
deb:
  compression: gzip
rpm:
  compression: gzip
  buildhost: localhost
