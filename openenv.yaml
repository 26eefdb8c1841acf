spec_version: 1
name: pyre
version: 0.1.0
type: space
runtime: fastapi
app: pyre_rl.server.asgi:app
port: 8000
validation:
  reward:
    # Of one step of Pyre, under the default step limits: from a death in flames to an escape at once on easy.
    range: [-11.0, 17.0]
    floor_margin: 0.1
  resources:
    cpu: 1.0
    memory_mb: 2048
    disk_mb: 10240
    episode_timeout_s: 600.0
  network:
    mode: no-network
  capabilities:
    verifier:
      kind: reward_channel
  types:
    tags: [gridworld, navigation]
