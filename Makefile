# A thin face on CMake. CMAKE_FLAGS and CTEST_FLAGS go to those programs.
BUILD ?= build
PREFIX ?= /usr/local
JOBS ?= $(shell nproc)
PERF ?= perf
FUZZ_SECONDS ?= 300

CONFIGURE = cmake -S . -B $(BUILD) --log-level=WARNING -DCMAKE_INSTALL_PREFIX=$(PREFIX) $(CMAKE_FLAGS)
COMPILE = cmake --build $(BUILD) -j $(JOBS)
MAKEFLAGS += --no-print-directory

.PHONY: all demo test install package arm64 bench fuzz clean

all:
	$(CONFIGURE)
	$(COMPILE) --target shipped

demo:
	@scripts/install-packages build libraries disassembly
	@$(MAKE) all
	@demo/run $(BUILD)

test:
	@scripts/install-packages build libraries test
	$(CONFIGURE) -DPERFSYM_TESTS=ON
	$(COMPILE)
	@: >$(BUILD)/skipped-tests
	ctest --test-dir $(BUILD) -j $(JOBS) --output-on-failure --no-tests=error $(CTEST_FLAGS)
	@sed 's/^/Skipped: /' $(BUILD)/skipped-tests

install: all
	DESTDIR="$(DESTDIR)" cmake --install $(BUILD)

package:
	@scripts/install-packages build libraries package
	@$(MAKE) all PREFIX=/usr
	cd $(BUILD) && cpack

arm64: BUILD = build-arm64
arm64:
	@scripts/install-packages build arm64
	scripts/arm64-sysroot $(BUILD)/sysroot libc6-dev libcmocka-dev $$(scripts/install-packages --list libraries)
	$(CONFIGURE) -DCMAKE_TOOLCHAIN_FILE=cmake/arm64.cmake -DCMAKE_SYSROOT=$(abspath $(BUILD))/sysroot
	$(COMPILE)

bench:
	@scripts/install-packages build libraries bench
	@$(MAKE) all
	python3 bench/compare.py $(BUILD)/perfsym $(BUILD)/bench --perf $(PERF)
	@echo
	$(COMPILE) --target bench_query >/dev/null
	$(BUILD)/bench_query $(addprefix $(BUILD)/bench/,fp.data cache)
	@echo
	python3 bench/scale.py $(BUILD)/perfsym $(addprefix $(BUILD)/bench/,cache fp.data build.data)
	@echo
	python3 bench/page.py $(BUILD)/perfsym $(addprefix $(BUILD)/bench/,cache fp.data)

fuzz: BUILD = build-fuzz
fuzz:
	@scripts/install-packages build libraries test lint
	$(CONFIGURE) -DPERFSYM_TESTS=ON -DCMAKE_C_COMPILER=clang -DPERFSYM_SANITIZE=fuzzer-no-link,address,undefined
	$(COMPILE)
	scripts/fuzz $(BUILD) $(FUZZ_SECONDS)

clean:
	rm -rf $(BUILD)
