# From the repository's root: docker build --file docker/Dockerfile --tag thermo-pacs .
FROM python:3.11-slim-bookworm AS build
WORKDIR /source
COPY pyproject.toml requirements.lock README.md LICENSE ./
COPY monai_bundles monai_bundles
COPY thermo_pacs thermo_pacs
RUN python -m venv /opt/thermo-pacs \
    && /opt/thermo-pacs/bin/pip install --no-cache-dir --constraint requirements.lock .

FROM python:3.11-slim-bookworm
RUN useradd --system --uid 10001 --user-group --no-create-home thermo-pacs \
    && install --directory --owner thermo-pacs --mode 0700 /var/lib/thermo-pacs
COPY --from=build /opt/thermo-pacs /opt/thermo-pacs
ENV PATH=/opt/thermo-pacs/bin:$PATH THERMO_PACS_CONFIG=/etc/thermo-pacs/config.toml
USER 10001
VOLUME /var/lib/thermo-pacs
EXPOSE 11112
ENTRYPOINT ["thermo-pacs"]
CMD ["serve"]
