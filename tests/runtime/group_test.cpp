// What a context gives to distributed plans, and how it counts CPUs.
#include <unistd.h>

#include <cstring>
#include <filesystem>
#include <fstream>
#include <future>
#include <thread>

#include "runtime/bootstrap/cpu_share.hpp"
#include "runtime/bootstrap/location.hpp"
#include "runtime/context.hpp"
#include "support/catch.hpp"

namespace dfft {
namespace {

using test::mentions;
using Texts = std::vector<std::string>;

// What `work` gives or throws on each of three ranks.
Texts on_three_ranks(const std::function<std::string(comm::Group&)>& work) {
  std::vector<std::future<std::string>> futures;
  for (const auto& context : Context::start_threads(Options::none(), 3)) {
    futures.push_back(std::async(std::launch::async, [&work, context] {
      std::string result;
      context->group().run([&] {
        try {
          result = work(context->group());
        } catch (const comm::AgreedError& error) {
          result = concat(status_name(error.status()), ": ", error.what());
        }
        context->group().barrier();
      });
      return result;
    }));
  }
  return {futures[0].get(), futures[1].get(), futures[2].get()};
}

TEST_CASE("ranks gather records of any length") {
  CHECK(on_three_ranks([](comm::Group& group) {
          return join(
              group.allgather(std::string(2 * group.rank(), static_cast<char>('a' + group.rank()))),
              "|");
        }) == Texts(3, "|bb|cccc"));
}

TEST_CASE("ranks swap bytes by ranges") {
  CHECK(on_three_ranks([](comm::Group& group) {
          const std::string sent = Texts{"abc", "def", "ghi"}[group.rank()];
          const Index own = group.rank();  // rank r takes r bytes from each
          std::string received(3 * own, '.');
          group.alltoall(sent.data(), std::vector<Range>{{0, 0}, {0, 1}, {1, 3}}, received.data(),
                         std::vector<Range>{{2 * own, 3 * own}, {own, 2 * own}, {0, own}});
          return received;
        }) == Texts{"", "gda", "hiefbc"});
}

TEST_CASE("a window's memory is everyone's, and outlives the rank that made it") {
  CHECK(on_three_ranks([](comm::Group& group) -> std::string {
          std::optional<comm::SharedWindow> window = group.share(group.rank() * 5000);
          if (group.rank() == 0) std::memcpy(window->of(2) + 9990, "from 0", 7);
          if (group.rank() != 1) window.reset();
          group.barrier();
          if (!window || window->of(0) != nullptr) return "";
          return reinterpret_cast<const char*>(window->of(2) + 9990);
        }) == Texts{"", "from 0", ""});
}

TEST_CASE("a window that one rank cannot have fails on all") {
  const Texts results = on_three_ranks([](comm::Group& group) {
    group.share(group.rank() == 1 ? Index{1} << 60 : 64);
    return "";
  });
  CHECK_THAT(results[0], mentions("DFFT_ERROR_PEER: the call failed on rank 1: out of memory"));
  CHECK_THAT(results[1], mentions("DFFT_ERROR_MEMORY"));
}

TEST_CASE("a mismatch shows only the words that differ") {
  CHECK(on_three_ranks([](comm::Group& group) {
          group.agree([&] { return concat("call same=1 other=", group.rank() % 2); });
          return "";
        }) == Texts(3,
                    "DFFT_ERROR_MISMATCH: ranks disagree: ranks 0, 2 passed other=0; rank 1 passed "
                    "other=1; make the same call on every rank"));
}

TEST_CASE("CPUs and quotas are divided among the ranks that claim them") {
  const auto threads = [](const std::vector<CpuAllowance>& allowances) {
    return static_cast<int>(cpu_share(allowances, 0));
  };
  const CpuAllowance six{"a", "111111", ""};
  CHECK(threads({six}) == 6);
  CHECK(threads({six, six, six}) == 2);
  CHECK(threads({six, {"b", "111111", ""}}) == 6);
  CHECK(threads({{"a", "1111", ""}, {"a", "00001111", ""}}) == 4);
  CHECK(threads({{"a", "1111", ""}, {"a", "0011", ""}}) == 3);
  const CpuAllowance limited{"a", std::string(64, '1'), "box", 3.5};
  CHECK(threads({limited, limited}) == 2);
  CHECK(threads({limited, {"a", limited.cpus, "other box", 3.5}}) == 4);
}

TEST_CASE("the tightest quota above a cgroup counts, in both versions") {
  namespace fs = std::filesystem;
  const fs::path root = fs::temp_directory_path() / concat("dfft-cgroups-", getpid());
  const auto quota_of = [&](const std::string& membership) {
    CpuAllowance allowance;
    allowance.read_quota(membership, root);
    return allowance.quota;
  };
  fs::create_directories(root / "job/step");
  fs::create_directories(root / "cpu");
  std::ofstream(root / "job/cpu.max") << "250000 100000\n";
  std::ofstream(root / "job/step/cpu.max") << "max 100000\n";
  std::ofstream(root / "cpu/cpu.cfs_quota_us") << "50000\n";
  std::ofstream(root / "cpu/cpu.cfs_period_us") << "100000\n";
  CHECK(quota_of("0::/job/step\n") == 2.5);
  CHECK(quota_of("0::/\n") == 0);
  CHECK(quota_of("5:cpuset:/job\n3:cpu,cpuacct:/docker/1234\n") == 0.5);
  fs::remove_all(root);
}

TEST_CASE("a rank is on a NUMA node if all its CPUs are") {
  namespace fs = std::filesystem;
  const fs::path root = fs::temp_directory_path() / concat("dfft-nodes-", getpid());
  for (const auto& [node, cpus] : {std::pair{"node0", "0-1,4\n"}, {"node2", "2-3,5\n"}}) {
    fs::create_directories(root / node);
    std::ofstream(root / node / "cpulist") << cpus;
  }
  CHECK_FALSE(numa_node_of("1", root));
  std::ofstream(root / "online") << "0,2\n";
  CHECK(numa_node_of("01001", root) == 0);
  CHECK(numa_node_of("000101", root) == 2);
  CHECK_FALSE(numa_node_of("011", root));
  fs::remove_all(root);
}

TEST_CASE("time is booked to the innermost activity") {
  using namespace std::chrono_literals;
  Timers sheet;
  const auto start = comm::Clock::now();
  {
    const ScopedTimer outer(&sheet, Activity::communicating);
    const ScopedTimer inner(Activity::waiting);
    std::this_thread::sleep_for(2ms);
  }
  const Index elapsed = std::chrono::nanoseconds(comm::Clock::now() - start).count();
  const ScopedTimer alone(Activity::computing);
  CHECK(sheet.nanoseconds(Activity::waiting) >= 2'000'000);
  CHECK(sheet.nanoseconds(Activity::waiting) + sheet.nanoseconds(Activity::communicating) <=
        elapsed);
}

}  // namespace
}  // namespace dfft
