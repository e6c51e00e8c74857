// Starting ranks from the caller's all-gather, and what Gloo does about strangers meanwhile.
#include <netinet/in.h>
#include <sys/socket.h>

#include <barrier>
#include <cstring>
#include <future>
#include <span>

#include "core/os/files.hpp"
#include "support/failure.hpp"

namespace dfft::test {
namespace {

// A group of threads. `meddle` sees each rank's gathered bytes, and gives the callback's result.
class HostRuntime {
 public:
  using Meddle = std::function<int(int rank, std::span<char> gathered)>;

  explicit HostRuntime(int size, Meddle meddle = nullptr)
      : meddle_(std::move(meddle)), barrier_(size), sent_(size) {}

  // For each rank, the sum of the ranks or the failure.
  std::vector<std::string> start(const std::function<Settings(int)>& settings_of, int shift = 0) {
    const int size = static_cast<int>(sent_.size());
    const auto run = [&](int rank) {
      std::pair user{this, rank};
      dfft_context context = nullptr;
      std::int32_t sum = rank;
      dfft_status status = dfft_init_allgather((rank + shift) % size, size, gather, &user,
                                               make_options(settings_of(rank)).get(), &context);
      if (status == DFFT_OK)
        status = dfft_allreduce(context, &sum, &sum, 1, DFFT_INT32, DFFT_SUM, nullptr, nullptr);
      const std::string result = status == DFFT_OK ? std::to_string(sum) : outcome(status);
      dfft_finalize(context);
      return result;
    };
    std::vector<std::future<std::string>> ranks(size);
    for (int rank = 0; rank < size; ++rank) ranks[rank] = std::async(std::launch::async, run, rank);
    std::vector<std::string> results(size);
    std::ranges::transform(ranks, results.begin(), [](auto& rank) { return rank.get(); });
    return results;
  }

  void check_failure(const Settings& settings, const std::string& cause, int shift = 0) {
    for (const std::string& result : start([&](int /*rank*/) { return settings; }, shift))
      CHECK_THAT(result, mentions(cause));
  }

 private:
  // It has no deadline, so a rank that leaves out a call hangs the test.
  static std::int32_t gather(const void* send, void* recv, std::int64_t bytes, void* user) {
    const auto [self, rank] = *static_cast<std::pair<HostRuntime*, int>*>(user);
    self->sent_[rank].assign(static_cast<const char*>(send), bytes);
    self->barrier_.arrive_and_wait();
    char* next = static_cast<char*>(recv);
    for (const std::string& part : self->sent_) {
      if (std::ssize(part) != bytes) std::abort();
      next = std::ranges::copy(part, next).out;
    }
    const int result = self->meddle_ ? self->meddle_(rank, {static_cast<char*>(recv), next}) : 0;
    self->barrier_.arrive_and_wait();
    return result;
  }

  Meddle meddle_;
  std::barrier<> barrier_;
  std::vector<std::string> sent_;
};

TEST_CASE("ranks start from the caller's all-gather") {
  const auto defaults = [](int /*rank*/) { return Settings{}; };
  CHECK(HostRuntime(1).start(defaults) == std::vector<std::string>{"0"});
  CHECK(HostRuntime(5).start(defaults) == std::vector<std::string>(5, "10"));
}

TEST_CASE("no rank is left in the caller's all-gather when the start fails") {
  for (const std::string& result : HostRuntime(3).start([](int rank) {
         return rank == 1 ? Settings{{"rendezvous", "auto"}} : Settings{};
       })) {
    CHECK_THAT(result, mentions("option rendezvous is set"));
  }
  HostRuntime(3).check_failure({}, "put rank 1 of 3 where rank 0 of 3 belongs", 1);
  HostRuntime(2, [](int /*rank*/, std::span<char> /*gathered*/) {
    return 7;
  }).check_failure({}, "callback returned 7");
  dfft_context context = nullptr;
  check_refused(dfft_init_allgather(0, 1, nullptr, nullptr, nullptr, &context), "is NULL");
}

// The start of the first run of 32 hexadecimal digits, which only Gloo's secrets have.
char* first_secret(std::span<char> bytes) {
  const auto run = std::ranges::search_n(bytes, 32, true, {}, [](char letter) {
    return letter != 0 && std::strchr("0123456789abcdef", letter) != nullptr;
  });
  return run.empty() ? nullptr : run.data();
}

const Settings kOverGloo = {{"transport", "gloo"}, {"timeout", "1"}};

TEST_CASE("Gloo refuses a peer that shows another secret", "[no-sanitizer]") {
  if (dfft_module_load("gloo") != DFFT_OK) return;
  HostRuntime(3, [](int rank, std::span<char> gathered) {
    if (char* secret = first_secret(gathered); secret != nullptr && rank == 1) *secret = 'x';
    return 0;
  }).check_failure(kOverGloo, "connection to rank 1 did not show that rank's secret");
}

TEST_CASE("a stranger that connects to Gloo first gets no context", "[no-sanitizer]") {
  if (dfft_module_load("gloo") != DFFT_OK) return;
  std::vector<FileDescriptor> strangers;
  const auto connect_to_own_listeners = [&] {
    for (int number = 0; number < 256; ++number) {
      int listens = 0;
      sockaddr_storage address{};
      socklen_t length = sizeof listens;
      if (getsockopt(number, SOL_SOCKET, SO_ACCEPTCONN, &listens, &length) != 0 || listens == 0)
        continue;
      auto* const generic = reinterpret_cast<sockaddr*>(&address);
      getsockname(number, generic, &(length = sizeof address));
      FileDescriptor stranger(socket(address.ss_family, SOCK_STREAM, 0));
      if (connect(stranger.get(), generic, length) == 0) strangers.push_back(std::move(stranger));
    }
  };
  HostRuntime(2, [&](int rank, std::span<char> gathered) {
    if (rank == 0 && first_secret(gathered) != nullptr) connect_to_own_listeners();
    return 0;
  }).check_failure(kOverGloo, "DFFT_ERROR_PEER");
  CHECK(strangers.size() == 2);
}

}  // namespace
}  // namespace dfft::test
