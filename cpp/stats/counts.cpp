#include "stats/counts.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <string>

#include "input_error.h"

namespace thatsmine {
namespace {

constexpr int64_t kMaxSide = std::numeric_limits<int32_t>::max();  // so that a key fits in 64 bits

void check_index(const char* what, int64_t index, int64_t size) {
  if (index < 0 || index >= size) {
    throw InputError(std::string(what) + " " + std::to_string(index) +
                     " is outside the table of counts; keep it below " + std::to_string(size) +
                     " and not negative.");
  }
}

int64_t value_or_zero(const std::unordered_map<int64_t, int64_t>& map, int64_t key) {
  const auto found = map.find(key);
  return found == map.end() ? 0 : found->second;
}

// How many times the log count of `column` enters g, with its sign.
double weight(const LogRatio& ratio, int64_t column) {
  return std::count(ratio.a.begin(), ratio.a.end(), column) -
         std::count(ratio.b.begin(), ratio.b.end(), column);
}

}  // namespace

Counts::Counts(int64_t rows, int64_t columns) : rows_(rows), columns_(columns) {
  if (std::min(rows, columns) < 0 || std::max(rows, columns) > kMaxSide) {
    throw InputError("A table of counts needs 0 to " + std::to_string(kMaxSide) +
                     " rows and columns.");
  }
}

int64_t Counts::key(int64_t row, int64_t column) const {
  check_index("Row", row, rows_);
  check_index("Column", column, columns_);
  return row * columns_ + column;
}

void Counts::add(const int64_t* rows, const int64_t* columns, size_t size) {
  std::vector<int64_t> keys(size);
  for (size_t i = 0; i < size; ++i) keys[i] = key(rows[i], columns[i]);
  int64_t* total = nullptr;  // draws come row by row, so it is seldom looked up
  for (size_t i = 0; i < size; ++i) {
    if (!total || rows[i] != rows[i - 1]) total = &totals_[rows[i]];
    ++*total;
    ++cells_[keys[i]];
  }
}

void Counts::merge(const Counts& other) {
  if (other.rows_ != rows_ || other.columns_ != columns_) {
    throw InputError("These tables of counts differ in shape; merge only tables of one shape.");
  }
  for (const auto& [cell, count] : other.cells_) cells_[cell] += count;
  for (const auto& [row, count] : other.totals_) totals_[row] += count;
}

int64_t Counts::count(int64_t row, int64_t column) const {
  return value_or_zero(cells_, key(row, column));
}

int64_t Counts::total(int64_t row) const {
  check_index("Row", row, rows_);
  return value_or_zero(totals_, row);
}

std::vector<Counts::Cell> Counts::cells() const {
  std::vector<std::pair<int64_t, int64_t>> sorted(cells_.begin(), cells_.end());
  std::sort(sorted.begin(), sorted.end());
  std::vector<Cell> result;
  result.reserve(sorted.size());
  for (const auto& [cell, count] : sorted) {
    result.push_back({cell / columns_, cell % columns_, count});
  }
  return result;
}

bool Counts::all_seen(int64_t row, const LogRatio& ratio) const {
  if (ratio.a.empty() || ratio.a.size() != ratio.b.size()) {
    throw InputError("A log ratio needs as many tokens a as tokens b, and at least one of each.");
  }
  int64_t least = std::numeric_limits<int64_t>::max();
  for (size_t i = 0; i < ratio.a.size(); ++i) {
    least = std::min({least, count(row, ratio.a[i]), count(row, ratio.b[i])});
  }
  return least > 0;
}

std::optional<double> Counts::g(int64_t row, const LogRatio& ratio) const {
  if (!all_seen(row, ratio)) return std::nullopt;
  double sum = 0;
  for (size_t i = 0; i < ratio.a.size(); ++i) {
    sum += std::log(static_cast<double>(count(row, ratio.a[i])) / count(row, ratio.b[i]));
  }
  return sum;
}

// Log counts have covariance diag(1/n) - 1/N. The weights of a g sum to zero, which removes 1/N.
std::optional<double> Counts::covariance(int64_t row, const LogRatio& first,
                                         const LogRatio& second) const {
  if (!all_seen(row, first) || !all_seen(row, second)) return std::nullopt;
  double sum = 0;
  for (int64_t column : first.a) sum += weight(second, column) / count(row, column);
  for (int64_t column : first.b) sum -= weight(second, column) / count(row, column);
  return sum;
}

}  // namespace thatsmine
