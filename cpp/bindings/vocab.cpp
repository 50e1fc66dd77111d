#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include "vocab/echoes.h"
#include "vocab/piece_index.h"

namespace py = pybind11;
using namespace py::literals;

namespace thatsmine {
namespace {

py::array_t<Token> to_array(const Tokens& ids) {
  return py::array_t<Token>(ids.size(), ids.data());
}

py::array_t<bool> echo_mask(const PieceIndex& index, const std::vector<std::string>& words,
                            const std::vector<Tokens>& prompt_tokens, const Tokens& columns) {
  py::array_t<bool> mask({words.size(), columns.size()});
  bool* const out = mask.mutable_data();
  {
    const py::gil_scoped_release released;
    mark_echoes(index, words, prompt_tokens, columns, out);
  }
  return mask;
}

}  // namespace

void register_vocab(py::module_& module) {
  py::class_<PieceIndex>(module, "PieceIndex")
      .def(py::init<const std::vector<std::string>&>(), "pieces"_a)
      .def("ids_showing", &PieceIndex::ids_showing, "text"_a)
      .def("lookalikes", [](const PieceIndex& index) { return to_array(index.lookalikes()); })
      .def(
          "prefix_classes",
          [](const PieceIndex& index, bool whole) { return to_array(index.prefix_classes(whole)); },
          "whole_characters"_a)
      .def(
          "atomic",
          [](const PieceIndex& index, bool whole) { return to_array(index.atomic(whole)); },
          "whole_characters"_a)
      .def("echo_mask", echo_mask, "words"_a, "prompt_tokens"_a, "columns"_a);
}

}  // namespace thatsmine
