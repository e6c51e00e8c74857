// The Gloo module: choosing a network interface, and connecting every pair of ranks.
#include <gloo/transport/tcp/device.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <sys/resource.h>

#include <algorithm>
#include <cmath>
#include <sstream>

#include "comm/transport_library.hpp"
#include "core/os/files.hpp"
#include "core/os/thread.hpp"
#include "transport/gloo/gloo_transport.hpp"

namespace dfft::gloo_module {
namespace {

constexpr std::size_t kSecretLetters = 32;
// The ranks have just met, so a secret that takes longer will not come.
constexpr std::chrono::milliseconds kSecretTime = std::chrono::seconds(30);

// Those that are up and have an address.
std::vector<std::string> usable_interfaces() {
  std::vector<std::string> names;
  ifaddrs* first = nullptr;
  if (getifaddrs(&first) != 0) return names;
  const std::unique_ptr<ifaddrs, void (*)(ifaddrs*)> owner(first, freeifaddrs);
  for (const ifaddrs* entry = first; entry != nullptr; entry = entry->ifa_next) {
    const int family = entry->ifa_addr != nullptr ? entry->ifa_addr->sa_family : AF_UNSPEC;
    if ((family == AF_INET || family == AF_INET6) && (entry->ifa_flags & IFF_UP) != 0 &&
        std::ranges::find(names, entry->ifa_name) == names.end()) {
      names.emplace_back(entry->ifa_name);
    }
  }
  return names;
}

// Left to itself, Gloo resolves the host's name, which on Debian gives a loopback address.
std::string default_interface(const std::vector<std::string>& usable) {
  const std::string routes = read_file("/proc/self/net/route").value_or("");
  for (const std::string_view route : split(routes, '\n')) {
    const auto fields = split(route, '\t');
    if (fields.size() > 7 && fields[1] == "00000000" && fields[7] == "00000000") {
      return std::string(fields[0]);
    }
  }
  const auto other = std::ranges::find_if(usable, [](const auto& name) { return name != "lo"; });
  return other != usable.end() ? *other : "lo";
}

std::shared_ptr<gloo::transport::Device> open_device(const comm::TransportSettings& settings) {
  const std::vector<std::string> usable = usable_interfaces();
  gloo::transport::tcp::attr where;
  where.iface = !settings.interface.empty() ? settings.interface
                : settings.one_host         ? "lo"
                                            : default_interface(usable);
  if (std::ranges::find(usable, where.iface) == usable.end()) {
    fail(DFFT_ERROR_ARGUMENT, "the network interface ", where.iface,
         " is down, absent or without an address; set the option interface to one of: ",
         join(usable, ", "));
  }
  // The device's thread inherits the blocked signals of the one that creates it.
  std::shared_ptr<gloo::transport::Device> device;
  std::string failure;
  start_thread("dfft-gloo", [&] {
    try {
      device = gloo::transport::tcp::CreateDevice(where);
    } catch (const std::exception& error) {
      failure = error.what();
    }
  }).join();
  if (!device) fail(DFFT_ERROR_UNAVAILABLE, "Gloo cannot use ", where.iface, ": ", failure);
  return device;
}

// A rank listens on a port of its own for each other rank, keeps a socket to it, and in an
// all-to-all has two threads wait for it.
void check_limits(Index ranks, Index ranks_on_host) {
  constexpr Index kMostRanks = 4096;
  constexpr std::string_view kRemedy = "; or start the ranks with mpirun, and use MPI";
  if (ranks > kMostRanks) {
    fail(DFFT_ERROR_UNSUPPORTED, "there are ", ranks, " ranks, but Gloo connects at most ",
         kMostRanks, ", with up to two threads for each peer; use fewer", kRemedy);
  }
  rlimit files{};
  if (getrlimit(RLIMIT_NOFILE, &files) == 0 && files.rlim_cur < static_cast<rlim_t>(ranks)) {
    fail(DFFT_ERROR_UNAVAILABLE, "Gloo needs a socket for each of the ", ranks - 1,
         " other ranks, but this process may open ", files.rlim_cur, " files; raise ulimit -n",
         kRemedy);
  }
  std::istringstream range(read_file("/proc/sys/net/ipv4/ip_local_port_range").value_or(""));
  Index first = 0;
  Index last = 0;
  if (range >> first >> last && ranks_on_host * (ranks - 1) > last - first) {
    fail(DFFT_ERROR_UNAVAILABLE, "Gloo needs ", ranks_on_host * (ranks - 1), " ports for the ",
         ranks_on_host, " ranks of this host, one for each of their peers, but there are ",
         last - first + 1, "; widen net.ipv4.ip_local_port_range", kRemedy);
  }
}

class GlooLibrary final : public comm::TransportLibrary {
 public:
  explicit GlooLibrary(const comm::TransportSettings& settings)
      : timeout_(static_cast<Index>(std::ceil(settings.timeout_seconds * 1000))),
        ranks_on_host_(settings.ranks_on_host),
        device_(open_device(settings)) {}

  // Each rank listens once for every other, and tells each where. A listener takes whoever comes
  // first, so each end then shows a secret that the other has given it through the rendezvous.
  // Every end has its own: what a stranger is shown opens no other connection.
  std::unique_ptr<comm::Transport> connect(comm::Rendezvous& ranks) override {
    std::shared_ptr<gloo::transport::Context> mesh;
    std::vector<std::string> expected(ranks.size());
    std::vector<std::string> shown(ranks.size());
    std::vector<std::string> listeners(ranks.size());
    comm::all_or_none(ranks, [&] {
      check_limits(ranks.size(), ranks_on_host_);
      mesh = device_->createContext(ranks.rank(), ranks.size());
      mesh->setTimeout(timeout_);
      for_each_peer(ranks, "listen for", [&](int peer) {
        const std::vector<char> address = mesh->createPair(peer)->address().bytes();
        expected[peer] = comm::random_token(kSecretLetters);
        listeners[peer] = expected[peer] + std::string(address.begin(), address.end());
      });
      listeners[ranks.rank()].resize(listeners[ranks.rank() == 0 ? 1 : 0].size());
      return "";
    });
    listeners = ranks.exchange_each(listeners);
    comm::all_or_none(ranks, [&] {
      for_each_peer(ranks, "connect to", [&](int peer) {
        const std::string& listener = listeners[peer];
        shown[peer] = listener.substr(0, kSecretLetters);
        mesh->getPair(peer)->connect({listener.begin() + kSecretLetters, listener.end()});
      });
      return "";
    });
    std::unique_ptr<comm::Transport> transport;
    comm::all_or_none(ranks, [&] {
      authenticate(*mesh, shown, expected,
                   timeout_.count() > 0 ? std::min(timeout_, kSecretTime) : kSecretTime);
      transport = make_transport(mesh);
      return "";
    });
    return transport;
  }

 private:
  static void for_each_peer(const comm::Rendezvous& ranks, const char* action,
                            const std::function<void(int)>& act) {
    for (int peer = 0; peer < ranks.size(); ++peer) {
      try {
        if (peer != ranks.rank()) act(peer);
      } catch (const std::exception& error) {
        fail(DFFT_ERROR_PEER, "Gloo cannot ", action, " rank ", peer, ": ", error.what(),
             "; check the option interface, firewalls, and, since each pair of ranks takes a port, "
             "ip_local_port_range and the limit on open files");
      }
    }
  }

  std::chrono::milliseconds timeout_;
  int ranks_on_host_;
  std::shared_ptr<gloo::transport::Device> device_;
};

std::shared_ptr<comm::TransportLibrary> open(const comm::TransportSettings& settings,
                                             const comm::LibraryServices& /*services*/) {
  return std::make_shared<GlooLibrary>(settings);
}

}  // namespace
}  // namespace dfft::gloo_module

const dfft::Module* dfft_module_entry() {
  static constexpr dfft::Module kModule = {dfft::kModuleVersion.data(), [] {},
                                           dfft::gloo_module::open};
  return &kModule;
}
