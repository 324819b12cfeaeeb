# Build from the repository's root: docker build -f deploy/Dockerfile -t copmht .
FROM python:3.11-slim AS build
RUN python -m venv /opt/copmht
WORKDIR /source
COPY pyproject.toml constraints.txt README.md LICENSE ./
COPY copmht copmht
COPY producers producers
COPY stream stream
RUN /opt/copmht/bin/pip install --no-cache-dir --constraint constraints.txt .

FROM python:3.11-slim
RUN useradd --uid 10001 --create-home --home-dir /data copmht
COPY --from=build /opt/copmht /opt/copmht
ENV PATH=/opt/copmht/bin:$PATH PYTHONUNBUFFERED=1
USER 10001
# Holds the text model, and the embedded log or the web view's index.
WORKDIR /data
VOLUME /data
ENTRYPOINT ["copmht"]
CMD ["--help"]
