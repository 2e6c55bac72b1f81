// CSVIter.
#include <cstring>

#include "data/catalog.h"
#include "data/text_files.h"

namespace sennit {
namespace {

struct CsvSettings : BatchSettings {
  std::string data_csv, label_csv;
  Shape data_shape, label_shape;

  void Declare(Schema& s) {
    s.Required("data_csv", data_csv,
               "A file with the numbers of one sample on each line, or a folder of such files.");
    s.Required("data_shape", data_shape, "The shape of a sample.").AtLeast(1);
    s.Optional("label_csv", label_csv, kNoFile, "The same for the labels, which otherwise are 0.");
    s.Optional("label_shape", label_shape, "(1,)", "The shape of a label.").AtLeast(1);
    DeclareBatches(s);
  }
};

template <class T>
std::optional<T> Parsed(std::string_view field) {
  if constexpr (std::is_integral_v<T>) {
    return NumberInField<T>(field);
  } else {
    const auto number = NumberInField<double>(field);
    return number && Fits<T>(*number) ? std::optional(Convert<T>(*number)) : std::nullopt;
  }
}

void ParseRow(std::string_view line, const ArraySpec& spec, std::byte* target) {
  const auto fields = SplitFields(line, ',');
  WithType(spec.dtype, [&]<class T>(T /*zero*/) {
    for (size_t i = 0; i < fields.size(); ++i) {
      const auto value = Parsed<T>(fields[i]);
      if (!value) {
        Fail(
            "field {}, '{}', is no {}. The file must have commas between numbers, and no header "
            "row or other separator",
            i + 1, Excerpt(fields[i]), spec.dtype);
      }
      if (std::cmp_less(i, spec.size())) reinterpret_cast<T*>(target)[i] = *value;
    }
  });
  Require(std::ssize(fields) == spec.size(), "it has {} numbers, and the shape needs {}",
          fields.size(), spec.size());
}

class CsvDataset final : public Dataset {
 public:
  explicit CsvDataset(const CsvSettings& s) : samples_(s.data_csv) {
    name = fmt::format("'{}'", Printable(s.data_csv));
    data = {s.dtype.value_or(DType::kFloat32), s.data_shape};
    label = {data.dtype, LabelShape(s.label_shape)};
    if (s.label_csv != kNoFile) labels_.emplace(s.label_csv);
    mismatch_ =
        fmt::format("{} and '{}' have different numbers of rows", name, Printable(s.label_csv));
  }

  std::unique_ptr<Cursor> Start(uint64_t /*pass*/) const override {
    return std::make_unique<RowCursor>(*this);
  }

  uint64_t Load(const Item& item, std::byte* sample, std::byte* target) const override {
    samples_.AboutLine(item.text_position, [&] { ParseRow(item.text, data, sample); });
    if (labels_) {
      labels_->AboutLine(item.label_position, [&] { ParseRow(item.label_text, label, target); });
    } else {
      std::memset(target, 0, label.bytes());
    }
    return item.position;
  }

 private:
  class RowCursor final : public Cursor {
   public:
    explicit RowCursor(const CsvDataset& dataset) : dataset_(dataset), samples_(dataset.samples_) {
      if (dataset.labels_) labels_.emplace(*dataset.labels_);
    }

    bool Next(Item& item) override {
      const bool found = samples_.Next(item.text, item.text_position);
      Require(!labels_ || labels_->Next(item.label_text, item.label_position) == found, "{}",
              dataset_.mismatch_);
      item.position = row_++;
      return found;
    }

   private:
    const CsvDataset& dataset_;
    TextFiles::Lines samples_;
    std::optional<TextFiles::Lines> labels_;
    uint64_t row_ = 0;
  };

  TextFiles samples_;
  std::optional<TextFiles> labels_;
  std::string mismatch_;
};

}  // namespace

IteratorKind CsvKind() {
  return KindOf<CsvSettings>("CSVIter", "Batches of the rows of a CSV file.", [](CsvSettings& s) {
    return DataIterator(std::make_shared<CsvDataset>(s), s.ToBatching(1));
  });
}

}  // namespace sennit
