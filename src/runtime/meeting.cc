#include "runtime/meeting.h"

#include <algorithm>

#include "distributed/collectives.h"
#include "runtime/arithmetic.h"

namespace sennit {
namespace {

class SumNode final : public TapeNode {
 public:
  SumNode(const TapeEntry& part, std::shared_ptr<Meeting> backward)
      : TapeNode({part}, 1), backward_(std::move(backward)) {}

  std::vector<Tensor> Pull(std::span<Tensor> cotangents,
                           std::span<const NDArray> /*targets*/) override {
    return {backward_->Sum(cotangents[0])};
  }

 private:
  std::shared_ptr<Meeting> backward_;
};

}  // namespace

Tensor Meeting::Sum(const Tensor& part) {
  const Context context = part.array.context();
  Tensor sum{NDArray(part.array.shape(), part.array.dtype(), context)};
  Access access{.device = &sum.array.device()};
  access.writes.push_back(&sum.array.buffer());
  const std::string excuse = fmt::format(
      "{} is shared by {} devices, but its result on {} was needed before all of them had reached "
      "it. Call it on {} different contexts before reading a result",
      subject_, count_, context, count_);
  Guest guest{part.array, sum.array, Engine::Get().Reserve(access, excuse)};

  std::unique_lock lock(mutex_);
  rounds_.remove_if([](const Round& round) { return !round.guests[0].delivery.is_open(); });
  auto round = std::ranges::find_if(rounds_, [&](const Round& each) {
    return std::ranges::none_of(
        each.guests, [&](const Guest& other) { return other.part.context() == context; });
  });
  if (round == rounds_.end())
    round = rounds_.insert(
        round,
        {{}, std::make_shared<Meeting>("the gradient of " + subject_, count_, spans_ranks_)});
  round->guests.push_back(std::move(guest));
  sum.is_recorded = CurrentModes().recording;
  if (sum.is_recorded && part.entry.is_live())
    sum.entry.node = std::make_shared<SumNode>(part.entry, round->backward);
  if (round->guests.size() == count_) {
    std::vector<Guest> guests = std::move(round->guests);
    rounds_.erase(round);
    lock.unlock();
    Complete(std::move(guests));
  }
  return sum;
}

void Meeting::Complete(std::vector<Guest> guests) const {
  std::ranges::sort(guests, {}, [](const Guest& guest) {
    return std::pair(guest.part.context().type, guest.part.context().id);
  });
  const ModeScope unrecorded({});
  const NDArray& first = guests[0].part;
  std::vector<NDArray> parts;
  for (const Guest& guest : guests) {
    Require(guest.part.shape() == first.shape() && guest.part.dtype() == first.dtype(),
            "{} has different sizes on {} and {}", subject_, first.context(), guest.part.context());
    parts.push_back(guest.part.Copy(first.context()));
  }
  const NDArray total = SumOf(parts);
  if (spans_ranks_) distributed::AllReduce({subject_}, {&total, 1}, {&total, 1});
  for (Guest& guest : guests) {
    const NDArray near = total.Copy(guest.sum.context());
    guest.delivery.Fulfil(near.buffer(), [near, sum = guest.sum] {
      sum.device().CopyWithin(sum.data(), near.data(), sum.bytes());
    });
  }
}

}  // namespace sennit
