#include "vocab/piece_index.h"

#include <algorithm>
#include <tuple>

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

// The first bytes as a number that sorts as they do. Few comparisons need to look further.
uint64_t sort_key(std::string_view text) {
  uint64_t key = 0;
  for (size_t i = 0; i < sizeof key; ++i) {
    key = key << 8 | (i < text.size() ? static_cast<unsigned char>(text[i]) : 0);
  }
  return key;
}

bool begins_with(std::string_view text, std::string_view start) {
  return std::mismatch(start.begin(), start.end(), text.begin(), text.end()).first == start.end();
}

}  // namespace

PieceIndex::PieceIndex(const std::vector<std::string>& pieces) : lookalikes_(pieces.size()) {
  std::vector<std::pair<uint64_t, Token>> order(size());
  for (size_t id = 0; id < size(); ++id) order[id] = {sort_key(pieces[id]), id};
  std::sort(order.begin(), order.end(), [&](const auto& a, const auto& b) {
    if (a.first != b.first) return a.first < b.first;
    return std::tie(pieces[a.second], a.second) < std::tie(pieces[b.second], b.second);
  });

  sorted_.reserve(size());
  for (const auto& [key, id] : order) {
    const bool repeats = !sorted_.empty() && text(sorted_.back()) == pieces[id];
    lookalikes_[id] = repeats ? lookalikes_[sorted_.back().id] : id;
    sorted_.push_back({bytes_.size(), static_cast<uint32_t>(pieces[id].size()), id});
    bytes_ += pieces[id];
  }
}

Tokens PieceIndex::ids_showing(std::string_view wanted) const {
  Tokens ids;
  auto entry = std::partition_point(sorted_.begin(), sorted_.end(),
                                    [&](const Entry& other) { return text(other) < wanted; });
  for (; entry != sorted_.end() && text(*entry) == wanted; ++entry) ids.push_back(entry->id);
  return ids;
}

// In sorted order, a token is followed directly by all that begin with it.
template <typename Visit>
void PieceIndex::visit_classes(bool whole_characters, Visit visit) const {
  const Entry* root = nullptr;
  for (const Entry& entry : sorted_) {
    const std::string_view piece = text(entry);
    if (piece.empty() || (whole_characters && !is_whole_characters(piece))) continue;
    if (!root || !begins_with(piece, text(*root))) root = &entry;
    visit(entry.id, root->id);
  }
}

Tokens PieceIndex::prefix_classes(bool whole_characters) const {
  Tokens classes(size(), kNone);
  visit_classes(whole_characters, [&](Token id, Token root) { classes[id] = root; });
  return classes;
}

Tokens PieceIndex::atomic(bool whole_characters) const {
  Tokens alone;
  visit_classes(whole_characters, [&](Token id, Token root) {
    if (id == root) {
      alone.push_back(id);
    } else if (!alone.empty() && alone.back() == root) {
      alone.pop_back();
    }
  });
  std::sort(alone.begin(), alone.end());
  return alone;
}

}  // namespace thatsmine
