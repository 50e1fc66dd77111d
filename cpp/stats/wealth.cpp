#include "stats/wealth.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "input_error.h"

namespace thatsmine {

Wealth::Wealth(std::vector<double> stakes)
    : stakes_(std::move(stakes)), log_growth_(stakes_.size()) {
  if (!std::all_of(stakes_.begin(), stakes_.end(), [](double s) { return s >= 0 && s < 1; })) {
    throw InputError("Every stake must be at least 0 and below 1.");
  }
}

void Wealth::add(const double* scores, size_t size) {
  if (!std::all_of(scores, scores + size, [](double s) { return s >= -1 && std::isfinite(s); })) {
    throw InputError("Every score must be finite and at least -1.");
  }
  for (size_t bet = 0; bet < stakes_.size(); ++bet) {
    // A running product, folded into the logarithm only before it could leave a double's range.
    double product = 1;
    for (size_t i = 0; i < size; ++i) {
      const double factor = 1 + stakes_[bet] * scores[i];
      if (product > 1e100 || product < 1e-100 || factor > 1e100) {
        log_growth_[bet] += std::log(product) + std::log(factor);
        product = 1;
      } else {
        product *= factor;
      }
    }
    log_growth_[bet] += std::log(product);
  }
}

void Wealth::merge(const Wealth& other) {
  if (other.stakes_ != stakes_) throw InputError("Only wealth on the same stakes can be merged.");
  for (size_t bet = 0; bet < stakes_.size(); ++bet) log_growth_[bet] += other.log_growth_[bet];
}

}  // namespace thatsmine
