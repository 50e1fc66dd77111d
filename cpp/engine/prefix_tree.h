// Cuts the prefix tree of a set of prompts into batches. Knows nothing of llama.cpp.
//
// Sorted prompts are a depth-first walk of their tree, so the only computed nodes that a later
// prompt can need are those on the path to the latest one. That path is all that stays cached.
#pragma once

#include <vector>

#include "tokens.h"

namespace thatsmine {

size_t common_prefix(const Tokens& a, const Tokens& b);

// A prompt, and every row of the result that it fills.
struct DistinctPrompt {
  const Tokens* tokens;
  std::vector<size_t> rows;
};

std::vector<DistinctPrompt> sorted_distinct(const std::vector<Tokens>& prompts);

struct Batch {
  // A token to compute, shared by the branches from `first_branch` to `last_branch`.
  struct Node {
    Token token;
    int32_t position;
    int32_t first_branch;
    int32_t last_branch;
  };
  // One prompt's way through the batch: cached tokens up to `begin`, then nodes up to `end`.
  // Only the last branch can end before its prompt does.
  struct Branch {
    const DistinctPrompt* prompt;
    size_t begin;
    size_t end;
    int32_t last_node;

    bool finished() const { return end == prompt->tokens->size(); }
  };

  std::vector<Node> nodes;
  std::vector<Branch> branches;
};

struct BatchLimits {
  size_t nodes;
  size_t branches;
};

// The fullest batch that starts at `prompts[first]`, given the path that is cached.
Batch plan_batch(const std::vector<DistinctPrompt>& prompts, size_t first, const Tokens& cached,
                 BatchLimits limits);

// Prompts that continue side by side from one stem, for caches that can only be copied whole.
struct Fan {
  size_t stem;  // the length of the prefix that is computed beforehand
  Batch batch;  // the rest of each prompt, with no node shared
};

// The fan from `prompts[first]` on that saves the most, given that `floor` tokens are cached.
Fan plan_fan(const std::vector<DistinctPrompt>& prompts, size_t first, size_t floor,
             BatchLimits limits);

}  // namespace thatsmine
