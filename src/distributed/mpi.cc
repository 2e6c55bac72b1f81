#include "distributed/mpi.h"

#include <array>
#include <bit>
#include <climits>
#include <vector>

#include "base/environment.h"
#include "base/error.h"
#include "base/os_libraries.h"

namespace sennit::distributed {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr const char* kOpenMpi = "libmpi.so.40";
constexpr const char* kMpich = "libmpi.so.12";
constexpr const char* kDebianMpich = "libmpich.so.12";
constexpr const char* kStandard = "libmpi_abi.so.1";
constexpr size_t kLongestText = 8192;  // Of a version or an error, in any library.

struct Status {
  alignas(8) std::array<int, 8> words;
};

// The libraries that can talk to this process's launcher, best first.
std::vector<std::string> Candidates(const std::string& folder) {
  if (const auto chosen = EnvironmentText("SENNIT_MPI_LIBRARY")) return {*chosen};
  std::vector<std::string> mpich = {kMpich, kDebianMpich};
  if (!folder.empty()) mpich.insert(mpich.begin(), folder + "/" + kMpich);
  if (EnvironmentText("OMPI_COMM_WORLD_SIZE")) return {kOpenMpi};
  if (EnvironmentText("PMI_RANK") || EnvironmentText("PMI_ID")) return mpich;
  if (!EnvironmentText("PMIX_RANK")) return {};
  mpich.insert(mpich.begin(), kOpenMpi);
  return mpich;
}

}  // namespace

std::unique_ptr<Mpi> Mpi::Find(const std::string& folder) {
  for (const char* name : {kOpenMpi, kMpich, kDebianMpich, kStandard}) {
    if (void* loaded = LibraryIfLoaded(name)) return std::make_unique<Mpi>(loaded);
  }
  std::string failures;
  for (const std::string& name : Candidates(folder)) {
    void* library = nullptr;
    try {
      library = OpenLibrary(name, Linking::kShared);  // Open MPI's own plugins need its symbols.
    } catch (const Error& error) {
      failures += fmt::format("{}; ", error.what());
    }
    if (library != nullptr) return std::make_unique<Mpi>(library);
  }
  Require(failures.empty(),
          "MPI cannot be loaded: {}set SENNIT_MPI_LIBRARY to the launcher's own library, or run "
          "pip install \"sennit[dist]\" and start the job with sennit launch",
          failures);
  return nullptr;
}

Mpi::Mpi(void* library)
    : library_(library),
      send_(Named("MPI_Isend")),
      receive_(Named("MPI_Irecv")),
      test_(Named("MPI_Test")),
      probe_(Named("MPI_Iprobe")),
      get_count_(Named("MPI_Get_count")),
      abi_(Identify()) {}

Mpi::Function Mpi::Named(const char* name) const {
  void* address = FindInLibrary(library_, name);
  Require(address != nullptr, "the MPI library has no {}", name);
  return {name, address};
}

template <class... Arguments>
void Mpi::Call(Function function, Arguments... arguments) const {
  const int code = reinterpret_cast<int (*)(Arguments...)>(function.address)(arguments...);
  if (code == 0) return;
  std::string text(kLongestText, '\0');
  int length = 0;
  reinterpret_cast<int (*)(int, char*, int*)>(Named("MPI_Error_string").address)(code, text.data(),
                                                                                 &length);
  Fail("{} failed: {}", function.name, text.substr(0, length));
}

Mpi::Abi Mpi::Identify() const {
  const auto object = [this](const char* name) {
    return reinterpret_cast<Handle>(FindInLibrary(library_, name));
  };
  int major = -1;
  int minor = -1;
  if (object("MPI_Abi_get_version") != 0) Call(Named("MPI_Abi_get_version"), &major, &minor);
  if (major == 1) return {0x101, 0x102, 0x247, 0x143, -1, 4096, 0};
  if (const Handle world = object("ompi_mpi_comm_world")) {
    return {world,
            object("ompi_mpi_comm_self"),
            object("ompi_mpi_byte"),
            object("ompi_mpi_errors_return"),
            -1,
            3,
            0};
  }
  std::string version(kLongestText, '\0');
  int length = 0;
  Call(Named("MPI_Get_library_version"), version.data(), &length);
  for (const char* relative : {"MPICH", "MVAPICH", "Intel(R) MPI"}) {
    if (version.find(relative) != std::string::npos)
      return {0x44000000, 0x44000001, 0x4c00010d, 0x54000001, -2, 3, 2};
  }
  Fail("this MPI has neither the standard ABI nor that of MPICH or Open MPI: {}",
       Excerpt(version.c_str()));
}

void Mpi::Start(std::optional<Handle> communicator, void (*before_end)()) {
  int is_over = 0;
  int has_begun = 0;
  int threads = 0;
  Call(Named("MPI_Finalized"), &is_over);
  Require(is_over == 0, "MPI has been finalized, and cannot start again in this process");
  Call(Named("MPI_Initialized"), &has_begun);
  is_ours_ = has_begun == 0;
  if (is_ours_) Call(Named("MPI_Init_thread"), nullptr, nullptr, abi_.thread_multiple, &threads);
  Call(Named("MPI_Query_thread"), &threads);
  Require(is_ours_ || threads == abi_.thread_multiple,
          "the program has initialized MPI without MPI_THREAD_MULTIPLE, which Sennit needs");

  Call(Named("MPI_Comm_dup"), communicator.value_or(abi_.world), &communicator_);
  Call(Named("MPI_Comm_set_errhandler"), communicator_, abi_.errors_return);
  Call(Named("MPI_Comm_rank"), communicator_, &rank_);
  Call(Named("MPI_Comm_size"), communicator_, &size_);
  // A library that cannot talk to the launcher makes each process a job of its own.
  for (const char* variable : {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE"}) {
    const int64_t launched = EnvironmentInteger(variable, 1, INT_MAX).value_or(1);
    Require(communicator || size_ > 1 || launched == 1,
            "{} is {}, but MPI knows of one process: its library is not the launcher's", variable,
            launched);
  }

  // Deleting the attributes of MPI_COMM_SELF is the first thing that MPI_Finalize does.
  using Copy = int (*)(Handle, int, void*, void*, void*, int*);
  using Delete = int (*)(Handle, int, void*, void*);
  const Copy never = [](Handle, int, void*, void*, void*, int* is_copied) {
    return *is_copied = 0;
  };
  const Delete notify = [](Handle, int, void* callback, void*) {
    reinterpret_cast<void (*)()>(callback)();
    return 0;
  };
  int key = 0;
  Call(Named("MPI_Comm_create_keyval"), never, notify, &key, nullptr);
  Call(Named("MPI_Comm_set_attr"), abi_.self, key, before_end);
}

void Mpi::Stop() {
  if (is_ours_) Call(Named("MPI_Finalize"));
}

Mpi::Handle Mpi::Send(std::span<const std::byte> bytes, int to, int tag) {
  Handle request = 0;
  Call(send_, bytes.data(), static_cast<int>(bytes.size()), abi_.byte, to, tag, communicator_,
       &request);
  return request;
}

Mpi::Handle Mpi::Receive(std::span<std::byte> bytes, int from, int tag) {
  Handle request = 0;
  Call(receive_, bytes.data(), static_cast<int>(bytes.size()), abi_.byte, from, tag, communicator_,
       &request);
  return request;
}

bool Mpi::IsDone(Handle& request) {
  int is_done = 0;
  Status status{};
  Call(test_, &request, &is_done, &status);
  return is_done != 0;
}

std::optional<Mpi::Arrival> Mpi::Probe(int tag) {
  int is_there = 0;
  Status status{};
  // A probe that finds nothing may itself have brought a message in.
  for (int attempt = 0; attempt < 2 && is_there == 0; ++attempt)
    Call(probe_, abi_.any_source, tag, communicator_, &is_there, &status);
  if (is_there == 0) return std::nullopt;
  int bytes = 0;
  Call(get_count_, &status, abi_.byte, &bytes);
  return Arrival{status.words[abi_.source_in_status], static_cast<size_t>(bytes)};
}

}  // namespace sennit::distributed
