#include "engine/llama_api.h"

#include <stdexcept>
#include <utility>

namespace thatsmine {
namespace {

constexpr int kLogInfo = 2, kLogError = 4;  // of ggml_log_level
constexpr size_t kLongestLog = 1 << 16;

thread_local std::string first_error, notices;

void keep(int level, const char* text, void*) {
  if (level == kLogError && first_error.empty()) first_error = text;
  if (level >= kLogInfo && level < kLogError && notices.size() < kLongestLog) notices += text;
}

void throw_instead_of_aborting(const char* message) { throw std::runtime_error(message); }

}  // namespace

LlamaApi::LlamaApi(const Resolver& address_of) {
#define RESOLVE(name) name = reinterpret_cast<decltype(name)>(address_of("llama_" #name))
  RESOLVE(model_free);
  RESOLVE(model_get_vocab);
  RESOLVE(vocab_n_tokens);
  RESOLVE(vocab_bos);
  RESOLVE(vocab_get_add_bos);
  RESOLVE(tokenize);
  RESOLVE(token_to_piece);
  RESOLVE(free);
  RESOLVE(n_ubatch);
  RESOLVE(n_seq_max);
  RESOLVE(process);
  RESOLVE(get_logits_ith);
  RESOLVE(get_memory);
  RESOLVE(memory_clear);
  RESOLVE(memory_seq_rm);
  RESOLVE(memory_seq_cp);
  RESOLVE(batch_ext_init);
  RESOLVE(batch_ext_free);
  RESOLVE(batch_ext_clear);
  RESOLVE(batch_ext_add_token);
  RESOLVE(batch_ext_add_seq);
  RESOLVE(batch_ext_set_pos);
  RESOLVE(batch_ext_set_output_logits);
#undef RESOLVE
}

void capture_llama_log(const LlamaApi::Resolver& address_of) {
  using OnLog = void (*)(int, const char*, void*);
  using OnAbort = void (*)(const char*);
  reinterpret_cast<void (*)(OnLog, void*)>(address_of("llama_log_set"))(keep, nullptr);
  reinterpret_cast<OnAbort (*)(OnAbort)>(address_of("ggml_set_abort_callback"))(
      throw_instead_of_aborting);
}

std::string take_llama_error() { return std::exchange(first_error, {}); }

std::string take_llama_log() { return std::exchange(notices, {}); }

}  // namespace thatsmine
