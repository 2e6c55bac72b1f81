include ../common.mk

JOBS ?= $(shell nproc)
EPOCHS ?= 1
# The package, and the demo page with its own copy of it.
MODULE := $(OUT)/sennit
DEMO := $(OUT)/demo
WASM := $(OUT)/wasm
DEPS := $(or $(SENNIT_DEPS),$(OUT)/deps)
VERSION := $(shell sed -n 's/^version = "\(.*\)"/\1/p' $(ROOT)/pyproject.toml)
ARCHIVE := $(OUT)/sennit-$(VERSION).tgz
PROGRAMS := $(wildcard $(ROOT)/tests/bindings/programs/*.mjs)
PYTHON := PYTHONPATH=$(dir $(PACKAGE)) $(VENV_PYTHON) -B
export PATH := $(TOOLS)/bin:$(dir $(VENV_PYTHON)):$(PATH)
export npm_config_cache := $(OUT)/npm-cache
export npm_config_update_notifier := false
export CONDA_PREFIX := $(TOOLS)

.PHONY: tools wasm demo

all: $(OUT)/run $(ARCHIVE)

tools:
	$(call conda,'emscripten ==4.0.9' 'nodejs >=24' 'typescript 5.9.*' 'biome 2.4.*')

$(DEPS)/include/hwy/highway.h:
	$(VENV_PYTHON) $(ROOT)/cmake/fetch_dependencies.py --portable=linux-64 $(DEPS)

$(WASM)/build.ninja: | tools $(DEPS)/include/hwy/highway.h
	emcmake cmake -S $(ROOT) -B $(WASM) -G Ninja -DSENNIT_DEPS=$(DEPS)

wasm: $(WASM)/build.ninja
	cmake --build $(WASM) -j $(JOBS)

$(WASM)/sennit.wasm: wasm ;

$(ARCHIVE): $(WASM)/sennit.wasm $(wildcard src/*) package.json tsconfig.json
	rm -rf $(MODULE)
	tsc --project . --outDir $(MODULE)
	cmake --install $(WASM) --prefix $(MODULE) > /dev/null
	cp package.json $(ROOT)/LICENSE $(ROOT)/NOTICE $(MODULE)
	cp $(ROOT)/docs/bindings/js.md $(MODULE)/README.md
	cd $(MODULE) && npm pkg set --offline version=$(VERSION) \
		&& npm pack --offline --silent --pack-destination $(OUT)

$(OUT)/run: resolve.mjs Makefile
	mkdir -p $(OUT) && cp resolve.mjs $(OUT)
	printf '#!/bin/sh\nexec "%s" --import "%s" "$$@"\n' $(TOOLS)/bin/node $(OUT)/resolve.mjs > $@
	chmod +x $@

$(DEMO)/lenet-0000.params:
	sh $(ROOT)/tools/fetch_fashion_mnist.sh
	$(PYTHON) $(ROOT)/examples/fashion_mnist.py --epochs $(EPOCHS) --prefix $(DEMO)/lenet

# $(call as_a_user,SOURCES,FOLDER) compiles TypeScript against the installed package.
define as_a_user
	rm -rf $(OUT)/user && mkdir -p $(OUT)/user/src
	cp $1 $(OUT)/user/src && cp tsconfig.json $(OUT)/user
	echo '{"type": "module"}' > $(OUT)/user/package.json
	cd $(OUT)/user && npm install --offline --no-audit --silent $(ARCHIVE)
	tsc --project $(OUT)/user --declaration false --outDir $2
endef

demo: all $(DEMO)/lenet-0000.params
	$(call as_a_user,demo/*.ts,$(DEMO))
	rm -rf $(DEMO)/sennit && cp -r $(MODULE) demo/index.html demo/style.css $(DEMO)

lint: all
	biome ci --config-path . --error-on-warnings . $(PROGRAMS)
	$(call as_a_user,test/types.ts,$(OUT)/user/compiled)

format: tools
	biome check --config-path . --write . $(PROGRAMS)

test: demo
	$(call debian,chromium)
	SENNIT_DEMO=$(DEMO) $(OUT)/run --test --test-concurrency=1 test/*.test.mjs
	SENNIT_NODE=$(OUT)/run $(PYTHON) -m pytest -p no:cacheprovider \
		-o pythonpath=$(ROOT)/tests/python test
