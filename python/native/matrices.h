// A small matrix for each subcarrier, times every cell of a grid, in one pass over its memory.
#pragma once

#include "arrays.h"

#include <algorithm>
#include <stdexcept>
#include <vector>

// (batch, subcarriers, m, n) matrices and (n, batch, cells) inputs give (m, batch, cells).
// Cell c lies on subcarrier c mod subcarriers.
inline py::array_t<Complex> apply_matrices(const Dense<Complex>& matrices,
                                           const Dense<Complex>& inputs)
{
    if (matrices.ndim() != 4 || inputs.ndim() != 3 || !matrices.size() ||
        matrices.shape(0) != inputs.shape(1) || matrices.shape(3) != inputs.shape(0))
        throw std::invalid_argument("the matrices do not fit the grid");
    const py::ssize_t batch = matrices.shape(0), subcarriers = matrices.shape(1);
    const py::ssize_t m = matrices.shape(2), n = matrices.shape(3), cells = inputs.shape(2);
    py::array_t<Complex> outputs({ m, batch, cells });
    const Complex* entries = matrices.data();
    const float* in = reinterpret_cast<const float*>(inputs.data());
    float* out = reinterpret_cast<float*>(outputs.mutable_data());
    {
        py::gil_scoped_release unlocked;
        // The entries are repeated to a stretch of cells that is long enough to vectorise.
        const py::ssize_t stretch = subcarriers * (1 + 32 / subcarriers), reals = 2 * stretch;
        // (a + jb)(x + jy) is [a, a] [x, y] + [-b, b] [y, x].
        std::vector<float> same(m * n * reals), crossed(same.size());
        for (py::ssize_t b = 0; b < batch; ++b, entries += subcarriers * m * n) {
            for (py::ssize_t cell = 0; cell < stretch; ++cell)
                for (py::ssize_t entry = 0; entry < m * n; ++entry) {
                    const Complex value = entries[cell % subcarriers * m * n + entry];
                    const py::ssize_t at = entry * reals + 2 * cell;
                    same[at] = same[at + 1] = value.real();
                    crossed[at] = -value.imag();
                    crossed[at + 1] = value.imag();
                }
            for (py::ssize_t first = 0; first < cells; first += stretch) {
                const py::ssize_t count = 2 * std::min(stretch, cells - first);
                for (py::ssize_t i = 0; i < m; ++i) {
                    float* __restrict y = out + 2 * ((i * batch + b) * cells + first);
                    std::fill_n(y, count, 0.0f);
                    for (py::ssize_t j = 0; j < n; ++j) {
                        const float* x = in + 2 * ((j * batch + b) * cells + first);
                        const float* p = &same[(i * n + j) * reals];
                        const float* q = &crossed[(i * n + j) * reals];
                        for (py::ssize_t k = 0; k < count; k += 2) {
                            y[k] += p[k] * x[k] + q[k] * x[k + 1];
                            y[k + 1] += p[k + 1] * x[k + 1] + q[k + 1] * x[k];
                        }
                    }
                }
            }
        }
    }
    return outputs;
}
