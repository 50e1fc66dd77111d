#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "tokens.h"

namespace thatsmine {

// The bytes that each token displays as, sorted once so that every scan is a single pass.
class PieceIndex {
 public:
  static constexpr Token kNone = -1;

  explicit PieceIndex(const std::vector<std::string>& pieces);

  size_t size() const { return lookalikes_.size(); }

  // Every token that displays as exactly `wanted`, lowest id first.
  Tokens ids_showing(std::string_view wanted) const;

  // For each token, the lowest id that displays alike.
  const Tokens& lookalikes() const { return lookalikes_; }

  // For each token, the shortest token that its text begins with (the lowest id, if several).
  // Tokens of different classes are never prefixes of each other. kNone for tokens that display as
  // nothing and, with `whole_characters`, for those that are not valid UTF-8 or contain U+FFFD.
  Tokens prefix_classes(bool whole_characters) const;

  // The tokens that are alone in their prefix class, in order of id.
  Tokens atomic(bool whole_characters) const;

 private:
  struct Entry {
    size_t offset;
    uint32_t length;
    Token id;
  };

  std::string_view text(const Entry& entry) const {
    return {bytes_.data() + entry.offset, entry.length};
  }
  // Calls `visit(id, its class)` for each token that has a class, in sorted order.
  template <typename Visit>
  void visit_classes(bool whole_characters, Visit visit) const;

  std::vector<Entry> sorted_;  // by piece, then by id
  std::string bytes_;          // in the same order, so that a scan reads memory straight through
  Tokens lookalikes_;
};

}  // namespace thatsmine
