// What is kept of a row of logits, so that memory does not grow with the vocabulary.
#pragma once

#include "tokens.h"

namespace thatsmine {

void select_columns(const float* logits, const Tokens& columns, float* out);

// The `k` largest of `size` logits, largest first; of equal logits, the lower id. 1 <= k <= size.
void select_top(const float* logits, size_t size, size_t k, Token* out_ids, float* out_logits);

}  // namespace thatsmine
