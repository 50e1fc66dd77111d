#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "input_error.h"

namespace thatsmine {

using Token = int32_t;
using Tokens = std::vector<Token>;

inline void check_ids(const Tokens& ids, size_t vocabulary_size) {
  for (Token id : ids) {
    if (id < 0 || static_cast<size_t>(id) >= vocabulary_size) {
      throw InputError("Token id " + std::to_string(id) + " is not in the vocabulary; use ids " +
                       "below " + std::to_string(vocabulary_size) + " and not negative.");
    }
  }
}

}  // namespace thatsmine
