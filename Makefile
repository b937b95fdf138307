VERSION := 0.3.0
BUILD ?= build
PREFIX ?= /usr/local

FOLDERS := server handlers web importer sources transforms sinks state config base
PACKAGES := glib-2.0 libmicrohttpd libcurl jansson sqlite3 mysqlclient libpq odbc libxml-2.0 \
	libxslt libexslt icu-i18n icu-uc libpcre2-8 duktape rdkafka libmongoc-1.0 libxxhash libcrypto

CFLAGS ?= $(if $(SANITIZE),-O1 -g1,-O2 -g1)
WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla \
	$(if $(WERROR),-Werror)
SANITIZERS := $(if $(SANITIZE),-fsanitize=$(SANITIZE) -fno-sanitize-recover=all \
	-fno-omit-frame-pointer)

# Asked once, on first use, so that `make demo` can install the libraries beforehand.
INCLUDES = $(eval INCLUDES := \
	$(patsubst -I%,-isystem%,$(shell pkg-config --cflags-only-I $(PACKAGES))))$(INCLUDES)
LIBRARIES = $(shell pkg-config --libs $(PACKAGES)) -lm
LANGUAGE = -std=c17 -D_GNU_SOURCE -DDIHD_VERSION='"$(VERSION)"' $(INCLUDES)
COMPILE = $(CC) $(LANGUAGE) -I. $(CPPFLAGS) $(CFLAGS) $(SANITIZERS) -pthread -MMD -MP
LINK = $(CC) $(CFLAGS) $(SANITIZERS) -pthread $(LDFLAGS) -Wl,--as-needed

SOURCES := $(sort $(wildcard $(FOLDERS:%=%/*.c) $(FOLDERS:%=%/*/*.c)))
OBJECTS := $(SOURCES:%.c=$(BUILD)/%.o)
UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/*_test.c))

.PHONY: all unit demo test lint bench clean
.SECONDARY:

all: $(BUILD)/dihd $(BUILD)/compile_flags.txt

unit: $(UNIT_TESTS)

$(BUILD)/dihd: $(OBJECTS)
	@echo "LINK $@"
	@$(LINK) -o $@ $^ $(LIBRARIES)

$(BUILD)/libdihd.a: $(filter-out $(BUILD)/server/main.o,$(OBJECTS))
	@rm -f $@ && $(AR) rcsT $@ $^

$(BUILD)/tests/unit/%: $(BUILD)/tests/unit/%.o $(BUILD)/libdihd.a
	$(LINK) -o $@ $^ $(LIBRARIES) -lcmocka

$(BUILD)/tests/%.o: WARNINGS := -Wall

$(BUILD)/%.o: %.c
	@mkdir -p $(@D)
	@echo "CC $<"
	@$(COMPILE) $(WARNINGS) -c -o $@ $<

$(BUILD)/compile_flags.txt: Makefile
	@mkdir -p $(@D)
	@printf '%s\n' $(LANGUAGE) -I$(CURDIR) > $@

demo:
	packaging/install-deps build
	$(MAKE) -j$$(nproc)
	examples/demo

test:
	packaging/install-deps test
	$(MAKE) -j$$(nproc) BUILD=build/asan SANITIZE=address,undefined all unit
	tests/run

lint:
	packaging/install-deps lint
	$(MAKE) build/compile_flags.txt
	tests/lint

bench:
	packaging/install-deps test
	$(MAKE) -j$$(nproc)
	bench/run $(SCENARIOS)

clean:
	rm -rf build

include $(wildcard */rules.mk tests/*/rules.mk)
-include $(OBJECTS:.o=.d) $(UNIT_TESTS:=.d)
