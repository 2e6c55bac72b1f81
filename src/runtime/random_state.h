// The random streams of the devices.
#pragma once

#include <cstdint>

#include "device/context.h"
#include "prim/kernel.h"

namespace sennit {

// Restarts every device, each on a different stream.
void SeedAllDevices(uint64_t seed);
// Restarts one device, on a stream that depends on the seed alone.
void SeedDevice(Context context, uint64_t seed);

// Taken when a program is pushed, so that the order in which programs run does not matter.
RandomKey NextRandomKey(Context context);

// A seed for work that is handed to other threads or processes. Once cpu(0) is seeded, it follows
// from that seed and the number of such calls. It leaves that device's stream where it is.
uint64_t NextWorkerSeed();

// From now on, this thread seeds and draws from streams that no other thread uses.
void UseOwnRandomStreams();

}  // namespace sennit
