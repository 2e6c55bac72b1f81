// Samplers.
#include "prim/random.h"

#include <array>

#include "ops/positions.h"
#include "ops/source.h"
#include "prim/indexing.h"
#include "prim/map.h"
#include "prim/markers.h"
#include "prim/movement.h"
#include "prim/sampling.h"

namespace sennit {
namespace {

enum class Domain : uint8_t { kAny, kNotNegative, kPositive, kProbability, kNotBelowFirst };

struct LawParameter {
  const char* setting = nullptr;  // Null where a law has no second parameter.
  const char* input = nullptr;    // Its name as an array.
  const char* otherwise = nullptr;
  Domain domain = Domain::kAny;
  const char* doc = nullptr;
};

// A family of distributions. Each has up to three operators: one that takes its parameters as
// settings, one that also takes its shape from an array, and one that takes them as arrays.
struct Law {
  const char* name;
  const char* doc;
  std::array<LawParameter, 2> parameters;
  // The parameters are float64 and broadcast to the shape. The result may have any float type.
  Value (*draw)(Values parameters, const Type& type);

  size_t arity() const { return parameters[1].setting == nullptr ? 1 : 2; }
};

Value Scaled(RandomDraw::Distribution distribution, Value offset, Value scale, const Type& type) {
  const DType wide = ComputeType(type.dtype);
  return Draw(offset.builder(), distribution, {wide, type.shape}) * Cast(scale, wide) +
         Cast(offset, wide);
}

constexpr Law kUniform{
    "uniform",
    "evenly from an interval",
    {{{"low", "low", "0", Domain::kAny, "The lower end of the interval."},
      {"high", "high", "1", Domain::kNotBelowFirst, "The upper end of the interval."}}},
    [](Values p, const Type& type) {
      return Scaled(RandomDraw::Distribution::kUniform, p[0], p[1] - p[0], type);
    }};

constexpr Law kNormal{"normal",
                      "from a normal distribution",
                      {{{"loc", "mu", "0", Domain::kAny, "The mean."},
                        {"scale", "sigma", "1", Domain::kPositive, "The standard deviation."}}},
                      [](Values p, const Type& type) {
                        return Scaled(RandomDraw::Distribution::kNormal, p[0], p[1], type);
                      }};

constexpr Law kGamma{"gamma",
                     "from a gamma distribution with shape alpha and scale beta",
                     {{{"alpha", "alpha", "1", Domain::kPositive, "The shape."},
                       {"beta", "beta", "1", Domain::kPositive, "The scale."}}},
                     [](Values p, const Type& type) { return DrawGamma(p[0], type.shape) * p[1]; }};

constexpr Law kExponential{
    "exponential",
    "from an exponential distribution",
    {{{"lam", "lam", "1", Domain::kPositive, "The rate: 1 over the mean."}, {}}},
    [](Values p, const Type& type) {
      const Value uniform =
          Draw(p[0].builder(), RandomDraw::Distribution::kUniform, {DType::kFloat64, type.shape});
      return -Call<fn::Log1p>(-uniform) / p[0];
    }};

constexpr Law kPoisson{"poisson",
                       "from a Poisson distribution",
                       {{{"lam", "lam", "1", Domain::kNotNegative, "The mean."}, {}}},
                       [](Values p, const Type& type) { return DrawPoisson(p[0], type.shape); }};

constexpr Law kNegativeBinomial{
    "negative_binomial",
    "from a negative binomial distribution: the failures before k successes",
    {{{"k", "k", "1", Domain::kNotNegative, "The number of successes."},
      {"p", "p", "1", Domain::kProbability, "The probability of a success."}}},
    [](Values p, const Type& type) {
      return DrawPoisson(DrawGamma(p[0], type.shape) * ((1 - p[1]) / p[1]), type.shape);
    }};

constexpr Law kGeneralizedNegativeBinomial{
    "generalized_negative_binomial",
    "from a negative binomial distribution with mean mu and variance mu + alpha * mu ** 2",
    {{{"mu", "mu", "1", Domain::kNotNegative, "The mean."},
      {"alpha", "alpha", "1", Domain::kNotNegative, "The dispersion. 0 gives Poisson's law."}}},
    [](Values p, const Type& type) {
      const Value spread = DrawGamma(1 / p[1], type.shape) * p[1];
      return DrawPoisson(p[0] * Call<fn::Select>(p[1], spread, 1), type.shape);
    }};

// What a parameter fails to be, or null.
const char* Unmet(Domain domain, double value, double first) {
  switch (domain) {
    case Domain::kNotNegative: return value >= 0 ? nullptr : "at least 0";
    case Domain::kPositive: return value > 0 ? nullptr : "positive";
    case Domain::kProbability: return value > 0 && value <= 1 ? nullptr : "above 0 and at most 1";
    case Domain::kNotBelowFirst: return value >= first ? nullptr : "at least low";
    case Domain::kAny: break;
  }
  return nullptr;
}

struct LawSettings {
  const Law* law = nullptr;
  std::array<double, 2> values = {};

  void DeclareLaw(Schema& s, const Law& chosen) {
    law = &chosen;
    for (size_t i = 0; i < chosen.arity(); ++i) {
      const LawParameter& parameter = chosen.parameters[i];
      s.Optional(parameter.setting, values[i], parameter.otherwise, parameter.doc);
    }
  }

  Value Sample(Builder& b, const Type& type) const {
    std::vector<Value> parameters;
    for (size_t i = 0; i < law->arity(); ++i) {
      const LawParameter& parameter = law->parameters[i];
      if (const char* needed = Unmet(parameter.domain, values[i], values[0])) {
        return DeferredError(b, type,
                             fmt::format("{}={} must be {}", parameter.setting, values[i], needed));
      }
      parameters.push_back(Full(b, {DType::kFloat64, {}}, values[i]));
    }
    return Cast(law->draw(parameters, type), type.dtype);
  }
};

struct ResultSettings : SourceAttrs {
  void DeclareResult(Schema& s, std::vector<std::string_view> dtypes) {
    usual = DTypeFromName(dtypes[0]);
    DeclareShape(s, "None");
    DeclarePlace(s, "None").OneOf(std::move(dtypes));
  }
};

template <const Law& kLaw>
struct DrawAttrs : LawSettings, ResultSettings {
  void Declare(Schema& s) {
    DeclareLaw(s, kLaw);
    DeclareResult(s, {"float32", "float16", "float64"});
  }
};

template <const Law& kLaw>
struct LikeAttrs : LawSettings {
  void Declare(Schema& s) { DeclareLaw(s, kLaw); }
};

constexpr auto kShapeOfEach = "The shape of what is drawn from each distribution.";

Dims Joined(Dims shape, const Shape& more) {
  for (const int64_t size : more) shape.push_back(size);
  return shape;
}

struct EachAttrs {
  Shape shape;
  std::optional<DType> dtype;

  void Declare(Schema& s) {
    s.Optional("shape", shape, "()", kShapeOfEach).AtLeast(0);
    s.Optional("dtype", dtype, "None", "The type of the result. None means float32.")
        .OneOf({"float16", "float32", "float64"});
  }

  DType ResultType() const { return dtype.value_or(DType::kFloat32); }
};

void DefineForArrays(const Law& law) {
  std::vector<InputSpec> inputs;
  for (size_t i = 0; i < law.arity(); ++i) inputs.emplace_back(law.parameters[i].input);
  Define<EachAttrs>(fmt::format("_sample_{}", law.name),
                    fmt::format("For each element of the inputs, numbers drawn {}.", law.doc))
      .Aliases({fmt::format("sample_{}", law.name)})
      .Inputs(inputs)
      .Shapes([](const EachAttrs& /*a*/, ShapeFacts& shapes) { shapes.TieInputs(); })
      .Types([](const EachAttrs& a, TypeFacts& types) {
        types.TieInputs();
        types.SetOutput(0, a.ResultType());
      })
      .Lower([&law](OpBuilder& /*b*/, const EachAttrs& a, Values in) {
        const Dims padded = Joined(in[0].shape(), Shape(a.shape.size(), 1));
        std::vector<Value> parameters;
        for (const Value x : in)
          parameters.push_back(Cast(Reshape(StopGradient(x), padded), DType::kFloat64));
        const Type type{a.ResultType(), Joined(in[0].shape(), a.shape)};
        return Cast(law.draw(parameters, type), type.dtype);
      });
}

template <const Law& kLaw>
void DefineLaw(std::vector<std::string> aliases = {}) {
  DefineForArrays(kLaw);
  Define<LikeAttrs<kLaw>>(fmt::format("_random_{}_like", kLaw.name),
                          fmt::format("An array like the data, of numbers drawn {}.", kLaw.doc))
      .Shapes(kAllAlike)
      .Lower([](OpBuilder& b, const LawSettings& a, Values in) {
        Require(IsFloat(in[0].dtype()), "the data must have a floating-point type, not {}",
                in[0].dtype());
        return a.Sample(b, in[0].type());
      });
  aliases.push_back(fmt::format("random_{}", kLaw.name));
  Source<DrawAttrs<kLaw>>(fmt::format("_random_{}", kLaw.name),
                          fmt::format("Numbers drawn {}.", kLaw.doc))
      .Aliases(std::move(aliases))
      .Lower([](OpBuilder& b, const DrawAttrs<kLaw>& a, Values /*in*/) {
        return a.Sample(b, a.TypeIn(b));
      });
}

struct IntegerAttrs : ResultSettings {
  int64_t low, high;

  void Declare(Schema& s) {
    s.Required("low", low, "The least value.");
    s.Required("high", high, "One more than the greatest value.");
    DeclareResult(s, {"int32", "int64"});
  }
};

Value LowerIntegers(OpBuilder& b, const IntegerAttrs& a, Values /*in*/) {
  const Type type = a.TypeIn(b);
  Require(a.low < a.high, "low={} must be less than high={}", a.low, a.high);
  Require(type.dtype == DType::kInt64 || (a.low >= INT32_MIN && a.high - 1 <= INT32_MAX),
          "values from {} to {} need dtype='int64'", a.low, a.high);
  return Cast(DrawIntegers(b, a.low, a.high, type.shape), type.dtype);
}

struct MultinomialAttrs {
  Shape shape;
  bool get_prob;
  DType dtype;

  void Declare(Schema& s) {
    s.Optional("shape", shape, "()", kShapeOfEach).AtLeast(0);
    s.Optional("get_prob", get_prob, "False",
               "Whether to return the logarithm of the data at each position too.");
    s.Optional("dtype", dtype, "int32", "The type of the positions.")
        .OneOf({"float16", "float32", "float64", "int32", "uint8"});
  }
};

std::vector<Value> LowerMultinomial(OpBuilder& /*b*/, const MultinomialAttrs& a, Values in) {
  const Value data = WideFloats(in[0]);
  const Dim& classes = data.dim(-1);
  Require(MayNumber(a.dtype, classes), "dtype={} cannot number {} classes", a.dtype, classes);
  const Dims batch(data.shape().begin(), data.shape().end() - 1);
  const Dim rows = Product(batch);
  const Dim count = Product(ToDims(a.shape));
  const Dims shape = AtLeastOneAxis(Joined(batch, a.shape));
  const Value drawn = DrawCategories(Reshape(StopGradient(data), {rows, classes}), count);
  const Value chosen = Gather(Reshape(data, {rows, classes, 1}), Reshape(drawn, {rows, count, 1}));
  return {Cast(Reshape(drawn, shape), a.dtype),
          Cast(Call<fn::Log>(Reshape(chosen, shape)), in[0].dtype())};
}

Value LowerShuffle(OpBuilder& b, const NoAttrs& /*a*/, Values in) {
  const Dims& shape = in[0].shape();
  const Dim& length = in[0].dim(0);
  const Value rows = Reshape(in[0], {1, length, Product({shape.begin() + 1, shape.end()})});
  return Reshape(Gather(rows, Reshape(DrawPermutation(b, length), {1, length, 1})), shape);
}

struct ZipfianAttrs {
  int64_t range_max;
  Shape shape;

  void Declare(Schema& s) {
    s.Required("range_max", range_max, "The number of classes.").AtLeast(1);
    s.Optional("shape", shape, "None", "The number of rows, and of classes in each.").AtLeast(0);
  }
};

std::vector<Value> LowerZipfian(OpBuilder& b, const ZipfianAttrs& a, Values /*in*/) {
  Require(a.shape.size() == 2, "shape must have two sizes, not {}", a.shape);
  Require(a.shape[1] <= a.range_max, "cannot draw {} different classes from range_max={}",
          a.shape[1], a.range_max);
  return DrawDistinctZipfian(b, a.range_max, a.shape[0], a.shape[1]);
}

const OperatorFamily kFamily([] {
  DefineLaw<kUniform>({"uniform"});
  DefineLaw<kNormal>({"normal"});
  DefineLaw<kGamma>();
  DefineLaw<kExponential>();
  DefineLaw<kPoisson>();
  DefineLaw<kNegativeBinomial>();
  DefineLaw<kGeneralizedNegativeBinomial>();
  Source<IntegerAttrs>("_random_randint", "Integers drawn evenly from a range.")
      .Aliases({"random_randint"})
      .Lower(LowerIntegers);

  Define<MultinomialAttrs>("_sample_multinomial",
                           "Positions along the last axis, drawn in proportion to the data.")
      .Aliases({"sample_multinomial"})
      .Outputs({"output"}, [](const MultinomialAttrs& a) -> size_t { return a.get_prob ? 2 : 1; })
      .Types([](const MultinomialAttrs& a, TypeFacts& types) {
        types.SetOutput(0, a.dtype);
        types.SetOutput(1, types.input(0));
      })
      .Lower(LowerMultinomial);
  Define("_shuffle", "The data in a random order along its first axis.")
      .Aliases({"shuffle"})
      .Shapes(kAllAlike)
      .Lower(LowerShuffle);
  Define<ZipfianAttrs>(
      "_sample_unique_zipfian",
      "Rows of different classes, and the number of trials that each row took. A trial gives k "
      "with a probability of log((k + 2) / (k + 1)) / log(range_max + 1).")
      .Inputs({})
      .NumberedOutputs([](const ZipfianAttrs& /*a*/) { return size_t{2}; })
      .Types([](const ZipfianAttrs& /*a*/, TypeFacts& types) {
        types.SetOutput(0, DType::kInt64);
        types.SetOutput(1, DType::kInt64);
      })
      .Lower(LowerZipfian);
});

}  // namespace
}  // namespace sennit
