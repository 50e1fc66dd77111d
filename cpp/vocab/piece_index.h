#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "tokens.h"

namespace thatsmine {

// The bytes that each token displays as, sorted once so that every scan is a single pass.
class PieceIndex {
 public:
  static constexpr Token kNone = -1;

  explicit PieceIndex(std::vector<std::string> pieces);

  size_t size() const { return pieces_.size(); }

  // Every token that displays as exactly `text`, lowest id first.
  Tokens ids_showing(std::string_view text) const;

  // For each token, the lowest id that displays alike.
  const Tokens& lookalikes() const { return lookalikes_; }

  // For each token, the shortest token that its text begins with (the lowest id, if several).
  // Tokens of different classes are never prefixes of each other. kNone for tokens that display as
  // nothing and, with `whole_characters`, for those that are not valid UTF-8 or contain U+FFFD.
  Tokens prefix_classes(bool whole_characters) const;

  // The tokens that are alone in their prefix class, in order of id.
  Tokens atomic(bool whole_characters) const;

 private:
  std::vector<std::string> pieces_;
  Tokens sorted_;  // ids by piece, then by id
  Tokens lookalikes_;
};

}  // namespace thatsmine
