#include "engine/profile_event.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

namespace sennit::profiler {

std::string DeviceName(Context device) {
  return device.is_host() ? "cpu/0" : fmt::format("gpu/{}", device.id);
}

std::string JsonString(std::string_view text) {
  return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

}  // namespace sennit::profiler
