#include "stats/hit_rate.h"

#include <algorithm>
#include <cmath>

#include "input_error.h"

namespace thatsmine {
namespace {

// Shares of the capital that the worst outcome would lose. Any would be valid.
constexpr std::array kStakes = {0.0, 0.12, 0.3, 0.55, 0.85};
constexpr double kLeastRate = 1e-6;  // a laxer bound is still valid, and keeps the odds finite

}  // namespace

void HitRate::add(const int64_t* hits, const int64_t* replies, size_t size) {
  for (size_t i = 0; i < size; ++i) {
    if (replies[i] < 1 || replies[i] > kMostReplies || hits[i] < 0 || hits[i] > replies[i]) {
      throw InputError("A prompt must have 1 to 4 replies, and no more hits than replies.");
    }
  }
  for (size_t i = 0; i < size; ++i) ++counts_[replies[i]][hits[i]];
}

void HitRate::merge(const HitRate& other) {
  for (int64_t replies = 1; replies <= kMostReplies; ++replies) {
    for (int64_t hits = 0; hits <= replies; ++hits) {
      counts_[replies][hits] += other.counts_[replies][hits];
    }
  }
}

int64_t HitRate::prompts() const {
  int64_t total = 0;
  for (const auto& by_hits : counts_) {
    for (int64_t count : by_hits) total += count;
  }
  return total;
}

double HitRate::mean() const {
  double total = 0;
  for (int64_t replies = 1; replies <= kMostReplies; ++replies) {
    for (int64_t hits = 1; hits <= replies; ++hits) {
      total += static_cast<double>(counts_[replies][hits] * hits) / replies;
    }
  }
  return total / std::max<int64_t>(prompts(), 1);
}

double HitRate::log_evidence(double rate, bool above) const {
  if (!(rate >= 0 && rate <= 1)) throw InputError("A rate must be from 0 to 1.");
  const double fair = std::max(above ? rate : 1 - rate, kLeastRate);
  std::array<double, kStakes.size()> log_capital{};
  for (int64_t replies = 1; replies <= kMostReplies; ++replies) {
    for (int64_t hits = 0; hits <= replies; ++hits) {
      if (!counts_[replies][hits]) continue;
      const double won = static_cast<double>(above ? hits : replies - hits) / replies;
      for (size_t bettor = 0; bettor < kStakes.size(); ++bettor) {
        log_capital[bettor] +=
            counts_[replies][hits] * std::log1p(kStakes[bettor] * (won / fair - 1));
      }
    }
  }
  const double most = *std::max_element(log_capital.begin(), log_capital.end());
  double total = 0;
  for (double own : log_capital) total += std::exp(own - most);
  return most + std::log(total / kStakes.size());
}

}  // namespace thatsmine
