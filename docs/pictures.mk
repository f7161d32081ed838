# The README's picture and its text twin, from the real program. PICTURES=FOLDER also gets every
# view there, in the dark and the light theme.
.PHONY: pictures

pictures: $(PROGRAM) $(BUILD)/tests/tools/screen_to_svg
	@BUILD=$(BUILD) PICTURES=$(abspath $(PICTURES)) docs/pictures.sh

.PHONY: keys

keys: $(BUILD)/tests/tools/list_keys
	@{ sed '/^## Keys$$/,$$d' docs/console.md && $<; } >$(BUILD)/console.md
	@cp $(BUILD)/console.md docs/console.md
