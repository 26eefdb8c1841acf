"""All that touches TRL. Only this folder may import it or use its private parts."""
