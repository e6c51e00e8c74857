// Ranks that disagree, fail, fall silent or die. The last rank is the odd one out.
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <csignal>
#include <cstring>
#include <fstream>
#include <thread>
#include <utility>

#include "transport/suite.hpp"

namespace dfft::test {
namespace {

using namespace std::chrono_literals;

std::string odd_one(const Rank& rank) { return "rank " + text(rank.last); }

// The arguments of an allreduce, or with a root, of a broadcast.
struct Call {
  std::int64_t count = 4;
  dfft_dtype dtype = DFFT_FLOAT32;
  dfft_op op = DFFT_SUM;
  int root = -1;
  Settings settings = {};
};

// The call must fail, write nothing, and leave the ranks in step.
void expect_harmless_failure(const Rank& rank, const Call& call, bool blocking,
                             dfft_status expected, const std::vector<std::string>& causes) {
  const Words before = words(rank.me, 0, 100'000);
  Words data = before;
  const auto options = make_options(call.settings);
  dfft_request request = nullptr;
  dfft_request* later = blocking ? nullptr : &request;
  dfft_status status = call.root < 0
                           ? dfft_allreduce(rank.context, data.data(), data.data(), call.count,
                                            call.dtype, call.op, options.get(), later)
                           : dfft_broadcast(rank.context, data.data(), call.count, call.dtype,
                                            call.root, options.get(), later);
  if (request != nullptr) status = dfft_wait(request);
  expect_failure(status, expected, causes);
  expect(data == before, "a failed call wrote to its buffer");
  expect_usable(rank);
}

void disagreements(const Rank& rank) {
  if (rank.size == 1) return;
  struct Difference {
    Call usual;
    Call odd;
    std::string shown;
  };
  const Difference differences[] = {
      {{}, {.count = 100'000}, " passed count=100000"},
      {{.count = 100'000}, {.count = 0}, " passed count=0"},
      {{}, {.dtype = DFFT_INT32}, " passed dtype=int32"},
      {{}, {.op = DFFT_MAX}, " passed op=max"},
      {{}, {.settings = {{"scale", "0.5"}}}, " passed scale=0.5"},
      {{}, {.settings = {{"algorithm", "ring"}}}, " passed algorithm=ring"},
      {{}, {.settings = {{"segment_bytes", "2048"}}}, " passed segment_bytes=2048"},
      {{}, {.root = 0}, " called dfft_broadcast"},
      {{.root = 0}, {.root = 1}, " passed root=1"},
      {{.count = 9, .root = 0}, {.root = 0}, " passed count=4"}};
  const std::string others = rank.size == 2 ? "rank 0 " : "ranks 0-" + text(rank.last - 1) + " ";
  bool blocking = rank.me % 2 == 0;
  for (const auto& [usual, odd, shown] : differences) {
    expect_harmless_failure(rank, rank.me == rank.last ? odd : usual, blocking = !blocking,
                            DFFT_ERROR_MISMATCH, {others, odd_one(rank) + shown});
  }
  if (rank.me == rank.last) {
    expect_failure(dfft_barrier(rank.context, nullptr, nullptr), DFFT_ERROR_MISMATCH,
                   {"dfft_allreduce"});
    expect_usable(rank);
  } else {
    expect_harmless_failure(rank, {}, true, DFFT_ERROR_MISMATCH, {" called dfft_barrier"});
  }
}

void unequal_counts(const Rank& rank) {
  const Ints ones(rank.size, 1);
  Ints own = ones;
  if (rank.me == rank.last) own[0] = 2;
  const Words sent(rank.size + 1, 5);
  Words received(rank.size + 1);
  expect_failure(dfft_alltoallv(rank.context, sent.data(), own.data(), nullptr, received.data(),
                                ones.data(), nullptr, DFFT_INT32, nullptr, nullptr),
                 DFFT_ERROR_MISMATCH,
                 {odd_one(rank) + " passed send_counts[0]=2",
                  "rank 0 passed recv_counts[" + text(rank.last) + "]=1"});
  if (rank.size > 1) {
    expect_failure(dfft_allgatherv(rank.context, sent.data(), received.data(), own.data(), nullptr,
                                   DFFT_INT32, nullptr, nullptr),
                   DFFT_ERROR_MISMATCH, {odd_one(rank) + " passed counts[0]=2"});
  }
  expect(received == Words(rank.size + 1), "a failed call wrote to its buffer");
  expect_usable(rank);
}

void one_bad_argument(const Rank& rank) {
  const std::pair<Call, std::string> mistakes[] = {
      {{.count = -1}, "count is -1"},
      {{.count = INT64_MAX / 2}, "overflows"},
      {{.dtype = 99}, "dtype is 99"},
      {{.op = 0}, "op is 0"},
      {{.root = rank.size}, "root is " + text(rank.size)},
      {{.root = 0, .settings = {{"algorithm", "torus"}}}, "dfft_broadcast takes auto, direct"},
      {{.root = 0, .settings = {{"scale", "2"}}}, "scale is set, but broadcast does not use it"},
      {{.root = 0, .settings = {{"threshold", "2"}}}, "threshold is set"},
      {{.settings = {{"algorithm", "ring"}, {"torus_grid", "1,1"}}}, "set algorithm=torus"},
      {{.settings = {{"algorithm", "torus"}, {"torus_grid", "3,3"}}}, "torus_grid is (3, 3)"}};
  bool blocking = true;
  for (const auto& [mistake, cause] : mistakes) {
    blocking = !blocking;
    if (rank.me == rank.last) {
      expect_harmless_failure(rank, mistake, blocking, DFFT_ERROR_ARGUMENT, {cause});
    } else {
      expect_harmless_failure(rank, {}, blocking, DFFT_ERROR_PEER, {odd_one(rank), cause});
    }
  }
}

void overlapping_buffers(const Rank& rank) {
  Words data(2 * rank.size + 4);
  expect_failure(dfft_allreduce(rank.context, data.data(), &data[1], 2, DFFT_INT32, DFFT_SUM,
                                nullptr, nullptr),
                 DFFT_ERROR_ARGUMENT, {"partly overlap"});
  const Ints twos(rank.size, 2);
  const Ints zeros(rank.size, 0);
  const Words own(2);
  expect_failure(dfft_allgatherv(rank.context, rank.size > 1 ? own.data() : &data[1], data.data(),
                                 twos.data(), zeros.data(), DFFT_INT32, nullptr, nullptr),
                 DFFT_ERROR_ARGUMENT, {"overlaps"});
  expect_usable(rank);
}

// Rank 0 sends, and the last rank receives.
void mismatched_messages(const Rank& rank) {
  const Words sent(8, 1);
  Words received(8);
  for (const std::int64_t count : {3, -1}) {
    dfft_request request = nullptr;
    if (rank.me == 0)
      ok(dfft_send(rank.context, sent.data(), 8, DFFT_INT32, rank.last, nullptr, &request));
    const std::vector<std::string> both = {"sends count=8", "receives count=3"};
    if (rank.me == rank.last) {
      expect_failure(
          dfft_recv(rank.context, received.data(), count, DFFT_INT32, 0, nullptr, nullptr),
          count < 0 ? DFFT_ERROR_ARGUMENT : DFFT_ERROR_MISMATCH,
          count < 0 ? std::vector<std::string>{"count is -1"} : both);
    }
    if (rank.me == 0) {
      expect_failure(dfft_wait(request), count < 0 ? DFFT_ERROR_PEER : DFFT_ERROR_MISMATCH,
                     count < 0 ? std::vector{odd_one(rank)} : both);
    }
  }
  expect(received == Words(8), "a failed receive wrote to its buffer");
  // Finalising does not wait for the other end of a call that was refused.
  const Rank patient = rank.twin({{"timeout", "0"}});
  expect_usable(rank);
  expect_failure(dfft_send(patient.context, nullptr, 1, DFFT_INT8, 0, nullptr, nullptr),
                 DFFT_ERROR_ARGUMENT, {"buffer is NULL"});
  expect_usable(rank);
}

// The second time, the other ranks find their plan in the cache.
void planning(const Rank& rank) {
  const bool odd = rank.me == rank.last;
  dfft_plan plan = nullptr;
  for (int time = 0; time < 2 && rank.size > 1; ++time) {
    expect_failure(try_plan(rank.context, DFFT_FLOAT32, {16, odd ? 32 : 64}, {1}, {}, &plan),
                   DFFT_ERROR_MISMATCH, {odd_one(rank) + " passed shape=16x32"});
    expect_failure(try_plan(rank.context, DFFT_FLOAT32, {16, 64}, {odd ? 2 : 1}, {}, &plan),
                   odd ? DFFT_ERROR_ARGUMENT : DFFT_ERROR_PEER, {odd_one(rank), "axes[0] is 2"});
    expect(plan == nullptr, "a failed call gave a plan");
    make_plan(rank.context, DFFT_FLOAT32, {16, 64}, {1});
  }
  if (odd) make_plan(rank.context, DFFT_FLOAT32, {16, 8}, {1}, {{"distribution", "local"}});
  expect_usable(rank);
}

void expect_broken(const Rank& rank) {
  expect_failure(dfft_barrier(rank.context, nullptr, nullptr), DFFT_ERROR_STATE, {odd_one(rank)});
  make_plan(rank.context, DFFT_FLOAT32, {4, 8}, {1}, {{"distribution", "local"}});
}

// The last rank waits for a message that never comes, and the others for it, until it aborts.
void aborting(const Rank& rank) {
  const Rank doomed = rank.twin({{"timeout", "0"}});
  expect_usable(rank);
  std::int32_t data = 0;
  if (rank.me == rank.last) {
    dfft_request request = nullptr;
    ok(dfft_recv(doomed.context, &data, 1, DFFT_INT32, 0, nullptr, &request));
    const std::jthread aborter([&] {
      std::this_thread::sleep_for(30ms);
      dfft_abort(doomed.context);
    });
    expect_failure(dfft_wait(request), DFFT_ERROR_STATE, {"aborted"});
  } else {
    expect_failure(dfft_barrier(doomed.context, nullptr, nullptr), DFFT_ERROR_PEER,
                   {odd_one(rank) + " aborted"});
  }
  expect_broken(doomed);
  expect_usable(rank);
}

// Rank 0 waits for rank 1 alone, and must still name the rank that holds them all up.
void silence(const Rank& rank) {
  if (rank.size == 1) return;
  const Rank doomed = rank.twin({{"timeout", "1"}});
  expect_usable(rank);
  std::int32_t data = 0;
  if (rank.me != rank.last) {
    expect_failure(
        rank.me == 0 ? dfft_recv(doomed.context, &data, 1, DFFT_INT32, 1, nullptr, nullptr)
        : rank.me == 1
            ? dfft_recv(doomed.context, &data, 1, DFFT_INT32, rank.last, nullptr, nullptr)
            : dfft_barrier(doomed.context, nullptr, nullptr),
        DFFT_ERROR_TIMEOUT, {odd_one(rank) + " stayed silent"});
    expect_broken(doomed);
  }
  expect_usable(rank);
}

// Starts an allreduce on which the ranks disagree.
void disagree(const Rank& rank, Words& data, dfft_request* request) {
  ok(dfft_allreduce(rank.context, data.data(), data.data(), rank.me == rank.last ? 2 : 1,
                    DFFT_INT32, DFFT_SUM, nullptr, request));
}

dfft_context unowned_twin(const Rank& rank) {
  dfft_context twin = nullptr;
  ok(dfft_split(rank.context, 0, 0, nullptr, &twin));
  return twin;
}

void unheard_failures(const Rank& rank) {
  if (rank.size == 1) return;
  const std::vector<std::string> causes = {"an earlier dfft_allreduce", "passed count=2"};
  Words data(2);
  dfft_request request = nullptr;
  for (const auto drop : {dfft_request_destroy, dfft_request_detach}) {
    disagree(rank, data, &request);
    drop(request);
    expect_harmless_failure(rank, {}, true, DFFT_ERROR_MISMATCH, causes);
  }
  // Only rank 0 drops its request. Its next call fails on the others too.
  disagree(rank, data, &request);
  if (rank.me == 0) dfft_request_destroy(request);
  if (rank.me != 0) expect_failure(dfft_wait(request), DFFT_ERROR_MISMATCH, {"count=2"});
  expect_harmless_failure(rank, {}, false, DFFT_ERROR_MISMATCH, causes);

  for (const bool overwritten : {false, true}) {
    const Rank twin(ContextHandle(unowned_twin(rank), [](dfft_context /*finalised_below*/) {}));
    disagree(twin, data, &request);
    dfft_request first = request;
    if (overwritten) {
      ok(dfft_barrier(twin.context, nullptr, &request));
      ok(dfft_wait(request));
    } else {
      dfft_request_destroy(std::exchange(first, nullptr));
    }
    expect_usable(rank);
    expect_failure(dfft_finalize(twin.context), DFFT_ERROR_MISMATCH, causes);
    dfft_request_destroy(first);
  }
}

// Rank 0 lets go of its handles before the others have made the call, which it could not wait for.
void detaching(const Rank& rank) {
  const Rank twin = rank.twin();
  Data<float> row(4, 1), spectrum(6);
  PlanHandle plan = make_plan(twin.context, DFFT_FLOAT32, {4}, {0}, {{"distribution", "local"}});
  dfft_request request = nullptr;
  ok(dfft_exec(plan.get(), DFFT_FORWARD, row.data(), spectrum.data(), nullptr, &request));
  ok(dfft_wait(request));
  Words sum(1, 1);
  if (rank.me != 0) expect_usable(rank);
  ok(dfft_allreduce(twin.context, sum.data(), sum.data(), 1, DFFT_INT32, DFFT_SUM, nullptr,
                    &request));
  dfft_request_detach(request);
  plan.reset();
  if (rank.me == 0) expect_usable(rank);
  expect_usable(twin);
  expect(sum[0] == rank.size, "the sum of a detached request");
}

// Rank 0 sends, and the last rank receives.
void cancelling_messages(const Rank& rank) {
  const Rank twin = rank.twin();
  Words sent(5'000), received(sent.size());
  const auto start = [&](bool sends, dfft_request* request) {
    const std::int64_t count = std::ssize(sent);
    return sends ? dfft_send(twin.context, sent.data(), count, DFFT_INT32, rank.last, nullptr,
                             request)
                 : dfft_recv(twin.context, received.data(), count, DFFT_INT32, 0, nullptr, request);
  };
  dfft_request request = nullptr;
  for (int round = 1; round <= 4; ++round) {
    // By turns one end, without a match, at once or when it has told the other of itself.
    const bool sends = round % 2 == 0;
    std::ranges::fill(sent, -1);
    if (rank.me == (sends ? 0 : rank.last)) {
      ok(start(sends, &request));
      if (round > 2) std::this_thread::sleep_for(10ms);
      ok(dfft_request_cancel(request));
      expect_failure(dfft_wait(request), DFFT_ERROR_STATE, {"cancelled"});
    }
    expect_usable(rank);
    std::ranges::fill(sent, round);
    if (rank.me == 0) ok(start(true, &request));
    if (rank.me == rank.last) ok(start(false, nullptr));
    if (rank.me == 0) ok(dfft_wait(request));
    expect(rank.me != rank.last || received == sent, "the message after a cancelled one");
  }
  // However a cancellation and a match race, both ends come to the same conclusion.
  for (int round = 0; round < 20 && rank.size > 1; ++round) {
    std::ranges::fill(sent, round);
    std::ranges::fill(received, -1);
    std::int32_t moved = 0;
    if (rank.me == 0 || rank.me == rank.last) {
      ok(start(rank.me == 0, &request));
      std::this_thread::sleep_for(round * (rank.me == 0 ? 50us : 30us));
      ok(dfft_request_cancel(request));
      moved = dfft_wait(request) == DFFT_OK ? 1 : 0;
      expect(rank.me == 0 || (received == sent) == (moved == 1), "a cancelled receive's buffer");
    }
    ok(dfft_allreduce(rank.context, &moved, &moved, 1, DFFT_INT32, DFFT_SUM, nullptr, nullptr));
    expect(moved != 1, "only one end of a message was cancelled");
  }
  expect_usable(rank);
}

void cancelling_a_collective(const Rank& rank) {
  if (rank.size == 1) return;
  const Rank doomed = rank.twin({{"timeout", "0"}});
  expect_usable(rank);
  std::int32_t data = 0;
  if (rank.me == rank.last) {
    dfft_request request = nullptr;
    ok(dfft_barrier(doomed.context, nullptr, &request));
    ok(dfft_request_cancel(request));
    expect_failure(dfft_wait(request), DFFT_ERROR_STATE, {"dfft_request_cancel"});
  } else {
    expect_failure(dfft_recv(doomed.context, &data, 1, DFFT_INT32, rank.last, nullptr, nullptr),
                   DFFT_ERROR_PEER, {odd_one(rank) + " aborted"});
  }
  expect_usable(rank);
}

// For two processes. A message stalls on its way until one end has given up, and is then let go on.
void stalled_messages(const Rank& rank) {
  const Settings impatient = {{"timeout", "0.5"}, {"check", "0"}};
  const auto let_messages_move = [&] {
    for (int i = 0; i < 100; ++i) expect_usable(rank);
  };
  const Rank sending = rank.twin(impatient);
  Words data(30'000, rank.me == 0 ? 7 : 0);
  if (rank.me == 0) {
    expect_failure(
        dfft_send(sending.context, data.data(), std::ssize(data), DFFT_INT32, 1, nullptr, nullptr),
        DFFT_ERROR_TIMEOUT, {"rank 1"});
    data = Words();  // its pages are unmapped
  }
  expect_usable(rank);
  if (rank.me == 1 && dfft_recv(sending.context, data.data(), std::ssize(data), DFFT_INT32, 0,
                                nullptr, nullptr) == DFFT_OK) {
    expect(data == Words(data.size(), 7), "a message whose sender had given up");
  }

  let_messages_move();
  const Rank receiving = rank.twin(rank.me == 0 ? Settings{{"check", "0"}} : impatient);
  data.assign(4 << 20, rank.me == 0 ? 7 : 0);
  std::int32_t sender = getpid();
  ok(dfft_broadcast(rank.context, &sender, 1, DFFT_INT32, 0, nullptr, nullptr));
  if (rank.me == 0) {
    dfft_request request = nullptr;
    ok(dfft_send(receiving.context, data.data(), std::ssize(data), DFFT_INT32, 1, nullptr,
                 &request));
    std::this_thread::sleep_for(100ms);
    raise(SIGSTOP);
    dfft_wait(request);
  } else {
    std::string status;
    while (status.find(") T ") == std::string::npos) {
      std::this_thread::sleep_for(10ms);
      std::getline(std::ifstream("/proc/" + text(sender) + "/stat"), status);
    }
    const dfft_status outcome = dfft_recv(receiving.context, data.data(), std::ssize(data),
                                          DFFT_INT32, 0, nullptr, nullptr);
    std::ranges::fill(data, 1);
    kill(sender, SIGCONT);
    expect_failure(outcome, DFFT_ERROR_TIMEOUT, {"rank 0"});
  }
  let_messages_move();
  expect(rank.me == 0 || data == Words(data.size(), 1), "a buffer was written after its call");
}

// A child may plan and run on its own, and finalising there must leave the parent connected.
void forking(const Rank& rank) {
  const pid_t child = fork();
  if (child == 0) {
    dfft_plan plan = nullptr;
    std::vector<float> data = {1, 2, 3, 4};
    const bool fine =
        dfft_barrier(rank.context, nullptr, nullptr) ==
            (rank.size > 1 ? DFFT_ERROR_STATE : DFFT_OK) &&
        try_plan(rank.context, DFFT_COMPLEX64, {2}, {0},
                 {{"distribution", "local"}, {"in_place", "1"}}, &plan) == DFFT_OK &&
        dfft_finalize(rank.context) == DFFT_OK &&
        dfft_exec(plan, DFFT_FORWARD, data.data(), data.data(), nullptr, nullptr) == DFFT_OK;
    dfft_plan_destroy(plan);
    _exit(fine && data == std::vector<float>{4, 6, -2, -2} ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  expect(status == 0, "the forked child");
  expect_usable(rank);
}

// The last rank vanishes in the midst of collectives. It exits with 0, so that a launcher lets the
// others say how they fared.
void death(const Rank& rank) {
  if (rank.size == 1) return;
  const Rank other = rank.twin();
  expect_usable(rank);
  if (rank.me == rank.last) {
    std::thread([] {
      std::this_thread::sleep_for(100ms);
      _exit(0);
    }).detach();
  }
  const Words ones(100'000, 1);
  const auto ring = make_options({{"algorithm", "ring"}});
  dfft_status status = DFFT_OK;
  while (status == DFFT_OK) {
    Words sums(ones.size());
    status = dfft_allreduce(rank.context, ones.data(), sums.data(), 100'000, DFFT_INT32, DFFT_SUM,
                            ring.get(), nullptr);
    expect(status != DFFT_OK || sums == Words(ones.size(), rank.size), "a sum beside a death");
  }
  expect_failure(status, DFFT_ERROR_PEER, {odd_one(rank) + " is gone"});
  expect_broken(rank);
  expect_failure(dfft_barrier(other.context, nullptr, nullptr), DFFT_ERROR_PEER,
                 {odd_one(rank) + " is gone"});
}

// More elements than a 32-bit count holds. Each rank needs 2 GiB.
void huge_counts(const Rank& rank) {
  constexpr std::int64_t kCount = (std::int64_t{1} << 31) + 77;
  std::vector<std::uint8_t> data(kCount, rank.me + 1);
  const auto all_are = [&](int usual, int final) {
    return data.front() == usual && std::memcmp(&data[0], &data[1], kCount - 2) == 0 &&
           data.back() == final;
  };
  data.back() = 10;
  ok(dfft_allreduce(rank.context, data.data(), data.data(), kCount, DFFT_UINT8, DFFT_SUM, nullptr,
                    nullptr));
  expect(all_are(rank.size * (rank.size + 1) / 2, 10 * rank.size), "a huge sum");
  if (rank.me == 0) {
    std::ranges::fill(data, 99);
    data.back() = 42;
    ok(dfft_send(rank.context, data.data(), kCount, DFFT_UINT8, 1, nullptr, nullptr));
  } else if (rank.me == 1) {
    ok(dfft_recv(rank.context, data.data(), kCount, DFFT_UINT8, 0, nullptr, nullptr));
    expect(all_are(99, 42), "a huge message");
  }
}

}  // namespace

std::vector<Case> fault_cases() {
  return {{"disagreements", disagreements},
          {"unequal_counts", unequal_counts},
          {"bad_argument", one_bad_argument},
          {"overlap", overlapping_buffers},
          {"mismatched_messages", mismatched_messages},
          {"planning", planning},
          {"unheard", unheard_failures},
          {"detach", detaching},
          {"cancel_messages", cancelling_messages},
          {"cancel_collective", cancelling_a_collective},
          {"abort", aborting},
          {"silence", silence}};
}

std::vector<Case> special_cases() {
  return {{"huge", huge_counts}, {"fork", forking}, {"death", death}, {"stall", stalled_messages}};
}

}  // namespace dfft::test
