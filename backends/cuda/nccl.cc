// Collectives through NCCL.
#include <nccl.h>

#include <bit>
#include <map>
#include <mutex>
#include <vector>

#include "base/error.h"
#include "cuda/check.h"
#include "cuda/stalls.h"
#include "device/collectives.h"
#include "device/rank_links.h"
#include "gpu/gpu.h"

namespace sennit::gpu {
namespace {

ncclDataType_t TypeOf(DType dtype) {
  switch (dtype) {
    case DType::kInt8: return ncclInt8;
    case DType::kUInt8: return ncclUint8;
    case DType::kInt32: return ncclInt32;
    case DType::kUInt32: return ncclUint32;
    case DType::kInt64: return ncclInt64;
    case DType::kUInt64: return ncclUint64;
    case DType::kFloat16: return ncclFloat16;
    case DType::kBFloat16: return ncclBfloat16;
    case DType::kFloat32: return ncclFloat32;
    case DType::kFloat64: return ncclFloat64;
    default: Fail("NCCL cannot sum {}", dtype);
  }
}

std::string Explain(ncclResult_t result) {
  return fmt::format("NCCL: {}. {}", ncclGetErrorString(result),
                     Printable(ncclGetLastError(nullptr)));
}

void Check(ncclResult_t result) {
  if (result != ncclSuccess) Fail("{}", Explain(result));
}

cudaStream_t CommunicationStreamOf(Device& device) {
  return static_cast<cudaStream_t>(device.stream(StreamKind::kCommunication)->native());
}

class Nccl final : public Collectives {
 public:
  void AllReduce(Members members, size_t count, DType dtype) override {
    const ncclDataType_t type = TypeOf(dtype);
    Together(members, [&](const Member& member, ncclComm_t communicator, cudaStream_t stream) {
      return ncclAllReduce(member.from, member.to, count, type, ncclSum, communicator, stream);
    });
  }

  void Reduce(Members members, size_t root, size_t count, DType dtype) override {
    const ncclDataType_t type = TypeOf(dtype);
    Together(members, [&](const Member& member, ncclComm_t communicator, cudaStream_t stream) {
      return ncclReduce(member.from, member.to, count, type, ncclSum, static_cast<int>(root),
                        communicator, stream);
    });
  }

  void Broadcast(Members members, size_t root, size_t bytes) override {
    Together(members, [&](const Member& member, ncclComm_t communicator, cudaStream_t stream) {
      return ncclBroadcast(member.from != nullptr ? member.from : member.to, member.to, bytes,
                           ncclUint8, static_cast<int>(root), communicator, stream);
    });
  }

 private:
  using Call = FunctionRef<ncclResult_t(const Member&, ncclComm_t, cudaStream_t)>;

  // One thread that serves several GPUs must group its calls, or the first would wait for the
  // rest. A member's rank is its position.
  void Together(Members members, Call call) {
    std::vector<int> ids;
    std::vector<cudaStream_t> streams;
    for (const Member& member : members) {
      ids.push_back(member.device->context().id);
      streams.push_back(CommunicationStreamOf(*member.device));
    }
    const std::scoped_lock lock(cuda::stall_mutex);  // NCCL also wants one thread at a time.
    const std::vector<ncclComm_t>& clique = CliqueOf(ids);
    ncclResult_t result = ncclSuccess;
    const auto note = [&](ncclResult_t next) {
      if (result == ncclSuccess) result = next;
      return result == ncclSuccess;
    };
    for (ncclComm_t communicator : clique) {
      ncclResult_t earlier = ncclSuccess;
      note(ncclCommGetAsyncError(communicator, &earlier));
      note(earlier);
    }
    if (result == ncclSuccess && note(ncclGroupStart())) {
      for (size_t i = 0; i < members.size(); ++i) note(call(members[i], clique[i], streams[i]));
      note(ncclGroupEnd());
    }
    if (result == ncclSuccess) return;
    // Some GPUs may have started, and would wait for the others for ever.
    const std::string message = Explain(result);
    ncclGroupStart();
    for (ncclComm_t communicator : clique) ncclCommAbort(communicator);
    ncclGroupEnd();
    cliques_.erase(ids);
    Fail("{}", message);
  }

  const std::vector<ncclComm_t>& CliqueOf(const std::vector<int>& ids) {
    if (const auto found = cliques_.find(ids); found != cliques_.end()) return found->second;
    std::vector<ncclComm_t> clique(ids.size());
    Check(ncclCommInitAll(clique.data(), static_cast<int>(ids.size()), ids.data()));
    return cliques_[ids] = std::move(clique);
  }

  // Under `stall_mutex`. They last as long as the process.
  std::map<std::vector<int>, std::vector<ncclComm_t>> cliques_;
};

// An error ends the job, and so the process, which is what stops the kernels that wait.
class NcclLink final : public RankLink {
 public:
  explicit NcclLink(ncclComm_t communicator) : communicator_(communicator) {}

  void Sum(Device& device, std::span<const Part> parts, DType dtype, double factor) override {
    const Gpu::Scope current(static_cast<Gpu&>(device));
    const ncclDataType_t type = TypeOf(dtype);
    cudaStream_t stream = CommunicationStreamOf(device);
    const std::scoped_lock lock(cuda::stall_mutex);
    ncclRedOp_t operation = ncclSum;
    if (factor != 1) {
      auto single = static_cast<float>(factor);
      void* const scalar = dtype == DType::kFloat32 ? static_cast<void*>(&single) : &factor;
      Check(ncclRedOpCreatePreMulSum(&operation, scalar, type, ncclScalarHostImmediate,
                                     communicator_));
    }
    Check(ncclGroupStart());  // The parts then share a kernel, and need no packing.
    for (const Part& part : parts)
      Check(ncclAllReduce(part.from, part.to, part.count, type, operation, communicator_, stream));
    Check(ncclGroupEnd());
    if (factor != 1) Check(ncclRedOpDestroy(operation, communicator_));
  }

 private:
  ncclComm_t communicator_;  // It lasts as long as the process.
};

class NcclLinks final : public RankLinks {
 public:
  std::string CardOf(Device& device) override {
    const Gpu::Scope current(static_cast<Gpu&>(device));
    CUdevice card = 0;
    CUuuid id{};
    cuda::Check(cuCtxGetDevice(&card), "identify a GPU");
    cuda::Check(cuDeviceGetUuid(&id, card), "identify a GPU");
    return {id.bytes, sizeof id.bytes};
  }

  Address NewAddress(int /*num_members*/) override {
    ncclUniqueId id{};
    Check(ncclGetUniqueId(&id));
    return std::bit_cast<Address>(id);
  }

  std::unique_ptr<RankLink> Open(Device& device, const Address& address, int member,
                                 int num_members) override {
    const Gpu::Scope current(static_cast<Gpu&>(device));
    const std::shared_lock stalling(cuda::stall_mutex);
    ncclComm_t communicator = nullptr;
    Check(
        ncclCommInitRank(&communicator, num_members, std::bit_cast<ncclUniqueId>(address), member));
    return std::make_unique<NcclLink>(communicator);
  }
};

const Collectives* const kRegistered = GpuCollectives() = new Nccl;
const RankLinks* const kRegisteredLinks = GpuRankLinks() = new NcclLinks;

}  // namespace
}  // namespace sennit::gpu
