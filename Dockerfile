# `--target full` adds torch, and with it the embedded model, local Whisper and other local embedders.
FROM python:3.11-slim-bookworm AS base
ENV PATH=/opt/venv/bin:$PATH \
    HF_HOME=/models \
    PYTHONUNBUFFERED=1


FROM base AS slim-libraries
# Debian keeps only the latest build of a package, so a pinned compiler would soon not be found.
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install --yes --no-install-recommends g++ \
    && rm -rf /var/lib/apt/lists/*

# By default hnswlib is compiled for the building CPU, and crashes on an older one.
# CPPFLAGS keep g++ within the memory of a 1 GB server.
ENV HNSWLIB_NO_NATIVE=1 \
    CPPFLAGS="-g0 --param=ggc-min-expand=20 --param=ggc-min-heapsize=32768" \
    PIP_NO_CACHE_DIR=1 \
    PIP_DISABLE_PIP_VERSION_CHECK=1
WORKDIR /source
RUN python -m venv /opt/venv && pip install pip==26.3.1 && pip uninstall --yes setuptools

# Dependencies come before the source, so that a change to the source alone does not fetch them again.
COPY constraints.txt hatch_build.py pyproject.toml ./
# Python needs neither onnxruntime's library for C programs nor numpy's tests.
RUN touch README.md \
    && pip install --no-compile --constraint constraints.txt --only-deps ".[postgres]" \
    && rm /opt/venv/lib/*/site-packages/onnxruntime/capi/libonnxruntime.so.* \
    && find /opt/venv \( -path '*/numpy/*tests' -o -name __pycache__ \) -prune -exec rm -r {} +

# The bot cannot write bytecode here, so it is made now, by importing. For every module it would take 130 MB more.
RUN LITELLM_OFFLINE_MODE=true LITELLM_LOCAL_MODEL_COST_MAP=True ORT_DISABLE_TELEMETRY=1 python -c "import \
    aiogram, asyncpg, babel.dates, bm25s, dateparser, joblib, litellm, mammoth, markdown_it, mcp.server, onnxruntime, \
    openai.resources, openpyxl, pdfplumber, PIL.ImageDraw, pydantic_settings, pypdfium2, trafilatura, typer, uvicorn"


FROM slim-libraries AS full-libraries
ARG TORCH_INDEX=https://download.pytorch.org/whl/cpu
ARG EXTRAS=all
RUN pip install --constraint constraints.txt --index-url "$TORCH_INDEX" --no-deps torch \
    && pip install --constraint constraints.txt --only-deps ".[local${EXTRAS:+,$EXTRAS}]"


FROM slim-libraries AS build
COPY . .
RUN pip install --no-deps --prefix /package .

# Only the compiled embedder is kept. The second load fails the build if that is not enough to start offline.
ARG LOAD_EMBEDDER="import asyncio; from memory import LocalEmbedder; asyncio.run(LocalEmbedder().load())"
WORKDIR /
ENV PYTHONPATH=/package/lib/python3.11/site-packages
RUN python -c "$LOAD_EMBEDDER" \
    && rm -rf /models/hub /models/xet \
    && HF_HUB_OFFLINE=1 python -c "$LOAD_EMBEDDER"


FROM base AS runtime
# By these links, an env file's `DATA_DIR=` or `DATA_DIR=./data` also means the volume, and so with the other two.
RUN useradd --uid 10001 --user-group --create-home mnemogram \
    && install --directory --owner mnemogram --group mnemogram --mode 700 /data /backups \
    && ln --symbolic /data /backups /examples /home/mnemogram/
COPY --from=build --chown=10001:10001 /models /models

USER 10001:10001
WORKDIR /home/mnemogram
ENV DATA_DIR=/data \
    HTTP_PORT=8080
VOLUME /data
EXPOSE 8080

# http.client, because urllib would send this through the owner's proxy.
HEALTHCHECK --interval=30s --timeout=10s --start-period=120s \
    CMD ["python", "-c", "import http.client, os, sys; c = http.client.HTTPConnection('127.0.0.1', int(os.environ['HTTP_PORT'])); c.request('GET', '/healthz'); sys.exit(c.getresponse().status != 200)"]
CMD ["mnemogram", "run"]


FROM runtime AS full
COPY --from=full-libraries /opt/venv /opt/venv
COPY --from=build /package /opt/venv


# Last, so that it is the default.
FROM runtime AS slim
COPY --from=slim-libraries /opt/venv /opt/venv
COPY --from=build /package /opt/venv
