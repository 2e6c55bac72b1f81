// The copies that MXNet leaves in graphs where values changed their array or device.
#include "ops/define.h"

namespace sennit {
namespace {

const OperatorFamily kFamily([] {
  Define("_CrossDeviceCopy", "A copy. A graph runs where it is bound, so nothing is moved.")
      .Aliases({"_copyto"})
      .Shapes(kAllAlike)
      .Lower([](OpBuilder& /*b*/, NoAttrs /*a*/, Values in) { return in[0]; });
});

}  // namespace
}  // namespace sennit
