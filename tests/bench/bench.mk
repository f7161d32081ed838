# The benchmark and the long soak; docs/performance.md explains them. Neither is part of `make test`.

SIZES ?= 648 3888 11664
REPEATS ?= 3
PARTS ?= all
SOAK_SECONDS ?= 3600

.PHONY: bench soak

bench: $(PROGRAM) \
	$(addprefix $(BUILD)/tests/tools/,congestion_timer fat_tree mad_rate random_torus screen_timer)
	@src/setup.sh judges
	@BUILD=$(BUILD) SIZES='$(SIZES)' REPEATS=$(REPEATS) PARTS='$(PARTS)' tests/bench/bench.sh

soak: $(BUILD)/tests/unit/soak_test
	$< $(SOAK_SECONDS)
