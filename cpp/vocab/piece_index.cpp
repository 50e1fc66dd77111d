#include "vocab/piece_index.h"

#include <algorithm>
#include <numeric>

namespace thatsmine {
namespace {

// Well-formed byte sequences as in table 3-7 of the Unicode Standard.
bool is_utf8(std::string_view text) {
  for (size_t i = 0; i < text.size();) {
    const unsigned char lead = text[i++];
    if (lead < 0x80) continue;
    if (lead < 0xC2 || lead > 0xF4) return false;
    unsigned char low = lead == 0xE0 ? 0xA0 : lead == 0xF0 ? 0x90 : 0x80;
    unsigned char high = lead == 0xED ? 0x9F : lead == 0xF4 ? 0x8F : 0xBF;
    for (int more = lead < 0xE0 ? 1 : lead < 0xF0 ? 2 : 3; more > 0; --more) {
      if (i == text.size()) return false;
      const unsigned char next = text[i++];
      if (next < low || next > high) return false;
      low = 0x80;
      high = 0xBF;
    }
  }
  return true;
}

// Servers show a part of a character as U+FFFD, so a token that contains it is as unreadable.
bool is_whole_characters(std::string_view text) {
  return is_utf8(text) && text.find("\xEF\xBF\xBD") == std::string_view::npos;
}

}  // namespace

PieceIndex::PieceIndex(std::vector<std::string> pieces)
    : pieces_(std::move(pieces)), sorted_(size()), lookalikes_(size()) {
  std::iota(sorted_.begin(), sorted_.end(), 0);
  std::stable_sort(sorted_.begin(), sorted_.end(),
                   [&](Token a, Token b) { return pieces_[a] < pieces_[b]; });
  Token lowest = kNone;
  for (Token id : sorted_) {
    if (lowest == kNone || pieces_[id] != pieces_[lowest]) lowest = id;
    lookalikes_[id] = lowest;
  }
}

Tokens PieceIndex::ids_showing(std::string_view text) const {
  const auto begin = std::partition_point(sorted_.begin(), sorted_.end(),
                                          [&](Token id) { return pieces_[id] < text; });
  const auto end =
      std::find_if(begin, sorted_.end(), [&](Token id) { return pieces_[id] != text; });
  return {begin, end};
}

Tokens PieceIndex::prefix_classes(bool whole_characters) const {
  // In sorted order, a token is followed directly by all that begin with it.
  Tokens classes(size(), kNone);
  Token root = kNone;
  for (Token id : sorted_) {
    const std::string_view piece = pieces_[id];
    if (piece.empty() || (whole_characters && !is_whole_characters(piece))) continue;
    if (root == kNone || piece.substr(0, pieces_[root].size()) != pieces_[root]) root = id;
    classes[id] = root;
  }
  return classes;
}

Tokens PieceIndex::atomic(bool whole_characters) const {
  std::vector<int32_t> members(size());
  for (Token root : prefix_classes(whole_characters)) {
    if (root != kNone) ++members[root];
  }
  Tokens alone;
  for (size_t id = 0; id < size(); ++id) {
    if (members[id] == 1) alone.push_back(id);
  }
  return alone;
}

}  // namespace thatsmine
