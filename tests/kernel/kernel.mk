# `make test-kernel`: each tests/kernel/NAME_test.sh boots Debian's kernel under qemu, and runs there.

RIG := $(BUILD)/tests/kernel

.PHONY: test-kernel kernel-rig

test-kernel: kernel-rig
	@BUILD=$(BUILD) ONLY=$(ONLY) tests/run.sh $(call find,tests/kernel,*_test.sh)

kernel-rig: $(PROGRAM) $(RIG)/bridge $(RIG)/resolve_route $(RIG)/driver/fakeib.ko

build/kernel/root: | packages
	@src/setup.sh kernel

$(RIG)/bridge: $(call objects,$(call find,tests/kernel/bridge,*.c))
	@mkdir -p $(@D)
	@$(LINK) -o $@ $^ $(LIBS)

$(RIG)/resolve_route: $(call objects,tests/kernel/resolve_route.c)
	@mkdir -p $(@D)
	@$(LINK) -o $@ $^

# Kbuild writes beside the sources, and must not get our flags. Debian's own Makefile for the
# headers only includes the common one, by its installed path.
$(RIG)/driver/fakeib.ko: $(wildcard tests/kernel/driver/*) | build/kernel/root
	@echo "  KBUILD $@"
	@mkdir -p $(@D)
	@cp $^ $(@D)
	@cd build/kernel/root/usr/src/linux-headers-*-amd64 && \
		echo "include $${PWD%amd64}common/Makefile" >Makefile && \
		env -i PATH="$$PATH" make -s M=$(abspath $(@D)) CONFIG_DEBUG_INFO_BTF_MODULES= modules
