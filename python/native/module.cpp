// The per-sample loops that NumPy cannot vectorise.

#include <pybind11/complex.h>
#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>

#include <algorithm>
#include <bitset>
#include <complex>
#include <cstdint>
#include <stdexcept>
#include <vector>

namespace py = pybind11;

namespace {

using Floats = py::array_t<float, py::array::c_style | py::array::forcecast>;
using Complex = std::complex<float>;

constexpr int kStride = 8;

float polarity(unsigned taps) { return std::bitset<32>(taps).count() % 2 ? -1.0f : 1.0f; }

// Maximum-likelihood input of a rate-1/2 convolutional code that starts and ends in state 0.
// Bit d of a generator taps the input d steps ago.
py::array_t<std::uint8_t> viterbi(const Floats& soft, unsigned first, unsigned second, int memory)
{
    if (soft.ndim() != 2 || soft.shape(1) != 2 || memory < 1 || memory > 12)
        throw std::invalid_argument("viterbi takes (steps, 2) soft bits and a memory of 1 to 12");
    const std::size_t steps = soft.shape(0), states = std::size_t{1} << memory;
    py::array_t<std::uint8_t> decoded(steps);
    const float* pairs = soft.data();
    std::uint8_t* bits = decoded.mutable_data();
    {
        py::gil_scoped_release unlocked;
        std::vector<float> sign0(2 * states), sign1(2 * states), path(2 * states);
        for (unsigned reg = 0; reg < 2 * states; ++reg) {
            sign0[reg] = polarity(reg & first);
            sign1[reg] = polarity(reg & second);
        }
        std::vector<float> score(states, -1e30f);
        score[0] = 0;
        std::vector<std::uint8_t> oldest(steps * states);
        for (std::size_t step = 0; step < steps; ++step) {
            // Scores are kept relative to state 0, so that long blocks lose no precision.
            const float a = pairs[2 * step], b = pairs[2 * step + 1], origin = score[0];
            for (std::size_t state = 0; state < states; ++state)
                path[2 * state] = path[2 * state + 1] = score[state] - origin;
            for (std::size_t reg = 0; reg < 2 * states; ++reg)
                path[reg] += a * sign0[reg] + b * sign1[reg];
            for (std::size_t state = 0; state < states; ++state)
                score[state] = std::max(path[state], path[state + states]);
            for (std::size_t state = 0; state < states; ++state)
                oldest[step * states + state] = path[state + states] > path[state];
        }
        for (std::size_t step = steps, state = 0; step-- > 0;) {
            bits[step] = state & 1;
            state = (state + oldest[step * states + state] * states) >> 1;
        }
    }
    return decoded;
}

// For each step of kStride samples: the lag-`lag` autocorrelation of the segments from there on,
// summed with the given signs and over antennas, and the energy of those samples.
// `samples` is (antennas, n); each antenna's row must be contiguous.
py::tuple preamble_metric(const py::array_t<Complex>& samples, const Floats& signs, int lag)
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

} // namespace

PYBIND11_MODULE(_native, module)
{
    module.def("viterbi", &viterbi, py::arg("soft"), py::arg("first"), py::arg("second"),
               py::arg("memory"));
    module.def("preamble_metric", &preamble_metric, py::arg("samples"), py::arg("signs"),
               py::arg("lag"));
    module.attr("STRIDE") = kStride;
}
