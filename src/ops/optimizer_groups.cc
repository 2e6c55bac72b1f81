// Optimizer steps on several weights at once.
#include <utility>

#include "ops/define.h"
#include "ops/update_rules.h"
#include "prim/movement.h"

namespace sennit {
namespace {

constexpr double kMaxWeights = 1 << 20;

// The inputs are a run of arrays for each weight, and then those that all weights share.
struct Layout {
  std::vector<std::string_view> run;
  std::vector<std::string_view> shared;
  bool mixed;  // Whether a run ends in a float32 copy of the weight.
};

struct GroupAttrs : StepSettings {
  int64_t count = 0;
  ScalarTuple lrs, wds, etas, step_count;
  Layout layout;

  void DeclareCount(Schema& s, std::string_view name = "num_weights") {
    s.Optional(name, count, "1", "The number of weights.").Within(1, kMaxWeights);
  }
  void DeclareRates(Schema& s, std::string_view name = "lrs") {
    s.Required(name, lrs, "The learning rate of each weight.");
  }
  void DeclareDecays(Schema& s) { s.Required("wds", wds, "The weight decay of each weight."); }

  Scalar Item(const ScalarTuple& tuple, std::string_view name, size_t weight) const {
    Require(std::cmp_equal(tuple.size(), count), "{} has {} numbers, but there are {} weights",
            name, tuple.size(), count);
    return tuple[weight];
  }

  size_t FirstShared() const { return count * layout.run.size(); }

  InputSpec InputAt(size_t i) const {
    if (i >= FirstShared()) return std::string(layout.shared[i - FirstShared()]);
    const size_t place = i % layout.run.size();
    std::string name = fmt::format("{}_{}", layout.run[place], i / layout.run.size());
    return place < 2 ? InputSpec(std::move(name)) : State(std::move(name));
  }

  // The first `length` arrays of each run are alike, and so is its output.
  template <class T>
  void TieRuns(Facts<T>& facts, size_t length) const {
    for (int64_t weight = 0; weight < count; ++weight) {
      const size_t first = weight * layout.run.size();
      facts.SetInput(first, facts.output(weight));
      facts.TieInputs(first, first + length - 1);
      facts.SetOutput(weight, facts.input(first));
    }
  }

  void InferTypes(TypeFacts& types) const {
    TieRuns(types, layout.mixed ? 2 : layout.run.size());
    for (size_t i = 0; layout.mixed && i < FirstShared(); ++i) {
      if (i % layout.run.size() >= 2) types.SetInput(i, DType::kFloat32);
    }
  }

  // Derived settings hide this to describe their shared inputs.
  int64_t SharedLength() const { return count; }
};

// Each of these gives its layout without the float32 copy, and the settings for one weight.

template <bool kMomentum, bool kPreloaded>
struct SgdAttrs : GroupAttrs {
  void Declare(Schema& s) {
    layout = {{"weight", "grad"}, {}, false};
    if (kPreloaded) {
      layout.shared = {"lrs", "wds"};
    } else {
      DeclareRates(s);
      DeclareDecays(s);
    }
    if (kMomentum) {
      layout.run.emplace_back("mom");
      DeclareMomentum(s);
    }
    DeclareRescaling(s);
    DeclareClipping(s);
    DeclareCount(s);
  }

  void Specialize(StepSettings& step, int64_t weight, Values shared) const {
    if (kPreloaded) {
      step.loaded_lr = Reshape(Slice(shared[0], {Range{weight, 1}}), {});
      step.loaded_wd = Reshape(Slice(shared[1], {Range{weight, 1}}), {});
    } else {
      step.lr = Item(lrs, "lrs", weight);
      step.wd = Item(wds, "wds", weight);
    }
  }
};

struct AdamWAttrs : GroupAttrs {
  void Declare(Schema& s) {
    layout = {{"weight", "grad", "mean", "var"}, {"rescale_grad"}, false};
    DeclareRates(s);
    DeclareMoments(s, "1e-08");
    DeclareDecays(s);
    s.Required("etas", etas, "A factor for each weight's whole step, decay included.");
    DeclareClipping(s);
    DeclareCount(s);
  }

  static int64_t SharedLength() { return 1; }

  void Specialize(StepSettings& step, int64_t weight, Values shared) const {
    step.lr = Item(lrs, "lrs", weight);
    step.wd = Item(wds, "wds", weight);
    step.eta = Item(etas, "etas", weight);
    step.loaded_rescale_grad = Reshape(shared[0], {});
  }
};

struct LambAttrs : GroupAttrs {
  void Declare(Schema& s) {
    layout = {{"weight", "grad", "mean", "var"}, {}, false};
    DeclareRates(s, "learning_rates");
    DeclareMoments(s, "1e-06");
    DeclareDecays(s);
    DeclareRescaling(s);
    DeclareBounds(s);
    DeclareClipping(s);
    DeclareBiasCorrection(s);
    s.Required("step_count", step_count, "The number of each weight's step, from 1.");
    DeclareCount(s, "num_tensors");
  }

  void Specialize(StepSettings& step, int64_t weight, Values /*shared*/) const {
    step.lr = Item(lrs, "learning_rates", weight);
    step.wd = Item(wds, "wds", weight);
    step.t = Item(step_count, "step_count", weight);
  }
};

// As in MXNet, the norm is that of the weight itself, also where there is a float32 copy.
Value Lamb(const StepSettings& a, Value weight, Values in) {
  const Value direction = LambDirection(a, weight, in);
  return LambStep(a, weight, direction, Call<fn::Sqrt>(SumOfSquares(in[0])),
                  Call<fn::Sqrt>(SumOfSquares(direction)));
}

template <class A>
struct WithCopy : A {
  void Declare(Schema& s) {
    A::Declare(s);
    this->layout.run.emplace_back("weight32");
    this->layout.mixed = true;
  }
};

template <class A>
void Group(const std::string& name, const std::string& step, UpdateRule rule) {
  Schema schema;
  A example;
  example.Declare(schema);
  const Layout& layout = example.layout;
  std::string doc = fmt::format("{} on several weights. The inputs are {} for each weight in turn",
                                step, fmt::join(layout.run, ", "));
  if (!layout.shared.empty()) doc += fmt::format(", then {}", fmt::join(layout.shared, " and "));
  Define<A>(name, doc + ".")
      .Variadic(
          "data", [](const A& a) { return a.FirstShared() + a.layout.shared.size(); },
          [](const A& a, size_t i) { return a.InputAt(i); })
      .NumberedOutputs([](const A& a) { return static_cast<size_t>(a.count); })
      .Shapes([](const A& a, ShapeFacts& shapes) {
        a.TieRuns(shapes, a.layout.run.size());
        for (size_t i = a.FirstShared(); i < shapes.inputs().size(); ++i)
          shapes.SetInput(i, Shape{a.SharedLength()});
      })
      .Types([](const A& a, TypeFacts& types) { a.InferTypes(types); })
      .Lower([rule](OpBuilder& /*b*/, const A& a, Values in) {
        std::vector<Value> weights;
        StepSettings settings = static_cast<const StepSettings&>(a);
        for (int64_t weight = 0; weight < a.count; ++weight) {
          a.Specialize(settings, weight, in.subspan(a.FirstShared()));
          const Values run = in.subspan(weight * a.layout.run.size(), a.layout.run.size());
          weights.push_back(TakeStep(rule, settings, run, a.layout.mixed ? run.back() : Value()));
        }
        return weights;
      });
}

template <class A>
void GroupInBothPrecisions(const std::string& prefix, const std::string& name,
                           const std::string& step, UpdateRule rule) {
  Group<A>(prefix + name, step, rule);
  Group<WithCopy<A>>(prefix + "mp_" + name, step, rule);
}

struct LarsAttrs {
  Scalar eta, eps, rescale_grad;

  void Declare(Schema& s) {
    s.Required("eta", eta, "The trust coefficient.");
    s.Required("eps", eps, "Added to the denominator.");
    s.Optional("rescale_grad", rescale_grad, "1", "A factor for the gradients.");
  }
};

Value LowerLars(OpBuilder& /*b*/, const LarsAttrs& a, Values in) {
  const Value rates = WideFloats(in[0]);
  const Value weights = Call<fn::Sqrt>(Widen(in[1]));
  const Value gradients = Call<fn::Sqrt>(Widen(in[2]));
  const Value trust =
      a.eta * weights / (gradients * a.rescale_grad + Widen(in[3]) * weights + a.eps);
  const Value applies = Call<fn::Less>(0, weights) * Call<fn::Less>(0, gradients);
  return Cast(Call<fn::Select>(applies, rates * trust, rates), in[0].dtype());
}

const OperatorFamily kFamily([] {
  const std::string plain = "A step of gradient descent";
  const std::string heavy = plain + " with momentum";
  GroupInBothPrecisions<SgdAttrs<false, false>>("multi_", "sgd_update", plain, Sgd);
  GroupInBothPrecisions<SgdAttrs<true, false>>("multi_", "sgd_mom_update", heavy, SgdWithMomentum);
  GroupInBothPrecisions<SgdAttrs<false, true>>("preloaded_multi_", "sgd_update", plain, Sgd);
  GroupInBothPrecisions<SgdAttrs<true, true>>("preloaded_multi_", "sgd_mom_update", heavy,
                                              SgdWithMomentum);
  GroupInBothPrecisions<AdamWAttrs>("_multi_", "adamw_update", "A step of AdamW", AdamW);
  GroupInBothPrecisions<LambAttrs>("_multi_", "lamb_update", "A step of LAMB", Lamb);

  Define<LarsAttrs>("multi_lars",
                    "Scales each rate by eta * |weight| / (|gradient| + wd * |weight| + eps), "
                    "unless one of the norms is 0.")
      .Inputs({"lrs", "weights_sum_sq", "grads_sum_sq", "wds"})
      .Shapes(kAllAlike)
      .Lower(LowerLars);
});

}  // namespace
}  // namespace sennit
