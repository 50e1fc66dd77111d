#include "vocab/echoes.h"

#include <algorithm>
#include <unordered_map>

namespace thatsmine {
namespace {

// The lookalike classes whose text `word` begins with.
Tokens beginnings(const PieceIndex& index, std::string_view word) {
  Tokens classes;
  for (size_t length = 1; length <= word.size(); ++length) {
    const Tokens ids = index.ids_showing(word.substr(0, length));
    if (!ids.empty()) classes.push_back(ids.front());
  }
  return classes;
}

}  // namespace

void mark_echoes(const PieceIndex& index, const std::vector<std::string>& words,
                 const std::vector<Tokens>& prompt_tokens, const Tokens& columns, bool* mask) {
  if (words.size() != prompt_tokens.size()) {
    throw InputError("Prompts and token lists differ in number; give one list for each prompt.");
  }
  check_ids(columns, index.size());

  std::unordered_map<std::string_view, Tokens> known_words;  // prompts share most of their words
  // The last row in which each token or class was seen, so that nothing is cleared between rows.
  std::vector<size_t> token_seen(index.size(), words.size());
  std::vector<size_t> class_seen(index.size(), words.size());
  const Tokens& class_of = index.lookalikes();

  for (size_t row = 0; row < words.size(); ++row) {
    check_ids(prompt_tokens[row], index.size());
    for (Token id : prompt_tokens[row]) token_seen[id] = row;

    const std::string_view text = words[row];
    for (size_t begin = 0, end; begin < text.size(); begin = end + 1) {
      end = std::min(text.find(' ', begin), text.size());
      const auto [word, is_new] = known_words.try_emplace(text.substr(begin, end - begin));
      if (is_new) word->second = beginnings(index, word->first);
      for (Token id : word->second) class_seen[id] = row;
    }
    for (Token id : columns) *mask++ = token_seen[id] == row || class_seen[class_of[id]] == row;
  }
}

}  // namespace thatsmine
