#include "distributed/gpu_sums.h"

#include <algorithm>
#include <array>
#include <future>
#include <map>
#include <set>
#include <thread>

#include "base/environment.h"
#include "base/start_thread.h"
#include "device/rank_links.h"
#include "distributed/mailbox.h"
#include "engine/fork.h"

namespace sennit::distributed {
namespace {

using Cards = std::vector<std::string>;  // By rank.

// What rank 0 tells the others.
struct Turn {
  uint64_t number;
  RankLinks::Address address;
};

struct Sum {
  Arrays sources, targets;
  double factor;
  Seat seat;
};

// Waits until what `start` gives the stream is done.
void OnCommunicationStream(Device& gpu, FunctionRef<void()> start) {
  Fences started;
  {
    const StreamScope scope(std::array{gpu.stream(StreamKind::kCommunication)});
    start();
    started = StreamScope::Mark();
  }
  started.Finish();
}

// NCCL's calls may block, so they have a thread of their own, and the job's goes on watching.
class Turns {
 public:
  static Turns& Get() {
    static auto* const turns = new Turns;
    return *turns;
  }

  // For the job's thread on rank 0.
  Turn Next(const Cards& cards) {
    if (!addresses_.contains(cards))
      addresses_[cards] = GpuRankLinks()->NewAddress(static_cast<int>(cards.size()));
    return {num_given_++, addresses_[cards]};
  }

  std::shared_future<void> Take(const Turn& turn, const Cards& cards, const Sum& sum) {
    const auto work = std::make_shared<std::packaged_task<void()>>([=, this, own = sum]() mutable {
      // The future outlives the collective, and must not keep its arrays.
      About("between the ranks' GPUs, which SENNIT_DISABLE=nccl avoids",
            [&] { Run(turn, cards, std::exchange(own, {})); });
    });
    std::shared_future<void> done = work->get_future();
    errands_.Post([this, work, number = turn.number] {
      waiting_[number] = work;
      for (; waiting_.contains(num_taken_); ++num_taken_)
        (*waiting_.extract(num_taken_).mapped())();
    });
    return done;
  }

 private:
  Turns() {
    StartThread([this] {
      forks_only_to_exec = true;
      for (;;) errands_.Run(std::chrono::hours(1));
    }).detach();
  }

  void Run(const Turn& turn, const Cards& cards, const Sum& sum) {
    Device& gpu = sum.sources[0].device();
    std::unique_ptr<RankLink>& link = links_[cards];
    if (!link) {
      link = GpuRankLinks()->Open(gpu, turn.address, static_cast<int>(sum.seat.member),
                                  static_cast<int>(sum.seat.num_members));
    }
    std::vector<RankLink::Part> parts;
    for (size_t i = 0; i < sum.sources.size(); ++i) {
      if (const auto count = static_cast<size_t>(sum.sources[i].size()))
        parts.push_back({sum.sources[i].data(), sum.targets[i].data(), count});
    }
    OnCommunicationStream(gpu, [&] { link->Sum(gpu, parts, sum.sources[0].dtype(), sum.factor); });
  }

  uint64_t num_given_ = 0;
  std::map<Cards, RankLinks::Address> addresses_;
  Mailbox errands_;
  // The rest is for its own thread.
  uint64_t num_taken_ = 0;
  std::map<uint64_t, std::shared_ptr<std::packaged_task<void()>>> waiting_;
  std::map<Cards, std::unique_ptr<RankLink>> links_;
};

Steps StepsOnLink(const Cards& cards, const Sum& sum) {
  const auto turn = std::make_shared<Turn>();
  const auto agree = [=](Round& round) {
    const Bytes bytes = std::as_writable_bytes(std::span(turn.get(), 1));
    if (sum.seat.member == 0) {
      *turn = Turns::Get().Next(cards);
      sum.seat.ForOthers([&](size_t other) { round.Send(other, bytes); });
    } else {
      round.Receive(0, bytes);
    }
  };
  const auto take = [=](Round& round) {
    round.Await([done = Turns::Get().Take(*turn, cards, sum)] {
      if (done.wait_for(std::chrono::seconds(0)) != std::future_status::ready) return false;
      done.get();
      return true;
    });
  };
  return {agree, take};
}

Steps StepsThroughHost(const Sum& sum, const std::function<Steps(const Arrays&)>& on_host) {
  Arrays copies;
  for (const NDArray& source : sum.sources)
    copies.emplace_back(source.shape(), source.dtype(), Context{});
  Device* const gpu = &sum.sources[0].device();
  Steps steps = on_host(copies);
  steps.emplace_front([=](Round& /*round*/) {
    OnCommunicationStream(*gpu, [&] {
      for (size_t i = 0; i < copies.size(); ++i)
        gpu->CopyToHost(copies[i].data(), sum.sources[i].data(), copies[i].bytes());
    });
  });
  steps.emplace_back([=](Round& /*round*/) {
    OnCommunicationStream(*gpu, [&] {
      for (size_t i = 0; i < copies.size(); ++i)
        gpu->CopyFromHost(sum.targets[i].data(), copies[i].data(), copies[i].bytes());
    });
  });
  return steps;
}

double FactorOf(const Reduction& reduction, Seat seat) {
  const size_t divisor = reduction.kind == Reduction::Kind::kAverage ? seat.num_members : 1;
  return reduction.prescale * reduction.postscale / static_cast<double>(divisor);
}

}  // namespace

bool CanSumOnGpus(const Task& task, const Arrays& sources, const Arrays& targets,
                  const Reduction& reduction) {
  static const bool is_allowed = !IsDisabled("nccl");
  const Device& gpu = sources[0].device();
  const auto is_there = [&](const NDArray& array) { return &array.device() == &gpu; };
  const DType dtype = sources[0].dtype();
  const bool is_sum =
      reduction.kind == Reduction::Kind::kSum || reduction.kind == Reduction::Kind::kAverage;
  // A 16-bit float would round the factor, and could lose the terms that it makes small.
  const bool is_exact =
      IsFloat(dtype) && (SizeOf(dtype) > 2 || FactorOf(reduction, task.seat()) == 1);
  return is_allowed && !gpu.is_host() && GpuRankLinks() != nullptr && is_sum && is_exact &&
         task.spans_job() && task.seat().num_members > 1 &&
         std::ranges::all_of(sources, is_there) && std::ranges::all_of(targets, is_there);
}

void SumOnGpus(Task& task, const Arrays& sources, const Arrays& targets, const Reduction& reduction,
               std::function<Steps(const Arrays& copies)> on_host) {
  for (const NDArray& source : sources) task.Hold(source, false);
  for (const NDArray& target : targets) task.Hold(target, true);
  task.collective().note = [gpu = &sources[0].device()] { return GpuRankLinks()->CardOf(*gpu); };
  const Sum sum{sources, targets, FactorOf(reduction, task.seat()), task.seat()};
  task.Then([sum, on_host = std::move(on_host)](Round& round) {
    Cards cards(sum.seat.num_members);
    for (size_t i = 0; i < cards.size(); ++i) cards[i] = round.note_of(i);
    const std::set different(cards.begin(), cards.end());
    const bool are_linked = different.size() == cards.size() && !different.contains("");
    round.Insert(are_linked ? StepsOnLink(cards, sum) : StepsThroughHost(sum, on_host));
  });
}

}  // namespace sennit::distributed
