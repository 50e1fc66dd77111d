#pragma once

#include <cstddef>
#include <vector>

namespace thatsmine {

// What a unit of capital grows to when a fixed share of it is staked on each score in turn, for
// several stakes at once. If no score has a positive conditional mean, each is an e-value.
class Wealth {
 public:
  // Each stake lies in [0, 1).
  explicit Wealth(std::vector<double> stakes);

  // Each score is finite and at least -1. If any is not, none is added.
  void add(const double* scores, size_t size);
  void merge(const Wealth& other);

  const std::vector<double>& log_growth() const { return log_growth_; }

 private:
  std::vector<double> stakes_;
  std::vector<double> log_growth_;
};

}  // namespace thatsmine
