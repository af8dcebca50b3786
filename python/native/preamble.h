// The metric by which a preamble is found.
#pragma once

#include "arrays.h"

#include <algorithm>
#include <stdexcept>
#include <vector>

constexpr int kStride = 8;

// For each step of kStride samples: the lag-`lag` autocorrelation of the segments from there on,
// summed with the given signs and over antennas, and the energy of those samples.
// `samples` is (antennas, n); each antenna's row must be contiguous.
inline py::tuple preamble_metric(const py::array_t<Complex>& samples, const Floats& signs, int lag)
{
    if (samples.ndim() != 2 || samples.strides(1) != sizeof(Complex) || signs.ndim() != 1 ||
        lag < kStride || lag % kStride)
        throw std::invalid_argument("preamble_metric takes (antennas, n) samples in rows");
    const py::ssize_t hop = lag / kStride, taps = signs.size(), antennas = samples.shape(0);
    const py::ssize_t blocks = std::max<py::ssize_t>(samples.shape(1) / kStride - hop, 0);
    const py::ssize_t steps = std::max<py::ssize_t>(blocks - taps * hop + 1, 0);
    py::array_t<Complex> correlation(steps);
    py::array_t<float> energy(steps);
    float* sums = reinterpret_cast<float*>(correlation.mutable_data());
    float* energies = energy.mutable_data();
    const char* rows = reinterpret_cast<const char*>(samples.data());
    const py::ssize_t row_bytes = samples.strides(0);
    const float* sign = signs.data();
    if (steps) {
        py::gil_scoped_release unlocked;
        std::vector<float> product(2 * blocks), power(blocks);
        for (py::ssize_t antenna = 0; antenna < antennas; ++antenna) {
            const float* early = reinterpret_cast<const float*>(rows + antenna * row_bytes);
            for (py::ssize_t block = 0; block < blocks; ++block, early += 2 * kStride) {
                const float* late = early + 2 * lag;
                float real = 0, imag = 0, both = 0;
#pragma omp simd reduction(+ : real, imag, both)
                for (int i = 0; i < kStride; ++i) {
                    const float a = late[2 * i], b = late[2 * i + 1];
                    const float c = early[2 * i], d = early[2 * i + 1];
                    real += a * c + b * d;
                    imag += b * c - a * d;
                    both += a * a + b * b + c * c + d * d;
                }
                product[2 * block] += real;
                product[2 * block + 1] += imag;
                power[block] += both / 2;
            }
        }
        for (py::ssize_t block = 0; block + hop <= blocks; ++block)
            for (py::ssize_t next = block + 1; next < block + hop; ++next) {
                product[2 * block] += product[2 * next];
                product[2 * block + 1] += product[2 * next + 1];
                power[block] += power[next];
            }
        std::fill_n(sums, 2 * steps, 0.0f);
        std::fill_n(energies, steps, 0.0f);
        for (py::ssize_t tap = 0; tap < taps; ++tap) {
            const float weight = sign[tap];
            for (py::ssize_t i = 0; i < 2 * steps; ++i)
                sums[i] += weight * product[2 * tap * hop + i];
            for (py::ssize_t i = 0; i < steps; ++i)
                energies[i] += power[tap * hop + i];
        }
    }
    return py::make_tuple(correlation, energy);
}
