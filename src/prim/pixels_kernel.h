// The kernels of flips, and of color changes to uint8 images with three channels.
#pragma once

#include <array>

#include "prim/kernel.h"

namespace sennit {

inline constexpr std::array<double, 3> kLuminance = {0.299, 0.587, 0.114};
// For each channel: how many sixths of the color wheel lie between its fading and red.
inline constexpr std::array<double, 3> kPhases = {5, 3, 1};

// From the image and the condition.
Kernel FlipKernel(const ArraySpec& image, size_t axis);
// From the image, own, of_gray, offset, and perhaps turns.
Kernel RecolorKernel(const Signature& signature);
// From the image, and perhaps turns: the mean gray of each row.
Kernel RowGraysKernel(const Signature& signature);

}  // namespace sennit
