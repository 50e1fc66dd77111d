#include "engine/prefix_tree.h"

#include <algorithm>
#include <numeric>

namespace thatsmine {

size_t common_prefix(const Tokens& a, const Tokens& b) {
  return std::mismatch(a.begin(), a.end(), b.begin(), b.end()).first - a.begin();
}

std::vector<DistinctPrompt> sorted_distinct(const std::vector<Tokens>& prompts) {
  std::vector<size_t> order(prompts.size());
  std::iota(order.begin(), order.end(), 0);
  std::sort(order.begin(), order.end(),
            [&](size_t a, size_t b) { return prompts[a] < prompts[b]; });

  std::vector<DistinctPrompt> distinct;
  for (size_t row : order) {
    if (distinct.empty() || *distinct.back().tokens != prompts[row]) {
      distinct.push_back({&prompts[row], {}});
    }
    distinct.back().rows.push_back(row);
  }
  return distinct;
}

Batch plan_batch(const std::vector<DistinctPrompt>& prompts, size_t first, const Tokens& cached,
                 BatchLimits limits) {
  Batch batch;
  std::vector<int32_t> node_at;  // by position, along the latest branch
  for (size_t i = first; i < prompts.size(); ++i) {
    if (batch.nodes.size() == limits.nodes || batch.branches.size() == limits.branches) break;
    const Tokens& tokens = *prompts[i].tokens;
    const auto branch = static_cast<int32_t>(batch.branches.size());
    // Logits are not cached, so a prompt's last token is computed even if the path holds it.
    const size_t begin = std::min(common_prefix(tokens, cached), tokens.size() - 1);
    const size_t shared = i == first ? 0 : common_prefix(tokens, *prompts[i - 1].tokens);

    node_at.resize(tokens.size());
    size_t end = begin;
    for (; end < shared; ++end) batch.nodes[node_at[end]].last_branch = branch;
    for (; end < tokens.size() && batch.nodes.size() < limits.nodes; ++end) {
      node_at[end] = batch.nodes.size();
      batch.nodes.push_back({tokens[end], static_cast<int32_t>(end), branch, branch});
    }
    batch.branches.push_back({&prompts[i], begin, end, node_at[end - 1]});
  }
  return batch;
}

}  // namespace thatsmine
