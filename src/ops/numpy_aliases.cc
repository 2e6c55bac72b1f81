#include "ops/numpy_aliases.h"

#include <utility>

namespace sennit {
namespace {

constexpr std::pair<std::string_view, std::string_view> kAliases[] = {
    {"Activation", "_npx_activation"},
    {"BatchNorm", "_npx_batch_norm"},
    {"Cast", "_npi_cast"},
    {"Cast", "_npx_cast"},
    {"Convolution", "_npx_convolution"},
    {"Custom", "_npi_Custom"},
    {"Deconvolution", "_npx_deconvolution"},
    {"Dropout", "_npx_dropout"},
    {"Embedding", "_npx_embedding"},
    {"Flatten", "_npx_batch_flatten"},
    {"FullyConnected", "_npx_fully_connected"},
    {"LayerNorm", "_npx_layer_norm"},
    {"LeakyReLU", "_npx_leaky_relu"},
    {"Pooling", "_npx_pooling"},
    {"RNN", "_npx_rnn"},
    {"ROIPooling", "_npx_roi_pooling"},
    {"SequenceMask", "_npx_sequence_mask"},
    {"SwapAxis", "_npi_swapaxes"},
    {"_CrossDeviceCopy", "_npi_copyto"},
    {"_contrib_MultiBoxDetection", "_npx_multibox_detection"},
    {"_contrib_MultiBoxPrior", "_npx_multibox_prior"},
    {"_contrib_MultiBoxTarget", "_npx_multibox_target"},
    {"_contrib_arange_like", "_npx_arange_like"},
    {"_contrib_boolean_mask", "_npi_boolean_mask"},
    {"_contrib_intgemm_fully_connected", "_npx_intgemm_fully_connected"},
    {"_contrib_intgemm_maxabsolute", "_npx_intgemm_maxabsolute"},
    {"_contrib_intgemm_prepare_data", "_npx_intgemm_prepare_data"},
    {"_contrib_intgemm_prepare_weight", "_npx_intgemm_prepare_weight"},
    {"_contrib_intgemm_take_weight", "_npx_intgemm_take_weight"},
    {"_cvimdecode", "_npi_cvimdecode"},
    {"_cvimread", "_npi_cvimread"},
    {"_cvimresize", "_npi_cvimresize"},
    {"_full", "_npi_full"},
    {"_histogram", "_npi_histogram"},
    {"_linalg_det", "_npi_det"},
    {"_linalg_inverse", "_npi_inv"},
    {"_linalg_slogdet", "_npi_slogdet"},
    {"_linspace", "_npi_linspace"},
    {"_random_randint", "_npi_random_randint"},
    {"_rnn_param_concat", "_npi_rnn_param_concat"},
    {"_scatter_set_nd", "_npi_scatter_set_nd"},
    {"_shuffle", "_npi_shuffle"},
    {"_slice_assign", "_npi_slice_assign"},
    {"_slice_assign_scalar", "_npi_slice_assign_scalar"},
    {"_split_v2", "_npi_split"},
    {"argsort", "_npi_argsort"},
    {"batch_dot", "_npx_batch_dot"},
    {"clip", "_npi_clip"},
    {"erf", "_npx_erf"},
    {"erfinv", "_npx_erfinv"},
    {"expand_dims", "_npi_expand_dims"},
    {"gamma", "_npx_gamma"},
    {"gammaln", "_npx_gammaln"},
    {"gather_nd", "_npi_gather_nd"},
    {"gather_nd", "_npx_gather_nd"},
    {"log_softmax", "_npx_log_softmax"},
    {"one_hot", "_npx_one_hot"},
    {"pick", "_npx_pick"},
    {"repeat", "_np_repeat"},
    {"reshape_like", "_npx_reshape_like"},
    {"shape_array", "_npx_shape_array"},
    {"slice", "_npi_slice"},
    {"slice", "_npx_slice"},
    {"smooth_l1", "_npx_smooth_l1"},
    {"softmax", "_npx_softmax"},
    {"sort", "_npi_sort"},
    {"take", "_npi_take"},
    {"tile", "_npi_tile"},
    {"topk", "_npx_topk"},
};

}  // namespace

void AddNumpyAliases(Operator& op) {
  for (const auto& [name, alias] : kAliases) {
    if (name == op.name) op.aliases.emplace_back(alias);
  }
  if (op.name.starts_with("_image_")) op.aliases.push_back("_npx_" + op.name);
}

}  // namespace sennit
