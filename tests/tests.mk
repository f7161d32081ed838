# Tests, fuzzing and linters. tests/unit/NAME_test.c is a cmocka program, tests/e2e/NAME_test.sh
# a script, tests/tools/NAME.c a program that scripts use, and tests/fuzz/NAME.c a fuzz target.

UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(call find,tests/unit,*_test.c))
E2E_TESTS := $(call find,tests/e2e,*_test.sh)
TEST_TOOLS := $(patsubst %.c,$(BUILD)/%,$(call find,tests/tools,*.c))
FUZZERS := $(basename $(notdir $(wildcard tests/fuzz/*.c)))
SUPPORT := $(BUILD)/libsupport.a
FUZZ_SECONDS ?= 600

.PHONY: test test-programs fuzz fuzz-programs fuzz-quick lint format

test-programs: $(PROGRAM) $(UNIT_TESTS) $(TEST_TOOLS)

# ONLY=word runs the tests with that word in their name.
test: test-programs
	@src/setup.sh judges
	@BUILD=$(BUILD) ONLY=$(ONLY) tests/run.sh $(UNIT_TESTS) $(E2E_TESTS)

$(PROGRAM) $(addprefix $(BUILD)/tests/tools/,master_probe dump_routes): \
	$(if $(SANITIZE),$(call objects,tests/support/ibsim_races.c))

$(BUILD)/tests/unit/soak_test: override LDFLAGS += $(if $(SANITIZE),,-fsanitize=leak)

$(BUILD)/obj/tests/%.o: SOURCE_FLAGS += -Itests -I.

$(SUPPORT): $(call objects,$(call find,tests/support,*.c))
	@rm -f $@
	@$(AR) qcsT $@ $^

$(BUILD)/tests/%: $(BUILD)/obj/tests/%.o $(SUPPORT) $(LIBRARY)
	@mkdir -p $(@D)
	@$(LINK) $(if $(findstring /tests/fuzz/,$@),-fsanitize=fuzzer) -o $@ $^ $(LIBS) -lcmocka

# FUZZERS=name picks one.
fuzz-programs:
	@$(MAKE) --no-print-directory CC=clang BUILD=build/fuzz CFLAGS='-O1 -g' \
		SANITIZE=fuzzer-no-link,address,undefined $(FUZZERS:%=build/fuzz/tests/fuzz/%)

fuzz: fuzz-programs
	@tests/fuzz/run.sh -max_total_time=$(FUZZ_SECONDS) $(FUZZERS)

fuzz-quick: fuzz-programs
	@tests/fuzz/run.sh '-seed=1 -runs=2000' $(FUZZERS)

# FILES='a.c b.sh' narrows these two.
FILES ?= $(call find,src include ui qos sm tests,*.[ch]) $(call find,src tests docs,*.sh) .ci/run
C_FILES = $(filter %.c %.h,$(FILES))
SCRIPTS = $(filter-out %.c %.h,$(FILES))
EARLY_READER = (^|[^|])\| +(head|cmp|grep +-[A-Za-z]*[qm]|awk .*[{;] *exit)

format:
	@clang-format -i $(C_FILES)

lint:
	@$(if $(C_FILES),clang-format --dry-run --Werror $(C_FILES))
	@$(if $(SCRIPTS),shellcheck -x $(SCRIPTS))
	@! grep -nE '$(EARLY_READER)' tests/e2e/*.sh tests/kernel/*.sh || \
		{ echo 'These leave a pipe early; see tests/e2e/lib.sh.' >&2 && exit 1; }
	@echo $(filter-out tests/kernel/driver/%,$(filter %.c,$(FILES))) | xargs -r -n 1 -P "$$(nproc)" \
		sh -c 'clang-tidy --quiet "$$0" -- $(subst ',,$(subst ",\",$(SOURCE_FLAGS))) -Itests -I.'
