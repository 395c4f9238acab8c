SHELL := bash
.SHELLFLAGS := -euo pipefail -c
.NOTPARALLEL:

# `dev` gives a quick, unoptimised image.
PROFILE ?= release
# Runs the end-to-end tests whose names hold one of these words, out of all that the target's lab can run.
FILTER ?=
# How many end-to-end tests run at once, if not as many as their suite says.
THREADS ?=
# A range, or one seed to replay with a trace.
SEEDS ?= 0..20000
# For bench-scaling. The autoscaler was tuned on seeds below 1000.
LOADS ?= 1000..1040
KEYED_LOADS ?= 1000..1120
PARTS ?= simulator lab keyed keyed-lab
# A folder with the two public traces that bench/README.md names. Without it, all keys are drawn.
export TRACES ?=
# For bench-rollback. The verdicts were tuned on seeds below 8000.
ROLLOUTS ?= 8000..10000
# For bench-fleet.
FLEETS ?= 100 1000 10000
FUZZ_SECONDS ?= 300

LAB := lab/lab
OLDER_KAFKAS := 2.8.2 3.9.1
TARGET := $(or $(CARGO_TARGET_DIR),target)
BINARY = $(TARGET)/$(if $(filter dev,$(PROFILE)),debug,$(PROFILE))/evenkeel
COMPILE = for program in evenkeel evenkeel-gate evenkeel-relay; do \
	  cargo rustc --profile $(PROFILE) --locked --bin $$program -- -C target-feature=+crt-static || exit; \
	done
E2E := cargo test --locked --features lab --test e2e
# Sets the shell's $tests to the arguments that run the target's suite in tests/suites/suites.toml.
# This also builds the tests, which must happen first because the lab has no route out.
PICK = tests=$$({ $(E2E) -- --list && echo ignored: && $(E2E) -- --list --ignored; } | \
	$(LAB) tool python3 tests/suites/pick.py $(if $(THREADS),--threads $(THREADS)) $@ $(FILTER))
RUN_TESTS = $(E2E) --offline -- $$tests
BENCH_PART = $(if $(ROWS),--rows '$(ROWS)') $(if $(PROTOCOLS),--protocols '$(PROTOCOLS)') \
	$(if $(CONTENDERS),--contenders '$(CONTENDERS)') $(if $(RUNS),--runs $(RUNS))
BENCH_ROLLOUT = python -m bench.rollout $(BENCH_PART) $(if $(PARALLEL),--parallel $(PARALLEL))

.PHONY: help laptop release-test tools image lint unit older-kafkas standard-lab e2e test disasters adoption ipv6 upgrade record-released examples relay sim fuzz advisories generate demo bench-rollout bench-rollback bench-scaling bench-fleet bench-relay bench-nodes bench-oncall

help: ## List the targets
	@sed -n 's/^\([a-z0-9-]*\):.*## /\1\t/p' Makefile | expand -t 16

laptop: ## Build the image with Docker, load it into kind or minikube, and install the chart
	examples/laptop/install

tools: ## Install the lab's programs and the linters
	$(LAB) install

image: ## Write target/evenkeel-image.tar, tagged localhost/evenkeel:dev
	$(COMPILE)
	$(LAB) image $(BINARY)

lint: ## Check the Rust, shell, Python, chart, workflow and licences
	@cargo fmt --version >/dev/null && cargo clippy --version >/dev/null || rustup component add rustfmt clippy
	cargo fmt --check
	$(LAB) install & cargo clippy --locked --all-targets --all-features -- -D warnings || { wait; exit 1; }; wait $$!
	cargo fmt --check --manifest-path fuzz/Cargo.toml
	cargo clippy --locked --manifest-path fuzz/Cargo.toml --target-dir $(TARGET) -- -D warnings
	$(LAB) tool shellcheck --check-sourced $$(grep -rlx '#!/usr/bin/env bash' .ci charts examples lab release)
	$(LAB) tool ruff check lab bench tests/suites
	$(LAB) tool ruff format --check lab bench tests/suites
	$(LAB) tool mypy --strict lab/clients
	$(LAB) tool mypy --strict bench
	$(LAB) tool mypy --strict tests/suites
	$(LAB) tool helm lint --strict charts/evenkeel
	$(LAB) tool actionlint
	$(LAB) tool cargo-deny --locked check licenses sources

unit: tools ## Run the tests that need no lab
	cargo test --locked
	$(LAB) tool python3 -m unittest discover --start-directory bench --top-level-directory .
	$(LAB) tool python3 -m unittest discover --start-directory tests/suites
	$(LAB) tool promtool test rules tests/alerts.yaml

older-kafkas: tools
	for version in $(OLDER_KAFKAS); do $(LAB) install-kafka $$version; done

# All that the suites of the standard lab need, so that FILTER can pick from any of them.
standard-lab: older-kafkas image
	$(LAB) build-stock python

# A release build would compile every dependency a third time.
test: PROFILE = dev
test: lint unit standard-lab ## Run the linters, the unit tests, and end-to-end tests of every feature in a new lab
e2e: standard-lab ## Run those end-to-end tests and their slower cases in a new lab; FILTER=name picks some
disasters: standard-lab ## Break three brokers, nodes, the network and the operator, and change the release, in a new lab
adoption: standard-lab ## Produce each cause of a rebalance, and move a Deployment in and out, in a new lab
test e2e disasters adoption:
	$(PICK); $(LAB) with bash -c "$(LAB) deploy && $(RUN_TESTS)"

ipv6: tools image ## Install the operator and roll groups in a new lab with only IPv6
	$(PICK); LAB_IPV6=1 $(LAB) with bash -c "$(LAB) deploy && $(RUN_TESTS)"

upgrade: tools image ## Upgrade from the last release under load, in a new lab
	$(LAB) build-released
	$(PICK); $(LAB) with $(RUN_TESTS)

release-test: tools ## Run the release's scripts as a plain user, and install what they make in a new lab
	PROFILE=$(PROFILE) release/binaries v$$(cargo pkgid | sed 's/.*[#@]//') linux-$$(uname -m | sed 's/x86_64/amd64/; s/aarch64/arm64/')
	$(PICK); $(LAB) with $(RUN_TESTS)

record-released: tools ## Write tests/released from the last release, in a new lab
	$(PICK); RECORD_RELEASED=$$($(LAB) build-released); export RECORD_RELEASED; \
	  $(LAB) with bash -c "$(LAB) deploy-released && $(RUN_TESTS)"

examples: tools image ## Build the apps in examples/ and lab/stock, and roll each in a new lab
	$(LAB) build-examples
	$(LAB) build-stock
	$(PICK); $(LAB) with bash -c "$(LAB) deploy && $(RUN_TESTS)"

relay: older-kafkas ## Build the apps in lab/stock, and run each through the relay as a plain process, in a new lab
	$(LAB) build-stock
	$(PICK); $(LAB) with $(RUN_TESTS)

sim: ## Check the invariants on SEEDS, in the simulator
	SEEDS=$(SEEDS) cargo test --locked --profile sim --lib -- --ignored --nocapture chosen_seeds

fuzz: ## Fuzz the operator's decoders, and then the relay's, for FUZZ_SECONDS each
	command -v cargo-fuzz >/dev/null || cargo install --locked cargo-fuzz
	for target in replies relay; do \
	  cargo fuzz run --sanitizer none --debug-assertions $$target -- -max_total_time=$(FUZZ_SECONDS) -rss_limit_mb=512 -timeout=5; \
	done

advisories: tools ## Look the dependencies up in RustSec's database, which this fetches
	$(LAB) tool cargo-deny --locked check advisories

generate: tools ## Rewrite the CRD, its copy in the chart, its reference and the plain manifests
	mkdir -p crds charts/evenkeel/files $(TARGET)
	cargo run --quiet --locked --bin evenkeel -- crd >$(TARGET)/consumergroups.yaml
	cp $(TARGET)/consumergroups.yaml crds/
	cp $(TARGET)/consumergroups.yaml charts/evenkeel/files/
	cargo run --quiet --locked --bin evenkeel -- crd --connection >$(TARGET)/kafkaconnections.yaml
	cp $(TARGET)/kafkaconnections.yaml crds/
	cp $(TARGET)/kafkaconnections.yaml charts/evenkeel/files/
	cargo run --quiet --locked --bin evenkeel -- crd --reset >$(TARGET)/offsetresets.yaml
	cp $(TARGET)/offsetresets.yaml crds/
	cp $(TARGET)/offsetresets.yaml charts/evenkeel/files/
	cargo run --quiet --locked --bin evenkeel -- crd --reference >docs/reference.md
	$(LAB) tool charts/render-manifests >deploy/evenkeel.yaml

# A release build would take longer than the demo itself.
demo: PROFILE = dev
demo: ## Show the operator at work in a new lab
	$(LAB) install & ($(COMPILE)) || { wait; exit 1; }; wait $$!
	$(LAB) image $(BINARY)
	$(LAB) with bash -c '$(LAB) deploy && lab/demo $(BINARY)'

bench-rollout: tools ## Measure rolls and resizes in a new lab; ROWS, PROTOCOLS, CONTENDERS, RUNS and PARALLEL pick a part
	$(LAB) tool $(BENCH_ROLLOUT) --check
	$(MAKE) image PROFILE=release
	$(LAB) with bash -c "$(LAB) deploy && exec $(BENCH_ROLLOUT)"

bench-rollback: ## Count false and missed aborts over ROLLOUTS, and roll 100 pods, in the simulator
	SEEDS=$(ROLLOUTS) cargo test --locked --profile sim --lib -- --ignored --nocapture print_tally

bench-nodes: tools ## Measure drains, deletes and a lost node in a new lab of three nodes; ROWS, PROTOCOLS, CONTENDERS and RUNS pick a part
	$(LAB) tool python -m bench.nodes $(BENCH_PART) --check
	$(MAKE) image PROFILE=release
	$(LAB) with bash -c "$(LAB) deploy && exec python -m bench.nodes $(BENCH_PART)"

bench-oncall: tools ## Measure a bad record and a replay in a new lab; ROWS, PROTOCOLS and RUNS pick a part
	$(MAKE) image PROFILE=release
	$(LAB) with bash -c "$(LAB) deploy && exec python -m bench.oncall $(TARGET)/release/evenkeel $(BENCH_PART)"

bench-scaling: tools ## Measure sizing in the simulator and in a new lab, and draw it; PARTS and LOADS pick a part
	mkdir -p target/bench-scaling
ifneq ($(filter simulator,$(PARTS)),)
	SEEDS=$(LOADS) RESULTS=target/bench-scaling/simulator.jsonl cargo test --locked --release --lib -- --ignored write_results
	SEEDS=2000..2200 cargo test --locked --release --lib -- --ignored --nocapture print_overshoot
endif
ifneq ($(filter keyed,$(PARTS)),)
	SEEDS=$(KEYED_LOADS) RESULTS=target/bench-scaling/keyed.jsonl cargo test --locked --release --lib -- --ignored write_keyed_loads
	cargo test --locked --release --lib -- --ignored --nocapture print_packing_time
endif
ifneq ($(filter lab keyed-lab,$(PARTS)),)
	$(MAKE) image PROFILE=release
	for part in $(filter lab keyed-lab,$(PARTS)); do \
	  $(LAB) with bash -c "$(LAB) deploy && exec python -m bench.scaling $$part"; \
	done
endif
	$(LAB) tool python -m bench.scaling report

bench-fleet: tools ## Measure the operator with FLEETS groups, with one of 5,000 partitions, and with 1,000 that own pods, in new labs
	$(MAKE) image PROFILE=release
	$(LAB) with bash -c '$(LAB) deploy --set replicaCount=1,resources.limits.memory=2Gi && exec python -m bench.fleet $(FLEETS)'
	$(LAB) with bash -c '$(LAB) deploy --set replicaCount=1,resources.limits.memory=2Gi && exec python -m bench.fleet --pods 1000'

bench-relay: tools ## Measure the relay's data path beside a direct connection, in a new lab
	$(MAKE) image PROFILE=release
	$(LAB) with python -m bench.relay $(TARGET)/release/evenkeel
