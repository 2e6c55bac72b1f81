// Operators without inputs: constants, ranges and random numbers.
#include <cmath>

#include "ops/define.h"
#include "prim/indexing.h"
#include "prim/map.h"
#include "prim/markers.h"
#include "prim/movement.h"
#include "prim/random.h"

namespace sennit {
namespace {

// In a graph, a size of 0 is taken from whatever uses the result.
struct SourceAttrs {
  Shape shape;
  std::string ctx;
  std::optional<DType> dtype;

  void Declare(Schema& s) {
    DeclareShape(s, "()");
    DeclarePlace(s, "float32");
  }
  void DeclareShape(Schema& s, std::string_view otherwise) {
    s.Optional("shape", shape, otherwise, "The shape of the result.").AtLeast(-1);
  }
  void DeclareDevice(Schema& s) {
    s.Optional("ctx", ctx, "", "The device of an eager call. A graph runs where it is bound.");
  }
  Attribute& DeclarePlace(Schema& s, std::string_view default_dtype) {
    DeclareDevice(s);
    return s.Optional("dtype", dtype, default_dtype, "The type of the result. None means float32.");
  }

  DType ResultType() const { return dtype.value_or(DType::kFloat32); }

  Type TypeIn(const OpBuilder& b) const {
    if (b.inferred_shape) return {ResultType(), ToDims(*b.inferred_shape)};
    if (b.sizes_may_be_open && !PartialShape::FromLegacy(shape).Complete()) {
      throw NeedsConcreteSize(fmt::format("nothing determines all sizes of the shape {}", shape));
    }
    return {ResultType(), AtLeastOneAxis(ToDims(shape))};
  }
};

template <class A>
Define<A> Source(const char* name, const char* doc) {
  return Define<A>(name, doc)
      .Inputs({})
      .Shapes([](const A& a, ShapeFacts& shapes) {
        shapes.SetOutput(0, PartialShape::FromLegacy(a.shape));
      })
      .Types([](const A& a, TypeFacts& types) { types.SetOutput(0, a.ResultType()); });
}

struct FullAttrs : SourceAttrs {
  Scalar value;

  void Declare(Schema& s) {
    DeclareShape(s, "None");
    DeclarePlace(s, "float32");
    s.Required("value", value, "The value of every element.");
  }
};

struct UntypedZerosAttrs : SourceAttrs {
  std::string flag;

  void Declare(Schema& s) {
    DeclareShape(s, "None");
    DeclareDevice(s);
    s.Optional("dtype", flag, "-1", "The type of the result, or its number. -1 means float32.");
  }

  DType ResultType() const {
    return About("dtype", [&] {
      if (flag == "-1") return DType::kFloat32;
      const bool is_number = flag.find_first_not_of("0123456789") == std::string::npos;
      return is_number ? DTypeFromFlag(ParseInteger(flag)) : DTypeFromName(flag);
    });
  }
};

struct EyeAttrs : SourceAttrs {
  int64_t rows, columns, k;

  void Declare(Schema& s) {
    s.Required("N", rows, "The number of rows.").AtLeast(0);
    s.Optional("M", columns, "0", "The number of columns. 0 means N.").AtLeast(0);
    s.Optional("k", k, "0", "How far above the main diagonal the ones lie; below, if negative.");
    DeclarePlace(s, "float32");
  }
};

Value LowerEye(OpBuilder& b, const EyeAttrs& a, Values /*in*/) {
  const Value row = Reshape(Iota(b, a.rows), {a.rows, 1});
  const Value column = Iota(b, a.columns > 0 ? a.columns : a.rows);
  return Cast(Call<fn::Equal>(column - row, static_cast<double>(a.k)), a.ResultType());
}

struct SpacingAttrs : SourceAttrs {
  double start, stop;
  int64_t num;
  bool endpoint;

  void Declare(Schema& s) {
    s.Required("start", start, "The first value.");
    s.Required("stop", stop, "The end of the interval.");
    s.Required("num", num, "The number of values.").AtLeast(0);
    s.Optional("endpoint", endpoint, "True", "Whether `stop` is the last value.");
    DeclarePlace(s, "float32");
  }
};

struct RangeAttrs : SourceAttrs {
  double start, step;
  std::optional<double> stop;
  int64_t repeat;
  bool infer_range;

  void Declare(Schema& s) {
    s.Required("start", start, "The first value; or, without `stop`, the end of a range from 0.");
    s.Optional("stop", stop, "None", "The value before which to stop.");
    s.Optional("step", step, "1", "The distance between values.");
    s.Optional("repeat", repeat, "1", "How many times each value appears.").AtLeast(1);
    s.Optional("infer_range", infer_range, "False",
               "Without `stop`, takes the length from whatever uses the result.");
    DeclarePlace(s, "float32");
  }
};

Value LowerRange(OpBuilder& b, const RangeAttrs& a, Values /*in*/) {
  Require(a.step != 0, "step cannot be 0");
  const double start = a.stop || a.infer_range ? a.start : 0;
  Dim length;
  if (a.infer_range && !a.stop) {
    if (!b.inferred_shape) throw NeedsConcreteSize("nothing determines the length of the range");
    length = Product(ToDims(*b.inferred_shape));
  } else {
    const double stop = a.stop.value_or(a.start);
    const double count = std::ceil((stop - start) / a.step);
    Require(count > 0 && count < 0x1p62, "cannot count from {} to {} in steps of {}", start, stop,
            a.step);
    length = Dim(static_cast<int64_t>(count)) * a.repeat;
  }
  return Progression(b, a.ResultType(), length, start, a.step, a.repeat);
}

struct RandomAttrs : SourceAttrs {
  void Declare(Schema& s) {
    DeclareShape(s, "None");
    DeclarePlace(s, "None").OneOf({"float16", "float32", "float64"});
  }
};

Value Scaled(OpBuilder& b, const RandomAttrs& a, RandomDraw::Distribution distribution,
             double offset, double scale) {
  const Type type = a.TypeIn(b);
  return Cast(Draw(b, distribution, {ComputeType(type.dtype), type.shape}) * scale + offset,
              type.dtype);
}

struct UniformAttrs : RandomAttrs {
  double low, high;

  void Declare(Schema& s) {
    s.Optional("low", low, "0", "The lower end of the interval.");
    s.Optional("high", high, "1", "The upper end of the interval.");
    RandomAttrs::Declare(s);
  }
};

Value LowerUniform(OpBuilder& b, const UniformAttrs& a, Values /*in*/) {
  if (a.low <= a.high)
    return Scaled(b, a, RandomDraw::Distribution::kUniform, a.low, a.high - a.low);
  return DeferredError(b, a.TypeIn(b),
                       fmt::format("low={} must not exceed high={}", a.low, a.high));
}

struct NormalAttrs : RandomAttrs {
  double loc, scale;

  void Declare(Schema& s) {
    s.Optional("loc", loc, "0", "The mean.");
    s.Optional("scale", scale, "1", "The standard deviation.");
    RandomAttrs::Declare(s);
  }
};

Value LowerNormal(OpBuilder& b, const NormalAttrs& a, Values /*in*/) {
  if (a.scale > 0) return Scaled(b, a, RandomDraw::Distribution::kNormal, a.loc, a.scale);
  return DeferredError(b, a.TypeIn(b), fmt::format("scale={} must be positive", a.scale));
}

const OperatorFamily kFamily([] {
  Source<SourceAttrs>("_zeros", "An array of zeros.")
      .Lower([](OpBuilder& b, const SourceAttrs& a, Values /*in*/) {
        return Full(b, a.TypeIn(b), 0);
      });
  Source<UntypedZerosAttrs>("_zeros_without_dtype", "An array of zeros, whose type may be omitted.")
      .Lower([](OpBuilder& b, const UntypedZerosAttrs& a, Values /*in*/) {
        return Full(b, {a.ResultType(), a.TypeIn(b).shape}, 0);
      });
  Source<EyeAttrs>("_eye", "A matrix of zeros with ones on one diagonal.").Lower(LowerEye);
  Source<SpacingAttrs>("_linspace", "A given number of evenly spaced values.")
      .Lower([](OpBuilder& b, const SpacingAttrs& a, Values /*in*/) {
        return Cast(EvenlySpaced(b, a.start, a.stop, a.num, a.endpoint), a.ResultType());
      });
  Source<SourceAttrs>("_ones", "An array of ones.")
      .Lower([](OpBuilder& b, const SourceAttrs& a, Values /*in*/) {
        return Full(b, a.TypeIn(b), 1);
      });
  Source<FullAttrs>("_full", "An array with one value throughout.")
      .Lower([](OpBuilder& b, const FullAttrs& a, Values /*in*/) {
        return Full(b, a.TypeIn(b), a.value);
      });
  Source<RangeAttrs>("_arange", "Evenly spaced values.").Lower(LowerRange);
  Source<UniformAttrs>("_random_uniform", "Numbers drawn evenly from an interval.")
      .Aliases({"uniform", "random_uniform"})
      .Lower(LowerUniform);
  Source<NormalAttrs>("_random_normal", "Numbers drawn from a normal distribution.")
      .Aliases({"normal", "random_normal"})
      .Lower(LowerNormal);
});

}  // namespace
}  // namespace sennit
