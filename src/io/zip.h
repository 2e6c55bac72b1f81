// The directory of a zip archive whose members are stored without compression.
#pragma once

#include <string>
#include <vector>

#include "io/byte_reader.h"

namespace sennit {

struct ZipMember {
  std::string name;
  ByteReader contents;
  uint32_t checksum;
};

bool IsZip(const ByteReader& file);

// The files, in the order of the directory. Together they are no larger than the archive.
std::vector<ZipMember> ListZipMembers(const ByteReader& file);

// Zip's checksum of `bytes` after others, whose checksum was `so_far`.
uint32_t Crc32(std::span<const std::byte> bytes, uint32_t so_far = 0);

}  // namespace sennit
