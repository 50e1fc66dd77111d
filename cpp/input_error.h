#pragma once

#include <stdexcept>

namespace thatsmine {

// A file, prompt or option cannot be used. Reaches Python as thatsmine.errors.InputError.
struct InputError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

}  // namespace thatsmine
