// Starting programs, and meeting other processes of this machine. Only the simulator needs these.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace sennit {

// A new folder among the temporary files, which only this user can enter.
std::string MakePrivateFolder();

// Runs a program from the PATH, with its error output going to the file `log`, and waits. Returns
// whether it succeeded, or nothing if it could not be started. No fork handler runs.
std::optional<bool> RunAndAwaitProgram(std::vector<std::string> command, const std::string& log);

// A sparse file in memory, which begins with a barrier for a fixed number of processes.
class MeetingPlace {
 public:
  // Returns a path at which the file can be opened while this process lives.
  static std::string Create(int num_members);

  explicit MeetingPlace(const std::string& path);

  // Returns once all members have called it.
  void AwaitAll() const;

 private:
  void* barrier_;  // It stays mapped.
};

}  // namespace sennit
