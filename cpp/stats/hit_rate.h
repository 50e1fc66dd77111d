#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace thatsmine {

// How often independent prompts hit their aims, as a histogram, so order and merging lose nothing.
// A prompt counts once, by the share of its replies that hit, however many replies it has.
class HitRate {
 public:
  static constexpr int64_t kMostReplies = 4;

  // Each prompt has 1 to `kMostReplies` replies. If any is out of range, none is added.
  void add(const int64_t* hits, const int64_t* replies, size_t size);
  void merge(const HitRate& other);

  int64_t prompts() const;
  double mean() const;  // 0 with no prompts

  // The logarithm of an e-process against a true rate of at most `rate`, or else of at least it:
  // the capital of bettors who each stake a fixed share on every prompt, one of them nothing.
  double log_evidence(double rate, bool above) const;

 private:
  // By replies, then by hits.
  std::array<std::array<int64_t, kMostReplies + 1>, kMostReplies + 1> counts_{};
};

}  // namespace thatsmine
