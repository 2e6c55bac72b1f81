#include "base/os_other_processes.h"

#include <fcntl.h>
#include <pthread.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <filesystem>

#include "base/error.h"

namespace sennit {
namespace {

void RequireShared(bool is_done) {
  Require(is_done, "cannot share memory between processes: {}", std::strerror(errno));
}

pthread_barrier_t* BarrierIn(int file) {
  void* const memory =
      mmap(nullptr, sizeof(pthread_barrier_t), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  RequireShared(memory != MAP_FAILED);
  return static_cast<pthread_barrier_t*>(memory);
}

}  // namespace

std::string MakePrivateFolder() {
  std::string path = std::filesystem::temp_directory_path() / "sennit-XXXXXX";
  Require(mkdtemp(path.data()) != nullptr, "cannot make the folder {}", path);
  return path;
}

std::optional<bool> RunAndAwaitProgram(std::vector<std::string> command, const std::string& log) {
  std::vector<char*> words;
  for (std::string& word : command) words.push_back(word.data());
  words.push_back(nullptr);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, log.c_str(), O_WRONLY | O_CREAT, 0600);
  pid_t child = 0;
  const int failure = posix_spawnp(&child, words[0], &actions, nullptr, words.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (failure != 0) return std::nullopt;
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  return status == 0;
}

std::string MeetingPlace::Create(int num_members) {
  const int file = memfd_create("meeting place", MFD_CLOEXEC);
  RequireShared(file >= 0 && ftruncate(file, sizeof(pthread_barrier_t)) == 0);
  pthread_barrierattr_t between_processes;
  pthread_barrierattr_init(&between_processes);
  pthread_barrierattr_setpshared(&between_processes, PTHREAD_PROCESS_SHARED);
  pthread_barrier_init(BarrierIn(file), &between_processes, num_members);
  return fmt::format("/proc/{}/fd/{}", getpid(), file);
}

MeetingPlace::MeetingPlace(const std::string& path) {
  const int file = open(path.c_str(), O_RDWR | O_CLOEXEC);
  RequireShared(file >= 0);
  barrier_ = BarrierIn(file);
  close(file);
}

void MeetingPlace::AwaitAll() const {
  pthread_barrier_wait(static_cast<pthread_barrier_t*>(barrier_));
}

}  // namespace sennit
