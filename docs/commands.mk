.PHONY: docs/commands.md
docs/commands.md: $(PROGRAM)
	docs/commands.sh $(PROGRAM) >$@
