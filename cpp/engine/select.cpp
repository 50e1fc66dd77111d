#include "engine/select.h"

#include <algorithm>
#include <numeric>

namespace thatsmine {

void select_columns(const float* logits, const Tokens& columns, float* out) {
  for (Token id : columns) *out++ = logits[id];
}

void select_top(const float* logits, size_t size, size_t k, Token* out_ids, float* out_logits) {
  Tokens ids(size);
  std::iota(ids.begin(), ids.end(), 0);
  std::partial_sort(ids.begin(), ids.begin() + k, ids.end(), [&](Token a, Token b) {
    return logits[a] > logits[b] || (logits[a] == logits[b] && a < b);
  });
  ids.resize(k);
  std::copy(ids.begin(), ids.end(), out_ids);
  select_columns(logits, ids, out_logits);
}

}  // namespace thatsmine
