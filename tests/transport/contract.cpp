// The contract suite: contract threads|processes SIZE ARGUMENT... A launcher starts the processes.
// The argument "cuda" puts the ranks on GPUs, and "one_gpu" those of dfft run all on the first.
#include <algorithm>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <thread>

#include "support/skip.hpp"
#include "transport/suite.hpp"

using namespace dfft::test;

namespace {

void ok_unless_gpus_lack(dfft_status status, bool on_gpus) {
  if (on_gpus && status == DFFT_ERROR_UNAVAILABLE) skip_all(dfft_last_error());
  ok(status);
}

// NCCL takes the ranks for hosts of their own, and connects them over loopback.
void share_one_gpu(dfft_options options) {
  const char* rank = std::getenv("DFFT_RUN_RANK");
  expect(rank != nullptr, "one_gpu needs dfft run");
  setenv("NCCL_HOSTID", (std::string("dfft-rank-") + rank).c_str(), 1);
  setenv("NCCL_SOCKET_IFNAME", "lo", 1);
  setenv("NCCL_IB_DISABLE", "1", 1);
  ok(dfft_options_set(options, "devices", "cuda:0"));
}

bool run_on_threads(const std::vector<dfft_context>& contexts,
                    const std::vector<std::string>& arguments) {
  std::atomic<int> passed = 0;
  std::vector<std::thread> threads;
  threads.reserve(contexts.size());
  for (dfft_context context : contexts) {
    threads.emplace_back([&, context] {
      passed += run_suite({context, dfft_finalize}, arguments);
    });
  }
  for (std::thread& thread : threads) thread.join();
  return passed == std::ssize(contexts);
}

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string> words(argv + 1, argv + argc);
  const int size = std::stoi(words.at(1));
  const bool on_gpus = std::ranges::count(words, "cuda") > 0;
  const OptionsHandle options = make_options({{"devices", on_gpus ? "cuda" : "cpu"}});
  if (std::ranges::count(words, "one_gpu") > 0) share_one_gpu(options.get());
  std::vector<dfft_context> contexts(size);
  if (words.at(0) == "threads") {
    ok_unless_gpus_lack(dfft_init_threads(options.get(), size, contexts.data()), on_gpus);
    return run_on_threads(contexts, {words.begin() + 2, words.end()}) ? 0 : 1;
  }
  ok(dfft_options_set(options.get(), "rendezvous", "auto"));
  ok_unless_gpus_lack(dfft_init(options.get(), contexts.data()), on_gpus);
  const ContextHandle context(contexts[0], dfft_finalize);
  expect(Rank(context).size == size, "the number of ranks");
  return run_suite(context, {words.begin() + 2, words.end()}) ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
