################################################################################
#
# crocoedge
#
################################################################################

# This installs the tarball of "make packages". docs/install.md says how far it has been checked.
CROCOEDGE_CPU = $(call qstrip,$(BR2_PACKAGE_CROCOEDGE_CPU))
CROCOEDGE_SITE = $(abspath $(BR2_EXTERNAL_CROCOEDGE_PATH)/../../../dist)
CROCOEDGE_SITE_METHOD = file
CROCOEDGE_SOURCE = $(notdir $(wildcard $(CROCOEDGE_SITE)/crocoedge-*-linux-$(CROCOEDGE_CPU).tar.gz))
CROCOEDGE_VERSION = $(CROCOEDGE_SOURCE:crocoedge-%-linux-$(CROCOEDGE_CPU).tar.gz=%)
CROCOEDGE_LICENSE = Apache-2.0, others (linked modules)
CROCOEDGE_LICENSE_FILES = $(addprefix usr/share/doc/crocoedge/,copyright third-party-licences.txt)
CROCOEDGE_ADD_TOOLCHAIN_DEPENDENCY = NO

ifeq ($(BR2_PACKAGE_CROCOEDGE)$(BR_BUILDING):$(CROCOEDGE_SOURCE),yy:)
$(error $(CROCOEDGE_SITE) has no tarball: run "make packages CPUS=$(CROCOEDGE_CPU) FORMATS=tar" in that checkout)
endif

define CROCOEDGE_USERS
	crocoedge -1 crocoedge -1 * /var/lib/crocoedge - dialout crocoedge edge agent
endef

# A root overlay can replace the two files in /etc.
define CROCOEDGE_INSTALL_TARGET_CMDS
	$(INSTALL) -D -m 0755 $(@D)/usr/bin/crocoedge $(TARGET_DIR)/usr/bin/crocoedge
	$(INSTALL) -d $(TARGET_DIR)/etc/crocoedge/hooks
	$(INSTALL) -m 0644 $(addprefix $(@D)/usr/share/crocoedge/,crocoedge.toml schema.sql) $(TARGET_DIR)/etc/crocoedge
	$(if $(BR2_PACKAGE_MOSQUITTO_BROKER),$(SED) '/^broker/s/embedded/tcp/' $(TARGET_DIR)/etc/crocoedge/crocoedge.toml)
endef

define CROCOEDGE_INSTALL_INIT_SYSV
	$(INSTALL) -D -m 0755 $(@D)/usr/share/crocoedge/S90crocoedge $(TARGET_DIR)/etc/init.d/S90crocoedge
endef

define CROCOEDGE_INSTALL_INIT_SYSTEMD
	$(INSTALL) -D -m 0644 -t $(TARGET_DIR)/usr/lib/systemd/system $(@D)/usr/lib/systemd/system/*
	$(INSTALL) -D -m 0644 -t $(TARGET_DIR)/usr/share/polkit-1/rules.d $(@D)/usr/share/polkit-1/rules.d/*
endef

$(eval $(generic-package))
