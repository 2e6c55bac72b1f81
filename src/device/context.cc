#include "device/context.h"

#include "base/error.h"

namespace sennit {

Context Context::FromNumbers(int type, int id) {
  Require((type >= 1 && type <= 3) || type == 5, "{} is not the number of a device type", type);
  Require(id >= 0, "the device number {} is negative", id);
  return {static_cast<DeviceType>(type), id};
}

std::string format_as(Context context) {
  constexpr const char* kNames[] = {"", "cpu", "gpu", "cpu_pinned", "", "cpu_shared"};
  return fmt::format("{}({})", kNames[static_cast<int>(context.type)], context.id);
}

}  // namespace sennit
