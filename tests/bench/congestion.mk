bench: $(BUILD)/tests/tools/congestion_timer
