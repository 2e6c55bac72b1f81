// The profiler's totals for each name, in MXNet's table and JSON.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "engine/profile_event.h"

namespace sennit::profiler {

// Not thread-safe.
class Summary {
 public:
  enum class Column : uint8_t { kTotal, kAverage, kMin, kMax, kCount };
  struct Order {
    Column column = Column::kTotal;
    bool ascending = false;
  };

  // Names beyond this many share a row.
  static constexpr size_t kMaxRows = size_t{1} << 16;

  // Counts `amount` in the row of the event.
  void Add(const Event& event, int64_t amount);

  std::string Table(Order order) const;
  std::string Json(Order order) const;

 private:
  struct Row {
    int64_t count = 0;
    double sum = 0;
    double total = 0;  // The sum of times, or the last of other values.
    double min = 0;
    double max = 0;

    // Times are in milliseconds and other values in thousands.
    double operator[](Column column) const;
  };
  using Rows = std::map<std::string, Row>;
  using Categories = std::map<std::string, Rows>;

  static std::vector<const Rows::value_type*> Sorted(const Rows& rows, Order order);

  Categories times_;
  Categories memory_;
  size_t num_rows_ = 0;
};

}  // namespace sennit::profiler
