FROM python:3.12-slim AS build
WORKDIR /src
RUN python -m venv /opt/nl2sql
ENV PATH=/opt/nl2sql/bin:$PATH PIP_NO_CACHE_DIR=1
COPY requirements.txt ./
COPY scripts/install_torch.py scripts/
RUN python scripts/install_torch.py && pip install -r requirements.txt
COPY pyproject.toml README.md ./
COPY nl2sql nl2sql
COPY themes themes
COPY traces traces
RUN pip install -c requirements.txt '.[serve,postgres,mysql,trino,openai]'

FROM python:3.12-slim
# llama.cpp, which runs the embedded model, needs OpenMP's library.
RUN apt-get update && apt-get install -y --no-install-recommends libgomp1 \
    && rm -rf /var/lib/apt/lists/*
RUN useradd --create-home --uid 10001 nl2sql && install -d -o nl2sql /data
COPY --from=build /opt/nl2sql /opt/nl2sql
ENV PATH=/opt/nl2sql/bin:$PATH NL2SQL_HOME=/data HF_HOME=/data/models
USER 10001
WORKDIR /data
EXPOSE 8000
HEALTHCHECK --start-period=60s \
    CMD ["python", "-c", "import urllib.request as u; u.urlopen('http://127.0.0.1:8000/health')"]
ENTRYPOINT ["nl2sql"]
CMD ["serve", "--host", "0.0.0.0"]
