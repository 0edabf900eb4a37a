# boards/packages/build sets the variables, appends the files, and runs nfpm in a folder that holds root/ and scripts/.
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
contents:
  - {dst: /usr/lib/crocoedge, type: dir}
  - {dst: /usr/share/crocoedge, type: dir}
  - {dst: /usr/share/crocoedge/procd, type: dir}
  - {dst: /usr/share/doc/crocoedge, type: dir}
