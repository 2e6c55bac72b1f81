# Builds the fuzzers. Run it from the root, through `make fuzz`; docs/limits.md has the rest.
# Clang instruments only the sources under test. All others are the ordinary build's objects.
BUILD ?= build
CLANG ?= clang++-19
DEPS := $(or $(SENNIT_DEPS),$(BUILD)/deps)
OUT := $(BUILD)/fuzz

BASE := $(addprefix src/base/,dim.cc dtype.cc error.cc limits.cc numpy_shapes.cc \
	partial_shape.cc shape.cc)
symbol_SOURCES := $(BASE) $(wildcard src/ops/*.cc) \
	$(addprefix src/symbol/,json.cc symbol.cc inference.cc) \
	$(addprefix src/runtime/,control_flow.cc numpy_masks.cc numpy_search.cc) \
	$(addprefix src/prim/,builder.cc graph.cc movement.cc window.cc)
files_SOURCES := $(BASE) $(wildcard src/io/*.cc src/image/*.cc src/data/*.cc) \
	src/ops/attributes.cc src/device/memory_pool.cc src/array/buffer.cc src/array/sparse.cc
ALL_SOURCES := $(wildcard src/*/*.cc backends/cpu/*.cc)

# Without the -fwrapv of the ordinary build, so that a size that overflows is a finding.
SANITIZE := -fsanitize=address,undefined -fno-sanitize=vptr,function -fno-sanitize-recover=all
FLAGS := -std=c++20 -O1 -gline-tables-only -fno-omit-frame-pointer -D_GLIBCXX_ASSERTIONS \
	-Isrc -Iinclude -isystem $(DEPS)/include
COMPILE := $(shell command -v ccache) $(CLANG) $(FLAGS)
INSTRUMENT := $(COMPILE) $(SANITIZE) -fsanitize=fuzzer-no-link

.SECONDARY:
.SECONDEXPANSION:
all: $(OUT)/symbol_fuzzer $(OUT)/files_fuzzer

$(OUT)/precompiled.pch: tests/fuzz/precompiled.h
	@mkdir -p $(@D)
	$(INSTRUMENT) -fpch-instantiate-templates -Xclang -fno-pch-timestamp -x c++-header -c $< -o $@

$(OUT)/src/%.o: src/%.cc $(OUT)/precompiled.pch
	@mkdir -p $(@D); echo instrumenting $<
	@$(INSTRUMENT) -Xclang -include-pch -Xclang $(OUT)/precompiled.pch -MMD -c $< -o $@

# The harness gives no coverage of its own.
$(OUT)/%.o: tests/fuzz/%.cc
	@mkdir -p $(@D)
	$(COMPILE) -MMD -c $< -o $@

instrumented = $(patsubst %.cc,$(OUT)/%.o,$($1_SOURCES))
ordinary = $(wildcard $(foreach source,$(filter-out $($1_SOURCES),$(ALL_SOURCES)),\
	$(foreach target,mxnet sennit_engine,$(BUILD)/CMakeFiles/$(target).dir/$(source).o)))

# Of an inline function, the linker keeps the first copy, so the instrumented objects lead.
$(OUT)/%_fuzzer: $$(call instrumented,$$*) $(OUT)/%.o $(OUT)/%_fuzzer.o $$(call ordinary,$$*)
	@echo linking $@
	@$(CLANG) $(SANITIZE) -fsanitize=fuzzer $^ -o $@ -Wl,-rpath,$(abspath $(BUILD))/mxnet/lib \
		$(filter-out %/libstdc++-sennit.so,$(wildcard $(BUILD)/mxnet/lib/*-sennit.so))

-include $(shell find $(OUT) -name '*.d' 2>/dev/null)
