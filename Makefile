# Each target does its own set-up. docs/building.md describes them.
PYTHON ?= python3
ORACLE_PYTHON ?= $(shell command -v python3.11 || command -v python3.10 || echo $(PYTHON))
VENV ?= .venv
BUILD ?= build
SANITIZE_GRAPHS ?= ON
JOBS ?= $(shell nproc)
BINDINGS ?= jvm r julia go js

COMMA := ,
BIN := $(abspath $(VENV))/bin
ORACLE := $(abspath $(VENV)-oracle)
TORCH := $(abspath $(VENV)-torch)
TUNED := $(abspath $(VENV)-tuned)
CONFIGURE := $(BIN)/cmake -S . -G Ninja -DCMAKE_MAKE_PROGRAM=$(BIN)/ninja \
	-DPython_EXECUTABLE=$(BIN)/python
CTEST := $(BIN)/ctest -j $(JOBS) --output-on-failure --no-tests=error
CPP_FILES = $(shell find $(wildcard src backends include python/native tests/cpp tests/fuzz \
	bench bindings examples) \
	-name '*.cc' -o -name '*.h' -o -name '*.c')
# The sanitizers of GCC 12 and 13 can crash under the address randomization of newer kernels.
FIXED_ADDRESSES = $(shell setarch -R true 2>/dev/null && echo setarch -R)
SANITIZED_PYTHON = PATH=$(BIN):$$PATH $(FIXED_ADDRESSES) sh tools/sanitized_python.sh $(BUILD)/asan
# The Python tests that give the native code wild indices, wild settings and damaged files,
# and a short job of two ranks.
SANITIZED_TESTS ?= $(addprefix tests/python/,test_index_safety.py test_coordinate_safety.py \
	operators/test_abuse.py test_control_flow.py test_custom.py \
	test_files.py test_npz_files.py test_safetensors.py data multi_rank/test_bert.py \
	gpu/test_kernels.py gpu/test_layers.py operators/test_values.py::test_simulated_device)

.PHONY: all demo test conformance upstream bench bench-operators sanitize sanitize-threads
.PHONY: clients onnx distributed bench-distributed lint format wheel data
.PHONY: sanitize-predictors small small-aarch64 soak depth fuzz fuzz-onnx-sanitized
.PHONY: site bindings test-bindings bench-bindings
.PHONY: snapshot fixtures dist test-installs test-versions test-fresh-debian
.NOTPARALLEL:

all: $(BUILD)/build.ninja $(VENV)/dev.installed
	$(BIN)/cmake --build $(BUILD) -j $(JOBS) --target package_binaries
	$(BIN)/cmake --install $(BUILD) --prefix python

demo: all data
	$(BIN)/python examples/fashion_mnist.py --prefix $(BUILD)/demo/lenet

test: all
	$(BIN)/cmake --build $(BUILD) -j $(JOBS)
	$(CTEST) --test-dir $(BUILD)
	SENNIT_BUILD=$(abspath $(BUILD)) $(BIN)/python -m pytest -n $(JOBS) tests/python

conformance: all $(ORACLE)/oracle.installed $(TORCH)/torch.installed
	SENNIT_ORACLE=$(ORACLE)/bin/python SENNIT_TORCH=$(TORCH)/bin/python \
		$(BIN)/python -m pytest tests/conformance

onnx: all
	$(BIN)/python -m pytest $(wildcard tests/conformance/test_onnx_*.py)

distributed: all data
	$(BIN)/python -m pytest tests/distributed

# glibc counts the free chunks that it keeps for each thread as in use, and gathers them slowly.
soak: all
	GLIBC_TUNABLES=glibc.malloc.tcache_count=0 PYTHONPATH=tests/python:$$PYTHONPATH \
		$(BIN)/python -m faults.soak $(or $(MINUTES),30)

depth: all
	PYTHONPATH=tests/python:$$PYTHONPATH $(BIN)/python -m faults.chains $(ARGS)

upstream: all $(ORACLE)/oracle.installed
	$(BIN)/python -m pip install --quiet --group upstream
	$(ORACLE)/bin/python -m pip install --quiet --group upstream --group oracle
	SENNIT_ORACLE=$(ORACLE)/bin/python $(BIN)/python tests/upstream/run.py $(TESTS) $(ARGS)

clients: all data
	ORACLE_PYTHON=$(ORACLE_PYTHON) $(BIN)/python tests/clients/harness/run.py $(ARGS)

# $(call in_bindings,targets)
define in_bindings
	for name in $(BINDINGS); do \
		$(MAKE) -C bindings/$$name VENV_PYTHON=$(BIN)/python JOBS=$(JOBS) \
			OUT=$(abspath $(BUILD))/bindings/$$name $1 || exit; \
	done
endef
WITH_BINDINGS = BINDINGS='$(BINDINGS)' SENNIT_BUILD=$(abspath $(BUILD)) $(BIN)/python

bindings: all
	$(call in_bindings,all)

test-bindings: bindings data
	$(call in_bindings,lint test)
	$(WITH_BINDINGS) -m pytest -rP tests/bindings

bench-bindings: bindings
	$(WITH_BINDINGS) bench/bindings.py $(ARGS)

bench-operators: all $(ORACLE)/oracle.installed
	$(BIN)/python bench/operators/run.py --mxnet $(ORACLE)/bin/python $(ARGS)

bench-distributed: all $(TORCH)/torch.installed
	$(BIN)/python bench/distributed.py --torch $(TORCH)/bin/python $(ARGS)

bench: all data $(ORACLE)/oracle.installed $(TORCH)/engines.installed $(TUNED)/bin/python
	$(BIN)/python bench/run.py --mxnet $(ORACLE)/bin/python --tuned $(TUNED)/bin/python \
		$(foreach side,torch compiled numpy onnxruntime openvino,--$(side) $(TORCH)/bin/python) $(ARGS)

# $(call sanitized,folder,sanitizers,whether with Python,target,arguments for CTest)
define sanitized
	$(CONFIGURE) -B $(BUILD)/$1 -DSENNIT_SANITIZE=$2 -DSENNIT_BUILD_PYTHON=$3 \
		-DSENNIT_SANITIZE_GRAPHS=$(SANITIZE_GRAPHS) \
		-DSENNIT_DEPS=$(or $(SENNIT_DEPS),$(abspath $(BUILD))/deps)
	$(BIN)/cmake --build $(BUILD)/$1 -j $(JOBS) --target $4
	$(FIXED_ADDRESSES) $(CTEST) --test-dir $(BUILD)/$1 $5
endef

sanitize-threads: $(BUILD)/build.ninja
	$(call sanitized,tsan,thread,OFF,engine_tests,-L engine)

# The small build has no library that the sanitizer cannot see into. CI has no time for it.
sanitize-predictors: private CONFIGURE += -DSENNIT_SMALL=ON
sanitize-predictors: $(BUILD)/build.ninja
	$(call sanitized,tsan-small,thread,OFF,c_threads_test,-R c_threads_test)

sanitize: sanitize-threads
	$(call sanitized,asan,address$(COMMA)undefined,ON,all)
	$(SANITIZED_PYTHON) -m pytest -n $(JOBS) $(SANITIZED_TESTS)

fuzz: all $(VENV)/fuzz.installed
	$(MAKE) -f tests/fuzz/Makefile -j $(JOBS) BUILD=$(BUILD)
	$(BIN)/python tests/fuzz/run.py --build $(BUILD) $(ARGS)

fuzz-onnx-sanitized: $(BUILD)/build.ninja $(VENV)/fuzz.installed
	$(call sanitized,asan,address$(COMMA)undefined,ON,all)
	$(SANITIZED_PYTHON) tests/fuzz/run.py --build $(BUILD) onnx $(ARGS)

small-aarch64: TOOLCHAIN = --toolchain $(CURDIR)/cmake/aarch64-linux-gnu.cmake -DSENNIT_DEPS=
small small-aarch64: $(VENV)/dev.installed
	$(CONFIGURE) -B $(BUILD)/$@ -DSENNIT_SMALL=ON $(TOOLCHAIN)
	$(BIN)/cmake --build $(BUILD)/$@ -j $(JOBS)
	$(CTEST) --test-dir $(BUILD)/$@
	$(BIN)/cmake --install $(BUILD)/$@ --prefix $(BUILD)/$@/package

# clang-tidy takes the sources that this configuration compiles, other than tests.
lint: $(VENV)/lint.installed $(BUILD)/build.ninja
	$(BIN)/python tools/check_layers.py
	@echo clang-format; $(BIN)/clang-format --dry-run --Werror $(CPP_FILES)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/cmake --build $(BUILD) --target build.ninja
	@echo clang-tidy; printf '%s\n' $(filter-out tests/%,$(filter %.cc,$(CPP_FILES))) \
		| grep -Ff - -o $(BUILD)/compile_commands.json | sort -u \
		| xargs -P $(JOBS) -n 1 $(BIN)/clang-tidy -p $(BUILD) --quiet

format: $(VENV)/lint.installed
	@echo clang-format; $(BIN)/clang-format -i $(CPP_FILES)
	$(BIN)/ruff check --select I --fix .
	$(BIN)/ruff format .

site: all
	$(BIN)/python -m pip install --quiet --group site
	$(BIN)/python -B tools/site/build.py $(BUILD)/site

wheel: $(VENV)/release.installed
	rm -rf $(BUILD)/unrepaired
	$(BIN)/python -m build --wheel --outdir $(BUILD)/unrepaired
	PATH=$(BIN):$$PATH python tools/repair_wheel.py $(BUILD)/unrepaired/*.whl dist

dist: wheel
	$(BIN)/python -m build --sdist --outdir dist
	$(BIN)/twine check --strict dist/*

test-installs: dist data $(VENV)/lint.installed
	$(BIN)/python -m pytest tests/packaging/test_installs.py $(ARGS)

test-versions: $(VENV)/dev.installed
	$(BIN)/python -m pytest -rP tests/packaging/test_versions.py $(ARGS)

test-fresh-debian:
	sh tools/check_fresh_debian.sh $(BUILD)/debian $(ARGS)

snapshot: all
	cd tests/python && $(BIN)/python -m promises.snapshots

fixtures: all
	cd tests/python && $(BIN)/python -m promises.saving

data:
	@sh tools/fetch_fashion_mnist.sh

$(BUILD)/build.ninja: | $(VENV)/dev.installed
	$(CONFIGURE) -B $(BUILD)

# $(call environment,interpreter,folder,dependency group)
define environment
	test -x $2/bin/pip || $1 -m venv $2
	$2/bin/python -m pip install --quiet 'pip>=25.1'
	$2/bin/python -m pip install --quiet --group $3
endef

$(VENV)/dev.installed: pyproject.toml
	$(call environment,$(PYTHON),$(VENV),dev)
	$(BIN)/python -c 'import tomli; print(*tomli.load(open("pyproject.toml", "rb"))["build-system"]["requires"], sep="\n")' \
		> $(VENV)/build-requirements.txt
	$(BIN)/python -m pip install --quiet -r $(VENV)/build-requirements.txt
	echo "$(CURDIR)/python" > "$$($(BIN)/python -c 'import site; print(site.getsitepackages()[0])')/sennit.pth"
	touch $@

$(VENV)/lint.installed $(VENV)/release.installed: $(VENV)/%.installed: $(VENV)/dev.installed
	$(BIN)/python -m pip install --quiet --group $*
	touch $@

$(VENV)/fuzz.installed: $(VENV)/dev.installed
	$(BIN)/python -m pip install --quiet --group fuzz
	touch $@

$(ORACLE)/oracle.installed: pyproject.toml
	@$(ORACLE_PYTHON) -c 'import sys; sys.exit(sys.version_info >= (3, 12))' \
		|| { echo 'MXNet 1.9.1 needs Python 3.10 or 3.11: set ORACLE_PYTHON.'; exit 1; }
	$(call environment,$(ORACLE_PYTHON),$(ORACLE),oracle)
	sh tools/complete_oracle.sh $(ORACLE)/bin/python
	touch $@

$(TORCH)/torch.installed: pyproject.toml
	$(call environment,$(PYTHON),$(TORCH),torch)
	touch $@

# OpenVINO works without its telemetry, which would report each import to its makers.
$(TORCH)/engines.installed: $(TORCH)/torch.installed
	$(TORCH)/bin/python -m pip install --quiet --group engines
	$(TORCH)/bin/python -m pip uninstall --quiet --yes openvino-telemetry
	touch $@

$(TUNED)/bin/python: | $(VENV)/dev.installed
	$(BIN)/python bench/fetch_tuned_torch.py $(TUNED)
