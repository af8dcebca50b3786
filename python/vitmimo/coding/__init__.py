"""Channel codes for the few digital values that travel beside the analog symbols."""
