#include "transport/nccl/requirements.hpp"

#include <dlfcn.h>
#include <nccl.h>

#include <cstdlib>
#include <map>

#include "core/os/files.hpp"

namespace dfft::nccl_module {
namespace {

int loaded_version() {
  int version = 0;
  return ncclGetVersion(&version) == ncclSuccess ? version : 0;
}

// NCCL takes a setting from the environment, else the user's file, else the system's.
std::string setting(const std::string& name) {
  if (const char* value = std::getenv(name.c_str())) return value;
  const char* chosen = std::getenv("NCCL_CONF_FILE");
  const char* home = std::getenv("HOME");
  const std::string own =
      chosen != nullptr ? chosen : concat(home != nullptr ? home : "", "/.nccl.conf");
  for (const std::string& path : {own, std::string("/etc/nccl.conf")}) {
    const std::string text = read_file(path).value_or("");
    for (const std::string_view line : split(text, '\n')) {
      if (line.starts_with(name + "=")) return std::string(line.substr(name.size() + 1));
    }
  }
  return "";
}

}  // namespace

void check_library() {
  if (const int version = loaded_version(); version < NCCL_VERSION(2, 19, 0)) {
    Dl_info library{};
    dladdr(reinterpret_cast<void*>(&ncclGetVersion), &library);
    const int major = version < 10000 ? 1000 : 10000;  // the code grew a digit in 2.9
    fail(DFFT_ERROR_UNAVAILABLE, "this process has loaded NCCL ", version / major, ".",
         version % major / 100, ".", version % 100, " from ",
         library.dli_fname != nullptr ? library.dli_fname : "an unknown file",
         "; install 2.19 or later, or update the package that brought it");
  }
  if (std::atoi(setting("NCCL_COMM_BLOCKING").c_str()) == 1) {
    fail(DFFT_ERROR_UNAVAILABLE,
         "NCCL_COMM_BLOCKING is 1, with which no wait in NCCL could time out; unset it in the "
         "environment and in nccl.conf, or set it to 0");
  }
}

bool needs_one_thread() { return loaded_version() < NCCL_VERSION(2, 27, 0); }

// It compares GPUs only within a host, and NCCL_HOSTID takes the place of the host's identity.
void require_own_gpus(comm::Rendezvous& ranks, const Gpu& gpu) {
  const std::vector<std::string> identities =
      comm::all_or_none(ranks, [&] { return gpu.identity() + setting("NCCL_HOSTID"); });
  std::map<std::string_view, int> holders;
  for (int rank = 0; rank < ranks.size(); ++rank) {
    if (const auto [holder, is_new] = holders.emplace(identities[rank], rank); !is_new) {
      throw comm::AgreedError(DFFT_ERROR_UNAVAILABLE,
                              concat("NCCL needs one GPU for each rank, but ranks ", holder->second,
                                     " and ", rank, " share one; start fewer ranks on each host"));
    }
  }
}

}  // namespace dfft::nccl_module
