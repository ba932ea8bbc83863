# Succeeds in a Python that can make a virtual environment, and that all the requirements have builds for.
SUITABLE := -c 'import ensurepip, platform, sys; \
	newest = 13 if (sys.platform, platform.machine()) == ("darwin", "x86_64") else 14; \
	sys.exit(not (3, 11) <= sys.version_info[:2] <= (3, newest))' 2>/dev/null
UNSUITABLE := nea-disco needs Python 3.11 to 3.14 (to 3.13 on an Intel Mac) with its venv module. Install one, \
	or name it: make install PYTHON=/path/to/python
# The first of these that is suitable.
PYTHON ?= $(shell for name in python3 python3.13 python3.12 python3.11 python3.14 python; do \
	$$name $(SUITABLE) && echo $$name && break; done)
BIN := .venv/bin
PYTEST := $(BIN)/python -m pytest
SAMPLE := nea_disco/sample

# The corpora, laid out as in docs/results.md.
D ?= ../shared/data
ESSAYS ?= $(D)/ellipse/train.csv.gz

.PHONY: install demo examples reference test test-slow lint portability dist wheel lowest platforms rsmtool bench gpu-check pretrained words proofreading-lists lstm

install: .venv/installed

.venv/installed: setup.cfg requirements.txt
	@if test -x $(BIN)/pip && $(BIN)/python $(SUITABLE); then :; \
	elif "$(PYTHON)" $(SUITABLE); then echo "Making .venv with $(PYTHON)."; "$(PYTHON)" -m venv --clear .venv; \
	else echo "$(UNSUITABLE)" >&2; exit 1; fi
	$(BIN)/python -m pip install --editable '.[dev]'
	touch $@

demo: install
	$(BIN)/nea-disco score $(SAMPLE)/test.csv --keep cohesion
	$(BIN)/nea-disco score $(SAMPLE)/test.csv --model argument
	$(BIN)/nea-disco tag $(SAMPLE)/test.csv | cut -c 1-110 | sed -n 1,8p
	$(BIN)/nea-disco proofread $(SAMPLE)/train.csv | sed -n 1,8p
	$(BIN)/nea-disco feedback $(SAMPLE)/class.csv --out runs/demo/feedback
	$(BIN)/nea-disco pretrain $(SAMPLE)/train.csv --epochs 10 --out runs/demo/pre --overwrite
	$(BIN)/nea-disco train-scorer $(SAMPLE)/train.csv --score cohesion --scale 1:5:0.5 --pfe \
		--encoder runs/demo/pre/encoder.h5 --test $(SAMPLE)/test.csv --out runs/demo/cohesion --overwrite
	$(BIN)/nea-disco score $(SAMPLE)/test.csv --model runs/demo/cohesion/scorer.h5 --keep cohesion
	@echo "The sample is 40 model-written essays: it shows the commands at work, not their accuracy."

examples: install
	for example in examples/*.py; do $(BIN)/python $$example || exit; done

# Writes the page of public names from their docstrings.
reference: install
	$(BIN)/python -m docs.reference

test: install
	$(PYTEST) -m "not slow" --numprocesses auto --maxprocesses 4 --dist loadfile

# Other Keras releases, installations, clusters, a chain of crashes, the large models (a download of 500 MB),
# and Spark (which needs Java 17).
test-slow: portability .venv/spark
	$(PYTEST) -m slow --ignore tests/test_portable.py

.venv/spark: .venv/installed
	$(BIN)/python -m pip install "pyspark>=4"
	touch $@

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

# Loads a fresh encoder.h5 in Keras 2.15 (which needs Python 3.11), and in Keras 3 on JAX and PyTorch.
portability: install .venv-keras2/installed .venv-keras3/installed
	KERAS2_PYTHON=.venv-keras2/bin/python KERAS3_PYTHON=.venv-keras3/bin/python \
		$(PYTEST) -m slow tests/test_portable.py

# Builds the wheel and the source archive that teachers install.
dist: install
	$(BIN)/uv build

# Installs by the teachers' command from a wheel, source archives and the git URL, and runs each away from the checkout.
wheel: install
	$(PYTEST) -m slow tests/test_installed.py -k "not lowest and not platform"

# Installs the lowest version that is allowed of each requirement, and runs tests there.
lowest: install
	$(PYTEST) -m slow tests/test_installed.py -k lowest

# Checks that each requirement has a wheel for each kind of computer, and each Python.
platforms: install
	$(PYTEST) -m slow tests/test_installed.py -k platform

# Compiles the runtime's LSTMs, after a change to their source.
lstm: install
	cd nea_disco/features/runtime && ../../../$(BIN)/python -c \
		"import onnx; [onnx.save(onnx.load(f'{name}.onnxtxt'), f'{name}.onnx') for name in ('lstm', 'bilstm')]"

# Trains the shipped weights anew.
pretrained: install .venv-words/installed .venv-transformer/installed
	$(BIN)/python -m benchmarks.shipped $(D) runs/pretrained
	$(BIN)/python -m benchmarks.shipped_prompts $(D)

# Makes the list of English words anew, which saved scorers rest on.
words: install
	$(BIN)/python -m pip install symspellpy==6.10.1 pyspellchecker==0.9.1
	$(BIN)/python -m benchmarks.word_list

# Makes the proofreader's lists anew. No scorer rests on these.
proofreading-lists: install
	$(BIN)/python -m pip install symspellpy==6.10.1 pyspellchecker==0.9.1 lemminflect==0.2.3
	$(BIN)/python -m benchmarks.proofreading.lists

# Holds the measures to RSMTool's.
rsmtool: install .venv-rsmtool/installed
	RSMTOOL_PYTHON=.venv-rsmtool/bin/python $(PYTEST) tests/test_measures.py -k rsmtool

# docs/results.md explains it. Give any CSV of real essays as ESSAYS, and other flags as FLAGS.
bench: install .venv-bench/installed
	$(BIN)/python -m benchmarks.speed $(ESSAYS) --torch-python .venv-bench/bin/python $(FLAGS)

# Holds the GPU's outputs and gradients to the CPU's, and times an epoch on each.
gpu-check: install
	$(BIN)/python -m pip install --editable '.[gpu]'
	$(BIN)/python -m benchmarks.gpu_check $(or $(wildcard $(ESSAYS)),$(SAMPLE)/train.csv)

.venv-bench/installed: PACKAGES = numpy torch==2.13.0
.venv-transformer/installed: PACKAGES = onnx onnxruntime transformers torch==2.13.0
.venv-words/installed: PACKAGES = huggingface-hub onnxruntime "tokenizers<1"
.venv-keras2/installed: PACKAGES = tensorflow==2.15.1
.venv-keras3/installed: PACKAGES = keras==3.12.4 jax torch==2.13.0
.venv-rsmtool/installed: PACKAGES = rsmtool==12.0.0
.venv-%/installed:
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python -m pip install $(PACKAGES)
	touch $@
