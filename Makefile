# Each target does its own set-up.
.PHONY: demo test lint bench soak build browser packages

TARGET := $(or $(CARGO_TARGET_DIR),target)
KIT := $(TARGET)/debug/webmcp-kit
ROUNDS ?= 100

demo: browser
	$(KIT) consumir nativo
	$(KIT) consumir sem
	$(KIT) origens

test: browser packages
	cargo test --locked

lint: packages
	scripts/setup rust linters
	cargo fmt --check
	cargo clippy --locked --all-targets -- --deny warnings
	npm run --silent lint
	npm run --silent types

bench: browser packages
	cargo build --locked --release
	node benches/main.mjs --kit $(TARGET)/release/webmcp-kit $(BENCH_ARGS)

soak: browser packages
	scripts/soak $(ROUNDS)

build:
	scripts/setup rust
	cargo build --locked

browser: build
	scripts/setup browser=$(KIT)

packages: node_modules/.package-lock.json examples/seed-shop/node_modules/.package-lock.json
	scripts/setup test-tools

node_modules/.package-lock.json: package-lock.json
	scripts/setup node
	npm ci --no-audit --no-fund

%/node_modules/.package-lock.json: %/package-lock.json
	scripts/setup node
	cd $* && npm ci --no-audit --no-fund
