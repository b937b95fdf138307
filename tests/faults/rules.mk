# The long checks. tests/README.md says what each shows.
SABOTAGED := build/sabotage
THREADED_TESTS := $(patsubst %,tests/e2e/test_%.py,faults pipeline clean sync rebuild feeds \
	embedded dataimport job_api stream_queue stream_kafka stream_mongo sql_ranges)

.PHONY: sabotage soak tsan

sabotage:
	packaging/install-deps test
	rm -rf $(SABOTAGED) && mkdir -p $(SABOTAGED)
	cp -R Makefile $(FOLDERS) $(SABOTAGED)
	$(MAKE) -j$$(nproc) -C $(SABOTAGED) BUILD=build
	DIHD=$(SABOTAGED)/build/dihd tests/run -v tests/faults/sabotage.py

soak:
	packaging/install-deps test
	$(MAKE) -j$$(nproc)
	tests/run -s tests/faults/soak.py

ifeq ($(SANITIZE),thread)
$(BUILD)/dihd: $(BUILD)/tests/faults/c11_threads.o
endif

tsan:
	packaging/install-deps test
	$(MAKE) -j$$(nproc) BUILD=build/tsan SANITIZE=thread
	DIHD=build/tsan/dihd TSAN_OPTIONS=suppressions=$(CURDIR)/tests/faults/tsan.supp \
		tests/run $(THREADED_TESTS)
