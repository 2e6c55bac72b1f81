#include "ops/attributes.h"

#include <algorithm>
#include <cctype>

#include "base/from_chars.h"
#include "base/function_ref.h"
#include "base/limits.h"

namespace sennit {
namespace {

std::string_view Trimmed(std::string_view text) {
  while (!text.empty() && std::isspace(static_cast<unsigned char>(text.front())) != 0)
    text.remove_prefix(1);
  while (!text.empty() && std::isspace(static_cast<unsigned char>(text.back())) != 0)
    text.remove_suffix(1);
  return text;
}

// Also takes the forms in which Python 2 and NumPy 2 print numbers: 3L and np.int64(3).
template <class T>
T ParseDigits(std::string_view text, std::string_view kind) {
  std::string_view digits = Trimmed(text);
  if (digits.starts_with("np.") && digits.ends_with(')') &&
      digits.find('(') != std::string_view::npos) {
    digits.remove_prefix(digits.find('(') + 1);
    digits.remove_suffix(1);
  }
  if (digits.ends_with('L')) digits.remove_suffix(1);
  if (digits.starts_with('+') && !digits.starts_with("+-")) digits.remove_prefix(1);
  T value = 0;
  const auto [end, error] = FromChars(digits, value);
  if (error != std::errc() || end != digits.data() + digits.size()) {
    Fail("'{}' is {} {}", Excerpt(text),
         error == std::errc::result_out_of_range ? "out of range for" : "not", kind);
  }
  return value;
}

bool IsNone(std::string_view text) { return Trimmed(text) == "None"; }

void Parse(std::string_view text, int64_t& value) { value = ParseInteger(text); }
void Parse(std::string_view text, double& value) { value = ParseNumber(text); }
void Parse(std::string_view text, Scalar& scalar) { scalar.value = ParseNumber(text); }
void Parse(std::string_view text, DType& value) { value = DTypeFromName(Trimmed(text)); }
void Parse(std::string_view text, std::string& value) { value = Trimmed(text); }
void Parse(std::string_view text, Shape& value) { value = ParseTuple(text); }

void Parse(std::string_view text, bool& value) {
  std::string word(Trimmed(text));
  std::ranges::transform(word, word.begin(), [](unsigned char c) { return std::tolower(c); });
  value = word == "true" || word == "1";
  if (!value && word != "false" && word != "0")
    Fail("'{}' is neither True nor False", Excerpt(text));
}

template <class T>
void Parse(std::string_view text, std::optional<T>& value) {
  value.reset();
  if (!IsNone(text)) Parse(text, value.emplace());
}

template <class Item>
SmallVector<Item, 5> ParseItems(std::string_view text) {
  std::string_view rest = Trimmed(text);
  if ((rest.starts_with('(') && rest.ends_with(')')) ||
      (rest.starts_with('[') && rest.ends_with(']'))) {
    rest = Trimmed(rest.substr(1, rest.size() - 2));
  } else if (rest.empty() || rest.find(',') != std::string_view::npos) {
    Fail("'{}' is not a tuple", Excerpt(text));
  }
  SmallVector<Item, 5> items;
  while (!rest.empty()) {
    Require(items.size() < kMaxTupleItems, "a tuple has at most {} items", kMaxTupleItems);
    const size_t comma = std::min(rest.find(','), rest.size());
    items.push_back({});
    Parse(rest.substr(0, comma), items.back());
    rest = Trimmed(rest.substr(std::min(comma + 1, rest.size())));
  }
  return items;
}

void Parse(std::string_view text, OptionalIntegers& value) {
  value = IsNone(text) ? OptionalIntegers() : ParseItems<std::optional<int64_t>>(text);
}

void Parse(std::string_view text, Numbers& value) { value = ParseNumbers(text); }
void Parse(std::string_view text, ScalarTuple& value) { value = ParseItems<Scalar>(text); }

std::string NameOfType(const Numbers* /*field*/) { return "tuple of float"; }
std::string NameOfType(const ScalarTuple* /*field*/) { return "tuple of float"; }
std::string NameOfType(const bool* /*field*/) { return "bool"; }
std::string NameOfType(const int64_t* /*field*/) { return "int"; }
std::string NameOfType(const double* /*field*/) { return "float"; }
std::string NameOfType(const Scalar* /*field*/) { return "float"; }
std::string NameOfType(const Shape* /*field*/) { return "tuple of int"; }
std::string NameOfType(const OptionalIntegers* /*field*/) { return "tuple of (int or None)"; }
std::string NameOfType(const DType* /*field*/) { return "dtype"; }
std::string NameOfType(const std::string* /*field*/) { return "str"; }
template <class T>
std::string NameOfType(const std::optional<T>* /*field*/) {
  return NameOfType(static_cast<const T*>(nullptr)) + " or None";
}

// Calls `check` with each number in a value.
template <class T>
void ForEachNumber(const T& value, FunctionRef<void(double)> check) {
  if constexpr (std::is_arithmetic_v<T>) {
    check(static_cast<double>(value));
  } else if constexpr (std::is_same_v<T, Shape> || std::is_same_v<T, Numbers>) {
    for (const auto item : value) check(static_cast<double>(item));
  } else if constexpr (requires { value.has_value(); }) {
    if (value) ForEachNumber(*value, check);
  }
}

}  // namespace

bool IsAnnotation(std::string_view name) {
  return name.size() > 4 && name.starts_with("__") && name.ends_with("__");
}

double ParseNumber(std::string_view text) {
  if (text == "True" || text == "False") return text == "True" ? 1 : 0;
  return ParseDigits<double>(text, "a number");
}

int64_t ParseInteger(std::string_view text) {
  return ParseDigits<int64_t>(text, "a 64-bit integer");
}

Shape ParseTuple(std::string_view text) {
  return IsNone(text) ? Shape() : ParseItems<int64_t>(text);
}

Numbers ParseNumbers(std::string_view text) { return ParseItems<double>(text); }

std::string Attribute::TypeName() const {
  std::string name = std::visit([](const auto* field) { return NameOfType(field); }, field_);
  if (choices_.empty()) return name;
  return fmt::format("{{'{}'}}{}", fmt::join(choices_, "', '"),
                     name.ends_with("None") ? " or None" : "");
}

void Attribute::CheckBounds(double value) const {
  const bool has_high = std::isfinite(high_);
  if ((value >= low_ && value <= high_) || (!has_high && !std::isfinite(low_))) return;
  if (has_high) Fail("{} is not between {} and {}", value, low_, high_);
  Fail("{} is not at least {}", value, low_);
}

void Attribute::Store(std::string_view text) const {
  std::visit(
      [&](auto* field) {
        constexpr bool kMayBeNone = requires { field->has_value(); };
        if (!choices_.empty() && !(kMayBeNone && IsNone(text)) &&
            std::ranges::find(choices_, Trimmed(text)) == choices_.end()) {
          Fail("'{}' is not one of {}", Excerpt(text), TypeName());
        }
        Parse(text, *field);
        ForEachNumber(*field, [this](double value) { CheckBounds(value); });
      },
      field_);
}

void Schema::Store(const Attributes& given) const {
  for (const auto& [name, text] : given) {
    if (IsAnnotation(name) ||
        std::ranges::find(attributes_, name, &Attribute::name) != attributes_.end())
      continue;
    if (others_ != nullptr) {
      others_->emplace(name, text);
      continue;
    }
    std::vector<std::string_view> names;
    for (const Attribute& attribute : attributes_) names.push_back(attribute.name());
    Fail("there is no attribute '{}'; the operator takes {}", Excerpt(name),
         names.empty() ? "none" : fmt::format("{}", fmt::join(names, ", ")));
  }
  for (const Attribute& attribute : attributes_) {
    const auto found = given.find(attribute.name());
    const auto text = found != given.end() ? found->second : attribute.default_text();
    if (!text) Fail("the attribute {} is required", attribute.name());
    About(attribute.name(), [&] { attribute.Store(*text); });
  }
}

}  // namespace sennit
