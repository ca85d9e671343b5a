# `make` builds build/throng and installs nothing. docs/contributing.md describes the other targets.

BUILD ?= build
PREFIX ?= /usr/local
CFLAGS ?= -O2 -g
# Link-time optimisation is for plain GCC: behind ccache it would slow every rebuild. Fat objects
# let the tests link without it.
PLAIN_GCC := $(if $(word 2,$(CC)),,$(findstring Free Software,$(shell $(CC) --version 2>&1 || :)))
LTO ?= $(if $(PLAIN_GCC),-flto=auto -ffat-lto-objects)
HARDENING ?= -U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2 -fstack-protector-strong \
             -fstack-clash-protection -fPIE -fno-plt
JOBS ?= $(shell nproc)
# Debian's Python modules belong to this interpreter, which may not be the one on PATH.
PYTHON ?= /usr/bin/python3
FUZZ_RUNS ?= 20000
FUZZ_SECONDS ?= 10

MAKEFLAGS += --no-builtin-rules --no-print-directory
.DELETE_ON_ERROR:
.DEFAULT_GOAL := $(BUILD)/throng

Q := $(if $(V),,@)
SAY := $(if $(V),@:,@printf '%-6s %s\n')
# A second make sees the packages that the first has just installed.
PARALLEL = $(if $(filter -j%,$(MAKEFLAGS)),,-j$(JOBS))

# Libraries

has = $(shell pkg-config --exists $(1) 2>/dev/null && echo $(1))
LIBRARIES := glib-2.0 libzmq libczmq $(or $(call has,msgpack-c),msgpack) libcurl luajit \
             openssl libnghttp2 zlib libdeflate libbrotlidec libzstd libpsl jansson libpcre2-8 libxml-2.0 libmicrohttpd
MISSING = $(strip $(foreach name,$(LIBRARIES),$(if $(call has,$(name)),,$(name))))

INCLUDES := -I. $(patsubst -I%,-isystem %,$(shell pkg-config --cflags $(LIBRARIES) 2>/dev/null))
COMPILE := -std=c11 -D_GNU_SOURCE -DGLIB_VERSION_MIN_REQUIRED=GLIB_VERSION_2_74 -pthread \
           -Wall -Wextra -Wshadow -Wstrict-prototypes $(INCLUDES)
LINK = $(CC) $(CFLAGS) -pie -Wl,-z,relro,-z,now,--as-needed $(LDFLAGS)
LDLIBS := $(shell pkg-config --libs $(LIBRARIES) 2>/dev/null) -lm -pthread

# The program

PARTS := cli master worker proto common
SOURCES := $(sort $(shell find $(PARTS) -name '*.c'))
OBJECTS := $(filter-out $(BUILD)/cli/main.o,$(SOURCES:%.c=$(BUILD)/%.o))

$(BUILD)/throng: $(BUILD)/cli/main.o $(BUILD)/libthrong.a
	$(SAY) link $@
	$(Q)$(LINK) $(LTO) -o $@ $^ $(LDLIBS)

$(BUILD)/libthrong.a: $(OBJECTS)
	$(Q)rm -f $@ && $(AR) rcsT $@ $^

# The compiler does not see the files that EMBED takes in, so they are added to its list.
$(BUILD)/%.o: %.c | libraries
	$(SAY) cc $<
	@mkdir -p $(@D)
	$(Q)$(CC) $(COMPILE) $(CPPFLAGS) $(HARDENING) $(CFLAGS) $(LTO) -MMD -MP -c -o $@ $<
	@sed -n 's|^EMBED(.*"\(.*\)");$$|$@: \1\n\1:|p' $< >> $(@:.o=.d)

# Link-time optimisation would part the assembly of an EMBED from the code that uses it.
$(patsubst %.c,$(BUILD)/%.o,$(shell grep -l '^EMBED' $(SOURCES))): override LTO :=

.PHONY: libraries setup demo docs clean
libraries:
	@missing='$(MISSING)'; [ -z "$$missing" ] || { \
	    echo "Throng needs libraries that pkg-config cannot find: $$missing"; \
	    echo "On Debian, 'make setup' installs them. scripts/packages.txt lists the packages."; \
	    exit 1; } >&2

setup:
	@scripts/setup.sh build

demo: setup
	@$(MAKE) $(PARALLEL)
	$(BUILD)/throng demo

docs: $(BUILD)/throng
	$< generate markdown > docs/command-line.md

clean:
	rm -rf $(BUILD)

# Installing

ROOT = $(DESTDIR)$(PREFIX)
PROGRAM = $(ROOT)/bin/throng
MAN_PAGE = $(ROOT)/share/man/man1/throng.1
BASH_COMPLETION = $(ROOT)/share/bash-completion/completions/throng
ZSH_COMPLETION = $(ROOT)/share/zsh/$(if $(filter /usr,$(PREFIX)),vendor-completions,site-functions)/_throng
MANUAL = $(ROOT)/share/doc/throng

.PHONY: install uninstall deb
install: $(BUILD)/throng
	install -D -m 755 $< "$(PROGRAM)"
	$< generate man | install -D -m 644 /dev/stdin "$(MAN_PAGE)"
	$< generate bash | install -D -m 644 /dev/stdin "$(BASH_COMPLETION)"
	$< generate zsh | install -D -m 644 /dev/stdin "$(ZSH_COMPLETION)"
	install -d "$(MANUAL)"
	tar -c --exclude=.gitignore --exclude=deploy/debian --exclude=deploy/kubernetes/token \
	    $(wildcard *.md) docs examples deploy | tar -x --no-same-owner -C "$(MANUAL)"
	chmod -R u=rwX,go=rX "$(MANUAL)"

uninstall:
	rm -f "$(PROGRAM)" "$(MAN_PAGE)" "$(BASH_COMPLETION)" "$(ZSH_COMPLETION)"
	rm -rf "$(MANUAL)"

deb:
	@scripts/setup.sh build deb
	scripts/deb.sh $(BUILD)

# Tests

UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/*/test_*.c tests/simulation/test_*.c))
SIMULATION := $(patsubst %.c,$(BUILD)/%.o,$(filter-out %/test_simulation.c,$(wildcard tests/simulation/*.c)))
STAND_INS := $(BUILD)/tests/bench/stand_ins
LONG_RUN := $(BUILD)/tests/bench/long_run
FUZZERS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/fuzz/fuzz_*.c))
SANITIZERS := -O1 -g1 -fno-omit-frame-pointer -fsanitize=address,undefined -fno-sanitize-recover=all \
              -DCHECK_INVARIANTS
# GLib's own allocator would hide leaks and overruns.
SANITIZED := G_SLICE=always-malloc G_DEBUG=fatal-criticals UBSAN_OPTIONS=print_stacktrace=1

.PHONY: test unit e2e sanitize fuzz run-fuzzers bench bench-summary $(UNIT_TESTS:=.run) $(FUZZERS:=.run)
test:
	@scripts/setup.sh build test
	@$(MAKE) $(PARALLEL) --output-sync $(BUILD)/throng unit
	@$(MAKE) e2e

unit: $(UNIT_TESTS:=.run)
	@awk '/^\[ +OK \]/ { n++ } END { print n, "unit tests passed" }' $(^:.run=.log)

$(UNIT_TESTS) $(STAND_INS) $(LONG_RUN): %: %.o $(BUILD)/libthrong.a
	$(Q)$(LINK) -fno-lto -o $@ $(filter %.o,$^) $(filter %.a,$^) $(LDLIBS) $(TEST_LIBS)

$(UNIT_TESTS) $(LONG_RUN): TEST_LIBS := -lcmocka
$(BUILD)/tests/%.o: override LTO :=

# The simulation replaces the loop and the HTTP client at link time.
$(BUILD)/tests/simulation/test_simulation: $(SIMULATION)

$(UNIT_TESTS:=.run): %.run: %
	$(SAY) test $(<F)
	$(Q)$< > $<.log 2>&1 || { cat $<.log; exit 1; }

# These tests mostly wait, so there are two processes for each core.
e2e: $(BUILD)/throng
	THRONG_BINARY=$< $(PYTHON) -m pytest -q -n $$((2 * $(JOBS))) $(PYTEST)

sanitize:
	@$(SANITIZED) $(MAKE) test BUILD=$(BUILD)/sanitize CFLAGS='$(SANITIZERS)' HARDENING=-fPIE LTO=

fuzz:
	@scripts/setup.sh build fuzz
	@$(SANITIZED) $(MAKE) $(PARALLEL) run-fuzzers BUILD=$(BUILD)/fuzz CC=clang \
	    CFLAGS='$(SANITIZERS) -fsanitize=fuzzer-no-link' HARDENING=-fPIE LTO=

run-fuzzers: $(FUZZERS:=.run)

$(FUZZERS): %: %.o $(BUILD)/libthrong.a
	$(Q)$(LINK) -fsanitize=fuzzer -o $@ $^ $(LDLIBS)

# libFuzzer writes what it finds into the first directory, so the seeds come second.
$(FUZZERS:=.run): %.run: %
	$(SAY) fuzz $(<F)
	@rm -rf $<.corpus && mkdir $<.corpus
	$(Q)$< -seed=1 -runs=$(FUZZ_RUNS) -max_total_time=$(FUZZ_SECONDS) -timeout=20 \
	    -artifact_prefix=$<- $<.corpus $(wildcard tests/fuzz/seeds/$(<F:fuzz_%=%)) \
	    > $<.log 2>&1 || { tail -n 80 $<.log; exit 1; }

bench:
	@scripts/setup.sh build bench
	@$(MAKE) $(PARALLEL) $(BUILD)/throng $(STAND_INS)
	@THRONG_BINARY=$(BUILD)/throng $(PYTHON) tests/bench/bench.py $(BENCH)

bench-summary: $(LONG_RUN)
	@$<

# Linters

files = $(sort $(shell find $(PARTS) deploy scripts tests -name '$(1)' -not -path '*/seeds/*'))
TIDY = $(addprefix tidy/,$(call files,*.c))
LINTERS := lint-format lint-includes lint-lua lint-shell lint-python lint-web lint-c

.PHONY: lint format $(LINTERS)
lint:
	@scripts/setup.sh build test lint
	@$(MAKE) $(PARALLEL) --keep-going --output-sync $(LINTERS)

format:
	@clang-format -i $(call files,*.[ch])

lint-format:
	$(Q)clang-format --dry-run --Werror $(call files,*.[ch])

lint-includes:
	$(PYTHON) scripts/check_includes.py

lint-c:
	@$(MAKE) $(TIDY)

# Unless the configuration is named, clang-tidy ignores a broken one and passes everything.
tidy/%: %
	$(Q)report=$$(clang-tidy --quiet --config-file=.clang-tidy $< -- $(COMPILE) 2>&1) || \
	    { echo "$$report"; exit 1; }

lint-lua:
	luacheck --quiet .

lint-shell:
	$(Q)shellcheck .ci/run $(call files,*.sh) $(call files,*.bash) $(call files,*.sbatch)

TYPED_PYTHON = $(filter-out tests/e2e/%,$(call files,*.py))
lint-python:
	$(PYTHON) -m flake8
	$(if $(TYPED_PYTHON),$(PYTHON) -m mypy --cache-dir=$(BUILD)/mypy --ignore-missing-imports \
	    --disallow-untyped-defs $(TYPED_PYTHON))

lint-web: node_modules/.package-lock.json
	npm run --silent lint
	npm run --silent typecheck

node_modules/.package-lock.json: package-lock.json
	npm ci --no-audit --no-fund --ignore-scripts

-include $(wildcard $(patsubst %.o,%.d,$(OBJECTS) $(BUILD)/cli/main.o) $(BUILD)/tests/*/*.d \
                    $(UNIT_TESTS:=.d))
