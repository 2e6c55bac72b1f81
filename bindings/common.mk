# What the Makefile of each binding includes. Each has the targets all, lint, format and test.
ROOT := $(abspath $(dir $(lastword $(MAKEFILE_LIST)))/..)
LANGUAGE := $(notdir $(CURDIR))

# A Python that has py-rattler, as the one that the top Makefile sets up does.
VENV ?= .venv
VENV_PYTHON ?= $(abspath $(if $(filter /%,$(VENV)),,$(ROOT)/)$(VENV))/bin/python
# The folder with libmxnet.so and include/.
PACKAGE ?= $(ROOT)/python/mxnet
OUT ?= $(ROOT)/build/bindings/$(LANGUAGE)
TOOLS ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/sennit/tools/$(LANGUAGE)

# $(call debian,PACKAGE...) installs Debian's packages, and $(call conda,'SPEC'...) puts those of
# conda-forge in $(TOOLS). Both are quick when there is nothing to do.
debian = sh $(ROOT)/tools/install_debian_packages.sh $1
conda = $(VENV_PYTHON) $(ROOT)/tools/install_conda_packages.py $(TOOLS) $1

# $(call generate,LANGUAGE,FOLDER), or $(GENERATE) LANGUAGE LIBMXNET FOLDER
GENERATE = $(VENV_PYTHON) -B $(ROOT)/bindings/generator
generate = $(GENERATE) $1 $(PACKAGE)/libmxnet.so $2
# What generated files depend on.
GENERATOR_INPUTS = $(PACKAGE)/libmxnet.so $(wildcard $(ROOT)/bindings/generator/*.py)

.DEFAULT_GOAL := all
.PHONY: all lint format test
.DELETE_ON_ERROR:
