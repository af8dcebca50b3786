// The per-sample loops that NumPy cannot vectorise, or that limit the modem's speed.
// Each releases the GIL.

#include "matrices.h"
#include "preamble.h"
#include "spreading.h"
#include "viterbi.h"

// A converted array would be a copy, and what is written to it would be lost.
template <typename Move>
void def_move(py::module_& module, const char* name, Move move)
{
    module.def(name, move, py::arg("cells").noconvert(), py::arg("line").noconvert(),
               py::arg("blocks"), py::arg("columns"), py::arg("subcarriers"));
}

PYBIND11_MODULE(_native, module)
{
    module.def("viterbi", &viterbi, py::arg("soft"), py::arg("first"), py::arg("second"),
               py::arg("memory"));
    module.def("preamble_metric", &preamble_metric, py::arg("samples"), py::arg("signs"),
               py::arg("lag"));
    module.def("apply_matrices", &apply_matrices, py::arg("matrices"), py::arg("inputs"));
    def_move(module, "to_line", &move_cells<Complex, true>);
    def_move(module, "to_line", &move_cells<float, true>);
    def_move(module, "from_line", &move_cells<Complex, false>);
    def_move(module, "from_line", &move_cells<float, false>);
    module.attr("STRIDE") = kStride;
}
