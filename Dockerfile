FROM python:3.11-slim

# A Hugging Face Space runs as user 1000, and Numba writes its cache beside the installed code.
RUN useradd --create-home --uid 1000 pyre && install --directory --owner pyre /app /app/env
USER pyre
RUN python -m venv /app/.venv
ENV PATH="/app/.venv/bin:$PATH"

WORKDIR /app/env
COPY --chown=pyre . .
ARG PYRE_WORLD=""
ENV PYRE_WORLD=$PYRE_WORLD
# The import compiles the simulator, so that a container need not.
RUN pip install --no-cache-dir --constraint constraints.txt --editable ".[serve]" && python -c "import pyre_rl.server.asgi"

ENV PORT=8000
EXPOSE 8000
HEALTHCHECK --start-period=120s CMD python -c "import os, urllib.request as u; u.urlopen('http://127.0.0.1:' + os.environ['PORT'] + '/health')"
CMD ["pyre-rl", "serve", "--host", "0.0.0.0"]
