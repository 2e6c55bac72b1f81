include ../common.mk

JULIA_PACKAGE := $(OUT)/Sennit
SOURCES := Project.toml $(wildcard src/*.jl ext/*.jl)
FATOU := $(TOOLS)/fatou-0.24.0/bin/fatou

all: $(OUT)/sennit-julia.tar.gz $(OUT)/compiled

$(TOOLS)/bin/julia: Makefile
	$(call conda,'julia=1.12')

$(FATOU):
	$(VENV_PYTHON) -m pip install --quiet --target $(TOOLS)/fatou-0.24.0 fatou==0.24.0

# Pkg's registry is never needed: the package uses standard libraries alone.
$(OUT)/run: Makefile | $(TOOLS)/bin/julia
	mkdir -p $(OUT)
	printf '%s\n' '#!/bin/sh' \
	  'export SENNIT_LIBRARY="$(PACKAGE)/libmxnet.so" JULIA_DEPOT_PATH="$(OUT)/depot:"' \
	  'export JULIA_LOAD_PATH="$(JULIA_PACKAGE):@stdlib" JULIA_PKG_OFFLINE=true' \
	  'exec "$(TOOLS)/bin/julia" --startup-file=no "$$@"' > $@
	chmod +x $@

$(OUT)/sennit-julia.tar.gz: $(SOURCES) $(wildcard test/*.jl) $(GENERATOR_INPUTS)
	rm -rf $(JULIA_PACKAGE)
	mkdir -p $(JULIA_PACKAGE)
	cp -r Project.toml src ext test $(ROOT)/LICENSE $(ROOT)/NOTICE $(JULIA_PACKAGE)
	$(call generate,julia,$(JULIA_PACKAGE)/src)
	tar -czf $@ -C $(OUT) Sennit

$(OUT)/compiled: $(OUT)/sennit-julia.tar.gz $(OUT)/run
	$(OUT)/run -e 'using Sennit, Statistics'
	touch $@

PROGRAMS := examples $(ROOT)/tests/bindings/programs/repeat.jl

lint: $(FATOU) $(OUT)/sennit-julia.tar.gz
	$(FATOU) format --config fatou.toml --check src ext test $(PROGRAMS)
	$(FATOU) lint --config fatou.toml $(JULIA_PACKAGE) $(PROGRAMS)

format: $(FATOU)
	$(FATOU) format --config fatou.toml --safe src ext test $(PROGRAMS)

# Each test runs once, so compiling it would only take longer.
test: all
	SENNIT_SIM_GPUS=2 $(OUT)/run --threads=3 --compile=min $(JULIA_PACKAGE)/test/runtests.jl
