// Takes the place of NCCL between processes of one machine, and refuses what would make that hang
// or mix sums up. The values pass through a file in memory, which the first member keeps open.
#include "device/rank_links.h"

#include <vector>

#include "base/error.h"
#include "base/os_files.h"
#include "base/os_other_processes.h"

namespace sennit::gpu {
namespace {

using Bytes = std::vector<std::byte>;

class SimulatedLink final : public RankLink {
 public:
  SimulatedLink(const std::string& path, int member, int num_members)
      : place_(path),
        file_(path, Descriptor::Mode::kUpdate),
        member_(member),
        num_members_(num_members) {}

  void Sum(Device& gpu, std::span<const Part> parts, DType dtype, double factor) override {
    Require(gpu.held_stream() == gpu.stream(StreamKind::kCommunication),
            "a sum between ranks needs the communication stream of {}", gpu.context());
    for (const Part& part : parts) {
      const std::array call = {static_cast<double>(part.count), static_cast<double>(dtype), factor};
      const std::span description = std::as_bytes(std::span(call));
      const std::vector<Bytes> calls = Exchange({description.begin(), description.end()});
      for (const Bytes& other : calls) Require(other == calls[0], "the ranks' calls differ");

      Bytes values(part.count * SizeOf(dtype));
      gpu.CopyToHost(values.data(), part.from, values.size());
      AddUp(Exchange(values), dtype, factor, values);
      gpu.CopyFromHost(part.to, values.data(), values.size());
    }
  }

 private:
  // Every member's bytes, which are equally many.
  std::vector<Bytes> Exchange(const Bytes& own) const {
    const auto offset_of = [](uint64_t member) { return (member + 1) << 32; };
    file_.MoveTo(offset_of(member_));
    file_.Write({reinterpret_cast<const char*>(own.data()), own.size()});
    place_.AwaitAll();
    std::vector<Bytes> all(num_members_, Bytes(own.size()));
    for (int i = 0; i < num_members_; ++i) file_.ReadAt(offset_of(i), all[i]);
    place_.AwaitAll();
    return all;
  }

  // Backwards, so that nothing comes to rely on an order.
  static void AddUp(const std::vector<Bytes>& terms, DType dtype, double factor, Bytes& total) {
    WithType(dtype, [&]<class T>(T) {
      for (size_t i = 0; i < total.size() / sizeof(T); ++i) {
        T sum = Convert<T>(0.0);
        for (size_t member = terms.size(); member-- > 0;) {
          const T term = reinterpret_cast<const T*>(terms[member].data())[i];
          sum = Convert<T>(Convert<double>(sum) + Convert<double>(term) * factor);
        }
        reinterpret_cast<T*>(total.data())[i] = sum;
      }
    });
  }

  MeetingPlace place_;
  Descriptor file_;
  int member_;
  int num_members_;
};

class SimulatedLinks final : public RankLinks {
 public:
  // Processes that use the same number count as sharing a card.
  std::string CardOf(Device& gpu) override { return fmt::to_string(gpu.context()); }

  Address NewAddress(int num_members) override {
    Address address{};
    MeetingPlace::Create(num_members).copy(address.data(), address.size() - 1);
    return address;
  }

  std::unique_ptr<RankLink> Open(Device& /*gpu*/, const Address& address, int member,
                                 int num_members) override {
    return About("simulated GPUs cannot be linked", [&] {
      return std::make_unique<SimulatedLink>(address.data(), member, num_members);
    });
  }
};

const RankLinks* const kRegistered = GpuRankLinks() = new SimulatedLinks;

}  // namespace
}  // namespace sennit::gpu
