// Operators through which MXNet moves and fills arrays. Programs mostly reach them as `copyto` and
// assignment.
#include "ops/source.h"
#include "prim/map.h"

namespace sennit {
namespace {

struct SetValueAttrs : SourceAttrs {
  Scalar src;

  void Declare(Schema& s) {
    s.Required("src", src, "The value of every element.");
    SourceAttrs::Declare(s);
  }
};

void DefineCopy(std::string name, std::string doc) {
  Define(std::move(name), std::move(doc))
      .Shapes(kAllAlike)
      .Lower([](OpBuilder& /*b*/, NoAttrs /*a*/, Values in) { return in[0]; });
}

const OperatorFamily kFamily([] {
  DefineCopy("_copyto", "A copy. For another device or dtype, use the array's method `copyto`.");
  DefineCopy("_CrossDeviceCopy", "A copy, which marks where MXNet's graphs change their device.");
  Source<SetValueAttrs>("_set_value", "Fills `out`, whose shape and type it takes, with a number.")
      .Lower([](OpBuilder& b, const SetValueAttrs& a, Values /*in*/) {
        return Full(b, a.TypeIn(b), a.src);
      });
});

}  // namespace
}  // namespace sennit
