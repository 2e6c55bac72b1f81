#include "symbol/precision_policy.h"

#include <algorithm>
#include <atomic>
#include <list>
#include <mutex>
#include <sstream>

namespace sennit {
namespace {

// Where 16 bits save time.
constexpr const char* kLow = "Convolution Deconvolution FullyConnected RNN";

// The products of attention. A softmax between two of them should not make the second one slow,
// but float32 factors alone, which may be coordinates, stay as they are.
constexpr const char* kNarrowest =
    "batch_dot _contrib_interleaved_matmul_encdec_qk _contrib_interleaved_matmul_encdec_valatt "
    "_contrib_interleaved_matmul_selfatt_valatt";

constexpr const char* kNormalizations =
    "BatchNorm BatchNorm_v1 _contrib_BatchNormWithReLU _contrib_SyncBatchNorm GroupNorm "
    "InstanceNorm LayerNorm";

constexpr const char* kFloat32 =
    // Results that overflow, or that magnify the rounding of their input.
    "exp expm1 cosh sinh tan arccos arcsin arctanh erfinv gamma gammaln log log10 log1p log2 "
    "square reciprocal rsqrt rcbrt _rdiv_scalar _power _power_scalar _rpower_scalar "
    "broadcast_power _hypot _hypot_scalar broadcast_hypot "
    // Sums of many terms.
    "sum mean prod nansum nanprod norm moments _np_cumsum khatri_rao L2Normalization LRN "
    "_contrib_fft _contrib_ifft _contrib_count_sketch "
    // Probabilities and losses.
    "softmax softmin log_softmax SoftmaxActivation SoftmaxOutput softmax_cross_entropy CTCLoss "
    "LinearRegressionOutput LogisticRegressionOutput MAERegressionOutput SVMOutput MakeLoss "
    "make_loss smooth_l1 IdentityAttachKLSparseReg _contrib_hawkesll "
    // Results that are positions or coordinates, which 16 bits cannot count far enough.
    "argmax argmin argmax_channel argsort topk _contrib_arange_like _contrib_bipartite_matching "
    "_contrib_box_decode _contrib_box_encode _contrib_box_iou _contrib_box_nms "
    "_contrib_MultiBoxDetection _contrib_MultiBoxPrior _contrib_MultiBoxTarget _contrib_Proposal "
    "_contrib_MultiProposal GridGenerator SpatialTransformer _contrib_DeformableConvolution "
    "_contrib_ModulatedDeformableConvolution _contrib_DeformablePSROIPooling "
    // Code that was written for float32.
    "Custom";

std::vector<std::string> Words(const char* text) {
  std::istringstream stream(text);
  return {std::istream_iterator<std::string>(stream), {}};
}

bool IsConvertible(DType dtype) { return IsFloat(dtype) && dtype != DType::kFloat64; }

// Whether the type of this input is tied to that of another or of the result. Indices, labels and
// lengths are free, and must keep their digits. The operator's own rule tells.
bool HoldsValues(const Operation& operation, size_t input) {
  if (operation.inputs()[input].is_state) return false;
  if (operation.op().counts_its_inputs && !operation.op().variadic_input) return true;
  std::vector<PartialType> inputs(operation.inputs().size(), DType::kFloat32);
  inputs[input] = DType::kFloat16;
  TypeFacts types(operation, std::move(inputs), std::vector<PartialType>(operation.num_outputs()));
  try {
    operation.Infer(types);
  } catch (const Error&) {
    return true;
  }
  return operation.num_outputs() > 0 && types.output() == DType::kFloat16;
}

std::vector<size_t> InputsWithValues(const Operation& operation) {
  if (KeepsFloat32Parameters(operation.op())) return {0};
  std::vector<size_t> inputs;
  for (size_t i = 0; i < operation.inputs().size(); ++i) {
    if (HoldsValues(operation, i)) inputs.push_back(i);
  }
  return inputs;
}

bool Narrows(const Operator& op) {
  static const std::vector<std::string> kNames = Words(kNarrowest);
  return std::ranges::count(kNames, op.name) > 0;
}

std::atomic<const PrecisionPolicy*> automatic_precision = nullptr;
thread_local bool is_unlisted = false;

}  // namespace

UnlistedScope::UnlistedScope() : outer_(std::exchange(is_unlisted, true)) {}

UnlistedScope::~UnlistedScope() { is_unlisted = outer_; }

const PrecisionPolicy* AutomaticPrecision() {
  const PrecisionPolicy* policy = automatic_precision;
  if (policy == nullptr || !is_unlisted) return policy;
  static const auto* const unlisted = new PrecisionPolicy(DType::kFloat16, {});
  return unlisted;
}

void SetAutomaticPrecision(std::optional<PrecisionPolicy> policy) {
  static auto* const kept = new std::list<PrecisionPolicy>;
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  automatic_precision = policy ? &kept->emplace_back(*std::move(policy)) : nullptr;
}

PrecisionLists DefaultPrecisionLists() {
  PrecisionLists lists{
      Words(kLow),
      Words(kFloat32),
      {{"Activation", "act_type", {"softrelu"}}, {"LeakyReLU", "act_type", {"elu", "selu"}}}};
  for (const Operator* op : ListOperators()) {
    if (op->name.starts_with("_linalg_") || op->name.starts_with("_random_pdf_"))
      lists.float32.push_back(op->name);
  }
  return lists;
}

std::vector<std::string> OperatorsThatWiden() {
  const PrecisionPolicy policy(DType::kFloat16, DefaultPrecisionLists());
  std::vector<std::string> names;
  for (const Operator* op : ListOperators()) {
    try {
      const InputCasts casts = policy.CastsFor(Operation(*op, {}, 2), {});
      if (casts.target == InputCasts::Target::kWidest) names.push_back(op->name);
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): it has a setting without a default
    }
  }
  return names;
}

bool KeepsFloat32Parameters(const Operator& op) {
  static const std::vector<std::string> kNames = Words(kNormalizations);
  return std::ranges::count(kNames, op.name) > 0;
}

std::vector<DType> InputCasts::Apply(std::vector<DType> types) const {
  std::optional<DType> common;
  for (const size_t i : inputs) {
    if (!IsConvertible(types[i])) continue;
    const bool wins = !common || (target == Target::kWidest ? SizeOf(types[i]) > SizeOf(*common)
                                                            : SizeOf(types[i]) < SizeOf(*common));
    if (wins) common = types[i];
  }
  for (const size_t i : inputs) {
    if (IsConvertible(types[i])) types[i] = target == Target::kFixed ? dtype : *common;
  }
  return types;
}

InputCasts CastsToAgree(const Operation& operation) {
  const Operator& op = operation.op();
  // An optimizer's arrays differ on purpose, and a body has casts of its own.
  if (operation.inputs().size() < 2 || op.drive || op.num_bodies > 0 ||
      op.name.ends_with("_update") || op.name.find("_update_phase") != std::string::npos ||
      op.name.starts_with("amp_") || op.name.find("quantize") != std::string::npos) {
    return {};
  }
  std::vector<size_t> inputs = InputsWithValues(operation);
  if (inputs.size() < 2) return {};
  return {std::move(inputs), InputCasts::Target::kWidest};
}

PrecisionPolicy::PrecisionPolicy(DType low, const PrecisionLists& lists) : low_(low) {
  Require(IsShortFloat(low), "mixed precision needs float16 or bfloat16, not {}", low);
  for (const std::string& name : lists.low) fixed_.emplace(&GetOperator(name), low);
  for (const std::string& name : lists.float32) fixed_.emplace(&GetOperator(name), DType::kFloat32);
  for (const PrecisionCondition& condition : lists.conditional) {
    const auto& [name, setting, values] = condition;
    const Operator& op = GetOperator(name);
    Require(std::ranges::count(op.schema.attributes(), setting, &Attribute::name) > 0,
            "{} has no setting named '{}'", name, setting);
    conditions_.emplace(&op, condition);
  }
}

bool PrecisionPolicy::MeetsCondition(const Operator& op, const Attributes& settings) const {
  const auto [first, last] = conditions_.equal_range(&op);
  return std::any_of(first, last, [&](const auto& item) {
    const auto& [name, setting, values] = item.second;
    const auto given = settings.find(setting);
    const std::string_view value =
        given != settings.end()
            ? std::string_view(given->second)
            : std::ranges::find(op.schema.attributes(), setting, &Attribute::name)
                  ->default_text()
                  .value_or("");
    return std::ranges::count(values, value) > 0;
  });
}

InputCasts PrecisionPolicy::CastsFor(const Operation& operation, const Attributes& settings) const {
  const Operator& op = operation.op();
  const auto fixed = fixed_.find(&op);
  if (fixed != fixed_.end() && fixed->second == low_)
    return {InputsWithValues(operation), InputCasts::Target::kFixed, low_};
  if (fixed != fixed_.end() || MeetsCondition(op, settings)) {
    InputCasts casts;
    for (size_t i = 0; i < operation.inputs().size(); ++i) {
      if (!operation.inputs()[i].is_state) casts.inputs.push_back(i);
    }
    return casts;
  }
  InputCasts casts = CastsToAgree(operation);
  if (Narrows(op)) casts.target = InputCasts::Target::kNarrowest;
  return casts;
}

}  // namespace sennit
