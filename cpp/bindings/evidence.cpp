#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include "input_error.h"
#include "stats/hit_rate.h"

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

  using Tallies = py::array_t<int64_t, py::array::c_style>;
  py::class_<HitRate>(module, "HitRate")
      .def(py::init<>())
      .def(
          "add",
          [](HitRate& rate, const Tallies& hits, const Tallies& replies) {
            if (hits.size() != replies.size()) throw InputError("Give each prompt both counts.");
            rate.add(hits.data(), replies.data(), hits.size());
          },
          "hits"_a, "replies"_a)
      .def("merge", &HitRate::merge, "other"_a)
      .def_property_readonly("prompts", &HitRate::prompts)
      .def_property_readonly("mean", &HitRate::mean)
      .def("log_evidence", py::vectorize(&HitRate::log_evidence), "rates"_a, "above"_a);
}

}  // namespace thatsmine
