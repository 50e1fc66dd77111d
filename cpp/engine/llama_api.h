// The part of llama.cpp's C API that the core calls. Nothing is linked: the functions come by
// address from the library that llama-cpp-python loaded. All take only pointers and scalars, so
// no struct layout has to agree.
#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "tokens.h"

namespace thatsmine {

struct LlamaModel;
struct LlamaVocab;
struct LlamaContext;
struct LlamaMemory;
struct LlamaBatch;

struct LlamaApi {
  using Resolver = std::function<uintptr_t(const std::string& symbol)>;
  explicit LlamaApi(const Resolver& address_of);

  static constexpr int kProcessDecode = 1;  // LLAMA_PROCESS_TYPE_DECODE

  void (*model_free)(LlamaModel*);
  const LlamaVocab* (*model_get_vocab)(const LlamaModel*);
  int32_t (*vocab_n_tokens)(const LlamaVocab*);
  Token (*vocab_bos)(const LlamaVocab*);
  bool (*vocab_get_add_bos)(const LlamaVocab*);
  int32_t (*tokenize)(const LlamaVocab*, const char* text, int32_t length, Token* out, int32_t room,
                      bool add_special, bool parse_special);
  int32_t (*token_to_piece)(const LlamaVocab*, Token, char* out, int32_t room, int32_t lstrip,
                            bool special);

  void (*free)(LlamaContext*);
  uint32_t (*n_ubatch)(const LlamaContext*);
  uint32_t (*n_seq_max)(const LlamaContext*);
  int32_t (*process)(LlamaContext*, int type, LlamaBatch*);
  float* (*get_logits_ith)(LlamaContext*, int32_t index);

  LlamaMemory* (*get_memory)(const LlamaContext*);
  void (*memory_clear)(LlamaMemory*, bool data);
  bool (*memory_seq_rm)(LlamaMemory*, int32_t sequence, int32_t begin, int32_t end);
  void (*memory_seq_cp)(LlamaMemory*, int32_t from, int32_t to, int32_t begin, int32_t end);

  LlamaBatch* (*batch_ext_init)(LlamaContext*);
  void (*batch_ext_free)(LlamaBatch*);
  void (*batch_ext_clear)(LlamaBatch*);
  int32_t (*batch_ext_add_token)(LlamaBatch*, int32_t sequence, Token);
  bool (*batch_ext_add_seq)(LlamaBatch*, int32_t index, int32_t sequence);
  bool (*batch_ext_set_pos)(LlamaBatch*, int32_t index, const int32_t* position);
  bool (*batch_ext_set_output_logits)(LlamaBatch*, int32_t index, bool wanted);
};

// For the whole process: silences llama.cpp's log, and turns its failed assertions, which damaged
// files can trigger, into exceptions that its loaders catch and log like any other error.
void capture_llama_log(const LlamaApi::Resolver& address_of);

// The first error that llama.cpp logged on this thread since the last call, or "". The lines that
// follow it only repeat that something failed.
std::string take_llama_error();

// The beginning of what else it logged on this thread since the last call. Some of its choices,
// such as whether flash attention is used, appear nowhere else.
std::string take_llama_log();

}  // namespace thatsmine
