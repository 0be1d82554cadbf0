PYTHON ?= python3
ENV ?= .env
RUN := tools/in-env $(ENV)
BARE_QGIS := .env-qgis-3.40 .env-qgis-3.44

.PHONY: demo test test-install lint bench model zip styles

# Survey the sample bridge with the plugin as it ships, in a QGIS profile that is thrown away.
# The conditions are made up, so that there is a forecast.
demo: $(ENV)/.built zip
	rm -rf demo && mkdir demo
	export QGIS_CUSTOM_CONFIG_PATH=$$(mktemp -d) && trap 'rm -rf "$$QGIS_CUSTOM_CONFIG_PATH"' EXIT && \
	$(PYTHON) -m zipfile -e dist/jointgap.zip "$$QGIS_CUSTOM_CONFIG_PATH/profiles/default/python/plugins" && \
	$(RUN) qgis_process plugins enable jointgap >/dev/null && \
	$(RUN) qgis_process run jointgap:measure -- IMAGERY=sample/deck.tif BRIDGES=sample/bridges.gpkg ID_FIELD=bridge_id \
		DATE=2025-05-14 TEMPERATURE=18 TEMPERATURE_OF=deck EXPANSION_LENGTH=60 MATERIAL=steel CLIMATE=missouri \
		OUTPUT=demo/bridges.gpkg JOINTS=demo/joints.gpkg GAPS=demo/gaps.gpkg GAP_LINES=demo/gap_lines.gpkg \
		PROFILE=demo/gap_profile.gpkg REPORT=demo/report.html
	@echo "The layers are in $(CURDIR)/demo. Open $(CURDIR)/demo/report.html to see each joint."

# Separate processes, since the engine's libraries and QGIS's do not share one safely.
test: $(ENV)/.built
	$(RUN) pytest -p no:pytest_qgis $(addprefix --ignore=,tests/processing tests/desktop tests/install)
	$(RUN) pytest tests/processing
	$(RUN) pytest tests/desktop

# Install as users do: the ZIP into a QGIS that has none of our packages, and pip from a wheel and from git.
test-install: $(ENV)/.built $(BARE_QGIS)
	$(RUN) pytest -p no:pytest_qgis tests/install

# mypy takes the package's name from its folder, hence the link.
lint: $(ENV)/.built
	$(RUN) ruff check .
	$(RUN) ruff format --check .
	link=$$(mktemp -d) && trap 'rm -rf "$$link"' EXIT && ln -s "$(CURDIR)" "$$link/jointgap" && \
	MYPYPATH=$$link $(RUN) mypy -p jointgap

bench: $(ENV)/.built
	$(RUN) python -m jointgap.benchmarks

model: $(ENV)/.built
	$(RUN) python -m jointgap.models.build models/jointgap.onnx --photographs $(PHOTOGRAPHS)
	$(RUN) python -m jointgap.models.gauge.build models/gauge.onnx --photographs $(PHOTOGRAPHS)

styles: $(ENV)/.built
	$(RUN) python tools/build_styles.py

zip:
	$(PYTHON) tools/build_zip.py dist/jointgap.zip

$(ENV)/.built: environment.yml $(wildcard requirements/*.txt)
	$(PYTHON) tools/conda.py env $(if $(wildcard $(ENV)/conda-meta),update,create --yes) --quiet --prefix "$(abspath $(ENV))" --file environment.yml
	$(RUN) python -m pip install --quiet --editable '.[train,cluster]'
	touch $@

.env-qgis-%:
	$(PYTHON) tools/conda.py create --yes --quiet --prefix "$(abspath $@)" --override-channels --channel conda-forge qgis=$* libopenblas
