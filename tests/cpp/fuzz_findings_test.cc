// Replays what the fuzzers found. The name of each file says whether it is accepted or refused.
#include "../fuzz/parsers.h"
#include "io/files.h"
#include "support.h"

namespace sennit::fuzz {
namespace {

TEST_CASE("each finding has its outcome") {
  namespace fs = std::filesystem;
  int count = 0;
  for (const auto& entry :
       fs::recursive_directory_iterator(SENNIT_SOURCE_DIR "/tests/fuzz/findings")) {
    if (entry.is_directory()) continue;
    const std::string path = entry.path(), parser = entry.path().parent_path().filename();
    CAPTURE(path);
    const std::string bytes = ReadFile(path);
    const bool is_accepted = parser == "symbol" ? FeedSymbol(bytes) : FeedFile(parser, bytes);
    CHECK(entry.path().stem().string().ends_with(is_accepted ? "_accepted" : "_refused"));
    ++count;
  }
  CHECK(count > 0);
}

}  // namespace
}  // namespace sennit::fuzz
