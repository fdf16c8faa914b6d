# Each target does its own set-up.
.PHONY: demo test unit reference lint platforms bench planted soak npm release build browser packages

TARGET := $(or $(CARGO_TARGET_DIR),target)
KIT := $(TARGET)/debug/webmcp-kit
RELEASE := $(TARGET)/release/webmcp-kit
RUNS ?= 1000

demo: browser
	$(KIT) consumir nativo
	$(KIT) consumir sem
	$(KIT) origens

# Most tests wait for a browser, so more of them run at once than there are cores.
test: browser packages
	RUST_TEST_THREADS=$${RUST_TEST_THREADS:-4} cargo test --locked

unit:
	scripts/setup rust
	cargo test --locked --bin webmcp-kit

reference:
	scripts/setup rust
	WRITE_REFERENCE=1 cargo test --locked --bin webmcp-kit reference

lint: packages
	scripts/setup rust linters
	cargo fmt --check
	cargo clippy --locked --all-targets -- --deny warnings
	npm run --silent lint
	npm run --silent types

platforms:
	scripts/setup rust linters
	scripts/check-platforms

bench: browser packages release
	node benches/main.mjs --kit $(RELEASE) $(BENCH_ARGS)

planted: browser packages
	node benches/planted/main.mjs $(KIT)

soak: browser
	scripts/soak $(KIT) $(RUNS)

npm: release
	scripts/setup node
	node npm/pack.mjs $(RELEASE) $(TARGET)/npm

release:
	scripts/setup rust
	cargo build --locked --release

build:
	scripts/setup rust
	cargo build --locked

browser: build
	scripts/setup browser=$(KIT)

packages: node_modules/.package-lock.json $(patsubst %,examples/%/node_modules/.package-lock.json,seed-shop issue-desk)
	scripts/setup test-tools

node_modules/.package-lock.json: package-lock.json
	scripts/setup node
	npm ci --no-audit --no-fund

%/node_modules/.package-lock.json: %/package-lock.json
	scripts/setup node
	cd $* && npm ci --no-audit --no-fund
