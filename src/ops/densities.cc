// Probability densities. They are computed in float64, since their logarithms' terms cancel.
#include <cmath>
#include <numbers>

#include "ops/define.h"
#include "prim/map.h"
#include "prim/markers.h"
#include "prim/movement.h"
#include "prim/reduce.h"

namespace sennit {
namespace {

struct DensityAttrs {
  bool is_log;

  void Declare(Schema& s) {
    s.Optional("is_log", is_log, "False", "Whether to return the logarithm.");
  }

  Value Result(Value log_density, DType dtype) const {
    return Cast(is_log ? log_density : Call<fn::Exp>(log_density), dtype);
  }
};

Value Precise(Value x) { return Cast(WideFloats(x), DType::kFloat64); }
Value Log(Value x) { return Call<fn::Log>(x); }
Value LogGamma(Value x) { return Call<fn::LogGamma>(x); }

// The logarithm of base ** exponent, where 0 ** 0 is 1.
Value LogPower(Value base, Value exponent) {
  return exponent * Log(Call<fn::Select>(IsNonzero(base) + IsNonzero(exponent), base, 1));
}

// The parameter's first `batch` axes are the sample's first. The rest are the sample's last.
Value Aligned(Value parameter, Value sample, size_t batch) {
  const Dims& own = parameter.shape();
  bool fits = own.size() <= sample.rank();
  Dims shape(sample.rank(), 1);
  for (size_t i = 0; fits && i < own.size(); ++i) {
    const size_t axis = i < batch ? i : i + sample.rank() - own.size();
    fits = MayEqual(own[i], sample.shape()[axis]);
    shape[axis] = own[i];
  }
  Require(fits, "parameters of shape {} do not fit a sample of shape {}", own, sample.shape());
  return Precise(Reshape(parameter, shape));
}

// `log_density` gets the sample and the parameters.
void Density(const std::string& name, const std::string& law, std::vector<InputSpec> inputs,
             Value (*log_density)(Value, Values)) {
  inputs.insert(inputs.begin(), "sample");
  Define<DensityAttrs>("_random_pdf_" + name,
                       "The density of " + law +
                           ", at samples within its support. The parameters have the shape of the "
                           "sample's first axes.")
      .Aliases({"random_pdf_" + name})
      .Inputs(inputs)
      .Shapes([](const DensityAttrs& /*a*/, ShapeFacts& shapes) {
        shapes.Tie(0, 0);
        shapes.TieInputs(1, shapes.inputs().size() - 1);
      })
      .Lower([=](OpBuilder& /*b*/, const DensityAttrs& a, Values in) {
        std::vector<Value> parameters;
        for (const Value p : in.subspan(1)) parameters.push_back(Aligned(p, in[0], p.rank()));
        return a.Result(log_density(Precise(in[0]), parameters), in[0].dtype());
      });
}

Value LogNegativeBinomial(Value sample, Value successes, Value probability) {
  const Value x = StopGradient(sample);
  return LogGamma(x + successes) - LogGamma(x + 1) - LogGamma(successes) +
         successes * Log(probability) + LogPower(1 - probability, x);
}

Value LowerDirichlet(OpBuilder& /*b*/, const DensityAttrs& a, Values in) {
  Require(in[1].rank() > 0, "alpha needs an axis for the classes");
  const Value alpha = Aligned(in[1], in[0], in[1].rank() - 1);
  const Axes last{in[0].rank() - 1};
  const Value log_density =
      Sum(LogPower(Precise(in[0]), alpha - 1) - LogGamma(alpha), last) + LogGamma(Sum(alpha, last));
  const Dims shape(in[0].shape().begin(), in[0].shape().end() - 1);
  return a.Result(Reshape(log_density, AtLeastOneAxis(shape)), in[0].dtype());
}

const OperatorFamily kFamily([] {
  Density("uniform", "a uniform distribution", {"low", "high"},
          [](Value x, Values p) { return Broadcast(-Log(p[1] - p[0]), x.shape()); });
  Density("normal", "a normal distribution", {"mu", "sigma"}, [](Value x, Values p) {
    const Value score = (x - p[0]) / p[1];
    return -0.5 * score * score - (Log(p[1]) + std::log(2 * std::numbers::pi) / 2);
  });
  Density("gamma", "a gamma distribution with shape alpha and rate (not scale) beta",
          {"alpha", "beta"}, [](Value x, Values p) {
            return LogPower(x, p[0] - 1) - p[1] * x + (p[0] * Log(p[1]) - LogGamma(p[0]));
          });
  Density("exponential", "an exponential distribution with rate lam", {"lam"},
          [](Value x, Values p) { return Log(p[0]) - p[0] * x; });
  Density("poisson", "a Poisson distribution with mean lam", {"lam"}, [](Value sample, Values p) {
    const Value x = StopGradient(sample);
    return LogPower(p[0], x) - LogGamma(x + 1) - p[0];
  });
  Density("negative_binomial", "the number of failures before k successes of probability p",
          {"k", "p"}, [](Value x, Values p) { return LogNegativeBinomial(x, p[0], p[1]); });
  Density(
      "generalized_negative_binomial",
      "a negative binomial distribution with mean mu and dispersion alpha", {"mu", "alpha"},
      [](Value x, Values p) { return LogNegativeBinomial(x, 1 / p[1], 1 / (p[0] * p[1] + 1)); });
  Define<DensityAttrs>("_random_pdf_dirichlet",
                       "The density of a Dirichlet distribution, whose classes lie along the last "
                       "axis. The other axes of alpha are the sample's first.")
      .Aliases({"random_pdf_dirichlet"})
      .Inputs({"sample", "alpha"})
      .Lower(LowerDirichlet);
});

}  // namespace
}  // namespace sennit
