#pragma once

#include <array>

namespace sennit {

// The principal components of ImageNet's colors, each times its eigenvalue.
inline constexpr std::array<std::array<double, 3>, 3> kPrincipalColors = {{
    {55.46 * -0.5675, 55.46 * -0.5808, 55.46 * -0.5836},
    {4.794 * 0.7192, 4.794 * -0.0045, 4.794 * -0.6948},
    {1.148 * 0.4009, 1.148 * -0.8140, 1.148 * 0.4203},
}};

}  // namespace sennit
