# docker build --target operator --tag rescind-operator .
# docker build --target serving --tag rescind-serving .
ARG BASE=python:3.14-slim

FROM ${BASE} AS python
RUN useradd --uid 1000 --create-home rescind
ENV PATH=/opt/rescind/bin:$PATH PYTHONUNBUFFERED=1

FROM python AS builder
RUN python3 -m venv /opt/uv && /opt/uv/bin/pip install --no-cache-dir 'uv>=0.14,<1'
ENV PATH=/opt/uv/bin:$PATH UV_PROJECT_ENVIRONMENT=/opt/rescind UV_PYTHON=/usr/local/bin/python3 UV_NO_CACHE=1
WORKDIR /source
COPY pyproject.toml uv.lock ./

# The dependencies come first, so that a change of the source does not fetch them again.
FROM builder AS operator-builder
RUN uv sync --locked --no-dev --extra operator --extra s3 --no-install-project
COPY . .
RUN uv sync --locked --no-dev --extra operator --extra s3 --no-editable

FROM builder AS serving-builder
RUN uv sync --locked --no-dev --extra local --extra s3 --no-install-project
COPY . .
RUN uv sync --locked --no-dev --extra local --extra s3 --no-editable

FROM python AS operator
COPY --from=operator-builder /opt/rescind /opt/rescind
USER 1000:1000
CMD ["rescind", "operator"]

# PyTorch's wheels bring CUDA, and the node its driver. KubeRay's probes need wget, and Triton a compiler.
FROM python AS serving
RUN apt-get update && apt-get install -y --no-install-recommends g++ wget && rm -rf /var/lib/apt/lists/*
COPY --from=serving-builder /opt/rescind /opt/rescind
ENV NVIDIA_DRIVER_CAPABILITIES=compute,utility LD_LIBRARY_PATH=/usr/local/nvidia/lib64
USER 1000:1000
WORKDIR /home/rescind
