algorithm: PPO
world: flood
ppo: {envs: 2}
evaluation: {episodes: 0, validate_every: 0}
trainer: {seed: 5, max_steps: 2, n_steps: 8, batch_size: 8, learning_rate: 1e-2,
          policy_kwargs: {net_arch: {pi: [4], vf: [4]}, activation_fn: relu}}
