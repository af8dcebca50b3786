import numpy as np

def viterbi(soft: np.ndarray, first: int, second: int, memory: int) -> np.ndarray: ...
def preamble_metric(
    samples: np.ndarray, signs: np.ndarray, lag: int
) -> tuple[np.ndarray, np.ndarray]: ...

STRIDE: int
