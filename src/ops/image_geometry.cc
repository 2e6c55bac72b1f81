// Operators that resize images of the shape (height, width, channels), or add borders to them.
#include <algorithm>
#include <cmath>

#include "ops/define.h"
#include "prim/extend.h"
#include "prim/map.h"
#include "prim/movement.h"
#include "prim/resizing.h"

namespace sennit {
namespace {

constexpr int64_t kExactLinear = 5;

void DeclareInterpolation(Schema& s, int64_t& interp) {
  s.Optional("interp", interp, "1", "0 nearest, 1 and 5 linear, 2 cubic, 3 by area, 4 Lanczos.")
      .Within(0, kExactLinear);
}

Value Resized(Value x, Extent to, int64_t interp) {
  const auto method =
      interp == kExactLinear ? Interpolation::kLinear : static_cast<Interpolation>(interp);
  if (x.rank() == 4) return ResizeImages(x, to, method);
  const Value batch = Reshape(x, {1, x.dim(0), x.dim(1), x.dim(2)});
  return Reshape(ResizeImages(batch, to, method), {to.height, to.width, x.dim(2)});
}

Value OneImage(Value x) {
  Require(x.rank() == 3, "the shape {} is not (height, width, channels)", x.shape());
  return x;
}

struct ResizeAttrs {
  Shape size;
  bool keep_ratio;
  int64_t interp;

  void Declare(Schema& s) {
    s.Optional("size", size, "()", "The (width, height), or one number for both.")
        .Within(1, 1 << 30);
    s.Optional("keep_ratio", keep_ratio, "False",
               "Whether a single number is that of the shorter side, and the other follows.");
    DeclareInterpolation(s, interp);
  }
};

Value LowerResize(OpBuilder& /*b*/, const ResizeAttrs& a, Values in) {
  const Value x = in[0];
  Require(x.rank() == 3 || x.rank() == 4,
          "the shape {} is not (height, width, channels), nor a batch of that", x.shape());
  Require(a.size.size() == 1 || a.size.size() == 2, "size={} needs one or two numbers", a.size);
  Extent to{a.size.back(), a.size[0]};
  if (a.size.size() == 1 && a.keep_ratio) {
    const Extent from{x.dim(-3).value(), x.dim(-2).value()};
    RequirePlausible(from);
    to = WithShorterSide(from, a.size[0]);
  }
  return Resized(x, to, a.interp);
}

struct OpenCvResizeAttrs {
  int64_t w, h, interp;

  void Declare(Schema& s) {
    s.Required("w", w, "The new width.").AtLeast(1);
    s.Required("h", h, "The new height.").AtLeast(1);
    DeclareInterpolation(s, interp);
  }
};

struct BorderAttrs {
  int64_t top, bot, left, right, type;
  double value;
  Numbers values;

  void Declare(Schema& s) {
    s.Required("top", top, "The rows to add above.").AtLeast(0);
    s.Required("bot", bot, "The rows to add below.").AtLeast(0);
    s.Required("left", left, "The columns to add on the left.").AtLeast(0);
    s.Required("right", right, "The columns to add on the right.").AtLeast(0);
    s.Optional("type", type, "0",
               "0 a constant, 1 the edge, 2 a mirror image, 3 the other side, 4 a mirror image "
               "without the edge.")
        .Within(0, static_cast<double>(Border::kMirrorPastEdge));
    s.Optional("value", value, "0", "The constant, unless there are `values`.");
    s.Optional("values", values, "()", "The constant of each channel; 0 for the rest.");
  }
};

// The nearest number that a pixel of this type holds.
double Saturated(double number, DType dtype) {
  return WithType(dtype, [&]<class T>(T /*zero*/) {
    using Limits = std::numeric_limits<T>;
    if constexpr (std::is_integral_v<T>)
      return std::clamp<double>(std::nearbyint(number), Limits::min(),
                                static_cast<double>(Limits::max()));
    return number;
  });
}

// The color of a constant border, along the channels.
Value BorderColor(const BorderAttrs& a, Value x) {
  const auto filled = [&](double number, const Dim& count) {
    return Full(x.builder(), {x.dtype(), {count}}, Saturated(number, x.dtype()));
  };
  const int64_t given = std::min<int64_t>(x.dim(2).value(), std::ssize(a.values));
  std::vector<Value> parts;
  for (const double number : std::span(a.values.begin(), given)) parts.push_back(filled(number, 1));
  parts.push_back(filled(0, x.dim(2) - given));
  return Concatenate(parts, 0);
}

Value LowerBorder(OpBuilder& /*b*/, const BorderAttrs& a, Values in) {
  const Value x = OneImage(in[0]);
  const auto border = static_cast<Border>(a.type);
  if (border != Border::kConstant || a.values.empty())
    return Extend(x, {a.top, a.left, 0}, {a.bot, a.right, 0}, border,
                  Saturated(a.value, x.dtype()));
  const Dims shape = {x.dim(0) + CheckedAdd(a.top, a.bot), x.dim(1) + CheckedAdd(a.left, a.right),
                      x.dim(2)};
  Ranges inside = WholeOf(x.shape());
  inside[0].start = a.top;
  inside[1].start = a.left;
  return ReplaceSlice(Broadcast(BorderColor(a, x), shape), inside, x);
}

const OperatorFamily kFamily([] {
  Define<ResizeAttrs>("_image_resize", "Resizes an image, or a batch of them, as OpenCV does.")
      .Lower(LowerResize);
  Define<OpenCvResizeAttrs>("_cvimresize", "Resizes an image as OpenCV does.")
      .Inputs({"src"})
      .Lower([](OpBuilder& /*b*/, const OpenCvResizeAttrs& a, Values in) {
        return Resized(OneImage(in[0]), {a.h, a.w}, a.interp);
      });
  Define<BorderAttrs>("_cvcopyMakeBorder", "Adds a border around an image.")
      .Inputs({"src"})
      .Lower(LowerBorder);
});

}  // namespace
}  // namespace sennit
