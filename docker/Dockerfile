# The default sandbox image. parallel-cc embeds this file, and builds it on
# first use. The base image must be Debian or Ubuntu, with Node and npm.
ARG BASE_IMAGE=node:lts-slim
FROM ${BASE_IMAGE}

# libnss-unknown gives every uid a name. ssh refuses to run for a uid that has none.
# The locale en_US is generated because a sandbox inherits the host's locale.
RUN apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
      build-essential ca-certificates curl git less libnss-unknown locales \
      ncurses-term openssh-client procps python3 python3-pip python3-venv \
 && localedef -i en_US -f UTF-8 en_US.UTF-8 \
 && rm -rf /var/lib/apt/lists/*

ARG CLAUDE_CODE_VERSION=latest
RUN npm install --global "@anthropic-ai/claude-code@${CLAUDE_CODE_VERSION}" \
 && npm cache clean --force \
 && claude --version

# The image has no user of its own, so any uid must be able to write these directories.
# The variables make npm and pip install packages under HOME, which needs no root.
RUN mkdir -p /home/sandbox /workspace && chmod 1777 /home/sandbox /workspace
ENV HOME=/home/sandbox \
    PATH=/home/sandbox/.local/bin:${PATH} \
    NPM_CONFIG_PREFIX=/home/sandbox/.local \
    PIP_BREAK_SYSTEM_PACKAGES=1 \
    DISABLE_AUTOUPDATER=1 \
    LANG=C.UTF-8

WORKDIR /workspace
CMD ["bash"]
