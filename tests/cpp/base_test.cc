#include <atomic>
#include <memory>
#include <thread>
#include <vector>

#include "base/dim.h"
#include "base/dtype.h"
#include "base/environment.h"
#include "base/partial_shape.h"
#include "base/shape.h"
#include "base/small_vector.h"
#include "base/thread_pool.h"
#include "support.h"

namespace sennit {
namespace {

constexpr int64_t kLargest = std::numeric_limits<int64_t>::max();
constexpr float kInfinity = std::numeric_limits<float>::infinity();

// The pool must have workers even on a machine with one core.
[[maybe_unused]] const int kThreadsAreSet = setenv("OMP_NUM_THREADS", "4", 1);

TEST_CASE("an error keeps its kind and gains its subjects") {
  try {
    About("outer", [] { About("inner", [] { FailIndex("index {}", 7); }); });
    FAIL("nothing was thrown");
  } catch (const Error& error) {
    CHECK(std::string(error.what()) == "outer: inner: index 7");
    CHECK(error.kind() == ErrorKind::kIndex);
  }
  CHECK_FAILS(About("op", [] { throw std::bad_alloc(); }), "op: out of memory");
}

TEST_CASE("an excerpt is short and valid UTF-8") {
  CHECK(Excerpt(std::string(500, 'x')) == std::string(120, 'x') + "...");
  CHECK(Excerpt("größe") == "größe");
  CHECK(Excerpt(std::string("a\0b\xff", 4)) == "a\\x00b\\xff");
  CHECK(Excerpt(std::string(119, 'x') + "ö") == std::string(119, 'x') + "\\xc3...");
}

TEST_CASE("settings are checked") {
  setenv("SENNIT_TEST_SETTING", "12", 1);
  CHECK(EnvironmentInteger("SENNIT_TEST_SETTING", 0, 12) == 12);
  CHECK_FAILS(EnvironmentInteger("SENNIT_TEST_SETTING", 0, 11), "SENNIT_TEST_SETTING must be");
  setenv("SENNIT_TEST_SETTING", "1x", 1);
  CHECK_FAILS(EnvironmentInteger("SENNIT_TEST_SETTING", 0, 11), "not '1x'");
  setenv("SENNIT_TEST_SETTING", "", 1);
  CHECK_FALSE(EnvironmentText("SENNIT_TEST_SETTING"));

  CHECK(EnvironmentSwitch("SENNIT_TEST_SETTING", true));
  for (const auto& [text, is_on] :
       {std::pair{"1", true}, {"true", true}, {"TRUE", true}, {"0", false}, {"False", false}}) {
    setenv("SENNIT_TEST_SETTING", text, 1);
    CHECK(EnvironmentSwitch("SENNIT_TEST_SETTING", !is_on) == is_on);
  }
  setenv("SENNIT_TEST_SETTING", "2", 1);
  CHECK_FAILS(EnvironmentSwitch("SENNIT_TEST_SETTING"), "must be 0 or 1, not '2'");

  setenv("SENNIT_DISABLE", "layout,inline", 1);
  CHECK(IsDisabled("inline"));
  CHECK_FALSE(IsDisabled("fusion"));
  setenv("SENNIT_DISABLE", "layouts", 1);
  CHECK_FAILS(IsDisabled("inline"), "names 'layouts'");
  unsetenv("SENNIT_DISABLE");
}

TEST_CASE("a small vector owns its elements, inline or not") {
  const auto item = std::make_shared<int>();
  for (const long count : {0, 2, 3, 40}) {
    using Vector = SmallVector<std::shared_ptr<int>, 2>;
    Vector first(count, item);
    Vector second = first;
    CHECK(item.use_count() == 1 + 2 * count);
    Vector third(5, item);
    third = std::move(first);
    CHECK(third == second);
    CHECK(item.use_count() == 1 + 2 * count);
  }
  CHECK(item.use_count() == 1);
}

TEST_CASE("a small vector can grow from its own elements") {
  SmallVector<std::string, 1> words = {"a", "b"};
  words.push_back(words[0]);
  words.resize(5, words[1]);
  words.insert_at(1, "c");
  words.erase_at(0);
  CHECK(fmt::format("{}", words) == "(c, b, a, b, b)");
}

TEST_CASE("data types have names, numbers and sizes") {
  for (int flag = 0; flag < kNumDTypes; ++flag) {
    const DType dtype = DTypeFromFlag(flag);
    CHECK(DTypeFromName(NameOf(dtype)) == dtype);
    CHECK(WithType(dtype, [](auto zero) { return sizeof zero; }) == SizeOf(dtype));
  }
  CHECK(NameOf(DTypeFromFlag(6)) == "int64");
  CHECK_FAILS(DTypeFromFlag(13), "13 is not");
  CHECK_FAILS(DTypeFromName("complex64"), "'complex64' is not");
}

TEST_CASE_TEMPLATE("a narrow float rounds to the nearest even value", T, Float16, BFloat16) {
  const uint16_t infinity = T::From(kInfinity).bits;
  int wrong = 0;
  for (uint16_t bits = 0; bits + 1 < infinity; ++bits) {
    const float low = T{bits}.ToFloat();
    const float high = T{static_cast<uint16_t>(bits + 1)}.ToFloat();
    const float middle = low + (high - low) / 2;
    wrong += !(low < high) || T::From(low).bits != bits || T::From(-low).bits != (bits | 0x8000) ||
             T::From(std::nextafter(middle, 0.0F)).bits != bits ||
             T::From(std::nextafter(middle, kInfinity)).bits != bits + 1 ||
             T::From(middle).bits != bits + bits % 2;
  }
  CHECK(wrong == 0);
  CHECK(T{infinity}.ToFloat() == kInfinity);
  CHECK(std::isnan(T::From(std::bit_cast<float>(0x7F800001U)).ToFloat()));
}

TEST_CASE("conversions are defined for every value") {
  CHECK(Float16::From(1).bits == 0x3C00);
  CHECK(Float16::From(65519).ToFloat() == 65504);
  CHECK(Float16::From(65520).ToFloat() == kInfinity);
  CHECK(Convert<int32_t>(std::nanf("")) == 0);
  CHECK(Convert<int64_t>(kInfinity) == kLargest);
  CHECK(Convert<int64_t>(-1e30) == -kLargest - 1);
  CHECK(Convert<uint64_t>(1e19) == 10000000000000000000U);
  CHECK(Convert<uint8_t>(-1.9F) == 255);
  CHECK(Convert<int32_t>(Bool{200}) == 1);
  CHECK(Convert<Bool>(0.25).byte == 1);
}

TEST_CASE("sizes from outside cannot overflow") {
  CHECK(ByteSize({3, int64_t{1} << 32}, DType::kFloat16) == size_t{6} << 32);
  CHECK(ByteSize({}, DType::kFloat64) == 8);
  CHECK(ByteSize({4, 0}, DType::kFloat64) == 0);
  CHECK_FAILS(ByteSize({2, -1}, DType::kInt8), "(2, -1) has a negative size");
  CHECK_FAILS(ByteSize({0, kLargest, kLargest}, DType::kInt8), "too large");
  CHECK_FAILS(ByteSize(Shape(33, 1), DType::kInt8), "at most 32 axes");
  CHECK_FAILS(CheckedAdd(kLargest, 1), "too large");
  CHECK_FAILS(CheckedMul(kLargest, 2), "too large");
  CHECK(StridesOf({2, 3, 4}) == Shape{12, 4, 1});
  CHECK(NormalizeAxis(-1, 3) == 2);
  CHECK_FAILS(NormalizeAxis(3, 3), "axis 3 is out of range");
}

TEST_CASE("a partial shape only gains knowledge") {
  PartialShape shape = PartialShape::FromLegacy({});
  CHECK(shape.Ranked() == nullptr);
  CHECK(shape.Merge(PartialShape::FromLegacy({0, 3, -1})));
  CHECK(format_as(shape) == "(?, 3, ?)");
  CHECK_FALSE(shape.Merge({5, 4, 1}));
  CHECK_FALSE(shape.Merge({5, 3}));
  CHECK(shape.ToLegacy() == Shape{0, 3, 0});
  CHECK_FALSE(shape.Complete());
  CHECK(shape.Merge({5, std::nullopt, 1}));
  CHECK(shape.Complete() == Shape{5, 3, 1});
  CHECK_FAILS(PartialShape::FromLegacy({-2}), "negative size");
}

TEST_CASE("symbolic sizes have a normal form") {
  const Dim n = Dim::Named("n");
  const Dim m = Dim::Named("m");
  CHECK((n + m) * (n - m) == n * n - m * m);
  CHECK((n * m * 6 + n * 4) / (n * 2) == m * 3 + 2);
  CHECK((n + 3 - n).Is(3));
  CHECK((Dim(-7) / 2).Is(-4));
  CHECK((Dim(7) / -2).Is(-4));
  CHECK((n + 1) / 2 != n / 2);
  CHECK(Min(n, n + 1) == n);
  CHECK(Max(n, n + 1) == n + 1);
  CHECK_THROWS_AS(n.value(), NeedsConcreteSize);
  CHECK_FAILS(n / 0, "by 0");
  CHECK(BroadcastShapes({n, 1, 4}, {3, m}) == Dims{n, 3, 4});
  CHECK_FAILS(BroadcastShapes({2, 3}, {2}), "(2, 3) and (2,)");
}

bool CoversOnce(int64_t count, int64_t grain) {
  std::vector<int> visits(count);
  std::atomic<bool> too_small = false;
  ParallelFor(count, grain, [&](int64_t begin, int64_t end) {
    if (end - begin < std::min(grain, count)) too_small = true;
    for (int64_t i = begin; i < end; ++i) ++visits[i];
  });
  return !too_small && std::ranges::count(visits, 1) == count;
}

// Each piece waits for all the others, so this returns only if the pool's threads really run.
bool MeetsAllThreads() {
  std::atomic<int> arrived = 0;
  ParallelPieces(NumThreads(), [&](int64_t) {
    for (++arrived; arrived < NumThreads();) std::this_thread::yield();
  });
  return arrived == 4;
}

TEST_CASE("a parallel loop covers its range once") {
  for (const int64_t count : {0, 1, 2, 17, 10007}) {
    for (const int64_t grain : {int64_t{0}, int64_t{1}, int64_t{5}, kLargest})
      CHECK(CoversOnce(count, grain));
  }
}

TEST_CASE("parallel regions may nest and overlap") {
  std::atomic<int> wrong = 0;
  const auto run = [&] {
    for (int i = 0; i < 300; ++i) ParallelPieces(5, [&](int64_t) { wrong += !CoversOnce(40, 2); });
  };
  std::thread other(run);
  run();
  other.join();
  CHECK(wrong == 0);
  CHECK_FALSE(InParallelRegion());
}

TEST_CASE("the pool survives an error and a fork") {
  CHECK_FAILS(ParallelPieces(64, [](int64_t i) { Require(i != 40, "piece {}", i); }), "piece 40");
  CHECK(MeetsAllThreads());
  if (testing::kChildMayStartThreads) CHECK(testing::HoldsInChild(MeetsAllThreads));
}

}  // namespace
}  // namespace sennit
