#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include "stats/wealth.h"

namespace py = pybind11;
using namespace py::literals;

namespace thatsmine {
namespace {

using Numbers = py::array_t<int64_t>;

// As `numbers.setdefault(text, len(numbers))`.
int64_t number_of(py::handle text, const py::dict& numbers) {
  if (PyObject* known = PyDict_GetItemWithError(numbers.ptr(), text.ptr())) {
    return py::reinterpret_borrow<py::object>(known).cast<int64_t>();
  }
  if (PyErr_Occurred()) throw py::error_already_set();
  const int64_t next = numbers.size();
  numbers[text] = next;
  return next;
}

// The number of every text in `groups`, and the size of each group. It is the one loop that runs
// over each draw as a Python object. Tuples are walked, since a text's hash could change a list.
py::tuple number_texts(const py::sequence& groups, const py::dict& numbers) {
  std::vector<int64_t> found, sizes;
  for (py::handle group : py::tuple(groups)) {
    const py::tuple texts(py::reinterpret_borrow<py::object>(group));
    for (py::handle text : texts) found.push_back(number_of(text, numbers));
    sizes.push_back(texts.size());
  }
  return py::make_tuple(Numbers(found.size(), found.data()), Numbers(sizes.size(), sizes.data()));
}

}  // namespace

void register_evidence(py::module_& module) {
  module.def("number_texts", number_texts, "groups"_a, "numbers"_a);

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
