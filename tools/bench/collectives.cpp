// dfft's collectives beside MPI's own: mpirun -n 2 bench-collectives [COLLECTIVE...] [BYTES...]
//
// MPI has its best case: one thread, and ranks bound as mpirun binds them. dfft runs twice, with
// its default transport and with transport=mpi, both with checking on.
#include <dfft/dfft_mpi.h>

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <stdexcept>

#include "measure.hpp"

namespace dfft::bench {
namespace {

constexpr int kRounds = 15;
constexpr std::int64_t kKiB = 1024;
constexpr std::int64_t kMiB = kKiB * kKiB;

using ContextHandle = std::unique_ptr<dfft_context_s, dfft_status (*)(dfft_context)>;

ContextHandle make_context(const char* transport) {
  dfft_options options = nullptr;
  dfft_context context = nullptr;
  check(dfft_options_create(&options));
  check(dfft_options_set_mpi_comm(options, MPI_COMM_WORLD));
  check(dfft_options_set(options, "transport", transport));
  check(dfft_init(options, &context));
  dfft_options_destroy(options);
  return {context, dfft_finalize};
}

// One collective on `bytes` bytes of float32 a rank.
class Job {
 public:
  Job(const std::string& name, std::int64_t bytes)
      : kind_(kind_named(name)), in_memory_(allocate(bytes)), out_memory_(allocate(bytes)) {
    MPI_Comm_rank(MPI_COMM_WORLD, &rank_);
    MPI_Comm_size(MPI_COMM_WORLD, &size_);
    count_ = static_cast<int>(bytes / 4 / (kind_ == Kind::alltoall ? size_ : 1));
    total_ = count_ * (kind_ == Kind::alltoall ? size_ : 1);
  }

  Contender by_mpi() {
    return contender(true, [this] {
      if (kind_ == Kind::allreduce) {
        MPI_Allreduce(in(), out(), count_, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
      } else if (kind_ == Kind::broadcast) {
        MPI_Bcast(result(), count_, MPI_FLOAT, 0, MPI_COMM_WORLD);
      } else {
        MPI_Alltoall(in(), count_, MPI_FLOAT, out(), count_, MPI_FLOAT, MPI_COMM_WORLD);
      }
    });
  }

  Contender by_dfft(dfft_context context) {
    return contender(true, [this, context] {
      if (kind_ == Kind::allreduce) {
        check(
            dfft_allreduce(context, in(), out(), count_, DFFT_FLOAT32, DFFT_SUM, nullptr, nullptr));
      } else if (kind_ == Kind::broadcast) {
        check(dfft_broadcast(context, result(), count_, DFFT_FLOAT32, 0, nullptr, nullptr));
      } else {
        check(dfft_alltoall(context, in(), out(), count_, DFFT_FLOAT32, nullptr, nullptr));
      }
    });
  }

  Contender by_memcpy() {
    return contender(false, [this] { std::memcpy(out(), in(), total_ * sizeof(float)); });
  }

 private:
  enum class Kind { allreduce, broadcast, alltoall };

  static Kind kind_named(const std::string& name) {
    if (name == "allreduce") return Kind::allreduce;
    if (name == "broadcast") return Kind::broadcast;
    if (name == "alltoall") return Kind::alltoall;
    throw std::runtime_error(name + " is none of allreduce, broadcast, alltoall, nor a size");
  }

  float* in() const { return reinterpret_cast<float*>(in_memory_.get()); }
  float* out() const { return reinterpret_cast<float*>(out_memory_.get()); }
  float* result() const { return kind_ == Kind::broadcast && rank_ == 0 ? in() : out(); }
  float value(int rank, int index) const {
    return static_cast<float>(((index + version_) & 1023) + rank);
  }

  float expected(int index) const {
    if (kind_ == Kind::broadcast) return value(0, index);
    if (kind_ == Kind::alltoall) return value(index / count_, rank_ * count_ + index % count_);
    float sum = 0;
    for (int rank = 0; rank < size_; ++rank) sum += value(rank, index);
    return sum;
  }

  // The input is rewritten before each call, off the clock. Where that takes long enough to set the
  // ranks apart, they wait for each other.
  template <class Call>
  Contender contender(bool verified, Call call) {
    return [this, verified, call](std::int64_t calls) {
      double seconds = 0;
      MPI_Barrier(MPI_COMM_WORLD);
      for (std::int64_t i = 0; i < calls; ++i) {
        ++version_;
        for (int index = 0; index < total_; ++index) in()[index] = value(rank_, index);
        if (total_ >= kKiB || kind_ == Kind::broadcast) MPI_Barrier(MPI_COMM_WORLD);
        const double start = now();
        call();
        seconds += now() - start;
      }
      for (int index = 0; verified && index < total_; index += 1 + index / kKiB) {
        if (result()[index] != expected(index)) throw std::runtime_error("a result is wrong");
      }
      MPI_Allreduce(MPI_IN_PLACE, &seconds, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
      return seconds;
    };
  }

  Kind kind_;
  Memory in_memory_;
  Memory out_memory_;
  int rank_ = 0;
  int size_ = 1;
  int count_ = 0;
  int total_ = 0;
  int version_ = 0;
};

// Returns the geometric mean of the speed-ups.
double compare(const std::string& name, std::vector<std::int64_t> sizes, bool prints) {
  if (sizes.empty()) {
    if (name == "allreduce") sizes = {8, 64, kKiB, 8 * kKiB};
    sizes.insert(sizes.end(), {64 * kKiB, 256 * kKiB, kMiB, 4 * kMiB, 20 * kMiB, 128 * kMiB});
  }
  const ContextHandle own = make_context("auto");
  const ContextHandle over_mpi = make_context("mpi");
  std::vector<double> speedups;
  for (const std::int64_t bytes : sizes) {
    Job job(name, bytes);
    const std::vector<Rounds> rounds = take_turns(
        {job.by_memcpy(), job.by_mpi(), job.by_dfft(own.get()), job.by_dfft(over_mpi.get())},
        kRounds);
    const auto time = [&](int index) { return duration_text(spread_of(rounds[index]).median); };
    speedups.push_back(speedup(rounds[2], rounds[1]).median);
    if (!prints) continue;
    std::printf("| %s:%-9lld | %8s | %8s | %8s | %s | %s |\n", name.c_str(),
                static_cast<long long>(bytes), time(0).c_str(), time(1).c_str(), time(2).c_str(),
                speedup(rounds[2], rounds[1]).text().c_str(),
                speedup(rounds[3], rounds[1]).text().c_str());
  }
  return geometric_mean(speedups);
}

void run(const std::vector<std::string>& words) {
  std::vector<std::string> names;
  std::vector<std::int64_t> sizes;
  for (const std::string& word : words) {
    if (word.find_first_not_of("0123456789") != std::string::npos) {
      names.push_back(word);
    } else {
      sizes.push_back(std::min<std::int64_t>(std::stoll(word), 4096 * kMiB));
    }
  }
  if (names.empty()) names = {"allreduce", "broadcast", "alltoall"};
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (rank == 0)
    std::puts("| Case | memcpy | MPI | dfft | Speed-up | Over MPI |\n|---|---|---|---|---|---|");
  std::vector<double> means;
  for (const std::string& name : names) means.push_back(compare(name, sizes, rank == 0));
  for (std::size_t i = 0; rank == 0 && i < names.size(); ++i) {
    std::printf("%s%s: geometric mean %.2f\n", i == 0 ? "\n" : "", names[i].c_str(), means[i]);
  }
}

}  // namespace
}  // namespace dfft::bench

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  try {
    dfft::bench::run({argv + 1, argv + argc});
  } catch (const std::exception& error) {
    std::fprintf(stderr, "bench-collectives: %s\n", error.what());
    MPI_Abort(MPI_COMM_WORLD, 1);
  }
  return MPI_Finalize();
}
