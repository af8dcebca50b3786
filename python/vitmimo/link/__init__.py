"""The stages between a picture and antenna samples, and back. Each block wraps one of them."""
