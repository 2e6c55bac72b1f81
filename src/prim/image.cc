#include "prim/image.h"

#include "base/limits.h"

namespace sennit {

void RequirePlausible(Extent size) {
  Require(size.height > 0 && size.width > 0 && size.height <= kMaxPixels / size.width,
          "an image cannot be {} wide and {} high: it has from 1 to {} pixels", size.width,
          size.height, kMaxPixels);
}

}  // namespace sennit
