// The count sketch and the Fourier transforms, of which compact bilinear pooling is made.
#include "ops/define.h"
#include "ops/indices.h"
#include "ops/layers.h"
#include "prim/fourier.h"
#include "prim/indexing.h"
#include "prim/map.h"
#include "prim/markers.h"

namespace sennit {
namespace {

Dim NumRows(Value x) {
  RequireAxes(x, 1);
  return Product({x.shape().begin(), x.rank() - 1});
}

// `rows` in the type and shape of `like`, but for the last axis.
Value AsRowsOf(Value like, Value rows, const Dim& length) {
  Dims shape = like.shape();
  shape.back() = length;
  return Reshape(Cast(rows, like.dtype()), shape);
}

struct FourierAttrs {
  int64_t compute_size;

  void Declare(Schema& s) {
    s.Optional("compute_size", compute_size, "128", "A performance hint, without effect.");
  }
};

Value LowerFft(OpBuilder& /*b*/, const FourierAttrs& /*a*/, Values in) {
  const Dim rows = NumRows(in[0]);
  const Value real = Reshape(WideFloats(in[0]), {rows, in[0].dim(-1), 1});
  return AsRowsOf(in[0], Fourier(Surrounded(real, {0, 0, 0}, {0, 0, 1}), false), real.dim(1) * 2);
}

Value LowerInverseFft(OpBuilder& /*b*/, const FourierAttrs& /*a*/, Values in) {
  const Dim rows = NumRows(in[0]);
  const Dim length = in[0].dim(-1) / 2;
  Require(MayEqual(length * 2, in[0].dim(-1)),
          "the last axis of the shape {} does not hold pairs of real and imaginary parts",
          in[0].shape());
  const Value result = Fourier(Reshape(WideFloats(in[0]), {rows, length, 2}), true);
  return AsRowsOf(in[0], SectionOf(result, 2, {0, 1}), length);
}

struct SketchAttrs {
  int64_t out_dim, processing_batch_size;

  void Declare(Schema& s) {
    s.Required("out_dim", out_dim, "The length of each sketch.").AtLeast(1);
    s.Optional("processing_batch_size", processing_batch_size, "32",
               "A performance hint, without effect.");
  }
};

void InferSketch(const SketchAttrs& /*a*/, ShapeFacts& shapes) {
  const auto data = shapes.input(0).Ranked();
  shapes.SetInput(1, {1, data && data->size() > 0 ? (*data)[data->size() - 1] : std::nullopt});
  shapes.TieInputs(1, 2);
}

Value LowerSketch(OpBuilder& /*b*/, const SketchAttrs& a, Values in) {
  const Dim rows = NumRows(in[0]);
  const Dims hashes{1, in[0].dim(-1), 1};
  const Value terms = Reshape(WideFloats(in[0]), {rows, hashes[1], 1}) *
                      Reshape(StopGradient(Widen(in[2])), hashes);
  const Value places = Reshape(AsIndices(in[1]), hashes);
  return AsRowsOf(in[0], ScatterAdd(terms, places, a.out_dim), a.out_dim);
}

const OperatorFamily kFamily([] {
  Define<FourierAttrs>("_contrib_fft",
                       "The discrete Fourier transform of real data along the last axis, which "
                       "doubles: real and imaginary parts alternate.")
      .Lower(LowerFft);
  Define<FourierAttrs>("_contrib_ifft",
                       "The real part of the inverse of `fft`, not divided by the length.")
      .Lower(LowerInverseFft);
  Define<SketchAttrs>(
      "_contrib_count_sketch",
      "Along the last axis, adds element i times s[0, i] to position h[0, i] of the "
      "result. Only the data gets a gradient.")
      .Inputs({"data", "h", "s"})
      .Shapes(InferSketch)
      .Lower(LowerSketch);
});

}  // namespace
}  // namespace sennit
