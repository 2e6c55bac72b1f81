#include "data/iterator.h"

#include <algorithm>
#include <cstring>
#include <deque>
#include <thread>

#include "base/os_process.h"
#include "base/start_thread.h"

namespace sennit {
namespace {

NDArray BatchOf(const ArraySpec& sample, int64_t batch_size) {
  Shape shape = {batch_size};
  for (const int64_t size : sample.shape) shape.push_back(size);
  return {shape, sample.dtype, Context{}};
}

struct Job {
  // Not an aggregate: GCC 12 destroys a nested one twice if a later member's initializer throws.
  // The arrays get their memory first, so that a size beyond all memory is named in the error.
  Job(const Dataset& dataset, int64_t batch_size) {
    batch.data = BatchOf(dataset.data, batch_size);
    batch.label = BatchOf(dataset.label, batch_size);
    data = batch.data.data();
    label = batch.label.data();
    batch.ids.resize(batch_size);
  }

  DataBatch batch;
  // Nothing else knows the arrays yet, so they are written without tasks.
  std::byte* data = nullptr;
  std::byte* label = nullptr;

  std::vector<Item> items;
  std::optional<int64_t> next_start;  // Set in a last batch that is not full.
  bool is_planned = false;
  size_t claimed = 0;
  size_t loaded = 0;
  std::exception_ptr failure;  // That of the first item to have one.
  size_t failed_item = 0;
};

}  // namespace

// Loads the rest of one epoch. Its threads use neither the engine nor the memory pool, so they
// hold none of their locks at a fork and need none of them at exit.
class DataIterator::Loader {
 public:
  Loader(std::shared_ptr<const Dataset> dataset, Batching batching, uint64_t pass, int64_t skipped)
      : dataset_(std::move(dataset)), batching_(batching), pass_(pass), skipped_(skipped) {}

  ~Loader() {
    {
      const std::scoped_lock lock(mutex_);
      stopping_ = true;
    }
    work_.notify_all();
    for (std::thread& thread : threads_) thread.join();
  }

  bool is_inherited() const { return process_ != ProcessId(); }

  // Keeps the queue full, and the threads running.
  void Refill() {
    const std::scoped_lock lock(mutex_);
    while (!has_ended_ && std::ssize(jobs_) < std::max<int64_t>(1, batching_.prefetched_batches))
      jobs_.emplace_back(*dataset_, batching_.batch_size);
    static const int64_t kCores = std::max(1U, std::thread::hardware_concurrency());
    const int64_t wanted = std::min(batching_.threads, kCores);
    threads_.reserve(wanted);  // A running thread must find room.
    while (std::ssize(threads_) < wanted) threads_.push_back(StartThread([this] { Work(); }));
    work_.notify_all();
  }

  // Whether `Take` can be called.
  bool WaitFor(std::chrono::milliseconds patience) {
    std::unique_lock lock(mutex_);
    return progress_.wait_for(lock, patience, [&] {
      if (jobs_.empty() || !jobs_.front().is_planned) return has_ended_;
      return jobs_.front().loaded == jobs_.front().items.size();
    });
  }

  // Nothing at the end. If the rest of the data cannot be found, every call throws.
  std::optional<Job> Take() {
    const std::scoped_lock lock(mutex_);
    if (jobs_.empty() || !jobs_.front().is_planned) {
      if (cursor_failure_) std::rethrow_exception(cursor_failure_);
      return std::nullopt;
    }
    Job job = std::move(jobs_.front());
    jobs_.pop_front();
    return job;
  }

 private:
  using Lock = std::unique_lock<std::mutex>;

  void Work() {
    Lock lock(mutex_);
    while (!stopping_) {
      const auto job = std::ranges::find_if(jobs_, [](const Job& each) {
        return !each.is_planned || each.claimed < each.items.size();
      });
      if (job != jobs_.end() && job->is_planned) {
        LoadItem(lock, *job);
      } else if (job != jobs_.end() && !has_ended_ && !is_planning_) {
        Plan(lock, *job);
      } else {
        work_.wait(lock);
      }
    }
  }

  void LoadItem(Lock& lock, Job& job) {
    const size_t i = job.claimed++;
    lock.unlock();
    std::exception_ptr failure;
    try {
      job.batch.ids[i] = dataset_->Load(job.items[i], job.data + i * dataset_->data.bytes(),
                                        job.label + i * dataset_->label.bytes());
    } catch (const std::exception&) {
      failure = std::current_exception();
    }
    lock.lock();
    if (failure && (!job.failure || i < job.failed_item)) {
      job.failure = failure;
      job.failed_item = i;
    }
    if (++job.loaded == job.items.size()) progress_.notify_all();
  }

  void Plan(Lock& lock, Job& job) {
    is_planning_ = true;
    lock.unlock();
    std::vector<Item> items;
    std::exception_ptr failure;
    try {
      items = FindItems(job);
    } catch (const std::exception&) {
      failure = std::current_exception();
    }
    lock.lock();
    is_planning_ = false;
    cursor_failure_ = failure;
    job.items = std::move(items);
    job.is_planned = !job.items.empty();
    has_ended_ = !job.is_planned || job.next_start;
    work_.notify_all();
    if (has_ended_) progress_.notify_all();
  }

  // Adds items until the batch is full or the pass ends, and returns how many.
  int64_t Extend(std::vector<Item>& items, Cursor& cursor, uint64_t pass) const {
    const int64_t before = std::ssize(items);
    for (Item item{pass}; std::ssize(items) < batching_.batch_size && cursor.Next(item);)
      items.push_back(item);
    return std::ssize(items) - before;
  }

  std::vector<Item> FindItems(Job& job) {
    if (!cursor_) {
      cursor_ = dataset_->Start(pass_);
      Item item;
      for (int64_t left = skipped_; left > 0 && cursor_->Next(item);) --left;
    }
    std::vector<Item> items;
    const int64_t count = Extend(items, *cursor_, pass_);
    const int64_t pad = batching_.batch_size - count;
    if (count == 0 || pad == 0) return items;
    if (batching_.last == LastBatch::kDrop) return {};
    job.batch.pad = pad;
    job.next_start = 0;
    if (batching_.last == LastBatch::kPad) {
      std::memset(job.data + count * dataset_->data.bytes(), 0, pad * dataset_->data.bytes());
      std::memset(job.label + count * dataset_->label.bytes(), 0, pad * dataset_->label.bytes());
      return items;
    }
    while (std::ssize(items) < batching_.batch_size) {
      const auto next_pass = dataset_->Start(pass_ + 1);
      const int64_t borrowed = Extend(items, *next_pass, pass_ + 1);
      Require(borrowed > 0, "{} became empty", dataset_->name);
      // An epoch that was borrowed whole would be empty, so it starts afresh.
      Item item;
      job.next_start = next_pass->Next(item) ? borrowed : 0;
    }
    return items;
  }

  const std::shared_ptr<const Dataset> dataset_;
  const Batching batching_;
  const uint64_t pass_;
  const int64_t skipped_;
  const int64_t process_ = ProcessId();
  std::unique_ptr<Cursor> cursor_;  // For the thread that is planning.

  std::mutex mutex_;
  std::condition_variable work_, progress_;
  std::deque<Job> jobs_;  // In order, so the planned ones come first.
  std::exception_ptr cursor_failure_;
  bool is_planning_ = false;
  bool has_ended_ = false;
  bool stopping_ = false;
  std::vector<std::thread> threads_;
};

DataIterator::DataIterator(std::shared_ptr<const Dataset> dataset, Batching batching)
    : dataset_(std::move(dataset)), batching_(batching) {}

DataIterator::~DataIterator() { DropLoader(); }

void DataIterator::DropLoader() {
  // A parent's loader has lost its threads, perhaps in the midst of something, so it is leaked.
  if (loader_ && loader_->is_inherited()) {
    new std::shared_ptr<Loader>(std::move(loader_));  // NOLINT(bugprone-unused-raii)
  }
  loader_ = nullptr;  // NOLINT(clang-analyzer-cplusplus.NewDeleteLeaks)
}

std::shared_ptr<DataIterator::Loader> DataIterator::CurrentLoader() {
  if (loader_ && loader_->is_inherited()) DropLoader();
  if (!loader_) loader_ = std::make_shared<Loader>(dataset_, batching_, epoch_, samples_taken_);
  loader_->Refill();
  return loader_;
}

std::optional<DataBatch> DataIterator::Next(Engine::WaitHook wait) {
  using std::chrono::milliseconds;
  while (!next_start_) {
    const auto loader = CurrentLoader();
    if (!loader->WaitFor(milliseconds(0))) {
      const auto wait_briefly = [&] { return loader->WaitFor(milliseconds(50)); };
      wait != nullptr ? wait(wait_briefly) : static_cast<void>(wait_briefly());
      continue;  // Another caller may have taken the batch, or reset.
    }
    std::optional<Job> job = loader->Take();
    if (!job) break;
    samples_taken_ += batching_.batch_size;
    next_start_ = job->next_start;
    loader->Refill();
    if (job->failure) std::rethrow_exception(job->failure);
    dataset_->AddSparseArrays(job->items, job->batch.data, job->batch.label);
    return std::move(job->batch);
  }
  return std::nullopt;
}

void DataIterator::Reset() {
  DropLoader();
  ++epoch_;
  samples_taken_ = std::exchange(next_start_, std::nullopt).value_or(0);
  CurrentLoader();
}

}  // namespace sennit
