// The decoder of the convolutional code.
#pragma once

#include "arrays.h"

#include <algorithm>
#include <bitset>
#include <cstdint>
#include <stdexcept>
#include <vector>

inline float polarity(unsigned taps) { return std::bitset<32>(taps).count() % 2 ? -1.0f : 1.0f; }

// Maximum-likelihood input of a rate-1/2 convolutional code that starts and ends in state 0.
// Bit d of a generator taps the input d steps ago.
inline py::array_t<std::uint8_t>
viterbi(const Floats& soft, unsigned first, unsigned second, int memory)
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
