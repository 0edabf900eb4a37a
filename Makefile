GO      ?= go
VERSION ?= $(shell git describe --tags --match 'v*' --dirty 2>/dev/null || echo 0.1.0-dev)
COMMIT  ?= $(shell git rev-parse --short=12 HEAD 2>/dev/null)

# Code that runs rarely, or once a batch, is compiled without inlining, which keeps the binary small.
COLD = compress/... crypto/ecdsa crypto/elliptic crypto/hpke crypto/internal/fips140/ecdsa crypto/internal/fips140/nistec \
	crypto/internal/fips140/rsa crypto/rsa crypto/sha3 fmt text/template/... golang.org/x/term vendor/golang.org/x/crypto/cryptobyte \
	crypto/tls crypto/x509/... encoding/asn1 encoding/json log/... mime/... net net/http/... net/netip net/url os/... regexp/... \
	vendor/golang.org/x/net/... vendor/golang.org/x/text/... github.com/fxamacker/... github.com/gorilla/... github.com/mochi-mqtt/... \
	github.com/pelletier/... github.com/shirou/... github.com/spf13/... go.etcd.io/... \
	./agent $(addprefix ./agent/internal/,backfill core doctor fleet homeassistant hook latest live metrics output planner publish simulate web/...) \
	./boards/... ./cache ./cache/internal/policy ./cache/internal/shape ./clientpush ./cmd/... ./deltastore/... ./impact/internal/unseen ./internal/httpclient \
	./internal/config ./internal/infer/... ./internal/report ./internal/sparkplug ./internal/sql/... ./internal/tablefile ./ivm/internal/rewrite ./mqtt \
	./mqtt/internal/embedded ./mqtt/internal/remote ./sync/...
# It also gives up three speed-ups and checks that cost code. Everywhere, the long names of generic types become hashes.
EVERYWHERE = -d=maxshapelen=64
WHERE_COLD = -l $(EVERYWHERE),variablemakethreshold=0,noopendefer=1,rangefunccheck=0
SMALL = -tags nethttpomithttp2 -gcflags=all=$(EVERYWHERE) $(COLD:%=-gcflags="%=$(WHERE_COLD)")
BUILD = CGO_ENABLED=0 GOGC=400 $(GO) build -trimpath $(SMALL) \
	-ldflags '-s -w -funcalign 4 -X main.version=$(VERSION) -X main.commit=$(COMMIT)'

env_amd64   = GOARCH=amd64
env_arm64   = GOARCH=arm64
env_armv6   = GOARCH=arm GOARM=6
env_armv7   = GOARCH=arm GOARM=7
env_riscv64 = GOARCH=riscv64
DIST = $(addprefix dist/crocoedge-linux-,amd64 arm64 armv6 armv7 riscv64)

# The integration tests are picked by name, so that the unit tests beside them do not run a second time.
INTEGRATION = $(shell grep -rlE --include='*_test.go' --exclude-dir='.?*' '^//go:build.*integration' .)
INTEGRATION_TESTS = $(shell sed -n 's/^func \(Test[A-Za-z0-9_]*\).*/\1/p' $(INTEGRATION) | paste -sd '|')

SCRIPTS = $(shell grep -rlE '^.(!/.*sh| shellcheck shell=.*)$$' .ci boards hwtest)

.PHONY: build demo test race lint integration generated bench dist clean $(DIST)

build:
	@echo building bin/crocoedge
	@$(BUILD) -o bin/crocoedge ./cmd/crocoedge

demo: build
	@bin/crocoedge demo

test:
	$(GO) test ./...

# The engine and the core run on one goroutine; their drivers, the edges and a long scan do not.
race:
	$(GO) test -race -short ./agent ./agent/internal/hook ./agent/internal/live ./agent/internal/output ./agent/internal/web/... \
		./boards/... ./clientpush/device/... ./cmd/... ./internal/clock ./internal/httpclient ./mqtt/... ./sync/...
	$(GO) test -race -short -run ASecondCore ./deltastore/base

lint:
	$(GO) vet -tags integration,fleet,hwtest ./...
	$(GO) vet -tags manual ./cmd/crocoedge
	. ./.ci/tools && GOGC=400 golangci-lint run
	. ./.ci/tools && shellcheck --external-sources --source-path=boards/firmware $(SCRIPTS)
	gcc -std=c99 -Wall -Wextra -Wconversion -Wshadow -pedantic -Werror -fanalyzer -c -o /dev/null clientpush/c/src/crocoedge.c
	. ./.ci/tools && cd clientpush/micropython && ruff check --no-cache && ruff format --no-cache --check && mypy .

# These two need real brokers, DuckDB, qemu-user and the public data sets: see docs/testing.md.
integration: build dist
	@. ./.ci/tools && $(GO) test -tags integration -count=1 -timeout 15m -parallel 4 -run '^($(INTEGRATION_TESTS))$$' $(sort $(dir $(INTEGRATION)))

bench: build dist
	@. ./.ci/tools && $(GO) run ./hwtest/bench $(SCENARIO)

# Beside the peers: see docs/testing.md.
.PHONY: bench-peers
bench-peers: build
	@.ci/install peers
	@CGO_ENABLED=0 $(GO) build -o bin/bare ./hwtest/bench/bare
	@. ./.ci/tools && $(GO) run ./hwtest/bench -peers -peers.telegraf '$(TELEGRAF)' -peers.ekuiper '$(EKUIPER)' $(SCENARIO)

# The long run of generated views against DuckDB.
CASES ?= 10000
SEED  ?= 0
generated:
	@. ./.ci/tools && $(GO) test -tags integration -count=1 -timeout 0 -run GeneratedViewsEqualDuckDB ./agent/internal/core -cases $(CASES) -seed $(SEED)

# The long run of generated views against their bounds.
BOUNDS_CASES ?= 100000
.PHONY: bounds
bounds:
	$(GO) test -count=1 -timeout 0 -v -run "EveryShape|BoundsArePoints" ./impact -cases $(BOUNDS_CASES) -seed $(SEED)

# A hundred gateways sync to S3, and DuckDB and Spark read the result. The first run downloads Spark.
.PHONY: fleet
fleet: build
	@.ci/install fleet
	@. ./.ci/tools && $(GO) test -tags fleet -count=1 -timeout 30m -v ./hwtest/fleet

# The long run of randomly damaged stores.
STORES ?= 1000
.PHONY: damage
damage:
	$(GO) test -count=1 -timeout 0 -v -run RandomlyDamagedStores ./agent/internal/core -damaged $(STORES)

# See docs/firmware.md for these three. make puts its command line's variables in the script's environment.
.PHONY: firmware hwtest smoke test-arm
firmware:
	@boards/firmware/build

CUTS  ?= 100
LANES ?= 2
TARGET ?= $(if $(SSH),ssh,all)
suite_all        = Local|SSH|Firmware|PowerCuts|Systemd|Outside
suite_systemd    = Systemd
suite_outside    = Outside
suite_local      = Local
suite_ssh        = SSH
suite_power-cuts = PowerCuts
$(foreach cpu,arm64 armv7 riscv64,$(eval suite_qemu-$(cpu) = Firmware/qemu-$(cpu)))
# Each target builds only the binaries that it uses.
uses_all        = dist dist/pages
uses_ssh        = dist
uses_systemd    = dist/crocoedge-linux-arm64 dist/pages
uses_outside    = dist/crocoedge-linux-$(shell $(GO) env GOARCH) dist/pages
uses_power-cuts = dist/crocoedge-linux-arm64
SUITE = . ./.ci/tools && $(GO) test -tags hwtest -count=1 -timeout 0 -v -parallel $(LANES) ./hwtest/suite
hwtest:
	$(if $(suite_$(TARGET)),,$(error set TARGET to one of: $(sort $(patsubst suite_%,%,$(filter suite_%,$(.VARIABLES))))))
	@$(MAKE) -s build $(uses_$(TARGET)) $(patsubst qemu-%,dist/crocoedge-linux-%,$(filter qemu-%,$(TARGET)))
	@$(SUITE) -run '$(suite_$(TARGET))' -cuts $(CUTS) -lanes $(LANES) -ssh '$(SSH)'

smoke: build dist/crocoedge-linux-arm64
	@$(SUITE) -run Smoke

# The unit tests on the 32-bit core of a Pi Zero. With the flags of `dist`, only the tests are left to compile.
# The tests read our files with parquet-go, which loads doubles from unaligned bytes: that faults in ARM's FPU.
SKIP ?= $(shell paste -sd '|' .ci/slow-when-emulated)
test-arm: export TEST_EMULATOR = qemu-arm-static -cpu arm1176
test-arm:
	@. ./.ci/tools && CGO_ENABLED=0 $(env_armv6) $(GO) test -short -vet=off -trimpath $(SMALL) \
		-gcflags=github.com/parquet-go/parquet-go=$(EVERYWHERE),softfloat=1 -exec "$$TEST_EMULATOR" -timeout 1h -skip '^($(SKIP))$$' ./...
	@. ./.ci/tools && CGO_ENABLED=0 $(env_arm64) $(GO) test -short -vet=off -trimpath $(SMALL) -exec qemu-aarch64-static ./ivm/internal/lanes

# Each fault at each step on disk and upstream.
.PHONY: faults
faults:
	$(GO) test -count=1 -timeout 0 -run AFaultAtAnyStep ./agent/internal/core -every-step

# The long run of kill -9 under load.
KILLS ?= 1000
.PHONY: kills
kills: build
	@. ./.ci/tools && $(GO) test -tags integration -count=1 -timeout 0 -v -run RandomKills ./hwtest -kills $(KILLS)

# See docs/install.md. The armv6 binary serves every 32-bit ARM board.
CPUS    ?= amd64 arm64 armv6 riscv64
FORMATS ?= deb rpm ipk tar
PACKAGE = GO='$(GO)' VERSION='$(VERSION)' CPUS='$(CPUS)' boards/packages/build
.PHONY: packages sysext dist/pages
packages: $(filter $(CPUS:%=dist/crocoedge-linux-%),$(DIST)) dist/pages
	@$(PACKAGE) $(FORMATS)

sysext: $(filter $(CPUS:%=dist/crocoedge-linux-%),$(DIST)) dist/pages
	@$(PACKAGE) sysext

dist/pages:
	@rm -rf $@
	@$(subst $(GO) build,$(GO) run,$(BUILD)) -tags manual ./cmd/crocoedge $@

dist: $(DIST)

$(DIST): dist/crocoedge-linux-%:
	@echo building $@
	@GOOS=linux $(env_$*) $(BUILD) -o $@ ./cmd/crocoedge

clean:
	rm -rf bin dist
