// dfft run: starts the ranks of a program on this host.
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <utility>

#include "commands/commands.hpp"

namespace dfft::cli {
namespace {

namespace fs = std::filesystem;
using Clock = std::chrono::steady_clock;

constexpr int kMaxRanks = 1024;
constexpr std::array kForwarded = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
// After a failure the other ranks have this long to report it, and as long again to obey SIGTERM.
constexpr auto kGraceTime = std::chrono::milliseconds(1500);

void remove_folder(const char* path) {
  std::error_code ignored;
  fs::remove_all(path, ignored);
}

std::vector<pid_t> own_children() {
  std::vector<pid_t> children;
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator("/proc", ignored)) {
    std::string stat;
    std::getline(std::ifstream(entry.path() / "stat"), stat, '\0');
    char state = 0;
    pid_t parent = 0;
    std::istringstream(stat.substr(stat.rfind(')') + 1)) >> state >> parent;
    if (parent == getpid()) children.push_back(std::stoi(stat));
  }
  return children;
}

// The ranks, and whatever they start: orphans pass to this process, so none outlives it.
class RankProcesses {
 public:
  RankProcesses() : inherited_(own_children()) {
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    sigemptyset(&awaited_);
    sigaddset(&awaited_, SIGCHLD);
    for (const int signal : kForwarded) sigaddset(&awaited_, signal);
    sigprocmask(SIG_BLOCK, &awaited_, &original_mask_);
  }

  ~RankProcesses() {
    for (bool found = true; std::exchange(found, false);) {
      for (const pid_t child : own_children()) {
        if (std::ranges::count(inherited_, child) != 0 || kill(child, SIGKILL) != 0) continue;
        found = waitpid(child, nullptr, 0) == child;
      }
    }
  }

  void start_rank(Strings words) {
    std::vector<char*> argv(words.size() + 1);
    std::ranges::transform(words, argv.begin(), [](std::string& word) { return word.data(); });
    // A pipe that a successful exec closes, and a failed one writes its errno to.
    std::array<int, 2> pipe{};
    const pid_t launcher = getpid();
    const pid_t child = pipe2(pipe.data(), O_CLOEXEC) == 0 ? fork() : -1;
    if (child < 0) fail("cannot start rank ", ranks_.size(), ": ", std::strerror(errno));
    if (child == 0) become_rank(launcher, argv.data(), pipe[1]);
    ranks_.push_back(child);
    close(pipe[1]);
    int error = 0;
    const bool failed = read(pipe[0], &error, sizeof error) > 0;
    close(pipe[0]);
    if (failed) fail("cannot run ", words[0], ": ", std::strerror(error));
  }

  // Gives the exit status of the first rank to fail, or 0.
  int wait() {
    int graces = 0;
    for (reap(); std::ranges::count(ranks_, 0) < std::ssize(ranks_); reap()) {
      if (status_ != 0 && Clock::now() > failed_at_ + (graces + 1) * kGraceTime) {
        signal_ranks(graces++ == 0 ? SIGTERM : SIGKILL);
      }
      siginfo_t info{};
      const timespec slice{0, 100'000'000};
      const int signal = sigtimedwait(&awaited_, &info, status_ != 0 ? &slice : nullptr);
      // The terminal's keys have reached the ranks already.
      const bool typed = (signal == SIGINT || signal == SIGQUIT) && info.si_code == SI_KERNEL;
      if (signal > 0 && signal != SIGCHLD && !typed) signal_ranks(signal);
    }
    return status_;
  }

 private:
  [[noreturn]] void become_rank(pid_t launcher, char** argv, int errors) const {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != launcher) _exit(kExitFailure);
    if (!ranks_.empty()) dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
    sigprocmask(SIG_SETMASK, &original_mask_, nullptr);
    execvp(argv[0], argv);
    const int error = errno;
    [[maybe_unused]] const ssize_t written = write(errors, &error, sizeof error);
    _exit(kExitFailure);
  }

  void signal_ranks(int signal) const {
    for (const pid_t rank : ranks_) {
      if (rank != 0) kill(rank, signal);
    }
  }

  void reap() {
    int how = 0;
    for (pid_t child = 0; (child = waitpid(-1, &how, WNOHANG)) > 0;) {
      const auto rank = std::ranges::find(ranks_, child);
      if (rank == ranks_.end()) continue;
      *rank = 0;
      if (how == 0 || status_ != 0) continue;
      status_ = WIFSIGNALED(how) ? 128 + WTERMSIG(how) : WEXITSTATUS(how);
      failed_at_ = Clock::now();
      report("rank ", rank - ranks_.begin(),
             WIFSIGNALED(how) ? concat(" was ended by a signal: ", strsignal(WTERMSIG(how)))
                              : concat(" exited with status ", status_));
    }
  }

  std::vector<pid_t> inherited_;  // the children of a shell that has become this process
  sigset_t awaited_{};
  sigset_t original_mask_{};
  std::vector<pid_t> ranks_;  // 0 once it has ended
  int status_ = 0;
  Clock::time_point failed_at_;
};

int run_ranks(const CommandLine& arguments) {
  const std::int64_t size = *arguments.integer("--ranks", 1, kMaxRanks);
  if (arguments.trailing.empty()) fail<UsageError>("name the program to run, after --");
  // Only this user can put files there, and so pose as a rank.
  std::string path = fs::absolute(fs::temp_directory_path()) / "dfft-run-XXXXXX";
  const UniqueHandle<char*, remove_folder> folder(mkdtemp(path.data()));
  if (!folder) fail("cannot make the folder ", path, ": ", std::strerror(errno), "; set TMPDIR");
  RankProcesses ranks;
  setenv("DFFT_RUN_RENDEZVOUS", concat("file:", path).c_str(), 1);
  setenv("DFFT_RUN_SIZE", concat(size).c_str(), 1);
  for (int rank = 0; rank < size; ++rank) {
    setenv("DFFT_RUN_RANK", concat(rank).c_str(), 1);
    ranks.start_rank(arguments.trailing);
  }
  return ranks.wait();
}

}  // namespace

Command run_command() {
  return {.name = "run",
          .summary = "Start a program as several ranks on this host",
          .parameters = {{.name = "--ranks",
                          .help = "How many ranks to start",
                          .short_name = "-n",
                          .required = true},
                         {.name = "program",
                          .help = "After --, the program and its arguments; it joins the ranks "
                                  "with rendezvous=auto",
                          .kind = Parameter::Kind::trailing}},
          .option_keys = {},
          .run = run_ranks};
}

}  // namespace dfft::cli
