// This process as one rank of a job. One thread of its own makes all calls to MPI, and sleeps
// between them.
#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "distributed/matcher.h"
#include "distributed/requests.h"

namespace sennit::distributed {

class Network;

// Thread-safe.
class Job {
 public:
  struct Options {
    std::string library_folder;               // Where MPICH may be.
    std::optional<Mpi::Handle> communicator;  // In place of MPI_COMM_WORLD.
  };
  // Its exceptions go to the rank that asked.
  using Server = std::function<std::string(std::string_view question)>;

  // The first call waits for the other ranks to make theirs. Without a launcher, the job is this
  // process alone.
  static Job& Join(const Options& options = {});
  // Whether this process has joined a job that has other ranks.
  static bool HasPeers();
  // Waits for all ranks to leave, and serves them until then. After a failure it waits for none,
  // and the process's exit ends the job. It does nothing unless there is a job, and runs at exit.
  static void Leave(bool has_failed);
  // What to tell a process that was started as a part of MXNet's parameter server.
  static std::string AdviceOnRoles();

  int rank() const { return rank_; }
  int size() const { return size_; }
  Group everyone() const;

  // Pushes the collective as a task.
  void Submit(const Access& access, Collective collective);
  // Runs a collective that has no arrays, and waits for it.
  void Await(Collective collective);

  // Waits for the answers.
  std::vector<Request> Ask(std::vector<Request> requests);
  // From now on, a thread answers questions one by one. Only the first call counts.
  void Serve(Server server);

 private:
  explicit Job(const Options& options);

  void Depart(bool has_failed, bool may_finalize);
  // The work of a task that starts the collective.
  std::function<void(Lease)> Declare(Collective collective);

  Network& network_;
  const int64_t process_;
  std::atomic<bool> has_started_ = false;
  std::atomic<bool> has_left_ = false;
  std::atomic<int> rank_ = 0;
  std::atomic<int> size_ = 1;
};

}  // namespace sennit::distributed
