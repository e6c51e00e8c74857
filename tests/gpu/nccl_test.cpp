// NCCL's rules on starting, sharing a GPU and closing. There are four GPUs.
#include <nccl.h>

#include <filesystem>
#include <fstream>
#include <thread>

#include "gpu/support.hpp"
#include "simulator/simulator.hpp"
#include "support/environment.hpp"

namespace dfft::test {
namespace {

using namespace std::chrono_literals;

// The sum of every rank's number plus one, in a stream of its own.
struct Summand {
  Summand(dfft_context own, int rank, const Settings& settings = {{"completion", "stream"}})
      : context(own), stream(query(own, "gpu"), settings), data(own, 100) {
    data.fill(Numbers(100, static_cast<float>(rank + 1)), stream);
    stream.finish();
  }

  dfft_status add(dfft_request* request = nullptr) const {
    return dfft_allreduce(context, data.get(), data.get(), 100, DFFT_COMPLEX64, DFFT_SUM,
                          stream.options(), request);
  }
  int is(float sum) const { return all_near(data.read(stream), sum) ? 1 : 0; }

  dfft_context context;
  Stream stream;
  GpuArray data;
};

const std::vector<int> kAllRight(4, 1);

std::string text_of(dfft_context context, const char* key) {
  const char* text = nullptr;
  ok(dfft_query_text(context, key, &text));
  return text;
}

// Under transport=auto the ranks stage their data and say why; under nccl they fail.
void check_refusal(const std::function<void()>& provoke, const std::string& cause) {
  provoke();
  const Ranks ranks = gpu_ranks({{"transport", "auto"}, {"timeout", "0"}});
  for (const std::string& report : ranks.each([](dfft_context context, int rank) {
         const Summand summand(context, rank, {});
         ok(summand.add());
         return std::to_string(summand.is(10)) + " " + text_of(context, "transport") + " " +
                text_of(context, "warnings");
       })) {
    CHECK_THAT(report, mentions("1 staged+shm") && mentions(cause));
  }
  provoke();
  CHECK_THROWS_WITH(gpu_ranks(), mentions(cause));
}

TEST_CASE("an NCCL that fails when it first connects is found out at the start", "[nccl]") {
  check_refusal([] { simulator::fail_call("NCCL's connection", ncclSystemError, 1); },
                "NCCL failed");
}

TEST_CASE("NCCL_COMM_BLOCKING is refused, since nothing could time out", "[nccl]") {
  {
    const EnvironmentVariable blocking("NCCL_COMM_BLOCKING", "1");
    check_refusal([] {}, "NCCL_COMM_BLOCKING");
  }
  const auto path = std::filesystem::temp_directory_path() / ("nccl-" + std::to_string(getpid()));
  std::ofstream(path) << "# NCCL_COMM_BLOCKING=0\nNCCL_DEBUG=WARN\nNCCL_COMM_BLOCKING=1\n";
  const EnvironmentVariable file("NCCL_CONF_FILE", path.c_str());
  check_refusal([] {}, "NCCL_COMM_BLOCKING");
  const EnvironmentVariable overriding("NCCL_COMM_BLOCKING", "0");
  CHECK_NOTHROW(gpu_ranks());
  std::filesystem::remove(path);
}

TEST_CASE("an older NCCL serves, with all its calls on one thread", "[nccl]") {
  simulator::set_nccl_version(NCCL_VERSION(2, 21, 5));
  {
    const Ranks ranks = gpu_ranks();
    CHECK(ranks.each([](dfft_context context, int rank) {
      const Summand summand(context, rank, {});
      dfft_request request = nullptr;
      ok(summand.add());
      ok(summand.add(&request));
      ok(dfft_wait(request));
      return summand.is(40);
    }) == kAllRight);
    // Here the other ranks are aborted while they connect to it.
    simulator::fail_call("NCCL's connection", ncclSystemError);
    TransformCase job{DFFT_COMPLEX64, {8, 8}, {0, 1}};
    job.input_memory = job.output_memory = DFFT_MEMORY_DEVICE;
    CHECK_THROWS(ranks.error_of({job, {}}));
  }
  check_refusal([] { simulator::set_nccl_version(NCCL_VERSION(2, 18, 6)); }, "2.18.6");
  simulator::set_nccl_version(0);
}

TEST_CASE("contexts that share a GPU use NCCL in the order of their calls", "[nccl]") {
  const bool by_request = GENERATE(false, true);
  const Ranks first = gpu_ranks();
  const std::vector<ContextHandle> second = first.each([](dfft_context context, int rank) {
    dfft_context part = nullptr;
    ok(dfft_split(context, 0, -rank, nullptr, &part));
    return ContextHandle(part, dfft_finalize);
  });
  const Settings settings = {{"completion", by_request ? "host" : "stream"}};
  for (int attempt = 0; attempt < 10; ++attempt) {
    CHECK(first.each([&](dfft_context context, int rank) {
      const std::array summands = {Summand(context, rank, settings),
                                   Summand(second[rank].get(), rank, settings)};
      std::array<dfft_request, 4> requests{};
      for (const int i : {0, 1, 2, 3}) ok(summands[i % 2].add(by_request ? &requests[i] : nullptr));
      if (by_request) ok(dfft_wait_all(requests.data(), 4));
      return summands[1].is(40) * summands[0].is(40);
    }) == kAllRight);
  }
}

TEST_CASE("a rank that finalises at once still delivers what it has sent", "[nccl]") {
  std::array<dfft_context, 2> contexts{};
  const Settings settings = {{"devices", "cuda"}, {"transport", "nccl"}, {"timeout", "10"}};
  ok(dfft_init_threads(make_options(settings).get(), 2, contexts.data()));
  const ContextHandle late(contexts[1], dfft_finalize);
  const Summand summand(late.get(), 1);
  simulator::delay_nccl(1);
  auto early = std::async(std::launch::async, [&] {
    ok(Summand(contexts[0], 0, {}).add());
    return dfft_finalize(contexts[0]);
  });
  dfft_request request = nullptr;
  ok(summand.add(&request));
  CHECK(early.get() == DFFT_OK);
  simulator::delay_nccl(-1);
  CHECK(outcome(dfft_wait(request)) == "DFFT_OK");
  CHECK(summand.is(3) == 1);
}

TEST_CASE("communicators end with their contexts, or at the timeout without the others", "[nccl]") {
  const auto falls_to = [](int count) {
    const auto end = std::chrono::steady_clock::now() + 10s;
    while (simulator::nccl_communicators() > count && std::chrono::steady_clock::now() < end)
      std::this_thread::sleep_for(1ms);
    return simulator::nccl_communicators() == count;
  };
  gpu_ranks();
  CHECK(falls_to(0));
  std::array<dfft_context, 2> contexts{};
  const Settings settings = {{"devices", "cuda"}, {"transport", "nccl"}, {"timeout", "1"}};
  ok(dfft_init_threads(make_options(settings).get(), 2, contexts.data()));
  ok(dfft_finalize(contexts[0]));
  CHECK(falls_to(1));
  ok(dfft_finalize(contexts[1]));
  CHECK(falls_to(0));
}

}  // namespace
}  // namespace dfft::test
