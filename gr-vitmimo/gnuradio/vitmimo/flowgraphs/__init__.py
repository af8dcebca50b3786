"""The flowgraphs that the commands run."""
