#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <thread>

#include "engine/loaded_model.h"
#include "engine/prefix_tree.h"

namespace thatsmine {

// Next-token logits for many prompts at once. Calls from several threads take turns.
class Engine {
 public:
  // Receives the logits of the whole vocabulary for one prompt; they last until it returns.
  using OnRow = std::function<void(size_t row, const float* logits)>;
  // Called after each batch with the number of rows delivered. May throw to stop the run.
  using OnBatch = std::function<void(size_t rows_done)>;

  // Owns `context`, which must have a unified cache with room for the longest prompt plus a batch.
  // `rewinds` says that the cache can be cut at any position, as recurrent state cannot.
  Engine(std::shared_ptr<const LoadedModel> model, LlamaContext* context, size_t max_prompt_tokens,
         bool rewinds);

  size_t vocabulary_size() const { return model_->vocabulary_size(); }
  size_t tokens_computed() const { return tokens_computed_; }

  void run(const std::vector<Tokens>& prompts, const OnRow& on_row, const OnBatch& on_batch);

 private:
  using Deliver = std::function<void(const Batch&)>;

  void walk_tree(const std::vector<DistinctPrompt>& prompts, const Deliver& deliver);
  Batch branch_off(const std::vector<DistinctPrompt>& prompts, size_t first);
  void keep_last_branch(const Batch& batch);
  void walk_fans(const std::vector<DistinctPrompt>& prompts, const Deliver& deliver);
  void extend(int32_t sequence, const Tokens& tokens, size_t begin, size_t end,
              const Deliver& deliver);
  void compute(const Batch& batch, int32_t first_sequence);
  void cut(int32_t sequence, size_t length);
  void forget();

  std::shared_ptr<const LoadedModel> model_;
  const LlamaApi& api_;
  std::unique_ptr<LlamaContext, void (*)(LlamaContext*)> context_;
  std::unique_ptr<LlamaBatch, void (*)(LlamaBatch*)> batch_;
  LlamaMemory* memory_;
  BatchLimits limits_;
  size_t max_prompt_tokens_;
  bool rewinds_;

  std::mutex turn_;
  std::atomic<std::thread::id> running_on_{};
  std::atomic<size_t> tokens_computed_{0};
  Tokens cached_;  // what the cache holds between batches, and between calls
};

}  // namespace thatsmine
