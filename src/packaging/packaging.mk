# Installing and packaging. Themes, lessons and demos are inside the program.

PREFIX ?= /usr/local
MAINTAINER ?= ibqos maintainers <root@localhost>

BINDIR = $(PREFIX)/bin
MANDIR = $(PREFIX)/share/man
DOCDIR = $(PREFIX)/share/doc/ibqos
COMPLETIONDIR = $(PREFIX)/share/bash-completion/completions

MAN_PAGES := $(patsubst docs/man/%.in,$(BUILD)/man/%,$(wildcard docs/man/*.in))
MANUAL := $(wildcard README.md docs/*.md docs/*.svg docs/*.png)
UNITS := $(wildcard src/packaging/*.service)
EXAMPLES := $(wildcard examples/* docs/examples/*)
DIST_FILES := $(wildcard Makefile README.md LICENSE* .ci .clang-format .clang-tidy .gitignore \
	docs examples include qos sm src tests themes ui)
TARBALL := $(BUILD)/ibqos-$(VERSION).tar.gz

man_path = '$(DESTDIR)$(MANDIR)/man$(subst .,,$(suffix $(1)))/$(notdir $(1))'

.PHONY: man install uninstall dist deb

man: $(MAN_PAGES)

$(BUILD)/man/%: docs/man/%.in src/packaging/man.sh $(PROGRAM)
	@mkdir -p $(@D)
	@src/packaging/man.sh $(PROGRAM) <$< >$@

install: $(PROGRAM) $(MAN_PAGES)
	install -D -m 755 $(PROGRAM) '$(DESTDIR)$(BINDIR)/ibqos'
	install -D -m 644 src/packaging/completion.sh '$(DESTDIR)$(COMPLETIONDIR)/ibqos'
	$(foreach page,$(MAN_PAGES),install -D -m 644 $(page) $(call man_path,$(page)) &&) true
	$(foreach file,$(MANUAL),install -D -m 644 $(file) '$(DESTDIR)$(DOCDIR)/$(file)' &&) true
	install -D -m 644 -t '$(DESTDIR)$(DOCDIR)/examples' $(UNITS) $(EXAMPLES)
	sed -i 's|/usr/bin/ibqos|$(BINDIR)/ibqos|' '$(DESTDIR)$(DOCDIR)'/examples/*.service

uninstall:
	rm -f '$(DESTDIR)$(BINDIR)/ibqos' '$(DESTDIR)$(COMPLETIONDIR)/ibqos'
	rm -f $(foreach page,$(MAN_PAGES),$(call man_path,$(page)))
	rm -rf '$(DESTDIR)$(PREFIX)/share/doc/ibqos'

dist:
	@mkdir -p $(BUILD)
	tar --sort=name --owner=0 --group=0 --numeric-owner --exclude='*~' \
		--transform='s|^|ibqos-$(VERSION)/|S' -czf $(TARBALL) $(DIST_FILES)

deb: $(PROGRAM) $(MAN_PAGES)
	rm -rf $(BUILD)/deb
	@$(MAKE) -s install PREFIX=/usr DESTDIR=$(BUILD)/deb/root
	@src/packaging/deb.sh $(BUILD)/deb $(VERSION) '$(MAINTAINER)' $(BUILD)
