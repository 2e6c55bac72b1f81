#include <array>
#include <atomic>
#include <numeric>
#include <vector>

#include "array/dlpack.h"
#include "array/ndarray.h"
#include "support.h"

namespace sennit {
namespace {

NDArray Counting(const Shape& shape) {
  std::vector<int32_t> values(NumElements(shape));
  std::iota(values.begin(), values.end(), 0);
  NDArray array(shape, DType::kInt32, Context{});
  array.CopyFromHost(std::as_bytes(std::span(values)));
  return array;
}

std::vector<int32_t> ValuesOf(const NDArray& array) {
  std::vector<int32_t> values(array.size());
  array.CopyToHost(std::as_writable_bytes(std::span(values)));
  return values;
}

size_t BytesInUse() { return HostDevice().pool().usage().in_use; }

TEST_CASE("an array takes memory only when it is used, and sizes have 64 bits") {
  const size_t before = BytesInUse();
  const NDArray huge({1 << 20, 1 << 20}, DType::kInt8, Context{});
  CHECK(huge.size() == int64_t{1} << 40);
  CHECK(huge.View({4}, int64_t{1} << 39).byte_offset() == size_t{1} << 39);
  CHECK(BytesInUse() == before);
  CHECK(ValuesOf(Counting({0, 3})).empty());
  Counting({1 << 20}).Copy(Context{});
  Engine::Get().WaitForAll();
  CHECK(BytesInUse() == before);
}

TEST_CASE("views alias their array and stay inside it") {
  const NDArray array = Counting({2, 3});
  const NDArray row = array.View({3}, 3);
  Counting({2}).CopyTo(row.View({2}, 1));
  CHECK(ValuesOf(array) == std::vector{0, 1, 2, 3, 0, 1});
  CHECK(row.Overlaps(array));
  CHECK_FALSE(row.Overlaps(array.View({3})));
  CHECK_FALSE(row.Overlaps(array.View({0}, 4)));
  CHECK(array.View({6}).IsSameMemory(array));
  CHECK_FAILS(row.View({3}, 1), "does not fit");
  CHECK_FAILS(row.View({1}, -1), "does not fit");
}

TEST_CASE("a copy between overlapping views reads the old values") {
  for (const int64_t size : {5, 200000}) {
    const NDArray array = Counting({size + 1});
    array.View({size}).CopyTo(array.View({size}, 1));
    CHECK(ValuesOf(array.View({size}, 1)) == ValuesOf(Counting({size})));
  }
}

TEST_CASE("copies check shapes, types and sizes") {
  const NDArray array = Counting({2, 3});
  CHECK_FAILS(array.CopyTo(Counting({3, 2})), "(2, 3) to a int32 array of shape (3, 2)");
  CHECK_FAILS(array.CopyTo(NDArray({2, 3}, DType::kFloat32, Context{})), "float32");
  std::array<std::byte, 5> bytes{};
  CHECK_FAILS(array.CopyFromHost(bytes), "5 bytes");
  CHECK_FAILS(array.CopyToHost(bytes), "5 bytes");
}

TEST_CASE("an error reaches the copy of an array") {
  const NDArray array = Counting({4});
  const auto fail_and_read = [&] {
    Engine::Get().Push({.writes = {&array.buffer()}}, [] { Fail("the kernel failed"); });
    ValuesOf(array.Copy(Context{}));
  };
  CHECK_FAILS(fail_and_read(), "the kernel failed");
  CHECK(ValuesOf(array) == std::vector{0, 1, 2, 3});
}

TEST_CASE("derived data is made again only when its sources change") {
  Buffer buffer(Context{}, 16);
  int made = 0;
  const auto derive = [&](const std::string& recipe, uint64_t source) {
    return buffer.Derived(recipe, std::span(&source, 1), [&] {
      ++made;
      return HostDevice().pool().Allocate(16);
    });
  };
  const auto packed = derive("packed", 1);
  derive("folded", 1);
  CHECK(derive("packed", 1) == packed);
  CHECK(made == 2);
  CHECK(derive("packed", 2) != packed);
  CHECK(made == 3);
}

TEST_CASE_TEMPLATE("DLPack shares memory and keeps it alive", Managed, DLManagedTensor,
                   DLManagedTensorVersioned) {
  const size_t before = BytesInUse();
  {
    Managed* managed = ToDLPack<Managed>(Counting({3, 2}).View({2, 2}, 2));
    CHECK(managed->dl_tensor.dtype.code == kDLInt);
    CHECK(managed->dl_tensor.strides[0] == 2);
    const NDArray shared = FromDLPack(
        managed->dl_tensor, [&] { return std::shared_ptr<void>(managed, managed->deleter); });
    CHECK(shared.buffer().escaped());
    static_cast<int32_t*>(managed->dl_tensor.data)[0] = 9;
    CHECK(ValuesOf(shared) == std::vector{9, 3, 4, 5});
  }
  Engine::Get().WaitForAll();
  CHECK(BytesInUse() == before);
}

TEST_CASE("DLPack carries every type") {
  for (int flag = 0; flag < kNumDTypes; ++flag) {
    auto* managed = ToDLPack<DLManagedTensor>(NDArray({2}, DTypeFromFlag(flag), Context{}));
    const auto own = [&] { return std::shared_ptr<void>(managed, managed->deleter); };
    CHECK(FromDLPack(managed->dl_tensor, own).dtype() == DTypeFromFlag(flag));
  }
}

TEST_CASE("a DLPack tensor that cannot be shared stays with its owner") {
  std::array<float, 8> values{};
  std::array<int64_t, 2> shape = {2, 3};
  std::array<int64_t, 2> strides = {1, 2};
  DLTensor tensor{values.data(), {kDLCPU, 0}, 2, {kDLFloat, 32, 1}, shape.data(), nullptr, 0};
  const char* fault = "";
  SUBCASE("strided") {
    tensor.strides = strides.data();
    fault = "contiguous";
  }
  SUBCASE("misaligned") {
    tensor.byte_offset = 1;
    fault = "not aligned";
  }
  SUBCASE("complex") {
    tensor.dtype = {kDLComplex, 64, 1};
    fault = "no array type";
  }
  SUBCASE("on a GPU") {
    tensor.device.device_type = kDLCUDA;
    fault = "host memory";
  }
  bool taken = false;
  const auto take = [&] {
    taken = true;
    return std::shared_ptr<void>();
  };
  CHECK_FAILS(FromDLPack(tensor, take), fault);
  CHECK_FALSE(taken);
}

}  // namespace
}  // namespace sennit
