#include "engine/loaded_model.h"

#include <algorithm>

namespace thatsmine {
namespace {

// llama.cpp answers a buffer that is too small with minus the size that it needs.
template <typename Buffer, typename Write>
Buffer read_sized(size_t guess, Write write) {
  Buffer buffer(guess, 0);
  int32_t size = write(buffer.data(), buffer.size());
  if (size < 0) {
    buffer.resize(-size);
    size = write(buffer.data(), buffer.size());
  }
  buffer.resize(size);
  return buffer;
}

}  // namespace

LoadedModel::LoadedModel(const LlamaApi& api, LlamaModel* model)
    : api_(api), model_(model, api.model_free), vocab_(api.model_get_vocab(model)) {}

Tokens LoadedModel::tokenize(const std::string& text) const {
  Tokens tokens;
  try {
    tokens = read_sized<Tokens>(text.size() + 4, [&](Token* out, int32_t room) {
      return api_.tokenize(vocab_, text.data(), text.size(), out, room, /*add_special=*/true,
                           /*parse_special=*/true);
    });
  } catch (const std::exception&) {
    throw InputError("The model's tokenizer cannot encode a prompt; remove unusual characters.");
  }
  if (api_.vocab_get_add_bos(vocab_)) {
    const Token bos = api_.vocab_bos(vocab_);
    const auto rest = std::find_if(tokens.begin(), tokens.end(), [&](Token t) { return t != bos; });
    if (rest != tokens.begin()) tokens.erase(tokens.begin() + 1, rest);
  }
  return tokens;
}

std::string LoadedModel::piece(Token token, bool special) const {
  return read_sized<std::string>(15, [&](char* out, int32_t room) {
    return api_.token_to_piece(vocab_, token, out, room, /*lstrip=*/0, special);
  });
}

}  // namespace thatsmine
