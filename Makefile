BUILD ?= build
CFLAGS ?= -O2 -g

MSGPACK := $(shell pkg-config --exists msgpack-c && echo msgpack-c || echo msgpack)
LIBRARIES := glib-2.0 libzmq libczmq $(MSGPACK) libcurl luajit openssl zlib libbrotlidec libpsl \
             jansson libpcre2-8 libxml-2.0 libmicrohttpd
LLHTTP_OBJECTS := $(addprefix $(BUILD)/llhttp/,llhttp.o api.o http.o)

INCLUDES := -I. -isystem /usr/share/include/llhttp \
            $(patsubst -I%,-isystem %,$(shell pkg-config --cflags $(LIBRARIES)))
COMPILE := -std=c11 -D_GNU_SOURCE -Wall -Wextra -Wshadow -Wstrict-prototypes -pthread $(INCLUDES)
LDLIBS := $(shell pkg-config --libs $(LIBRARIES)) -lcsv -lm -pthread

SOURCES := $(filter-out cli/main.c,$(shell find cli master worker proto common -name '*.c'))
OBJECTS := $(SOURCES:%.c=$(BUILD)/%.o)
UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/test_*.c))

$(BUILD)/throng: $(BUILD)/cli/main.o $(BUILD)/libthrong.a
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LDLIBS)

$(BUILD)/libthrong.a: $(OBJECTS) $(LLHTTP_OBJECTS)
	@rm -f $@
	@$(AR) rcsT $@ $^

# The compiler does not see the files that EMBED takes in, so they are added to its list.
$(BUILD)/%.o: %.c
	@mkdir -p $(@D)
	@$(CC) $(COMPILE) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<
	@sed -n 's|^EMBED(.*"\(.*\)");$$|$@: \1|p' $< >> $(@:.o=.d)

$(BUILD)/llhttp/%.o: /usr/share/llhttp/%.c
	@mkdir -p $(@D)
	@$(CC) $(INCLUDES) $(CPPFLAGS) $(CFLAGS) -c -o $@ $<

$(UNIT_TESTS): %: %.o $(BUILD)/libthrong.a
	@$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LDLIBS) -lcmocka

.PHONY: unit clean
unit: $(UNIT_TESTS)
	@set -e; for test in $^; do $$test; done

clean:
	rm -rf $(BUILD)

-include $(shell find $(BUILD) -name '*.d' 2>/dev/null)
