// The instruction sets for which loops are compiled. Include this before any Highway header.
#pragma once

#ifndef __wasm__  // WebAssembly has only one.
#define HWY_DISABLED_TARGETS \
  (~(HWY_AVX3 | HWY_AVX2 | HWY_SSE2 | HWY_NEON_WITHOUT_AES | HWY_EMU128 | HWY_SCALAR))
#endif
