#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include "stats/wealth.h"

namespace py = pybind11;
using namespace py::literals;

namespace thatsmine {

void register_evidence(py::module_& module) {
  using Scores = py::array_t<double, py::array::c_style | py::array::forcecast>;
  py::class_<Wealth>(module, "Wealth")
      .def(py::init<std::vector<double>>(), "stakes"_a)
      .def(
          "add",
          [](Wealth& wealth, const Scores& scores) { wealth.add(scores.data(), scores.size()); },
          "scores"_a)
      .def("merge", &Wealth::merge, "other"_a)
      .def_property_readonly("log_growth", &Wealth::log_growth);
}

}  // namespace thatsmine
