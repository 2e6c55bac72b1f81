// libFuzzer's entry for the parsers of files.cc. The variable PARSER names one.
#include "parsers.h"
#include "watchdog.h"

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  static const char* const kName = std::getenv("PARSER");
  sennit::fuzz::Expect(kName != nullptr, "PARSER is set");
  sennit::fuzz::ResetWatchdog(5);
  sennit::fuzz::FeedFile(kName, {data, size});
  return 0;
}
