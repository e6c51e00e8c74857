// bench-local: transforms within one process, beside FFTW, MKL, IPP, DUCC and memcpy.
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstring>
#include <map>
#include <random>
#include <stdexcept>

#include "peers.hpp"

namespace dfft::bench {
namespace {

constexpr const char* kUsage =
    "usage: bench-local [--isa NAME] [--threads N] [--rounds N] [--wisdom PATH] [--peers FOLDER] "
    "[--plans 1] [CASE...]\n"
    "A CASE is headline (the default), threaded, clients, all, or\n"
    "TYPE:SHAPE[:axes=A,B][:in_strides=A,B][:out_strides=A,B][:inverse][:in_place],\n"
    "such as complex64:1000x8192. FOLDER is one of install-peers.\n";

struct Settings {
  std::map<std::string, std::string> flags = {{"--isa", "auto"},  {"--threads", "1"},
                                              {"--rounds", "15"}, {"--wisdom", ""},
                                              {"--peers", ""},    {"--plans", "0"}};
  std::vector<LocalCase> cases;

  Settings(int argc, char** argv) {
    std::vector<std::string> words;
    for (int i = 1; i < argc; ++i) {
      const std::string word = argv[i];
      if (!word.starts_with("-")) {
        words.push_back(word);
      } else if (flags.contains(word) && ++i < argc) {
        flags[word] = argv[i];
      } else {
        throw std::invalid_argument("cannot read the flag " + word);
      }
    }
    if (words.empty()) words = {"headline"};
    for (const std::string& word : words) {
      for (const std::string& name : expand_suite(word)) cases.push_back(LocalCase::parse(name));
    }
  }

  int count(const std::string& flag) const { return std::max(1, std::stoi(flags.at(flag))); }
};

// Calls visit(offset) for every real number of a side, skipping padding.
template <class Visit>
void for_each_real(const Sides::Side& side, const Visit& visit, std::size_t axis = 0,
                   std::int64_t offset = 0) {
  const std::int64_t width = side.complex ? 2 : 1;
  if (axis == side.extent.size()) {
    for (std::int64_t part = 0; part < width; ++part) visit(offset * width + part);
    return;
  }
  for (std::int64_t i = 0; i < side.extent[axis]; ++i) {
    for_each_real(side, visit, axis + 1, offset + i * side.strides[axis]);
  }
}

template <class Real>
class Arena {
 public:
  Arena(dfft_context context, const LocalCase& job, const std::vector<Peer>& peers, int threads)
      : ours_(context, job),
        sides_(ours_.sides()),
        original_(allocate(std::max(sides_.in.bytes, sides_.out.bytes))),
        in_(allocate(sides_.in.bytes)),
        separate_out_(allocate(sides_.out.bytes)),
        out_(job.in_place ? in_.get() : separate_out_.get()) {
    for (const Peer& peer : peers)
      peers_.push_back(peer.plan({job, sides_, threads, in_.get(), out_}));
    LocalCase forward = job;
    forward.inverse = false;
    std::minstd_rand random(1);
    std::uniform_real_distribution<Real> uniform(-1, 1);
    Real* signal = reals(job.inverse ? out_ : in_.get());
    for_each_real(job.inverse ? sides_.out : sides_.in,
                  [&](auto i) { signal[i] = uniform(random); });
    // An inverse real transform is given a spectrum that a real signal has.
    if (job.inverse) DfftTransform(context, forward).run(out_, in_.get());
    std::memcpy(original_.get(), in_.get(), sides_.in.bytes);
  }

  const DfftTransform& ours() const { return ours_; }

  bool has_peer(std::size_t peer) const { return static_cast<bool>(peers_[peer]); }

  // The relative L2 difference between dfft's result and a peer's.
  double difference(std::size_t peer) {
    restore_input();
    if (out_ != in_.get()) std::memset(out_, 0, sides_.out.bytes);
    peers_[peer](1);
    const std::vector<Real> theirs(reals(out_), reals(out_ + sides_.out.bytes));
    restore_input();
    ours_.run(in_.get(), out_);
    double error = 0;
    double norm = 0;
    for_each_real(sides_.out, [&](auto i) {
      error += std::pow(static_cast<double>(reals(out_)[i]) - theirs[i], 2);
      norm += std::pow(static_cast<double>(theirs[i]), 2);
    });
    return std::sqrt(error / norm);
  }

  // dfft, memcpy, and the peers that take the case. Work that overwrites its input soon runs on
  // NaN, at the same speed.
  std::vector<Rounds> race(int rounds) {
    restore_input();
    const std::int64_t bytes = std::min(sides_.in.bytes, sides_.out.bytes);
    std::vector<Contender> all = {timed([&] { ours_.run(in_.get(), out_); }), timed([&] {
                                    std::memcpy(separate_out_.get(), in_.get(), bytes);
                                    asm volatile("" ::: "memory");
                                  })};
    std::ranges::copy_if(peers_, std::back_inserter(all),
                         [](auto& peer) { return peer != nullptr; });
    return take_turns(all, rounds);
  }

 private:
  static Real* reals(std::byte* bytes) { return reinterpret_cast<Real*>(bytes); }
  void restore_input() { std::memcpy(in_.get(), original_.get(), sides_.in.bytes); }

  DfftTransform ours_;
  Sides sides_;
  Memory original_;
  Memory in_;
  Memory separate_out_;
  std::byte* out_;
  std::vector<Contender> peers_;
};

// Prints one row of the table, and returns the speed-up over the fastest peer.
template <class Real>
double run_case(dfft_context context, const LocalCase& job, const std::vector<Peer>& peers,
                const Settings& settings) {
  Arena<Real> arena(context, job, peers, settings.count("--threads"));
  // FFTW, which is first, vouches for dfft. A less accurate peer still races, with a remark.
  const double epsilon = std::numeric_limits<Real>::epsilon();
  for (std::size_t peer = 0; peer < peers.size(); ++peer) {
    const double difference = arena.has_peer(peer) ? arena.difference(peer) : 0;
    if (difference < 16 * epsilon) continue;
    std::fprintf(stderr, "%s: %s differs by %.1e\n", job.name.c_str(), peers[peer].name.c_str(),
                 difference);
    if (peer == 0 || !(difference < std::sqrt(epsilon)))
      throw std::runtime_error("the contenders give different results");
  }
  const std::vector<Rounds> seconds = arena.race(settings.count("--rounds"));
  const auto median = [](const Rounds& rounds) { return spread_of(rounds).median; };
  const auto print = [](const std::string& cell) { std::printf(" %8s |", cell.c_str()); };
  const Spread ratio = speedup(
      seconds[0], *std::ranges::min_element(seconds.begin() + 2, seconds.end(), {}, median));

  std::printf("| %-42s |", job.name.c_str());
  for (std::size_t column = 0, next = 0; column < 2 + peers.size(); ++column) {
    print(column < 2 || arena.has_peer(column - 2) ? duration_text(median(seconds[next++])) : "");
  }
  print(ratio.text());
  print(duration_text(arena.ours().planning_seconds()));
  print(std::to_string(arena.ours().workspace_bytes() / 1024) + " KiB");
  std::printf("\n%s", settings.flags.at("--plans") != "0" ? arena.ours().describe().c_str() : "");
  std::fflush(stdout);
  return ratio.median;
}

// Without a plan cache, so that every planning time is a first plan's.
std::shared_ptr<dfft_context_s> make_context(const Settings& settings) {
  dfft_options options = nullptr;
  check(dfft_options_create(&options));
  const std::shared_ptr<dfft_options_s> owner(options, dfft_options_destroy);
  check(dfft_options_set(options, "isa", settings.flags.at("--isa").c_str()));
  check(dfft_options_set(options, "threads", settings.flags.at("--threads").c_str()));
  check(dfft_options_set(options, "plan_cache_entries", "0"));
  dfft_context context = nullptr;
  check(dfft_init(options, &context));
  return {context, dfft_finalize};
}

void run(const Settings& settings) {
  pin_to_cpus(settings.count("--threads"));
  const auto context = make_context(settings);
  std::vector<Peer> peers = {fftw_peer(settings.flags.at("--wisdom"))};
  if (const std::string& folder = settings.flags.at("--peers"); !folder.empty()) {
    for (const auto& found : {mkl_peer(folder), ipp_peer(folder), ducc_peer(folder)}) {
      if (found) peers.push_back(*found);
    }
    if (peers.size() == 1) throw std::runtime_error(folder + " has none of MKL, IPP and DUCC");
  }

  const char* devices = nullptr;
  check(dfft_query_text(context.get(), "devices", &devices));
  std::printf("%s: %s; medians of %d rounds, with the quartiles of the ratio\n\n",
              processor_name().c_str(), devices, settings.count("--rounds"));
  std::string names, rules;
  for (const Peer& peer : peers) {
    names += " " + peer.name + " |";
    rules += "---|";
  }
  std::printf("| Case | dfft | memcpy |%s Speed-up | Planning | Scratch |\n", names.c_str());
  std::printf("|---|---|---|%s---|---|---|\n", rules.c_str());
  std::vector<double> ratios;
  for (const LocalCase& job : settings.cases) {
    ratios.push_back(job.is_single() ? run_case<float>(context.get(), job, peers, settings)
                                     : run_case<double>(context.get(), job, peers, settings));
  }
  std::printf("\nSpeed-up over the fastest peer in %zu cases: geometric mean %.2f, worst %.2f\n",
              ratios.size(), geometric_mean(ratios), std::ranges::min(ratios));
}

}  // namespace
}  // namespace dfft::bench

int main(int argc, char** argv) {
  try {
    dfft::bench::run(dfft::bench::Settings(argc, argv));
    return 0;
  } catch (const std::invalid_argument& error) {
    std::fprintf(stderr, "bench-local: %s\n%s", error.what(), dfft::bench::kUsage);
    return 2;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "bench-local: %s\n", error.what());
    return 1;
  }
}
