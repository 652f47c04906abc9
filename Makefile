.PHONY: run build test lint bench dist

run: build
	target/release/byleave-server

build:
	cargo build --locked --release --workspace

test:
	scripts/setup.sh
	cargo build --locked --workspace
	cargo test --locked --workspace --no-run
	scripts/loopback-only.sh cargo test --frozen --workspace --no-fail-fast
	BYLEAVE_TEST_DATABASE=postgres scripts/loopback-only.sh cargo test --frozen --workspace --test e2e -- \
		--skip agents:: --skip cookbook:: --skip install:: --skip browser::

lint:
	scripts/setup.sh
	cargo fmt --check
	cargo clippy --locked --workspace --all-targets -- -D warnings
	shellcheck .ci/run scripts/*.sh installer/install.sh
	npm --prefix tests run lint
	.tools/conda/bin/actionlint
	scripts/check-windows.sh

bench: build
	scripts/setup.sh
	cargo bench --locked -p byleave-tests --no-run
	ulimit -n 20000 && scripts/loopback-only.sh cargo bench --frozen -p byleave-tests --bench bench -- $(ONLY)

dist: build
	scripts/dist.sh
