# This installs the tarball of "make packages". docs/install.md says how far it has been checked.
include $(TOPDIR)/rules.mk

CROCOEDGE_DIST ?= $(realpath $(CURDIR))/../../../../dist
CROCOEDGE_CPU := $(patsubst x86_64,amd64,$(patsubst aarch64,arm64,$(patsubst arm,armv6,$(ARCH))))
CROCOEDGE_TARBALL := $(wildcard $(CROCOEDGE_DIST)/crocoedge-*-linux-$(CROCOEDGE_CPU).tar.gz)

PKG_NAME := crocoedge
PKG_VERSION := $(or $(firstword $(subst ~, ,$(subst +, ,$(word 2,$(subst -, ,$(notdir $(CROCOEDGE_TARBALL))))))),0)
PKG_RELEASE := 1
PKG_LICENSE := Apache-2.0
PKG_FILE_DEPENDS := $(CROCOEDGE_TARBALL)

include $(INCLUDE_DIR)/package.mk

# Go's linker has stripped it.
RSTRIP := :

define Package/crocoedge
  SECTION := net
  CATEGORY := Network
  TITLE := Battery-aware edge agent for IoT gateways
  URL := https://github.com/crocoedge/crocoedge
  DEPENDS := @(x86_64||aarch64||riscv64||(arm&&HAS_FPU)) +ca-bundle
  USERID := crocoedge:crocoedge
endef

define Package/crocoedge/description
  Records MQTT sensor data, publishes alerts, maintains SQL views and syncs Parquet upstream.
endef

define Package/crocoedge/conffiles
/etc/crocoedge/
endef

define Build/Prepare
	$(if $(CROCOEDGE_TARBALL),,@echo 'Run "make packages CPUS=$(CROCOEDGE_CPU) FORMATS=tar" in the crocoedge checkout first.'; false)
	mkdir -p $(PKG_BUILD_DIR)
	$(TAR) -xzf $(CROCOEDGE_TARBALL) -C $(PKG_BUILD_DIR) --strip-components=1
endef

define Build/Compile
endef

# OpenWrt keeps /var in memory, so the store goes to /srv.
define Package/crocoedge/install
	$(INSTALL_DIR) $(1)/usr/bin $(1)/etc/init.d $(1)/etc/crocoedge $(1)/usr/share/doc/crocoedge
	$(INSTALL_BIN) $(PKG_BUILD_DIR)/usr/bin/crocoedge $(1)/usr/bin
	$(INSTALL_BIN) $(PKG_BUILD_DIR)/usr/share/crocoedge/procd/crocoedge $(1)/etc/init.d/crocoedge
	$(INSTALL_DATA) $(PKG_BUILD_DIR)/usr/share/doc/crocoedge/third-party-licences.txt $(1)/usr/share/doc/crocoedge
	$(INSTALL_DATA) $(PKG_BUILD_DIR)/usr/share/crocoedge/schema.sql $(1)/etc/crocoedge
	sed 's|/var/lib/crocoedge|/srv/crocoedge|' $(PKG_BUILD_DIR)/usr/share/crocoedge/crocoedge.toml >$(1)/etc/crocoedge/crocoedge.toml
endef

$(eval $(call BuildPackage,crocoedge))
