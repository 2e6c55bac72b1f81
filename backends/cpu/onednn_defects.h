// The convolutions that oneDNN 3.13 accepts, and then gets wrong or crashes on.
#pragma once

#include "prim/convolution.h"

namespace sennit::onednn {

// Most defects were seen only with some types and instruction sets. No one CPU can try them all, so
// the shapes that show one are kept from every kernel.
bool MeetsDefect(const Convolution& convolution, const Convolution::Arrays& arrays);

}  // namespace sennit::onednn
