// Operators that sort or rank by value. NaN is greater than any number.
#include "ops/define.h"
#include "ops/positions.h"
#include "prim/indexing.h"
#include "prim/map.h"
#include "prim/movement.h"
#include "prim/sort.h"

namespace sennit {
namespace {

struct SortAttrs {
  std::optional<int64_t> axis;
  bool is_ascend;

  void Declare(Schema& s) {
    DeclareAxis(s);
    DeclareDirection(s, "True");
  }
  void DeclareAxis(Schema& s) {
    s.Optional("axis", axis, "-1", "The axis to sort along. None flattens the array.");
  }
  void DeclareDirection(Schema& s, std::string_view otherwise) {
    s.Optional("is_ascend", is_ascend, otherwise, "Whether the least element comes first.");
  }
};

// The leading elements of each line in sorted order: `count` of them, or all if that is not
// positive.
class Ranking {
 public:
  Ranking(Value x, const SortAttrs& a, int64_t count = 0)
      : whole_(x.shape()), shape_(a.axis ? x.shape() : Dims{Product(x.shape())}) {
    const size_t axis = NormalizeAxis(a.axis.value_or(0), shape_.size());
    lines_ = AroundAxis(Reshape(x, shape_), axis);
    if (count > 0) shape_[axis] = count;
    order_ = SortOrder(lines_, shape_[axis], a.is_ascend);
  }

  Value Elements() const { return Reshape(Gather(lines_, order_, Indices::kInRange), shape_); }

  Value Positions(DType dtype) const {
    Require(MayNumber(dtype, lines_.dim(1)),
            "the dtype {} cannot hold the positions of {} elements", dtype, lines_.dim(1));
    return Reshape(Cast(order_, dtype), shape_);
  }

  Value Mask() const {
    Builder& b = lines_.builder();
    const Value ones = Full(b, {lines_.dtype(), order_.shape()}, 1);
    return Reshape(Scatter(Full(b, lines_.type(), 0), order_, ones, Indices::kInRange), whole_);
  }

 private:
  Dims whole_;
  Dims shape_;
  Value lines_;
  Value order_;
};

struct ArgSortAttrs : SortAttrs {
  DType dtype;

  void Declare(Schema& s) {
    SortAttrs::Declare(s);
    DeclareType(s);
  }
  void DeclareType(Schema& s) {
    s.Optional("dtype", dtype, "float32", "The type of the positions.")
        .OneOf({"float16", "float32", "float64", "int32", "int64", "uint8"});
  }
};

struct TopAttrs : ArgSortAttrs {
  int64_t k;
  std::string ret_typ;

  void Declare(Schema& s) {
    DeclareAxis(s);
    s.Optional("k", k, "1", "How many elements to choose. Below 1, all are.");
    s.Optional("ret_typ", ret_typ, "indices",
               "What to return: the elements, their positions, both, or an array like the input "
               "with 1 in their places and 0 elsewhere.")
        .OneOf({"both", "indices", "mask", "value"});
    DeclareDirection(s, "False");
    DeclareType(s);
  }
};

void InferTopTypes(const TopAttrs& a, TypeFacts& types) {
  if (a.ret_typ != "indices") types.Tie(0, 0);
  types.SetOutput(a.ret_typ == "indices" ? 0 : 1, a.dtype);
}

// In MXNet the positions are a second output even where callers do not see them.
std::string NameTopOutput(const TopAttrs& a, size_t i) {
  return a.ret_typ == "value" || a.ret_typ == "both" ? fmt::format("output{}", i) : "output";
}

std::vector<Value> LowerTop(OpBuilder& /*b*/, const TopAttrs& a, Values in) {
  const Ranking top(in[0], a, a.k);
  if (a.ret_typ == "mask") return {top.Mask()};
  if (a.ret_typ == "value") return {top.Elements()};
  if (a.ret_typ == "indices") return {top.Positions(a.dtype)};
  return {top.Elements(), top.Positions(a.dtype)};
}

const OperatorFamily kFamily([] {
  // MXNet has a second output, which callers never see.
  Define<SortAttrs>("sort", "The elements in order along an axis.")
      .Outputs({"output0", "output1"}, [](const SortAttrs& /*a*/) -> size_t { return 1; })
      .Lower([](OpBuilder& /*b*/, const SortAttrs& a, Values in) {
        return Ranking(in[0], a).Elements();
      });

  Define<ArgSortAttrs>("argsort",
                       "The positions that would sort an axis. Equal elements keep their order.")
      .Types([](const ArgSortAttrs& a, TypeFacts& types) { types.SetOutput(0, a.dtype); })
      .Lower([](OpBuilder& /*b*/, const ArgSortAttrs& a, Values in) {
        return Ranking(in[0], a).Positions(a.dtype);
      });

  Define<TopAttrs>("topk", "The k greatest, or least, elements along an axis, in order.")
      .NamedOutputs([](const TopAttrs& a) -> size_t { return a.ret_typ == "both" ? 2 : 1; },
                    NameTopOutput)
      .Types(InferTopTypes)
      .Lower(LowerTop);
});

}  // namespace
}  // namespace sennit
