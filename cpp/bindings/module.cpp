#include <pybind11/pybind11.h>

namespace thatsmine {

void register_errors();
void register_engine(pybind11::module_& module);
void register_vocab(pybind11::module_& module);
void register_stats(pybind11::module_& module);
void register_evidence(pybind11::module_& module);

PYBIND11_MODULE(_core, module) {
  register_errors();
  register_engine(module);
  register_vocab(module);
  register_stats(module);
  register_evidence(module);
}

}  // namespace thatsmine
