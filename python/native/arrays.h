// The NumPy types that the loops take.
#pragma once

#include <pybind11/complex.h>
#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>

#include <complex>

namespace py = pybind11;

using Complex = std::complex<float>;
template <typename T>
using Dense = py::array_t<T, py::array::c_style | py::array::forcecast>;
using Floats = Dense<float>;
