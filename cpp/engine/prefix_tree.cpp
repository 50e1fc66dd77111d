#include "engine/prefix_tree.h"

#include <algorithm>
#include <numeric>
#include <tuple>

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

Fan plan_fan(const std::vector<DistinctPrompt>& prompts, size_t first, size_t floor,
             BatchLimits limits) {
  constexpr double kTokensPerPass = 16;  // about what a pass through the weights costs when empty

  const Tokens& lead = *prompts[first].tokens;
  size_t count = 1;
  size_t stem = std::max(floor, lead.size() - std::min(lead.size(), limits.nodes));
  double best_saving = -kTokensPerPass;
  size_t tokens = lead.size();
  for (size_t n = 2; n <= limits.branches && first + n <= prompts.size(); ++n) {
    const Tokens& last = *prompts[first + n - 1].tokens;
    const size_t shared = std::min(common_prefix(lead, last), lead.size() - 1);
    tokens += last.size();
    if (tokens - n * shared > limits.nodes) break;
    const double passes = shared > floor ? 2 : 1;
    const double saving = ((n - 1) * (shared - floor) - passes * kTokensPerPass) / n;
    if (saving > best_saving) std::tie(best_saving, count, stem) = std::tie(saving, n, shared);
  }

  Fan fan{stem, {}};
  for (int32_t branch = 0; branch < static_cast<int32_t>(count); ++branch) {
    const DistinctPrompt& prompt = prompts[first + branch];
    const size_t end = prompt.tokens->size();
    for (size_t at = stem; at < end; ++at) {
      fan.batch.nodes.push_back({(*prompt.tokens)[at], static_cast<int32_t>(at), branch, branch});
    }
    const auto last_node = static_cast<int32_t>(fan.batch.nodes.size() - 1);
    fan.batch.branches.push_back({&prompt, stem, end, last_node});
  }
  return fan;
}

}  // namespace thatsmine
