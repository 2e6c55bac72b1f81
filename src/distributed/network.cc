#include "distributed/network.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cstdio>
#include <future>
#include <thread>

#include "base/environment.h"
#include "base/start_thread.h"
#include "engine/fork.h"
#include "engine/pacing.h"

namespace sennit::distributed {
namespace {

using Seconds = std::chrono::duration<double>;
using Clock = std::chrono::steady_clock;

constexpr double kDefaultLimit = 600;
constexpr double kWarningSeconds = 60;
constexpr double kGraceSeconds = 10;
constexpr double kWatchSeconds = 0.25;

// The first fields of messages. Each rank watches the one before it, to which the last two go.
constexpr std::string_view kGoodbye = "goodbye";
constexpr std::string_view kHeartbeat = "heartbeat";
constexpr std::string_view kLastMessage = "last";

std::string Named(const std::vector<int>& ranks) {
  return fmt::format("rank{} {}", ranks.size() > 1 ? "s" : "", fmt::join(ranks, ", "));
}

}  // namespace

void ExitAtOnce() {
  std::fflush(nullptr);
  std::_Exit(1);
}

Network::Network(std::unique_ptr<Mpi> mpi, std::optional<Mpi::Handle> communicator,
                 void (*before_end)())
    : limit_(EnvironmentInteger("SENNIT_STALL_SECONDS", 1, 1'000'000'000).value_or(kDefaultLimit)),
      mpi_(std::move(mpi)),
      wire_(mpi_.get()),
      matcher_(wire_, clock_),
      requests_(wire_, clock_) {
  StartThread(&Network::Run, this, communicator, before_end).detach();
}

void Network::Post(std::optional<Lease> lease, std::function<void()> errand) {
  errands_.Post([this, lease = std::move(lease), errand = std::move(errand)] {
    try {
      if (!end_) return errand();
    } catch (const std::exception& error) {
      Break(error.what());
    }
    if (lease) lease->Fail(*end_);
  });
}

void Network::Run(std::optional<Mpi::Handle> communicator, void (*before_end)()) {
  forks_only_to_exec = true;
  try {
    if (mpi_) StartMpi(communicator, before_end);
  } catch (const std::exception& error) {
    end_ = Error(error.what());
  }
  double moved_at = 0;
  for (Clock::time_point before = Clock::now();;) {
    bool has_moved = errands_.Run(Rest(clock_ - moved_at));
    try {
      if (!end_) has_moved |= Poll();
    } catch (const std::exception& error) {
      Break(error.what());
    }
    const Clock::time_point now = Clock::now();
    clock_ += std::min(Seconds(now - std::exchange(before, now)).count(), 1.0);
    if (has_moved) moved_at = clock_;
    if (is_broken_ && clock_ - broken_at_ > kGraceSeconds) ExitAtOnce();
  }
}

// Nothing can interrupt MPI's own wait for the other ranks, so another thread times it.
void Network::StartMpi(std::optional<Mpi::Handle> communicator, void (*before_end)()) {
  std::promise<void> started;  // Dropping it counts too.
  StartThread([limit = std::max(limit_, kWarningSeconds),
               period = static_cast<int>(std::min(limit_, kWarningSeconds)),
               ended = started.get_future()] {
    for (int waited = 1; waited <= limit; ++waited) {
      if (ended.wait_for(std::chrono::seconds(1)) == std::future_status::ready) return;
      // On this line, sennit launch looks whether a rank has exited.
      if (waited % period == 0)
        fmt::print(stderr, "sennit: waiting for all ranks to join, for {} s now\n", waited);
    }
    fmt::print(stderr,
               "sennit: the job ends: after {} s, some rank has neither made a dist kvstore nor "
               "called init(). SENNIT_STALL_SECONDS sets that time\n",
               limit);
    ExitAtOnce();
  }).detach();
  mpi_->Start(communicator, before_end);
}

// MPI offers no wait but spinning. Sleeping for a share of the time waited so far keeps both the
// added delay and the load small. While kernels run, nothing is held up, and each poll slows them.
Seconds Network::Rest(double idle_seconds) const {
  constexpr double kShare = 1.0 / 16;
  constexpr double kEagerSeconds = 200e-6;
  constexpr double kLazySeconds = 500e-6;
  const bool is_moving = matcher_.is_transferring() || !wire_.is_idle();
  if (end_) return Seconds(kWatchSeconds);
  if (idle_seconds == 0) return {};
  const bool is_waiting = is_moving || matcher_.is_waiting() || stage_ != Stage::kWorking;
  const double longest = server_ && mpi_ ? 0.001 : is_waiting ? 0.01 : kWatchSeconds;
  if (IsHostComputing())
    return Seconds(std::clamp(idle_seconds * 4 * kShare, kLazySeconds, longest));
  if (is_moving && idle_seconds < kEagerSeconds) {
    std::this_thread::yield();
    return {};
  }
  return Seconds(std::min(idle_seconds * kShare, longest));
}

bool Network::Poll() {
  bool has_moved = wire_.Advance();
  while (std::optional<Wire::Message> message = wire_.Take()) {
    Deliver(std::move(*message));
    has_moved = true;
  }
  has_moved |= matcher_.Advance();
  if (clock_ - watched_at_ >= kWatchSeconds) Watch();
  if (stage_ != Stage::kWorking) MoveTowardsExit();
  return has_moved;
}

void Network::Deliver(Wire::Message message) {
  if (message.from == previous_rank()) heard_at_ = clock_;
  Fields fields(message.text);
  const std::string_view kind = fields.Text();
  if (kind == Matcher::kOffer) {
    matcher_.TakeOffer(message.from, fields);
  } else if (kind == Requests::kQuestion) {
    questions_.Post([this, message = std::move(message)] { Answer(message); });
  } else if (kind == Requests::kAnswer || kind == Requests::kRefusal) {
    requests_.TakeAnswer(kind == Requests::kRefusal, fields);
  } else if (kind == kGoodbye) {
    departed_.insert(message.from);
  } else if (kind == kLastMessage) {
    has_last_message_ = true;
  }
}

void Network::Serve(std::function<std::string(std::string_view)> server) {
  if (server_) return;
  server_ = std::move(server);
  StartThread([this] {
    // Its work must not queue behind that of the program, which may be slow or waiting for it.
    const PacingScope immediate(Pacing::kImmediate);
    for (;;) questions_.Run(std::chrono::hours(1));
  }).detach();
}

// On the server's thread.
void Network::Answer(const Wire::Message& question) {
  Fields fields(question.text);
  fields.Text();
  const std::string_view number = fields.Text();
  std::string reply;
  try {
    reply = Packed({Requests::kAnswer, number, server_(fields.Text())});
  } catch (const std::exception& error) {
    reply = Packed({Requests::kRefusal, number, error.what()});
  }
  Post({}, [this, to = question.from, reply = std::move(reply)]() mutable {
    wire_.Post(to, std::move(reply));
  });
}

void Network::Watch() {
  watched_at_ = clock_;
  ArePushesAwaited() = matcher_.is_crossed();
  std::vector<Wait> waits = matcher_.Waits();
  std::ranges::move(requests_.Waits(), std::back_inserter(waits));
  std::ranges::sort(waits, {}, &Wait::since);
  for (const Wait& wait : waits) {
    for (const int rank : wait.ranks) {
      Require(!wait.needs_caller || !departed_.contains(rank),
              "{} needs rank {}, whose program has ended", wait.subject, rank);
    }
  }
  const auto describe = [&](const Wait& wait) {
    return fmt::format("{} has waited {:.0f} s for {}", wait.subject, clock_ - wait.since,
                       Named(wait.ranks));
  };
  if (clock_ - heard_at_ > limit_ && !has_last_message_) {
    Fail("rank {} has been silent for {:.0f} s{}. SENNIT_STALL_SECONDS sets that time",
         previous_rank(), clock_ - heard_at_, waits.empty() ? "" : ", and " + describe(waits[0]));
  }
  if (!waits.empty() && clock_ - waits[0].since > limit_)
    Fail("{}. SENNIT_STALL_SECONDS sets that time", describe(waits[0]));
  if (!waits.empty() && clock_ - std::max(waits[0].since, warned_at_) > kWarningSeconds) {
    Say(describe(waits[0]));
    warned_at_ = clock_;
  }
  if (stage_ != Stage::kClosing && clock_ - beaten_at_ >= std::min(limit_ / 8, 5.0)) {
    wire_.Post(next_rank(), Packed({kHeartbeat}));
    beaten_at_ = clock_;
  }
}

void Network::Leave(Lease lease, bool may_finalize) {
  leavers_.push_back(std::move(lease));
  may_finalize_ = may_finalize;
  stage_ = std::max(stage_, Stage::kLeaving);
}

// MPI may end only when no message is on its way.
void Network::MoveTowardsExit() {
  if (stage_ == Stage::kLeaving && matcher_.has_offered_all() && !requests_.is_waiting()) {
    for (int rank = 0; rank < wire_.size(); ++rank) wire_.Post(rank, Packed({kGoodbye}));
    stage_ = Stage::kLeft;
  }
  if (stage_ == Stage::kLeft && std::ssize(departed_) == wire_.size() && !matcher_.is_waiting()) {
    wire_.Post(next_rank(), Packed({kLastMessage}));
    stage_ = Stage::kClosing;
  }
  if (stage_ == Stage::kClosing && has_last_message_ && wire_.is_idle()) {
    end_ = Error("this process has left its job");
    if (mpi_ && may_finalize_) mpi_->Stop();
    leavers_.clear();
  }
}

void Network::Break(const std::string& reason) {
  end_ = Error("the job has ended: " + reason);
  if (wire_.size() > 1) {
    Say("the job ends: " + reason);
    broken_at_ = clock_;
    is_broken_ = true;
  }
  matcher_.Abandon(*end_);
  requests_.Abandon(*end_);
  leavers_.clear();
}

void Network::Say(std::string_view text) const {
  std::fputs(fmt::format("sennit: rank {}: {}\n", wire_.rank(), text).c_str(), stderr);
}

}  // namespace sennit::distributed
