#include "engine/engine.h"

#include <pybind11/functional.h>
#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <algorithm>
#include <optional>

#include "engine/select.h"

namespace py = pybind11;
using namespace py::literals;

namespace thatsmine {
namespace {

// Runs without the GIL. `on_row` writes only to arrays that Python has not been given yet.
void run(Engine& engine, const std::vector<Tokens>& prompts, const py::object& progress,
         const Engine::OnRow& on_row) {
  const py::gil_scoped_release released;
  engine.run(prompts, on_row, [&](size_t rows_done) {
    const py::gil_scoped_acquire acquired;
    if (PyErr_CheckSignals() != 0) throw py::error_already_set();
    if (!progress.is_none()) progress(rows_done, prompts.size());
  });
}

py::array_t<float> logits(Engine& engine, const std::vector<Tokens>& prompts,
                          const std::optional<Tokens>& columns, const py::object& progress) {
  if (columns) check_ids(*columns, engine.vocabulary_size());
  const size_t width = columns ? columns->size() : engine.vocabulary_size();
  py::array_t<float> result({prompts.size(), width});
  float* const out = result.mutable_data();
  run(engine, prompts, progress, [&](size_t row, const float* all) {
    if (columns) {
      select_columns(all, *columns, out + row * width);
    } else {
      std::copy_n(all, width, out + row * width);
    }
  });
  return result;
}

py::tuple top_logits(Engine& engine, const std::vector<Tokens>& prompts, int64_t count,
                     const py::object& progress) {
  const size_t size = engine.vocabulary_size();
  check_top(count, size);
  const size_t k = count;
  py::array_t<Token> ids({prompts.size(), k});
  py::array_t<float> values({prompts.size(), k});
  Token* const out_ids = ids.mutable_data();
  float* const out_values = values.mutable_data();
  run(engine, prompts, progress, [&](size_t row, const float* all) {
    select_top(all, size, k, out_ids + row * k, out_values + row * k);
  });
  return py::make_tuple(ids, values);
}

// Only thatsmine.model.loading makes these, from what llama.cpp has just returned.
template <typename T>
T* pointer(uintptr_t address) {
  if (!address) throw py::value_error("null pointer");
  return reinterpret_cast<T*>(address);
}

py::list pieces(const LoadedModel& model, bool special) {
  py::list result;
  for (size_t id = 0; id < model.vocabulary_size(); ++id) {
    result.append(py::bytes(model.piece(id, special)));
  }
  return result;
}

}  // namespace

void register_engine(py::module_& module) {
  module.def("capture_llama_log", capture_llama_log, "address_of"_a);
  module.def("take_llama_error", [] { return py::bytes(take_llama_error()); });
  module.def("take_llama_log", [] { return py::bytes(take_llama_log()); });

  module.def("check_ids", check_ids, "ids"_a, "vocabulary_size"_a);
  module.def("check_prompt", check_prompt, "prompt"_a, "most_tokens"_a, "vocabulary_size"_a);
  module.def("check_top", check_top, "k"_a, "vocabulary_size"_a);

  py::class_<LlamaApi>(module, "LlamaApi").def(py::init<LlamaApi::Resolver>(), "address_of"_a);

  py::class_<LoadedModel, std::shared_ptr<LoadedModel>>(module, "LoadedModel")
      .def(py::init([](const LlamaApi& api, uintptr_t model) {
             return std::make_shared<LoadedModel>(api, pointer<LlamaModel>(model));
           }),
           "api"_a, "model"_a)
      .def("tokenize", &LoadedModel::tokenize, "text"_a)
      .def("pieces", pieces, "special"_a);

  py::class_<Engine>(module, "Engine")
      .def(py::init([](std::shared_ptr<LoadedModel> model, uintptr_t context,
                       size_t max_prompt_tokens, bool rewinds) {
             return std::make_unique<Engine>(model, pointer<LlamaContext>(context),
                                             max_prompt_tokens, rewinds);
           }),
           "model"_a.none(false), "context"_a, "max_prompt_tokens"_a, "rewinds"_a)
      .def_property_readonly("tokens_computed", &Engine::tokens_computed)
      .def("logits", logits, "prompts"_a, "columns"_a, "progress"_a)
      .def("top_logits", top_logits, "prompts"_a, "k"_a, "progress"_a);
}

}  // namespace thatsmine
