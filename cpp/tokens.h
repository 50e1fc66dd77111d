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

inline void check_prompt(const Tokens& prompt, size_t most_tokens, size_t vocabulary_size) {
  if (prompt.empty()) throw InputError("A prompt is empty; give it at least one token.");
  if (prompt.size() > most_tokens) {
    throw InputError("A prompt has " + std::to_string(prompt.size()) + " tokens; shorten it to " +
                     std::to_string(most_tokens) + " or fewer.");
  }
  check_ids(prompt, vocabulary_size);
}

inline void check_top(int64_t k, size_t vocabulary_size) {
  if (k < 1 || static_cast<size_t>(k) > vocabulary_size) {
    throw InputError("Cannot take the top " + std::to_string(k) + " logits; ask for 1 to " +
                     std::to_string(vocabulary_size) + ".");
  }
}

}  // namespace thatsmine
