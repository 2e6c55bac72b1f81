// Conversions between element types.
#include "base/address_space.h"
#include "ops/define.h"
#include "prim/map.h"

namespace sennit {
namespace {

using DTypes = SmallVector<DType, 8>;

struct CastAttrs {
  DType dtype;

  void Declare(Schema& s) { s.Required("dtype", dtype, "The type of the result."); }

  DType ForFloatsOnly(DType input) const {
    return IsFloat(input) && input != DType::kFloat64 ? dtype : input;
  }
};

struct CommonTypeAttrs {
  int64_t num_outputs;
  bool cast_narrow;

  void Declare(Schema& s) {
    s.Required("num_outputs", num_outputs, "The number of arrays.").AtLeast(1);
    s.Optional("cast_narrow", cast_narrow, "False",
               "Whether to choose the narrowest type instead.");
  }

  DTypes ResultTypes(DTypes inputs) const {
    std::optional<DType> common;
    for (const DType dtype : inputs) {
      if (!IsFloat(dtype)) continue;
      if (!common ||
          (cast_narrow ? SizeOf(dtype) < SizeOf(*common) : SizeOf(dtype) > SizeOf(*common)))
        common = dtype;
    }
    for (DType& dtype : inputs) dtype = IsFloat(dtype) ? *common : dtype;
    return inputs;
  }
};

size_t CountArrays(const CommonTypeAttrs& a) { return CheckedSize(a.num_outputs); }

void InferCommonShapes(const CommonTypeAttrs& /*a*/, ShapeFacts& shapes) {
  for (size_t i = 0; i < shapes.inputs().size(); ++i) {
    shapes.SetOutput(i, shapes.input(i));
    shapes.SetInput(i, shapes.output(i));
  }
}

void InferCommonTypes(const CommonTypeAttrs& a, TypeFacts& types) {
  DTypes dtypes;
  for (const PartialType& input : types.inputs()) {
    if (!input) return;
    dtypes.push_back(*input);
  }
  dtypes = a.ResultTypes(dtypes);
  for (size_t i = 0; i < dtypes.size(); ++i) types.SetOutput(i, dtypes[i]);
}

std::vector<Value> LowerCommonType(OpBuilder& /*b*/, const CommonTypeAttrs& a, Values in) {
  DTypes dtypes;
  for (const Value x : in) dtypes.push_back(x.dtype());
  std::vector<Value> results;
  for (const DType dtype : a.ResultTypes(dtypes))
    results.push_back(Cast(in[results.size()], dtype));
  return results;
}

const OperatorFamily kFamily([] {
  Define<CastAttrs>("Cast",
                    "Converts to another type. Fractions are truncated for an integer type.")
      .Aliases({"cast"})
      .Shapes(kAllAlike)
      .Types([](const CastAttrs& a, TypeFacts& types) { types.SetOutput(0, a.dtype); })
      .Lower([](OpBuilder& /*b*/, const CastAttrs& a, Values in) { return Cast(in[0], a.dtype); });

  Define<CastAttrs>(
      "amp_cast",
      "Converts a float32 or 16-bit floating-point array, and leaves others as they are.")
      .Shapes(kAllAlike)
      .Types([](const CastAttrs& a, TypeFacts& types) {
        if (types.input(0)) types.SetOutput(0, a.ForFloatsOnly(*types.input(0)));
      })
      .Lower([](OpBuilder& /*b*/, const CastAttrs& a, Values in) {
        return Cast(in[0], a.ForFloatsOnly(in[0].dtype()));
      });

  Define<CommonTypeAttrs>("amp_multicast",
                          "Converts the floating-point arrays to the widest of their types.")
      .Variadic("data", CountArrays,
                [](const CommonTypeAttrs& /*a*/, size_t i) {
                  return InputSpec(fmt::format("data_{}", i));
                })
      .NumberedOutputs(CountArrays)
      .Shapes(InferCommonShapes)
      .Types(InferCommonTypes)
      .Lower(LowerCommonType);
});

}  // namespace
}  // namespace sennit
