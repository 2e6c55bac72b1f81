// Operator settings: their declaration, and their parsing from the strings of MXNet's API.
#pragma once

#include <deque>
#include <limits>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "base/shape.h"
#include "prim/map.h"

namespace sennit {

using Attributes = std::map<std::string, std::string, std::less<>>;

// A tuple that may hold None.
using OptionalIntegers = SmallVector<std::optional<int64_t>, 5>;

// Tuples of numbers. Those of the second kind may change from call to call, as a Scalar may.
using Numbers = SmallVector<double, 5>;
using ScalarTuple = SmallVector<Scalar, 5>;

// Names of the form __name__ annotate a symbol's node, and are not the operator's concern.
bool IsAnnotation(std::string_view name);

// These throw unless all of the text has the form.
double ParseNumber(std::string_view text);
int64_t ParseInteger(std::string_view text);
Shape ParseTuple(std::string_view text);  // None is the empty tuple.
Numbers ParseNumbers(std::string_view text);

// One setting, tied to the field that receives it.
class Attribute {
 public:
  using Field = std::variant<bool*, int64_t*, double*, Scalar*, Shape*, OptionalIntegers*, Numbers*,
                             ScalarTuple*, DType*, std::string*, std::optional<bool>*,
                             std::optional<int64_t>*, std::optional<double>*, std::optional<Shape>*,
                             std::optional<DType>*, std::optional<std::string>*>;

  // The strings must be literals.
  Attribute(std::string_view name, Field field, std::optional<std::string_view> default_text,
            std::string_view doc)
      : name_(name), field_(field), default_(default_text), doc_(doc) {}

  // Bounds on a number, or on each item of a tuple.
  Attribute& Within(double low, double high) {
    low_ = low;
    high_ = high;
    return *this;
  }
  Attribute& AtLeast(double low) { return Within(low, high_); }
  Attribute& OneOf(std::vector<std::string_view> choices) {
    choices_ = std::move(choices);
    return *this;
  }

  std::string_view name() const { return name_; }
  // Nothing for a required attribute.
  std::optional<std::string_view> default_text() const { return default_; }
  std::string_view doc() const { return doc_; }
  std::string TypeName() const;
  // Null unless the field is a T.
  template <class T>
  T* FieldAs() const {
    return std::holds_alternative<T*>(field_) ? std::get<T*>(field_) : nullptr;
  }

  void Store(std::string_view text) const;

 private:
  void CheckBounds(double value) const;

  std::string_view name_;
  Field field_;
  std::optional<std::string_view> default_;
  std::string_view doc_;
  double low_ = -std::numeric_limits<double>::infinity();
  double high_ = std::numeric_limits<double>::infinity();
  std::vector<std::string_view> choices_;
};

// An operator's settings are a struct whose `Declare(Schema&)` lists its fields, in the order in
// which its Python function takes them.
class Schema {
 public:
  template <class T>
  Attribute& Required(std::string_view name, T& field, std::string_view doc) {
    return attributes_.emplace_back(name, &field, std::nullopt, doc);
  }
  template <class T>
  Attribute& Optional(std::string_view name, T& field, std::string_view default_text,
                      std::string_view doc) {
    return attributes_.emplace_back(name, &field, default_text, doc);
  }

  // Has `field` receive the settings that are neither declared nor annotations.
  void Others(Attributes& field) { others_ = &field; }
  bool takes_others() const { return others_ != nullptr; }

  const std::deque<Attribute>& attributes() const { return attributes_; }

  // Fills every field. Refuses names for which there is none, apart from annotations.
  void Store(const Attributes& given) const;

 private:
  std::deque<Attribute> attributes_;
  Attributes* others_ = nullptr;
};

struct NoAttrs {
  void Declare(Schema& /*s*/) {}
};

}  // namespace sennit
