# A long-running container with the same hardening as a parallel-cc sandbox. See README.md.
services:
  sandbox:
    image: ${SANDBOX_IMAGE:-claude-code:latest}
    # The image is built locally, because anyone could publish an image of that name.
    pull_policy: never
    build:
      context: .
      args:
        BASE_IMAGE: ${BASE_IMAGE:-node:lts-slim}
    entrypoint: ["tail", "-f", "/dev/null"]
    # As PID 1, tail would ignore SIGTERM, and `down` would wait for its timeout.
    init: true
    user: ${SANDBOX_UID:-1000}:${SANDBOX_GID:-1000}
    working_dir: /workspace
    environment:
      HOME: /home/sandbox
    volumes:
      - type: bind
        source: ${WORKSPACE:-..}
        target: /workspace
      - type: bind
        source: ${WORKSPACE:-..}/.git
        target: /workspace/.git
        read_only: true
    tmpfs:
      - /home/sandbox:rw,exec,nosuid,nodev,mode=1777
    network_mode: none
    ipc: private
    mem_limit: ${SANDBOX_MEMORY:-4g}
    memswap_limit: ${SANDBOX_MEMORY:-4g}
    cpus: ${SANDBOX_CPUS:-2}
    pids_limit: 4096
    cap_drop: [ALL]
    security_opt: [no-new-privileges]
    logging:
      driver: none
