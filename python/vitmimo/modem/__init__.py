"""Physical layers: bursts to antenna samples, and back."""
