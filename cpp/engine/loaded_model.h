#pragma once

#include <memory>
#include <string>

#include "engine/llama_api.h"

namespace thatsmine {

// Owns a llama_model, with or without its weights, and reads its vocabulary. Thread-safe.
class LoadedModel {
 public:
  LoadedModel(const LlamaApi& api, LlamaModel* model);

  const LlamaApi& api() const { return api_; }
  size_t vocabulary_size() const { return api_.vocab_n_tokens(vocab_); }

  // The tokens that a server feeds the model for this text, with BOS never doubled.
  Tokens tokenize(const std::string& text) const;

  // What a token displays as. Control tokens display as nothing, unless `special`.
  std::string piece(Token token, bool special) const;

 private:
  LlamaApi api_;
  std::unique_ptr<LlamaModel, void (*)(LlamaModel*)> model_;
  const LlamaVocab* vocab_;
};

}  // namespace thatsmine
