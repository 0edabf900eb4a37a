include $(BR2_EXTERNAL_CROCOEDGE_PATH)/package/crocoedge/crocoedge.mk
