include ../common.mk

# The module, with its generated operators. Programs name it in a `replace` directive.
MODULE := $(OUT)/mxnet
SOURCES := go.mod glue.h $(wildcard *.go op/*.go)
PROGRAMS := $(wildcard $(CURDIR)/examples/*.go $(ROOT)/tests/bindings/programs/*.go)
GO_SETTINGS := PKG_CONFIG_PATH=$(PACKAGE)/lib/pkgconfig GOPROXY=off CGO_ENABLED=1
IN_MODULE := cd $(MODULE) && $(GO_SETTINGS)

all: $(OUT)/run

$(OUT)/run: $(SOURCES) run.sh Makefile $(GENERATOR_INPUTS)
	$(call debian,golang-go pkgconf)
	rm -rf $(MODULE) && mkdir -p $(MODULE) && cp --parents $(SOURCES) $(MODULE)
	cp $(ROOT)/LICENSE $(ROOT)/NOTICE $(MODULE)
	$(call generate,go,$(MODULE))
	$(IN_MODULE) go build ./...
	sed 's|@SETTINGS@|$(GO_SETTINGS)|' run.sh > $@ && chmod +x $@

lint: all
	$(call debian,go-staticcheck)
	! gofmt -l . $(PROGRAMS) $(MODULE)/op | grep .
	$(IN_MODULE) go vet ./...
	$(IN_MODULE) go-staticcheck ./...
	for program in $(PROGRAMS); do $(IN_MODULE) go vet $$program || exit; done

format:
	gofmt -w . $(PROGRAMS)

test: all
	$(IN_MODULE) go test -count=1 ./...
