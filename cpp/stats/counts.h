#pragma once

#include <cstdint>
#include <optional>
#include <unordered_map>
#include <vector>

namespace thatsmine {

// The paper's g: the sum of the log counts of columns `a`, less that of columns `b`.
// Both sides have the same length k, so that the number of draws cancels.
struct LogRatio {
  std::vector<int64_t> a;
  std::vector<int64_t> b;
};

// How often each column (a token) was drawn in each row (a prompt). Only non-zero cells are stored.
class Counts {
 public:
  struct Cell {
    int64_t row;
    int64_t column;
    int64_t count;
  };

  Counts(int64_t rows, int64_t columns);

  // One draw for each pair. If any pair is out of range, none is added.
  void add(const int64_t* rows, const int64_t* columns, size_t size);
  void merge(const Counts& other);

  int64_t count(int64_t row, int64_t column) const;
  int64_t total(int64_t row) const;
  // The non-zero cells, by row and then by column.
  std::vector<Cell> cells() const;

  // The estimators are empty if a count that they need is zero.
  std::optional<double> g(int64_t row, const LogRatio& ratio) const;
  // The delta-method covariance of two g's from the same multinomial draws. Of a g with itself,
  // this is Theorem 9 with the observed shares in place of the probabilities.
  std::optional<double> covariance(int64_t row, const LogRatio& first,
                                   const LogRatio& second) const;

 private:
  int64_t key(int64_t row, int64_t column) const;
  bool all_seen(int64_t row, const LogRatio& ratio) const;

  int64_t rows_;
  int64_t columns_;
  std::unordered_map<int64_t, int64_t> cells_;  // by key()
  std::unordered_map<int64_t, int64_t> totals_;
};

}  // namespace thatsmine
