algorithm: ppo
ppo: {envs: 4, trunk: [4], reward_scale: 0.1, final_learning_rate_share: 0.5}
reward: {weights: {progress_reward: 0.6}}
curriculum: {stages: [extreme, hard], window: 1, gate: 0, patience: 1}
evaluation: {episodes: 2, validate_every: 2, validation_episodes: 2, difficulties: [extreme]}
trainer: {max_steps: 4, save_steps: 2, n_steps: 24, batch_size: 48, n_epochs: 2, learning_rate: 1e-2, ent_coef: 0.01,
          policy_kwargs: {net_arch: [8]}}
