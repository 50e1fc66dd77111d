#include "engine/engine.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace thatsmine {
namespace {

// Sequence 0 holds the cached path; a batch's branches take the sequences after it.
constexpr int32_t kPath = 0;
constexpr int32_t kFirstBranch = 1;
constexpr int32_t kOpen = -1;  // llama.cpp's mark for an open end of a range

InputError failure(const std::string& cause) {
  return InputError("llama.cpp cannot run this model (" + cause.substr(0, cause.find('\n')) +
                    "); check that the file is whole and that memory suffices.");
}

void check_finite(const float* logits, size_t size) {
  int finite = 1;  // no early exit, so that the loop vectorizes
  for (size_t i = 0; i < size; ++i) finite &= std::isfinite(logits[i]);
  if (!finite) {
    throw InputError(
        "The model gives logits that are not finite, so its weights are damaged or overflow; "
        "download or convert the file again.");
  }
}

}  // namespace

Engine::Engine(std::shared_ptr<const LoadedModel> model, LlamaContext* context,
               size_t max_prompt_tokens, bool rewinds)
    : model_(std::move(model)),
      api_(model_->api()),
      context_(context, api_.free),
      batch_(api_.batch_ext_init(context), api_.batch_ext_free),
      memory_(api_.get_memory(context)),
      limits_{api_.n_ubatch(context), api_.n_seq_max(context) - kFirstBranch},
      max_prompt_tokens_(max_prompt_tokens),
      rewinds_(rewinds) {}

void Engine::run(const std::vector<Tokens>& prompts, const OnRow& on_row, const OnBatch& on_batch) {
  for (const Tokens& prompt : prompts) check_prompt(prompt, max_prompt_tokens_, vocabulary_size());
  if (prompts.empty()) return;
  if (running_on_ == std::this_thread::get_id()) {
    throw InputError("A progress callback asked the same model for logits; wait for the result.");
  }

  size_t rows_done = 0;
  const Deliver deliver = [&](const Batch& batch) {
    for (const Batch::Branch& branch : batch.branches) {
      if (!branch.finished()) continue;
      const float* logits = api_.get_logits_ith(context_.get(), branch.last_node);
      if (!logits) throw failure(take_llama_error());
      check_finite(logits, vocabulary_size());
      for (size_t row : branch.prompt->rows) on_row(row, logits);
      rows_done += branch.prompt->rows.size();
    }
    on_batch(rows_done);
  };

  const std::vector<DistinctPrompt> distinct = sorted_distinct(prompts);
  const std::lock_guard lock(turn_);
  running_on_ = std::this_thread::get_id();
  try {
    rewinds_ ? walk_tree(distinct, deliver) : walk_fans(distinct, deliver);
  } catch (...) {
    running_on_ = std::thread::id();
    forget();
    throw;
  }
  running_on_ = std::thread::id();
}

// A GPU computes in the background until its logits are asked for. So the next batch is planned,
// and the cache's tags are moved for it, before those of the last are delivered.
void Engine::walk_tree(const std::vector<DistinctPrompt>& prompts, const Deliver& deliver) {
  Batch batch = branch_off(prompts, 0);
  for (size_t next = 0; next < prompts.size();) {
    compute(batch, kFirstBranch);
    keep_last_branch(batch);
    next += batch.branches.size() - (batch.branches.back().finished() ? 0 : 1);
    const Batch computed =
        std::exchange(batch, next < prompts.size() ? branch_off(prompts, next) : Batch{});
    deliver(computed);
  }
}

// Plans the batch that starts at `prompts[first]`, and gives each branch its part of the path.
Batch Engine::branch_off(const std::vector<DistinctPrompt>& prompts, size_t first) {
  Batch batch = plan_batch(prompts, first, cached_, limits_);
  // In a unified cache, copying a sequence only tags its cells.
  size_t needed = 0;
  int32_t sequence = kFirstBranch;
  for (const Batch::Branch& branch : batch.branches) {
    api_.memory_seq_cp(memory_, kPath, sequence++, 0, branch.begin);
    needed = std::max(needed, branch.begin);
  }
  // Every cell left now belongs to two sequences. That matters under a sliding window, where
  // llama.cpp may overwrite an old cell that belongs to only one.
  cut(kPath, needed);
  return batch;
}

void Engine::keep_last_branch(const Batch& batch) {
  const auto branches = static_cast<int32_t>(batch.branches.size());
  cut(kPath, 0);
  api_.memory_seq_cp(memory_, kFirstBranch + branches - 1, kPath, kOpen, kOpen);
  for (int32_t b = 0; b < branches; ++b) cut(kFirstBranch + b, 0);
  const Batch::Branch& last = batch.branches.back();
  cached_.assign(last.prompt->tokens->begin(), last.prompt->tokens->begin() + last.end);
}

// Recurrent state can only be copied whole. So the path holds the trunk that all prompts share.
// Each fan's first branch grows its stem from a copy of that, and is then copied to the others.
void Engine::walk_fans(const std::vector<DistinctPrompt>& prompts, const Deliver& deliver) {
  const Tokens& first = *prompts.front().tokens;
  const size_t trunk = std::min(common_prefix(first, *prompts.back().tokens), first.size() - 1);
  const size_t reused = common_prefix(first, cached_);
  if (reused < cached_.size() || reused > trunk) forget();
  extend(kPath, first, cached_.size(), trunk, deliver);
  cached_.assign(first.begin(), first.begin() + trunk);

  for (size_t next = 0; next < prompts.size();) {
    const Fan fan = plan_fan(prompts, next, trunk, limits_);
    const auto branches = static_cast<int32_t>(fan.batch.branches.size());
    api_.memory_seq_cp(memory_, kPath, kFirstBranch, kOpen, kOpen);
    extend(kFirstBranch, *prompts[next].tokens, trunk, fan.stem, deliver);
    for (int32_t b = 1; b < branches; ++b) {
      api_.memory_seq_cp(memory_, kFirstBranch, kFirstBranch + b, kOpen, kOpen);
    }
    compute(fan.batch, kFirstBranch);
    deliver(fan.batch);
    for (int32_t b = 0; b < branches; ++b) cut(kFirstBranch + b, 0);
    next += branches;
  }
}

// Computes `tokens` from `begin` up to `end`, without logits, in a sequence that holds the rest.
void Engine::extend(int32_t sequence, const Tokens& tokens, size_t begin, size_t end,
                    const Deliver& deliver) {
  while (begin < end) {
    Batch batch;
    for (; begin < end && batch.nodes.size() < limits_.nodes; ++begin) {
      batch.nodes.push_back({tokens[begin], static_cast<int32_t>(begin), 0, 0});
    }
    compute(batch, sequence);
    deliver(batch);
  }
}

void Engine::compute(const Batch& batch, int32_t first_sequence) {
  LlamaBatch* const input = batch_.get();
  api_.batch_ext_clear(input);
  for (const Batch::Node& node : batch.nodes) {
    const int32_t index =
        api_.batch_ext_add_token(input, first_sequence + node.first_branch, node.token);
    for (int32_t b = node.first_branch + 1; b <= node.last_branch; ++b) {
      api_.batch_ext_add_seq(input, index, first_sequence + b);
    }
    api_.batch_ext_set_pos(input, index, &node.position);
  }
  for (const Batch::Branch& branch : batch.branches) {
    api_.batch_ext_set_output_logits(input, branch.last_node, branch.finished());
  }

  take_llama_error();
  int32_t status;
  try {
    status = api_.process(context_.get(), LlamaApi::kProcessDecode, input);
  } catch (const std::exception& error) {
    throw failure(error.what());
  }
  if (status != 0) throw failure("status " + std::to_string(status) + " " + take_llama_error());
  tokens_computed_ += batch.nodes.size();
}

void Engine::cut(int32_t sequence, size_t length) {
  if (!api_.memory_seq_rm(memory_, sequence, length, kOpen)) throw failure("its cache is rigid");
}

void Engine::forget() {
  api_.memory_clear(memory_, /*data=*/true);  // a masked NaN would still spoil later attention
  cached_.clear();
}

}  // namespace thatsmine
