"""Between the modem and the world: feedback, recordings, the virtual radio and the link check."""
