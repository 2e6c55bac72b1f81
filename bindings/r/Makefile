include ../common.mk

AIR := $(TOOLS)/bin/air
SOURCES := $(shell find mxnet -type f)
R_FILES := mxnet examples $(ROOT)/tests/bindings/programs/repeat.R
ARCHIVE := $(OUT)/mxnet_$(shell sed -n 's/^Version: //p' mxnet/DESCRIPTION).tar.gz
INSTALLED := $(OUT)/library/mxnet/DESCRIPTION
export SENNIT_PACKAGE := $(PACKAGE)
export LC_ALL := C.UTF-8

.PHONY: toolchain formatter
all: $(OUT)/run

toolchain:
	$(call debian,r-base-core r-base-dev r-cran-testthat r-cran-lintr)

formatter:
	$(call conda,'air=0.8.2')

$(ARCHIVE): $(SOURCES) $(GENERATOR_INPUTS) | toolchain
	rm -rf $(OUT)/mxnet && mkdir -p $(OUT) && cp -R mxnet $(OUT)
	$(call generate,r,$(OUT)/mxnet)
	cd $(OUT) && R CMD build --no-manual mxnet

$(INSTALLED): $(ARCHIVE)
	mkdir -p $(OUT)/library
	R CMD INSTALL --no-docs --library=$(OUT)/library $(ARCHIVE)

$(OUT)/run: $(INSTALLED)
	printf '#!/bin/sh\nR_LIBS="%s" exec Rscript --vanilla "$$@"\n' $(OUT)/library > $@
	chmod +x $@

# R CMD check runs the tests and the examples. An empty local repository stands in for CRAN, which
# it would ask about cyclic dependencies.
test: $(ARCHIVE)
	mkdir -p $(OUT)/repository/src/contrib && : > $(OUT)/repository/src/contrib/PACKAGES
	echo 'options(repos = c(CRAN = "file://$(OUT)/repository"))' > $(OUT)/repository/Rprofile
	cd $(OUT) && R_PROFILE_USER=$(OUT)/repository/Rprofile _R_CHECK_TESTS_NLINES_=0 \
	  R CMD check --no-manual --install-args=--no-byte-compile $(ARCHIVE)
	grep -qx 'Status: OK' $(OUT)/mxnet.Rcheck/00check.log

lint: formatter toolchain
	$(AIR) format --check $(R_FILES)
	Rscript --vanilla lint.R $(R_FILES)

format: formatter
	$(AIR) format $(R_FILES)
