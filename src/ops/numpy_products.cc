// mx.np's products of arrays. Each is a contraction over named axes.
#include <cctype>

#include "ops/layers.h"
#include "ops/numpy_axes.h"
#include "prim/contract.h"

namespace sennit {
namespace {

Value ContractPair(Values in, AxisNames first, AxisNames second, const AxisNames& result) {
  const std::vector<Value> x = InCommonType(in);
  return Contract({{x[0], std::move(first)}, {x[1], std::move(second)}}, result);
}

// The other axes of the first input come before those of the second.
Value TensorDot(Values in, const Shape& first_summed, const Shape& second_summed) {
  Require(first_summed.size() == second_summed.size(), "the axes {} and {} differ in number",
          first_summed, second_summed);
  const Axes first_axes = NormalizeAxes(first_summed, in[0].rank());
  const Axes second_axes = NormalizeAxes(second_summed, in[1].rank());
  Require(MayEqual(Permute(in[0].shape(), first_axes), Permute(in[1].shape(), second_axes)),
          "the axes {} of the shape {} do not match the axes {} of the shape {}", first_axes,
          in[0].shape(), second_axes, in[1].shape());
  const AxisNames first = FreshNames(0, in[0].rank());
  AxisNames second = FreshNames(1, in[1].rank());
  AxisNames result = first + second;
  for (size_t i = 0; i < first_axes.size(); ++i) {
    std::erase(result, first[first_axes[i]]);
    std::erase(result, std::exchange(second[second_axes[i]], first[first_axes[i]]));
  }
  return ContractPair(in, first, second, result);
}

// An array without axes only scales the other, whichever axes are named.
bool HasNumber(Values in) { return in[0].rank() == 0 || in[1].rank() == 0; }

Value LowerDot(OpBuilder& /*b*/, NoAttrs /*a*/, Values in) {
  return HasNumber(in) ? TensorDot(in, {}, {}) : TensorDot(in, {-1}, {in[1].rank() > 1 ? -2 : -1});
}

struct PairedAxesAttrs {
  Shape a_axes_summed, b_axes_summed;

  void Declare(Schema& s) {
    s.Required("a_axes_summed", a_axes_summed, "The axes of a to sum over.");
    s.Required("b_axes_summed", b_axes_summed, "The axes of b that go with them.");
  }
};

struct AxisCountAttrs {
  int64_t axes;

  void Declare(Schema& s) {
    s.Required("axes", axes, "How many of a's last axes, and of b's first, to sum over.")
        .Within(0, kMaxRank);
  }
};

Value LowerCountedDot(OpBuilder& /*b*/, const AxisCountAttrs& a, Values in) {
  Shape last, first;
  for (int64_t i = 0; i < a.axes && !HasNumber(in); ++i) {
    last.push_back(i - a.axes);
    first.push_back(i);
  }
  return TensorDot(in, last, first);
}

Value LowerMatMul(OpBuilder& /*b*/, NoAttrs /*a*/, Values in) {
  const size_t first_rank = in[0].rank();
  const size_t second_rank = in[1].rank();
  Require(!HasNumber(in) && MayEqual(in[0].dim(-1), in[1].dim(second_rank > 1 ? -2 : -1)),
          "cannot multiply the shapes {} and {}", in[0].shape(), in[1].shape());
  const AxisNames batch = FreshNames(0, std::max<size_t>({first_rank, second_rank, 2}) - 2);
  const AxisNames rows = first_rank > 1 ? u"i" : u"";
  const AxisNames columns = second_rank > 1 ? u"k" : u"";
  const auto last = [](const AxisNames& names, size_t count) {
    return names.substr(names.size() - count);
  };
  return ContractPair(in, last(batch + rows + u'j', first_rank),
                      last(batch + u'j' + columns, second_rank), batch + rows + columns);
}

Value LowerKronecker(OpBuilder& /*b*/, NoAttrs /*a*/, Values in) {
  const std::vector<Value> x = InCommonType(in);
  Dims coarse, fine, shape;
  for (size_t back = std::max(x[0].rank(), x[1].rank()); back > 0; --back) {
    const auto size = [&](Value y) { return back > y.rank() ? 1 : y.shape()[y.rank() - back]; };
    coarse = Joined(coarse, {{size(x[0]), 1}});
    fine = Joined(fine, {{1, size(x[1])}});
    shape.push_back(size(x[0]) * size(x[1]));
  }
  return Reshape(Reshape(x[0], coarse) * Reshape(x[1], fine), shape);
}

Value LowerCross(OpBuilder& b, NoAttrs /*a*/, Values in) {
  const std::vector<Value> x = InCommonType(in);
  const Shape lengths{x[0].dim(-1).value(), x[1].dim(-1).value()};
  Require(std::ranges::all_of(lengths, [](int64_t length) { return length == 2 || length == 3; }),
          "the vectors need 2 or 3 components, not {}", lengths);
  const auto component = [&](size_t input, int64_t i) {
    if (i >= lengths[input]) return Full(b, {x[input].dtype(), {}}, 0);
    return SectionOf(x[input], x[input].rank() - 1, {i, 1});
  };
  const auto area = [&](int64_t i, int64_t j) {
    return component(0, i) * component(1, j) - component(0, j) * component(1, i);
  };
  const Value z = area(0, 1);
  const size_t last = z.rank() - 1;
  if (lengths == Shape{2, 2}) return Reshape(z, WithoutAxes(z.shape(), {last}));
  return Concatenate({{Broadcast(area(1, 2), z.shape()), Broadcast(area(2, 0), z.shape()), z}},
                     last);
}

struct EinsumAttrs {
  int64_t num_args, optimize;
  std::string subscripts;

  void Declare(Schema& s) {
    s.Required("num_args", num_args, "The number of inputs.").Within(1, 64);
    s.Optional("subscripts", subscripts, "", "The axes of each input and of the result.");
    s.Optional("optimize", optimize, "0", "A hint. The order of the products is always chosen.");
  }
};

// The letters of one operand's subscripts, with a single '.' for an ellipsis.
AxisNames ParseTerm(std::string_view text) {
  AxisNames names;
  for (size_t i = 0; i < text.size(); ++i) {
    const bool is_ellipsis = text.substr(i).starts_with("...") && names.find(u'.') == names.npos;
    const bool is_letter = text[i] > 0 && std::isalpha(text[i]) != 0;
    Require(is_ellipsis || is_letter, "the subscripts '{}' must be letters, and at most one '...'",
            Excerpt(text));
    names += static_cast<char16_t>(text[i]);
    if (is_ellipsis) i += 2;
  }
  return names;
}

// Without a result's subscripts, it has the letters that occur once, in alphabetical order.
AxisNames ImpliedResult(const AxisNames& letters) {
  AxisNames names = letters;
  std::erase_if(names, [&](char16_t c) { return c == u'.' || std::ranges::count(letters, c) > 1; });
  std::ranges::sort(names);
  return u'.' + names;
}

Value LowerEinsum(OpBuilder& /*b*/, const EinsumAttrs& a, Values in) {
  std::string text = a.subscripts;
  std::erase(text, ' ');
  const size_t arrow = text.find("->");
  std::string_view terms = std::string_view(text).substr(0, arrow);
  Require(std::ranges::count(terms, ',') + 1 == std::ssize(in),
          "the subscripts '{}' do not describe {} operands", Excerpt(text), in.size());

  // An ellipsis takes the last of these, so that its axes are broadcast.
  const AxisNames unnamed = FreshNames(0, kMaxRank);
  const auto spelled_out = [&](AxisNames names, size_t count) {
    const size_t dots = names.find(u'.');
    return dots == names.npos ? names : names.replace(dots, 1, unnamed, kMaxRank - count);
  };
  std::vector<Factor> factors;
  AxisNames letters;
  size_t most_unnamed = 0;
  for (const Value x : InCommonType(in)) {
    const std::string_view term = terms.substr(0, terms.find(','));
    terms.remove_prefix(std::min(term.size() + 1, terms.size()));
    const AxisNames names = ParseTerm(term);
    const size_t named = names.size() - std::ranges::count(names, u'.');
    Require(named == x.rank() || (named < x.rank() && named < names.size()),
            "the subscripts '{}' do not fit the shape {}", Excerpt(term), x.shape());
    factors.push_back({x, spelled_out(names, x.rank() - named)});
    most_unnamed = std::max(most_unnamed, x.rank() - named);
    letters += names;
  }
  const AxisNames result =
      arrow == text.npos ? ImpliedResult(letters) : ParseTerm(text.substr(arrow + 2));
  for (const char16_t c : result) {
    Require(c == u'.' || (letters.find(c) != letters.npos && std::ranges::count(result, c) == 1),
            "the result's subscript '{}' must occur once there, and in an operand",
            static_cast<char>(c));
  }
  Require(most_unnamed == 0 || result.find(u'.') != result.npos,
          "the result needs a '...' for the axes that '{}' leaves unnamed", Excerpt(text));
  return Contract(std::move(factors), spelled_out(result, most_unnamed));
}

template <class A = NoAttrs>
Define<A> OfPair(const std::string& name, const std::string& doc) {
  return Define<A>(name, doc).Inputs({"a", "b"}).Types(kCommonType);
}

// The two axes that are summed over have one size, which completes a weight's shape.
void InferSummedSize(const NoAttrs& /*a*/, ShapeFacts& shapes) {
  const PartialSizes* first = shapes.input(0).Ranked();
  const PartialSizes* second = shapes.input(1).Ranked();
  if (first == nullptr || second == nullptr || first->empty() || second->empty()) return;
  PartialSizes a = *first;
  PartialSizes b = *second;
  PartialSize& summed = b[b.size() - std::min<size_t>(b.size(), 2)];
  if (!summed) summed = a.back();
  if (!a.back()) a.back() = summed;
  shapes.SetInput(0, a);
  shapes.SetInput(1, b);
}

const OperatorFamily kFamily([] {
  OfPair("_np_dot", "Sums products over a's last axis and b's last but one, or its only one.")
      .Shapes(InferSummedSize)
      .Lower(LowerDot);
  OfPair("_npi_matmul", "The products of matrices in the last two axes. The others are broadcast.")
      .Outputs({"out"})
      .Shapes(InferSummedSize)
      .Lower(LowerMatMul);
  OfPair<PairedAxesAttrs>("_npi_tensordot", "Sums products over pairs of axes.")
      .Lower([](OpBuilder& /*b*/, const PairedAxesAttrs& a, Values in) {
        return HasNumber(in) ? TensorDot(in, {}, {})
                             : TensorDot(in, a.a_axes_summed, a.b_axes_summed);
      });
  OfPair<AxisCountAttrs>("_npi_tensordot_int_axes", "Sums products over adjoining axes.")
      .Lower(LowerCountedDot);
  OfPair("_npi_kron", "A copy of b for each element of a, scaled by it.").Lower(LowerKronecker);
  OfPair("_npi_cross", "The cross products of vectors in the last axis.").Lower(LowerCross);
  Define<EinsumAttrs>("_npi_einsum", "Sums products, as subscripts in Einstein's notation say.")
      .Variadic("data")
      .Types(kCommonType)
      .Lower(LowerEinsum);
});

}  // namespace
}  // namespace sennit
