"""Joint source-channel codecs: pictures to symbols for scalar channels, and back."""
