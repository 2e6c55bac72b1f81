// LibSVMIter.
#include <algorithm>

#include "array/sparse.h"
#include "data/catalog.h"
#include "data/text_files.h"

namespace sennit {
namespace {

struct LibSvmSettings : BatchSettings, ShardSettings {
  std::string data_libsvm, label_libsvm;
  Shape data_shape, label_shape;

  void Declare(Schema& s) {
    s.Required("data_libsvm", data_libsvm,
               "A file with a label and `index:value` pairs on each line, or a folder of such "
               "files. Indices count from 0.");
    s.Required("data_shape", data_shape, "The number of features.").AtLeast(1);
    s.Optional("label_libsvm", label_libsvm, kNoFile,
               "The same for the labels, which then are its pairs, in a csr array.");
    s.Optional("label_shape", label_shape, "(1,)", "The length of such a label.").AtLeast(1);
    DeclareShards(s);
    DeclareBatches(s);
  }
};

constexpr std::string_view kBlanks = " \t";

// Removes the first word from the text. It is empty at the end, or at a comment.
std::string_view TakeWord(std::string_view& text) {
  const auto is_blank = [](char c) { return c == ' ' || c == '\t'; };
  const auto begin = std::ranges::find_if_not(text, is_blank);
  const auto end = std::find_if(begin, text.end(), [&](char c) { return is_blank(c) || c == '#'; });
  text = {end, text.end()};
  return {begin, end};
}

// A weight may follow it, after a colon. As in MXNet, that is not used.
double LabelIn(std::string_view word) {
  const size_t colon = word.find(':');
  const std::optional<double> label = NumberInField<double>(word.substr(0, colon));
  if (!label || (colon != std::string_view::npos && !NumberInField<double>(word.substr(colon + 1))))
    Fail("it must start with one number, its label, not '{}'", Excerpt(word));
  return *label;
}

void RequireFits(double number, DType dtype) {
  WithType(dtype,
           [&]<class T>(T /*zero*/) { Require(Fits<T>(number), "{} is no {}", number, dtype); });
}

// Returns the label.
double ParseLine(std::string_view line, int64_t width, DType dtype, SparseRow& row) {
  const double label = LabelIn(TakeWord(line));
  row.clear();
  for (std::string_view word = TakeWord(line); !word.empty(); word = TakeWord(line)) {
    if (row.empty() && word.starts_with("qid:")) continue;
    const size_t colon = std::min(word.find(':'), word.size());
    const auto index = NumberInField<int64_t>(word.substr(0, colon));
    const auto value = NumberInField<double>(word.substr(std::min(colon + 1, word.size())));
    if (!index || !value) Fail("'{}' is not of the form index:value", Excerpt(word));
    Require(*index >= 0 && *index < width,
            "the index {} is outside the shape ({},), in which indices count from 0", *index,
            width);
    RequireFits(*value, dtype);
    row.emplace_back(*index, *value);
  }
  const auto index_of = &SparseRow::value_type::first;
  if (!std::ranges::is_sorted(row, {}, index_of)) std::ranges::sort(row, {}, index_of);
  if (const auto twin = std::ranges::adjacent_find(row, {}, index_of); twin != row.end())
    Fail("the index {} occurs twice", twin->first);
  return label;
}

// The rows after the items stay empty.
NDArray Matrix(std::span<const Item> items, SparseRow Item::* row, const Shape& shape,
               DType dtype) {
  std::vector<int64_t> offsets{0};
  for (const Item& item : items) offsets.push_back(offsets.back() + std::ssize(item.*row));
  offsets.resize(shape[0] + 1, offsets.back());
  // No task can hold arrays that were made just now.
  const NDArray values({offsets.back()}, dtype, Context{});
  const NDArray columns({offsets.back()}, DType::kInt64, Context{});
  WithType(dtype, [&]<class T>(T /*zero*/) {
    auto* value = reinterpret_cast<T*>(values.data());
    auto* column = reinterpret_cast<int64_t*>(columns.data());
    for (const Item& item : items) {
      for (const auto& [index, number] : item.*row) {
        *column++ = index;
        *value++ = Convert<T>(number);
      }
    }
  });
  return SparseArray(Storage::kCsr, shape, {values, columns, IndexArray(offsets, {})});
}

class LibSvmDataset final : public Dataset {
 public:
  explicit LibSvmDataset(LibSvmSettings settings)
      : s_(std::move(settings)), samples_(s_.data_libsvm) {
    s_.CheckShards();
    Require(s_.data_shape.size() == 1 && s_.label_shape.size() == 1,
            "data_shape and label_shape must have one size each, not {} and {}", s_.data_shape,
            s_.label_shape);
    if (s_.label_libsvm != kNoFile) labels_.emplace(s_.label_libsvm);
    Require(labels_ || s_.label_shape[0] == 1, "the label_shape {} needs label_libsvm",
            s_.label_shape);
    name = fmt::format("'{}'", Printable(s_.data_libsvm));
    data = {s_.dtype.value_or(DType::kFloat32), {0}};
    label = {data.dtype, {}};
  }

  std::unique_ptr<Cursor> Start(uint64_t /*pass*/) const override {
    return std::make_unique<RowCursor>(*this);
  }

  uint64_t Load(const Item& item, std::byte* /*sample*/, std::byte* target) const override {
    WithType(label.dtype,
             [&]<class T>(T /*zero*/) { *reinterpret_cast<T*>(target) = Convert<T>(item.label); });
    return item.position;
  }

  void AddSparseArrays(std::span<const Item> items, NDArray& samples,
                       NDArray& labels) const override {
    samples = Matrix(items, &Item::row, {s_.batch_size, s_.data_shape[0]}, data.dtype);
    if (labels_)
      labels = Matrix(items, &Item::label_row, {s_.batch_size, s_.label_shape[0]}, data.dtype);
  }

 private:
  class RowCursor final : public Cursor {
   public:
    explicit RowCursor(const LibSvmDataset& dataset) : of_(dataset), samples_(dataset.samples_) {
      if (dataset.labels_) labels_.emplace(*dataset.labels_);
    }

    bool Next(Item& item) override {
      const LibSvmSettings& s = of_.s_;
      do {
        const bool found = NextSample(samples_, text_, item.text_position);
        if (labels_ && NextSample(*labels_, label_text_, item.label_position) != found) {
          Fail("{} and '{}' have different numbers of rows", of_.name, Printable(s.label_libsvm));
        }
        if (!found) return false;
        item.position = row_++;
      } while (std::cmp_not_equal(item.position % s.num_parts, s.part_index));
      of_.samples_.AboutLine(item.text_position, [&] {
        item.label = ParseLine(text_, s.data_shape[0], of_.data.dtype, item.row);
        if (!labels_) RequireFits(item.label, of_.data.dtype);
      });
      if (of_.labels_) {
        of_.labels_->AboutLine(item.label_position, [&] {
          ParseLine(label_text_, s.label_shape[0], of_.data.dtype, item.label_row);
        });
      }
      return true;
    }

   private:
    static bool NextSample(TextFiles::Lines& lines, std::string& text, uint64_t& position) {
      while (lines.Next(text, position)) {
        if (text[text.find_first_not_of(kBlanks)] != '#') return true;
      }
      return false;
    }

    const LibSvmDataset& of_;
    TextFiles::Lines samples_;
    std::optional<TextFiles::Lines> labels_;
    std::string text_, label_text_;
    uint64_t row_ = 0;
  };

  LibSvmSettings s_;
  TextFiles samples_;
  std::optional<TextFiles> labels_;
};

}  // namespace

IteratorKind LibSvmKind() {
  return KindOf<LibSvmSettings>(
      "LibSVMIter", "Batches of the rows of a LibSVM file, as csr arrays.", [](LibSvmSettings& s) {
        return DataIterator(std::make_shared<LibSvmDataset>(s), s.ToBatching(1));
      });
}

}  // namespace sennit
