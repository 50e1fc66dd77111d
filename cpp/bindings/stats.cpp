#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include "input_error.h"
#include "stats/counts.h"

namespace py = pybind11;
using namespace py::literals;

namespace thatsmine {
namespace {

using Indices = py::array_t<int64_t, py::array::c_style>;
using Side = std::vector<int64_t>;

// Every method keeps the GIL, which is what makes one table safe to share between threads.
void add(Counts& counts, const Indices& rows, const Indices& columns) {
  if (rows.ndim() != 1 || columns.ndim() != 1 || rows.size() != columns.size()) {
    throw InputError("Give the rows and columns of the draws as two flat arrays of one length.");
  }
  counts.add(rows.data(), columns.data(), rows.size());
}

py::tuple cells(const Counts& counts) {
  const std::vector<Counts::Cell> cells = counts.cells();
  Indices rows(cells.size()), columns(cells.size()), values(cells.size());
  for (size_t i = 0; i < cells.size(); ++i) {
    rows.mutable_data()[i] = cells[i].row;
    columns.mutable_data()[i] = cells[i].column;
    values.mutable_data()[i] = cells[i].count;
  }
  return py::make_tuple(rows, columns, values);
}

std::optional<double> g(const Counts& counts, int64_t row, const Side& a, const Side& b) {
  return counts.g(row, {a, b});
}

std::optional<double> covariance(const Counts& counts, int64_t row, const Side& a, const Side& b,
                                 const Side& other_a, const Side& other_b) {
  return counts.covariance(row, {a, b}, {other_a, other_b});
}

std::optional<double> variance(const Counts& counts, int64_t row, const Side& a, const Side& b) {
  return covariance(counts, row, a, b, a, b);
}

}  // namespace

void register_stats(py::module_& module) {
  py::class_<Counts>(module, "Counts")
      .def(py::init<int64_t, int64_t>(), "rows"_a, "columns"_a)
      .def("add", add, "rows"_a, "columns"_a)
      .def("merge", &Counts::merge, "other"_a)
      .def("count", &Counts::count, "row"_a, "column"_a)
      .def("total", &Counts::total, "row"_a)
      .def("totals", py::vectorize(&Counts::total), "rows"_a)
      .def("cells", cells)
      .def("g", g, "row"_a, "a"_a, "b"_a)
      .def("variance", variance, "row"_a, "a"_a, "b"_a)
      .def("covariance", covariance, "row"_a, "a"_a, "b"_a, "other_a"_a, "other_b"_a);
}

}  // namespace thatsmine
