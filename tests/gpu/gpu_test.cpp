// The C ABI on GPUs, real or simulated. Cases tagged [ranks] need two or more.
#include "gpu/support.hpp"

namespace dfft::test {
namespace {

constexpr dfft_direction kDirections[] = {DFFT_FORWARD, DFFT_INVERSE};

void check(dfft_context context, TransformCase job, dfft_memory input = DFFT_MEMORY_DEVICE,
           dfft_memory output = DFFT_MEMORY_DEVICE) {
  job.input_memory = input;
  job.output_memory = output;
  INFO(job.describe());
  CHECK(Trial(job).run(context).relative() <= job.tolerance());
}

TransformCase with_random_strides(CaseGenerator& generator, TransformCase job) {
  if (generator.one_in(2)) job.settings["signal_strides"] = list_text(generator.strides(job.shape));
  if (generator.one_in(2))
    job.settings["spectrum_strides"] = list_text(generator.strides(job.spectrum_shape()));
  return job;
}

TEST_CASE("random shapes, axes, strides, norms and padding on a GPU") {
  const ContextHandle context =
      gpu_context({{"devices", "cuda:" + std::to_string(gpu_count() - 1)}});
  CaseGenerator generator(gpu_count());
  for (int trial = 0; trial < 300; ++trial) {
    check(context.get(),
          with_random_strides(generator, generator.transform(trial % 8 == 0 ? 1 << 13 : 1 << 10)));
  }
}

TEST_CASE("what cuFFT cannot do by itself") {
  const ContextHandle context = gpu_context();
  for (const dfft_dtype dtype : kTransformTypes) {
    for (const dfft_direction direction : kDirections) {
      for (const bool in_place : {false, true}) {
        const auto check_case = [&](const Ints& shape, const Ints& axes, const Ints& lengths = {}) {
          check(context.get(), {dtype, shape, axes, direction, lengths, "ortho", in_place});
        };
        check_case({2, 3, 4, 2, 5, 3, 6}, {6, 0, 1, 2, 3, 4, 5});
        check_case({5, 3, 4, 6, 5}, {1, 2, 3, 4});
        check_case({9, 20, 19}, {1});
        check_case({40, 1}, {0, 1});
        check_case({7, 1, 1}, {1, 2});
        check_case({3, 0}, {1}, {4});
        check_case({0, 8}, {1});
        check_case({6, 50}, {0, 1}, {9, 32});
      }
    }
  }
  check(context.get(), {.dtype = DFFT_FLOAT32, .shape = {5, 7}, .axes = {1}}, DFFT_MEMORY_MANAGED,
        DFFT_MEMORY_MANAGED);
}

TEST_CASE("common layouts cost one call of cuFFT, and huge batches several") {
  const ContextHandle context = gpu_context({{"fuse", "0"}});
  const auto forward_steps = [&](dfft_dtype dtype, const Ints& shape, const Ints& axes,
                                 const Settings& settings = {}) {
    const std::string text =
        description_of(make_plan(context.get(), dtype, shape, axes, settings).get());
    return text.substr(text.find("forward:"),
                       text.find("forward: not fused") - text.find("forward:"));
  };
  CHECK(forward_steps(DFFT_COMPLEX64, {7, 9, 64}, {2}) ==
        "forward: cuFFT, complex64 to complex64, 63 of 64\n");
  CHECK(forward_steps(DFFT_COMPLEX64, {64, 9}, {0}) ==
        "forward: cuFFT, complex64 to complex64, 9 of 64\n");
  CHECK(forward_steps(DFFT_FLOAT64, {5, 6, 7}, {0, 1, 2}, {{"in_place", "1"}}) ==
        "forward: cuFFT, float64 to complex128, 1 of 5x6x7\n");
  CHECK(forward_steps(DFFT_COMPLEX64, {4, 1024, 512}, {1}) ==
        "forward: cuFFT, complex64 to complex64, 512 of 1024, 4 times\n");
  CHECK(forward_steps(DFFT_COMPLEX64, {64, 1024, 512}, {1}) ==
        "forward: copy\nforward: cuFFT, complex64 to complex64, 32768 of 1024\nforward: copy\n");
  CHECK_THAT(forward_steps(DFFT_FLOAT32, {1 << 23, 1009}, {1}), mentions("1064164 of 1009\n"));
}

// Tiles of a few transforms each.
TEST_CASE("arrays on the host go through every GPU") {
  const ContextHandle context =
      gpu_context({{"devices", "cuda:all"}, {"gpu_tile_memory", "200000"}, {"threads", "2"}});
  CaseGenerator generator(10 + gpu_count());
  for (int trial = 0; trial < 90; ++trial) {
    TransformCase job = generator.transform(600);
    const std::int64_t position = generator.between(0, std::ssize(job.shape));
    job.shape.insert(job.shape.begin() + position, generator.between(1, 30));
    for (std::int64_t& axis : job.axes) axis += axis >= position ? 1 : 0;
    check(context.get(), with_random_strides(generator, job), trial % 3, trial / 3 % 3);
  }
  check(context.get(), {DFFT_FLOAT32, {4000, 0}, {1}, DFFT_FORWARD, {4}}, DFFT_MEMORY_HOST,
        DFFT_MEMORY_HOST);
  Numbers data(100'000);
  const PlanHandle plan =
      make_plan(context.get(), DFFT_COMPLEX64, {100'000}, {0}, {{"in_place", "1"}});
  check_failure(dfft_exec(plan.get(), DFFT_FORWARD, data.data(), data.data(), nullptr, nullptr),
                DFFT_ERROR_MEMORY, "gpu_tile_memory is 200000");
}

TEST_CASE("work comes after the caller's stream, on whichever GPU holds the arrays") {
  const ContextHandle context = gpu_context({{"devices", "cuda:all"}});
  const PlanHandle plan = make_plan(context.get(), DFFT_COMPLEX64, {500}, {0});
  for (int trial = 0; trial < 48; ++trial) {
    const int gpu = trial / 4 % gpu_count();
    const Stream stream(gpu, {{"completion", trial % 2 == 0 ? "stream" : "host"}});
    const Stream other(gpu);
    const GpuArray in(context.get(), 500, {{"gpu", std::to_string(gpu)}});
    const GpuArray out(context.get(), 500, {{"gpu", std::to_string(gpu)}});
    in.fill(impulse(500, 3), stream);
    dfft_request request = nullptr;
    ok(dfft_exec(plan.get(), DFFT_FORWARD, in.get(), out.get(), stream.options(),
                 trial % 4 < 2 ? nullptr : &request));
    if (request != nullptr) ok(dfft_wait(request));
    CHECK(all_near(out.read(trial % 4 == 0 ? stream : other), 3));
  }
}

TEST_CASE("one plan runs in several streams at once") {
  const ContextHandle context = gpu_context();
  const PlanHandle plan = make_plan(context.get(), DFFT_COMPLEX64, {300}, {0}, {{"length", "500"}});
  const std::vector<Stream> streams(3);
  std::vector<std::pair<GpuArray, GpuArray>> arrays;
  arrays.reserve(30);
  for (int i = 0; i < 30; ++i)
    arrays.emplace_back(GpuArray(context.get(), 300), GpuArray(context.get(), 500));
  for (int i = 0; i < 30; ++i) {
    arrays[i].first.fill(impulse(300, 1.0F + i), streams[i % 3]);
    ok(dfft_exec(plan.get(), DFFT_FORWARD, arrays[i].first.get(), arrays[i].second.get(),
                 streams[i % 3].options(), nullptr));
  }
  for (int i = 0; i < 30; ++i) CHECK(all_near(arrays[i].second.read(streams[i % 3]), 1.0F + i));
}

TEST_CASE("mistakes with GPUs are refused") {
  const int count = gpu_count();
  const auto init = [](const std::string& devices) {
    dfft_context context = nullptr;
    return dfft_init(make_options({{"devices", devices}}).get(), &context);
  };
  check_failure(init("cuda:" + std::to_string(count)), DFFT_ERROR_UNAVAILABLE,
                "the last GPU here is");
  for (const char* devices : {"cuda:0,cuda:0", "cuda:x", "cuda:-1", "cuda:0,cpu", "cuda:0,"})
    check_refused(init(devices), "option devices");

  const ContextHandle context = gpu_context();
  const PlanHandle plan = make_plan(context.get(), DFFT_COMPLEX64, {8}, {0});
  const GpuArray own(context.get(), 8);
  Numbers host(8);
  const auto exec = [&](const void* in, dfft_options options) {
    return dfft_exec(plan.get(), DFFT_FORWARD, in, own.get(), options, nullptr);
  };
  check_failure(exec(host.data(), Stream().options()), DFFT_ERROR_UNSUPPORTED,
                "an array is on the host");
  check_failure(dfft_copy(context.get(), host.data(), own.get(), 8, Stream().options(), nullptr),
                DFFT_ERROR_UNSUPPORTED, "pageable");
  dfft_buffer buffer = nullptr;
  check_failure(dfft_buffer_create(context.get(), DFFT_MEMORY_DEVICE, std::int64_t{1} << 50,
                                   nullptr, &buffer),
                DFFT_ERROR_MEMORY, "no room");
  check_refused(dfft_buffer_create(context.get(), DFFT_MEMORY_DEVICE, 8,
                                   make_options({{"gpu", "1"}}).get(), &buffer),
                "option gpu");
  if (count > 1) {
    const GpuArray foreign(gpu_context({{"devices", "cuda:1"}}).get(), 8);
    check_refused(exec(foreign.get(), nullptr), "on cuda:1 and on cuda:0");
    check_refused(dfft_exec(plan.get(), DFFT_FORWARD, foreign.get(), host.data(), nullptr, nullptr),
                  "the context has only cuda:0");
    check_refused(exec(host.data(), Stream(1).options()), "option stream belongs to cuda:1");
  }
  ok(exec(host.data(), nullptr));
}

TEST_CASE(
    "ranks take the GPUs in turn, keep them in sub-groups, and without one each do without NCCL") {
  const int count = gpu_count();
  for (const int limit : {1, count}) {
    const Ranks ranks(count + 1,
                      {{"devices", "cuda"}, {"devices_per_host", std::to_string(limit)}});
    for (const std::string& found : ranks.each([&](dfft_context context, int rank) {
           dfft_context alone = nullptr;
           ok(dfft_split(context, rank, 0, nullptr, &alone));
           const ContextHandle owner(alone, dfft_finalize);
           const char* transport = nullptr;
           ok(dfft_query_text(context, "transport", &transport));
           return std::string(query(context, "gpu") == rank % limit &&
                                      query(alone, "gpu") == rank % limit
                                  ? transport
                                  : "wrong GPU");
         })) {
      CHECK(found == "staged+shm");
    }
  }
  std::vector<dfft_context> contexts(count + 1);
  check_failure(dfft_init_threads(make_options({{"devices", "cuda"}, {"transport", "nccl"}}).get(),
                                  count + 1, contexts.data()),
                DFFT_ERROR_UNAVAILABLE, "one GPU for each rank");
}

// Some ranks' arrays are on the host in every fourth case.
void check_transforms(const Ranks& ranks, int cases) {
  CaseGenerator generator(ranks.size());
  const auto check_shared = [&](SharedCase shared, dfft_memory memory) {
    shared.job.input_memory = shared.job.output_memory = memory;
    INFO(ranks.size() << " ranks, " << shared.describe());
    CHECK(ranks.error_of(shared) <= shared.job.tolerance());
  };
  for (int i = 0; i < cases; ++i)
    check_shared(generator.shared_transform(1500, ranks.size()),
                 i % 4 == 0 ? DFFT_MEMORY_HOST : DFFT_MEMORY_DEVICE);
  for (const dfft_direction direction : kDirections) {
    for (const std::int64_t length : {1000, 1009, 2 * 1009}) {
      check_shared({{DFFT_FLOAT32, {length}, {0}, direction}, {}}, DFFT_MEMORY_DEVICE);
      check_shared({{DFFT_COMPLEX128, {length}, {0}, direction}, {}}, DFFT_MEMORY_DEVICE);
    }
  }
  check_shared(
      {{DFFT_FLOAT64, {12, 10, 14}, {0, 1, 2}, DFFT_FORWARD, {}, "none", false, {{"measure", "1"}}},
       {}},
      DFFT_MEMORY_DEVICE);
}

TEST_CASE("transforms across ranks through host memory") {
  check_transforms(Ranks(gpu_count() == 1 ? 3 : 2,
                         {{"devices", "cuda"}, {"transport", "shm"}, {"timeout", "60"}}),
                   20);
}

TEST_CASE("transforms across ranks over NCCL", "[ranks]") { check_transforms(gpu_ranks(), 40); }

// Each rank's result is 1 + 2 + ... + ranks, everywhere, after each of the steps.
TEST_CASE("collectives and plans follow one another in streams", "[ranks]") {
  const Ranks ranks = gpu_ranks();
  const std::int64_t size = ranks.size();
  const float total = static_cast<float>(size * (size + 1)) / 2;
  const auto right = ranks.each([&](dfft_context context, int rank) {
    const PlanHandle plan =
        make_plan(context, DFFT_COMPLEX64, {4 * size, 250}, {0, 1}, {{"tile_bytes", "2000"}});
    std::vector<Stream> streams;
    std::vector<GpuArray> arrays;
    for (const char* algorithm : {"auto", "ring", "direct", "double_binary_tree"}) {
      streams.emplace_back(query(context, "gpu"),
                           Settings{{"completion", "stream"}, {"algorithm", algorithm}});
      for (int i = 0; i < 2; ++i) arrays.emplace_back(context, 1000);
    }
    for (std::size_t i = 0; i < streams.size(); ++i) {
      Number* const data = arrays[2 * i].get();
      arrays[2 * i].fill(impulse(1000, 1.0F + rank), streams[i]);
      ok(dfft_allreduce(context, data, data, 1000, DFFT_COMPLEX64, DFFT_SUM, streams[i].options(),
                        nullptr));
      if (rank != 0)
        ok(dfft_copy(context, data + 1, data, sizeof(Number), streams[i].options(), nullptr));
      ok(dfft_exec(plan.get(), DFFT_FORWARD, data, arrays[2 * i + 1].get(), streams[i].options(),
                   nullptr));
    }
    int count = 0;
    for (std::size_t i = 0; i < streams.size(); ++i)
      count += all_near(arrays[2 * i + 1].read(streams[i]), total) ? 1 : 0;
    return count;
  });
  CHECK(right == std::vector<int>(size, 4));
}

TEST_CASE("ranks may differ in where their buffers lie", "[ranks]") {
  const Ranks ranks = gpu_ranks();
  const auto outcomes = ranks.each([&](dfft_context context, int rank) {
    const Stream stream(query(context, "gpu"), {});
    const GpuArray device(context, 50);
    Numbers host(50, 1);
    device.fill(host, stream);
    Number* const data = rank == 0 ? host.data() : device.get();
    ok(dfft_allreduce(context, data, data, 50, DFFT_COMPLEX64, DFFT_SUM, stream.options(),
                      nullptr));
    // The sum goes round the ring of ranks.
    dfft_request request = nullptr;
    const GpuArray landing(context, 50);
    ok(dfft_send(context, data, 50, DFFT_COMPLEX64, (rank + 1) % ranks.size(), stream.options(),
                 &request));
    ok(dfft_recv(context, landing.get(), 50, DFFT_COMPLEX64,
                 (rank + ranks.size() - 1) % ranks.size(), stream.options(), nullptr));
    ok(dfft_wait(request));
    if (!all_near(landing.read(stream), static_cast<float>(ranks.size())))
      return std::string("a wrong sum");
    return outcome(dfft_allreduce(context, data, data, 50, DFFT_COMPLEX64, DFFT_SUM,
                                  Stream(query(context, "gpu")).options(), nullptr));
  });
  for (const std::string& one : outcomes) CHECK_THAT(one, mentions("buffers are not on its GPU"));
}

}  // namespace
}  // namespace dfft::test
