# This installs the tarball of "make packages". docs/install.md says how far it has been checked.
SUMMARY = "Battery-aware edge agent for IoT gateways"
DESCRIPTION = "Records MQTT sensor data, publishes alerts, maintains SQL views and syncs Parquet upstream."
HOMEPAGE = "https://github.com/crocoedge/crocoedge"
# The Paho client is offered under the EDL, which is BSD-3-Clause.
LICENSE = "Apache-2.0 & BSD-3-Clause & MIT"
LIC_FILES_CHKSUM = "file://usr/share/doc/crocoedge/copyright;md5=3b83ef96387f14655fc854ddc3c6bd57"

PV = "${CROCOEDGE_VERSION}"
CROCOEDGE_CPU = "${@{'x86_64': 'amd64', 'aarch64': 'arm64', 'arm': 'armv6'}.get(d.getVar('TARGET_ARCH'), d.getVar('TARGET_ARCH'))}"
FILESEXTRAPATHS:prepend := "${CROCOEDGE_DIST}:"
SRC_URI = "file://crocoedge-${PV}-linux-${CROCOEDGE_CPU}.tar.gz"
S = "${WORKDIR}/crocoedge-${PV}-linux-${CROCOEDGE_CPU}"

inherit systemd update-rc.d useradd

COMPATIBLE_HOST = "(x86_64|aarch64|arm|riscv64)-.*linux.*"
SYSTEMD_SERVICE:${PN} = "crocoedge.service"
INITSCRIPT_NAME = "crocoedge"
INITSCRIPT_PARAMS = "defaults 90 10"
USERADD_PACKAGES = "${PN}"
USERADD_PARAM:${PN} = "--system --user-group --groups dialout --no-create-home --home-dir /var/lib/crocoedge --shell /bin/false crocoedge"

do_configure[noexec] = "1"
do_compile[noexec] = "1"

do_install() {
    install -D -m 0755 ${S}/usr/bin/crocoedge ${D}${bindir}/crocoedge
    install -d ${D}${sysconfdir}/crocoedge/hooks ${D}${systemd_system_unitdir} ${D}${docdir}/crocoedge
    install -m 0644 ${S}/usr/share/crocoedge/crocoedge.toml ${S}/usr/share/crocoedge/schema.sql ${D}${sysconfdir}/crocoedge
    install -m 0644 ${S}/usr/lib/systemd/system/* ${D}${systemd_system_unitdir}
    install -m 0644 ${S}/usr/share/doc/crocoedge/* ${D}${docdir}/crocoedge
    install -D -m 0755 ${S}/usr/share/crocoedge/S90crocoedge ${D}${sysconfdir}/init.d/crocoedge
}

FILES:${PN} += "${systemd_system_unitdir}"
CONFFILES:${PN} = "${sysconfdir}/crocoedge/crocoedge.toml ${sysconfdir}/crocoedge/schema.sql"
RRECOMMENDS:${PN} = "ca-certificates"
# Go's linker made and stripped the binary.
INSANE_SKIP:${PN} = "already-stripped ldflags"
