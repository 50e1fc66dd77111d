#include <pybind11/pybind11.h>

#include "input_error.h"

namespace py = pybind11;

namespace thatsmine {

void register_errors() {
  py::register_local_exception_translator([](std::exception_ptr thrown) {
    try {
      if (thrown) std::rethrow_exception(thrown);
    } catch (const InputError& error) {
      py::set_error(py::module_::import("thatsmine.errors").attr("InputError"), error.what());
    }
  });
}

}  // namespace thatsmine
