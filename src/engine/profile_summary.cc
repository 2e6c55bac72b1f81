#include "engine/profile_summary.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <span>

namespace sennit::profiler {
namespace {

struct Heading {
  Summary::Column column;
  std::string_view key;
  std::string_view title;
};

constexpr std::array<Heading, 4> kTimeHeadings = {{
    {Summary::Column::kTotal, "Total", "Time (ms)"},
    {Summary::Column::kMin, "Min", "Min Time (ms)"},
    {Summary::Column::kMax, "Max", "Max Time (ms)"},
    {Summary::Column::kAverage, "Avg", "Avg Time (ms)"},
}};
constexpr std::array<Heading, 3> kMemoryHeadings = {{
    {Summary::Column::kMin, "Min", "Min Use  (kB)"},
    {Summary::Column::kMax, "Max", "Max Use  (kB)"},
    {Summary::Column::kAverage, "Avg", "Avg Use  (kB)"},
}};

}  // namespace

double Summary::Row::operator[](Column column) const {
  if (column == Column::kCount) return static_cast<double>(count);
  if (column == Column::kAverage) return sum / static_cast<double>(count);
  return column == Column::kTotal ? total : column == Column::kMin ? min : max;
}

void Summary::Add(const Event& event, int64_t amount) {
  if (event.kind == Event::Kind::kMarker) return;
  Categories& categories = event.kind == Event::Kind::kMemory ? memory_ : times_;
  const auto is_known = [&] {
    const auto rows = categories.find(event.category);
    return rows != categories.end() && rows->second.contains(event.name);
  };
  Row& row = num_rows_ < kMaxRows || is_known() ? categories[event.category][event.name]
                                                : categories["others"]["others"];
  const bool is_time = event.kind == Event::Kind::kCall || event.kind == Event::Kind::kSpan;
  const double value = static_cast<double>(amount) / (is_time ? 1e6 : 1e3);
  if (row.count++ == 0) {
    ++num_rows_;
    row.min = row.max = value;
  }
  row.sum += value;
  row.total = is_time ? row.sum : value;
  row.min = std::min(row.min, value);
  row.max = std::max(row.max, value);
}

std::vector<const Summary::Rows::value_type*> Summary::Sorted(const Rows& rows, Order order) {
  std::vector<const Rows::value_type*> sorted;
  for (const auto& row : rows) sorted.push_back(&row);
  std::ranges::stable_sort(sorted, {}, [&](const Rows::value_type* row) {
    return (order.ascending ? 1 : -1) * row->second[order.column];
  });
  return sorted;
}

std::string Summary::Table(Order order) const {
  std::string text = "\nProfile Statistics:\n";
  const auto add = [&](const Categories& categories, std::span<const Heading> headings) {
    for (const auto& [category, rows] : categories) {
      size_t width = 25;
      for (const auto& [name, row] : rows) width = std::max(width, name.size());
      std::string titles = fmt::format("{:{}}{:>16}", "Name", width, "Total Count");
      std::string rules = fmt::format("{:{}}{:>16}", "----", width, "-----------");
      for (const Heading& heading : headings) {
        titles += fmt::format(" {:>16}", heading.title);
        rules += fmt::format(" {:>16}", std::string(heading.title.size(), '-'));
      }
      text += fmt::format("{}\n=================\n{}\n{}\n", category, titles, rules);
      for (const auto* row : Sorted(rows, order)) {
        text += fmt::format("{:{}}{:16}", row->first, width, row->second.count);
        for (const Heading& heading : headings)
          text += fmt::format(" {:16.4f}", row->second[heading.column]);
        text += '\n';
      }
      text += '\n';
    }
  };
  add(memory_, kMemoryHeadings);
  add(times_, kTimeHeadings);
  return text;
}

std::string Summary::Json(Order order) const {
  const auto describe = [&](const Categories& categories, std::span<const Heading> headings) {
    std::vector<std::string> parts;
    for (const auto& [category, rows] : categories) {
      std::vector<std::string> lines;
      for (const auto* row : Sorted(rows, order)) {
        std::string fields = fmt::format(R"("Count": {})", row->second.count);
        for (const Heading& heading : headings)
          fields += fmt::format(R"(, "{}": {:.6f})", heading.key, row->second[heading.column]);
        lines.push_back(fmt::format("\n      {}: {{{}}}", JsonString(row->first), fields));
      }
      parts.push_back(
          fmt::format("\n    {}: {{{}\n    }}", JsonString(category), fmt::join(lines, ",")));
    }
    return fmt::format("{{{}\n  }}", fmt::join(parts, ","));
  };
  return fmt::format("{{\n  \"Time\": {},\n  \"Memory\": {},\n  \"Unit\": {}\n}}\n",
                     describe(times_, kTimeHeadings), describe(memory_, kMemoryHeadings),
                     R"({"Time": "ms", "Memory": "kB"})");
}

}  // namespace sennit::profiler
