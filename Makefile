VERSION := 0.1.0
BUILD ?= build
CFLAGS ?= -O2 -g

PACKAGES := ncursesw readline libibumad libibmad libibnetdisc jansson inih
# Asked when first needed, not now: `make setup run` installs the packages in between.
PACKAGE_CFLAGS = $(eval PACKAGE_CFLAGS := $$(shell pkg-config --cflags $(PACKAGES) 2>/dev/null | sed 's/-D_[A-Z_=0-9]*//g'))$(PACKAGE_CFLAGS)
PACKAGE_LIBS = $(shell pkg-config --libs $(PACKAGES) 2>/dev/null)

WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla \
	-Wno-missing-field-initializers -Wno-format-truncation -Wno-unknown-warning-option
SOURCE_FLAGS = -std=c11 -D_GNU_SOURCE -DIBQOS_VERSION='"$(VERSION)"' -Iinclude $(PACKAGE_CFLAGS)
# SANITIZE=address,undefined or SANITIZE=thread; give it a BUILD of its own.
MODE_FLAGS := -pthread $(if $(SANITIZE),-fsanitize=$(SANITIZE) -fno-sanitize-recover=all)
COMPILE = $(CC) $(SOURCE_FLAGS) $(WARNINGS) $(if $(WERROR),-Werror) $(MODE_FLAGS) $(CPPFLAGS) $(CFLAGS)
LINK = $(CC) $(MODE_FLAGS) $(CFLAGS) $(LDFLAGS)
LIBS = $(PACKAGE_LIBS) -lm $(LDLIBS)

find = $(sort $(shell find $(1) -type f -name '$(2)' 2>/dev/null))
objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(1))

ASSETS := $(call find,themes ui/lessons ui/presets sm/sim/demos,*)
LIBRARY := $(BUILD)/libibqos.a
PROGRAM := $(BUILD)/ibqos

.PHONY: all run setup clean packages
.DELETE_ON_ERROR:
.SECONDARY:

all: $(PROGRAM)

run: $(PROGRAM)
	$(PROGRAM) --demo

setup:
	@src/setup.sh install $(if $(filter test-kernel,$(MAKECMDGOALS)),kernel,$(if \
		$(filter-out setup run all,$(MAKECMDGOALS)),test,build))

packages: $(filter setup,$(MAKECMDGOALS))
	@src/setup.sh check

clean:
	rm -rf $(BUILD)

$(PROGRAM): $(call objects,$(call find,src,*.c)) $(LIBRARY)
	$(LINK) -o $@ $^ $(LIBS)

$(LIBRARY): $(call objects,$(call find,qos sm ui,*.c)) $(BUILD)/obj/assets.o
	@rm -f $@
	@$(AR) qcsT $@ $^

$(BUILD)/obj/%.o: %.c | packages
	@mkdir -p $(@D)
	@echo "  CC $<"
	@$(COMPILE) -MMD -MP -c -o $@ $<

$(BUILD)/obj/assets.o: src/embed.sh $(ASSETS) $(dir $(ASSETS)) | packages
	@mkdir -p $(@D)
	@src/embed.sh $(ASSETS) >$(BUILD)/assets.c
	@$(COMPILE) -c -o $@ $(BUILD)/assets.c

include tests/tests.mk
-include $(wildcard src/packaging/*.mk tests/*/*.mk docs/*.mk)
-include $(call find,$(BUILD)/obj,*.d)
