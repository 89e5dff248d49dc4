# Everything is built with the tools and libraries of one conda environment in .env/.
ENV := $(CURDIR)/.env
SERVICES := $(CURDIR)/.env-services
SPARK := $(CURDIR)/.env-spark
SUPERSET := $(CURDIR)/.env-superset
PACKAGING := $(CURDIR)/.env-packaging
PREFIX ?= $(HOME)/.local
PEERS := $(CURDIR)/.env-peers
FUZZ := $(CURDIR)/.env-fuzz
CONDA ?= $(firstword $(foreach tool,micromamba mamba conda,$(shell command -v $(tool))))
export PATH := $(ENV)/bin:$(PATH)
export PKG_CONFIG_PATH := $(ENV)/lib/pkgconfig
UI := $(ENV)/src/ui
BIOME := $(UI)/node_modules/.bin/biome
JOBS := $(shell nproc)
C_FILES = $(shell find src tests -name '*.[ch]')
CONFIGURE = cmake -S . -G Ninja -DCMAKE_C_COMPILER=$(ENV)/bin/gcc -DCMAKE_PREFIX_PATH=$(ENV) \
	--log-level=WARNING

.PHONY: build install package demo bench bench-full-load services spark-peer test test-faults \
	test-package test-services test-sanitized test-threads fuzz lint format clean

build: build/build.ninja $(ENV)/.package-ready $(UI)/.ready
	cmake --build build

# It gets an environment of its own, with the very libraries that it was built with.
install: OWN = $(abspath $(PREFIX))/lib/lochan
install: build
	rm -rf "$(OWN)/.env"
	$(CONDA) create -q -y -p "$(OWN)/.env" --override-channels -c conda-forge \
		$$(python packaging/runtime.py)
	"$(OWN)/.env/bin/python" -m pip install -q -r requirements.txt
	packaging/install.sh build/lochan "$(abspath $(PREFIX))"
	patchelf --force-rpath --set-rpath '$$ORIGIN/../lib:$$ORIGIN/../.env/lib' "$(OWN)/bin/lochan"

package: build $(PACKAGING)/bin/rattler-build
	python packaging/recipe.py > build/recipe.yaml
	$(PACKAGING)/bin/rattler-build build -r build/recipe.yaml -c conda-forge \
		--package-format conda:3 --output-dir build/conda

test-package: $(ENV)/.python-ready
	CONDA=$(CONDA) python -m pytest -q tests/package

demo: build
	tools/demo.sh $(EXAMPLE)

bench: export JAVA_HOME := $(SERVICES)/lib/jvm
bench: build services spark-peer $(ENV)/.python-ready bench-full-load
	python bench/scaling.py
	python bench/cluster.py
	python bench/peers/race.py alerts --goal 8
	python bench/peers/race.py cards --update --goal 20
	python bench/peers/race.py upi --update --goal 20
	python bench/peers/race.py ledger --update --goal 10
	python bench/python_pipeline.py
	python bench/shapes.py
	python bench/even_speed.py
	python bench/merge.py
	python bench/erase.py
	python bench/functions.py
	python bench/many_runs.py
	python bench/endpoint.py
	$(SPARK)/bin/python bench/connect.py $(SPARK)/bin/python
	python bench/udfs.py --spark $(SPARK)/bin/python
	python bench/file_latency.py --spark $(SPARK)/bin/python
	python bench/kafka_latency.py --spark $(SPARK)/bin/python
	python bench/kafka_kills.py

# Spark fetches Delta's jars itself, and fails on a home where Maven has left only their poms.
bench-full-load: export JAVA_HOME := $(SERVICES)/lib/jvm
bench-full-load: build services $(PEERS)/.ready
	JAVA_TOOL_OPTIONS="$(TRUST) -Duser.home=$(PEERS)" \
		$(PEERS)/bin/python bench/full_load.py --chart docs/full-load.svg

test: build $(ENV)/.python-ready
	cmake --build build --target unit_tests
	ctest --test-dir build --output-on-failure -j $(JOBS)
	python -m pytest -q -n $(JOBS)

# Every call to the disk fails in turn, where `make test` tries a few.
test-faults: build $(ENV)/.python-ready
	LOCHAN_FAULTS=all python -m pytest -q -n $(JOBS) \
		$(addprefix tests/test_,faults.py damage.py shortages.py concurrency.py)

services: $(SERVICES)/.ready

spark-peer: $(SPARK)/.ready

test-services: build services spark-peer $(SUPERSET)/.ready $(ENV)/.python-ready
	cmake --build build --target spark_sql
	python -m pytest -q tests/services

# A process that is killed reports nothing, so those tests would only take long. The sanitizers'
# frames are several times the size, so the deepest plans need a larger stack.
test-sanitized: $(UI)/.ready $(ENV)/.python-ready
	$(CONFIGURE) -B build-sanitized -DLOCHAN_SANITIZE=ON
	cmake --build build-sanitized --target all unit_tests
	ctest --test-dir build-sanitized --output-on-failure -j $(JOBS)
	ulimit -s 65536 && LOCHAN=$(CURDIR)/build-sanitized/lochan \
		python -m pytest -q -n $(JOBS) -k 'not kill'

test-threads: $(UI)/.ready $(ENV)/.python-ready
	$(CONFIGURE) -B build-threads -DLOCHAN_THREADS=ON
	cmake --build build-threads
	tests/threads/run.sh build-threads/lochan -n $(JOBS)

# Each target for SECONDS. What they find, and the inputs that they keep, are in build-fuzz/runs/.
SECONDS ?= 900
TARGETS ?= sql json csv delta parquet postgres connect
fuzz: build $(FUZZ)/.ready $(ENV)/.python-ready
	$(CONFIGURE) -B build-fuzz -DCMAKE_C_COMPILER=$(FUZZ)/bin/clang -DLOCHAN_SANITIZE=ON \
		-DLOCHAN_FUZZ=ON
	cmake --build build-fuzz --target fuzz
	python tests/fuzz/seeds.py build-fuzz/runs
	printf '%s\n' $(TARGETS) | xargs -P $(JOBS) -I {} \
		tests/fuzz/run.sh build-fuzz/fuzz build-fuzz/runs {} $(SECONDS)

lint: build/build.ninja $(ENV)/.python-ready
	clang-format --dry-run --Werror $(C_FILES)
	python tools/check_layers.py
	printf '%s\n' $(filter %.c,$(C_FILES)) | xargs -P $(JOBS) -n 8 clang-tidy -p build --quiet \
		--extra-arg=-isystem$(ENV)/include --extra-arg=-Wno-unknown-pragmas
	cd ui && $(BIOME) ci --error-on-warnings
	ruff check
	ruff format --check
	mypy
# Each example is a project of its own. Databricks' `spark` and expectations have no types here.
	for example in examples/*/; do mypy $$example --disable-error-code=attr-defined \
		--allow-untyped-decorators --no-warn-return-any || exit 1; done

format: $(UI)/.ready $(ENV)/.python-ready
	clang-format -i $(C_FILES)
	cd ui && $(BIOME) check --write
	ruff format

clean:
	rm -rf build build-sanitized build-threads build-fuzz

build/build.ninja: | $(UI)/.ready
	$(CONFIGURE) -B build

# conda-forge has no nanoarrow, whose C source comes in its release for Python.
$(ENV)/.ready: environment.yml requirements.txt tools/fetch_duckdb.sh
	$(if $(CONDA),,$(error lochan builds with micromamba, mamba or conda: install one of them))
	rm -rf $(ENV)
	CONDA_ALWAYS_YES=true MAMBA_ALWAYS_YES=true $(CONDA) env create -q -p $(ENV) -f environment.yml
	python -m pip install -q -r requirements.txt unearth
	tools/fetch_duckdb.sh $(ENV)
	mkdir -p $(ENV)/src/nanoarrow && cd $(ENV)/src && \
	unearth --no-binary -d . nanoarrow==0.10.0 > /dev/null && \
	tar -xzf nanoarrow-0.10.0.tar.gz -C nanoarrow --strip-components 1 \
		--wildcards '*/subprojects/arrow-nanoarrow/src' '*/subprojects/flatcc-*' && \
	rm nanoarrow-0.10.0.tar.gz
	touch $@

# The libraries and fonts of the web UI, bundled into the files that the program embeds.
$(UI)/.ready: ui/package.json $(wildcard ui/vendor/*) $(ENV)/.ready
	rm -rf $(UI) && mkdir -p $(UI) && cp -r ui/package.json ui/vendor $(UI)
	cd $(UI) && npm install --loglevel=error --no-package-lock --no-audit --no-fund --ignore-scripts
	cd $(UI) && npm run --silent bundle
	touch $@

# Makes the package in python/ importable there.
$(ENV)/.package-ready: $(ENV)/.ready
	echo '$(CURDIR)/python' > "$$(python -c 'import site; print(site.getsitepackages()[0])')/lochan.pth"
	touch $@

$(ENV)/.python-ready: requirements-dev.txt $(ENV)/.ready
	python -m pip install -q -r requirements-dev.txt
	touch $@

# Fetches the jars that the pom $(1) needs into the folder $(2). conda-forge's Java does not know the
# certificates that this machine trusts, so it is given the system's if there are any.
TRUST = $(addprefix -Djavax.net.ssl.trustStore=,$(wildcard /etc/ssl/certs/java/cacerts))
FETCH_JARS = \
	MAVEN_OPTS="$(TRUST)" JAVA_HOME=$(SERVICES)/lib/jvm $(SERVICES)/bin/mvn -q -B -f $(1) \
	org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies \
	-DincludeScope=runtime -DoutputDirectory=$(2)

# Java and Maven, with Apache Kafka's own jars; and PostgreSQL, with its drivers.
$(SERVICES)/.ready: tests/services/environment.yml tests/services/pom.xml tests/services/jdbc.xml
	rm -rf $(SERVICES)
	CONDA_ALWAYS_YES=true MAMBA_ALWAYS_YES=true $(CONDA) env create -q -p $(SERVICES) -f $<
	$(call FETCH_JARS,tests/services/pom.xml,$(SERVICES)/kafka)
	$(call FETCH_JARS,tests/services/jdbc.xml,$(SERVICES)/jdbc)
	touch $@

# A clang with libFuzzer.
$(FUZZ)/.ready: tests/fuzz/environment.yml
	rm -rf $(FUZZ)
	CONDA_ALWAYS_YES=true MAMBA_ALWAYS_YES=true $(CONDA) env create -q -p $(FUZZ) -f $<
	touch $@

$(SUPERSET)/.ready: tests/services/superset.yml
	rm -rf $(SUPERSET)
	CONDA_ALWAYS_YES=true MAMBA_ALWAYS_YES=true $(CONDA) env create -q -p $(SUPERSET) -f $<
	$(SUPERSET)/bin/python -m pip install -q apache-superset==6.1.0 flask-caching==2.3.1 \
		cachetools psycopg2-binary
	touch $@

# Spark itself, for the benchmarks to stand beside, and with Delta to read and write our tables.
$(SPARK)/.ready: bench/peers/pom.xml tests/services/delta-pom.xml | $(ENV)/.ready $(SERVICES)/.ready
	python -m venv --clear $(SPARK)
	$(SPARK)/bin/pip install -q 'pyspark[connect]==4.1.2' delta-spark==4.4.1
	$(call FETCH_JARS,$<,$(SPARK)/jars)
	$(call FETCH_JARS,tests/services/delta-pom.xml,$(SPARK)/delta-jars)
	touch $@

$(PACKAGING)/bin/rattler-build:
	$(CONDA) create -q -y -p $(PACKAGING) --override-channels -c conda-forge rattler-build

$(PEERS)/.ready: bench/peers/requirements.txt | $(ENV)/.ready
	python -m venv --clear $(PEERS)
	$(PEERS)/bin/pip install -q -r $<
	touch $@
