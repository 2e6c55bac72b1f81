#include "distributed/job.h"

#include <cstdlib>
#include <mutex>
#include <numeric>

#include "base/environment.h"
#include "base/os_process.h"
#include "distributed/network.h"

namespace sennit::distributed {
namespace {

std::atomic<Job*> the_job = nullptr;

std::unique_ptr<Mpi> FindMpi(const Job::Options& options) {
  std::unique_ptr<Mpi> mpi = Mpi::Find(options.library_folder);
  if (!mpi && EnvironmentText("DMLC_ROLE")) throw Error(Job::AdviceOnRoles());
  return mpi;
}

}  // namespace

std::string Job::AdviceOnRoles() {
  return fmt::format(
      "DMLC_ROLE is set, but Sennit has no servers and no scheduler. Unset it, and start all the "
      "workers at once with: sennit launch -n {} [-H hostfile] COMMAND",
      EnvironmentText("DMLC_NUM_WORKER").value_or("N"));
}

Job::Job(const Options& options)
    : network_(*new Network(FindMpi(options), options.communicator,
                            [] {
                              if (the_job != nullptr) the_job.load()->Depart(false, false);
                              if (the_job != nullptr && the_job.load()->network_.is_broken())
                                ExitAtOnce();
                            })),
      process_(ProcessId()) {}

Job& Job::Join(const Options& options) {
  if (the_job == nullptr || options.communicator) {
    static std::mutex mutex;
    const std::scoped_lock lock(mutex);
    Require(the_job == nullptr || !options.communicator,
            "this process has joined its job already, so it is too late to choose a communicator");
    if (the_job == nullptr) the_job = new Job(options);
  }
  Job& job = *the_job;
  Require(job.process_ == ProcessId(), "a forked process is no rank of its parent's job");
  Require(!job.has_left_, "this process has left its job");
  if (!job.has_started_) {
    AwaitLeased([&job](const Lease& lease) {
      job.network_.Post(lease, [&job] {
        job.rank_ = job.network_.wire().rank();
        job.size_ = job.network_.wire().size();
        // Only now, so that it runs before MPI's own handlers, which expect MPI to have ended.
        std::atexit([] {
          Leave(false);
          // The launcher stops the other ranks when it sees this.
          if (HasPeers() && the_job.load()->network_.is_broken()) ExitAtOnce();
        });
        job.has_started_ = true;
      });
    });
  }
  return job;
}

bool Job::HasPeers() {
  const Job* job = the_job;
  return job != nullptr && job->size_ > 1 && job->process_ == ProcessId();
}

void Job::Leave(bool has_failed) {
  if (Job* job = the_job) job->Depart(has_failed, true);
}

void Job::Depart(bool has_failed, bool may_finalize) {
  if (process_ != ProcessId() || !has_started_ || has_left_.exchange(true)) return;
  const auto depart = [=, this](bool is_fault) {
    AwaitLeased([=, this](const Lease& lease) {
      network_.Post({}, [=, this] {
        is_fault ? network_.Break("its program has failed") : network_.Leave(lease, may_finalize);
      });
    });
  };
  try {
    depart(has_failed);
  } catch (...) {  // Ctrl-C
    depart(true);
    throw;
  }
}

Group Job::everyone() const {
  Group ranks(size_);
  std::iota(ranks.begin(), ranks.end(), 0);
  return ranks;
}

std::function<void(Lease)> Job::Declare(Collective collective) {
  // A task whose input has failed is dropped unrun. The others must learn of that, or they would
  // take this rank's next collective of that name for this one.
  struct Ticket {
    Network& network;
    std::shared_ptr<Round> round;

    void Redeem(const std::optional<Lease>& lease, std::string note) {
      network.Post(lease, [&matcher = network.matcher(), round = std::exchange(round, {}), lease,
                           note = std::move(note)]() mutable {
        matcher.MakeReady(round, lease, std::move(note));
      });
    }
    ~Ticket() {
      if (round) Redeem({}, {});
    }
  };
  const auto round = std::make_shared<Round>(std::move(collective));
  network_.Post({}, [this, round] { network_.matcher().Declare(round); });
  return [ticket = std::shared_ptr<Ticket>(new Ticket{network_, round})](const Lease& lease) {
    const auto& note = ticket->round->collective().note;
    ticket->Redeem(lease, note ? note() : std::string());
  };
}

void Job::Submit(const Access& access, Collective collective) {
  PushLeased(access, Declare(std::move(collective)));
}

void Job::Await(Collective collective) { AwaitLeased(Declare(std::move(collective))); }

std::vector<Request> Job::Ask(std::vector<Request> requests) {
  const auto shared = std::make_shared<std::vector<Request>>(std::move(requests));
  AwaitLeased([this, shared](const Lease& lease) {
    network_.Post(lease, [=, this] { network_.requests().Ask(shared, lease); });
  });
  return std::move(*shared);
}

void Job::Serve(Server server) {
  network_.Post({}, [this, server = std::move(server)] { network_.Serve(server); });
}

}  // namespace sennit::distributed
