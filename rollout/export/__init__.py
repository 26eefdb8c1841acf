"""An adapter merged into its base model, for tools that know nothing of adapters."""
