#include "local_case.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <sstream>
#include <stdexcept>

namespace dfft::bench {
namespace {

std::vector<std::string> split(const std::string& text, char separator) {
  std::vector<std::string> pieces;
  std::istringstream stream(text);
  for (std::string piece; std::getline(stream, piece, separator);) pieces.push_back(piece);
  return pieces;
}

// Every length as one row, as a batch in cache and as a batch in memory. Types and directions take
// turns, which keeps the whole run to minutes.
std::vector<std::string> all_cases() {
  const std::array<std::string, 4> types = {"complex64", "float32", "complex128", "float64"};
  const std::array<std::int64_t, 4> element_bytes = {8, 4, 16, 8};
  std::vector<std::string> names = expand_suite("headline");
  std::size_t turn = 0;
  const auto add = [&](const std::string& rest) {
    const bool inverse = turn / types.size() % 2 == 1;
    names.push_back(types[turn++ % types.size()] + ":" + rest + (inverse ? ":inverse" : ""));
  };
  const auto add_lengths = [&](std::initializer_list<std::int64_t> lengths) {
    for (const std::int64_t length : lengths) {
      for (const std::int64_t batch_bytes : {0, 256 << 10, 64 << 20}) {
        const std::int64_t rows = batch_bytes / (length * element_bytes[turn % types.size()]);
        if (batch_bytes != 0 && rows < 2) continue;
        add(std::to_string(std::max<std::int64_t>(rows, 1)) + "x" + std::to_string(length));
      }
    }
  };
  add_lengths({8,     16,    32,    64,    127,     128,     256,     400,     512,
               1000,  1009,  1024,  1536,  2048,    4096,    8192,    16384,   32768,
               44100, 48000, 65536, 65537, 1 << 18, 1000000, 1 << 20, 1 << 22, 1 << 24});
  for (const char* rest :
       {"64x64:axes=0,1", "256x256:axes=0,1", "1080x1920:axes=0,1", "2048x2048:axes=0,1",
        "64x128x128:axes=1,2", "32x32x32:axes=0,1,2", "100x100x100:axes=0,1,2",
        "256x256x256:axes=0,1,2", "256x256:axes=0", "1024x4096:axes=0", "1000x1000:axes=0",
        "1000x8192:in_place", "32x1024:in_place", "1x1048576:in_place"}) {
    add(rest);
    ++turn;
    add(rest);
  }
  add_lengths({1 << 17, 1 << 19, 1 << 21, 1 << 23});
  return names;
}

// What dfft fftw --report shows for ImageMagick, and on grids of several sizes for LAMMPS, GROMACS,
// Quantum ESPRESSO and one rank of MPB.
std::vector<std::string> client_cases() {
  std::vector<std::string> names = {"float64:1600x1600:axes=0,1",
                                    "float64:1600x1600:axes=0,1:inverse"};
  for (const int n : {25, 36, 40, 54, 64}) {
    const auto add = [&](const auto&... parts) {
      std::ostringstream name;
      (name << ... << parts);
      names.push_back(name.str());
    };
    const int bins = n / 2 + 1;
    const int plane = n * n;
    add("complex128:", plane, "x", n, ":inverse:in_place");
    add("float32:", n, "x", n, "x", n, ":axes=0,1,2:in_strides=", 2 * bins * n, ",", 2 * bins,
        ",1:out_strides=1,", bins * n, ",", n);
    add("float32:", n, "x", n, "x", n, ":axes=0,1,2:in_strides=1,", bins * n, ",", n,
        ":out_strides=", 2 * bins * n, ",", 2 * bins, ",1:inverse");
    add("complex128:", n, "x", n, ":in_strides=", plane, ",", n, ":out_strides=", plane, ",", n,
        ":in_place");
    add("complex128:", n, ":in_strides=", plane, ":out_strides=", plane, ":in_place");
    add("complex128:", n, "x", n, "x", n, "x15:axes=0,1,2:out_strides=", 15 * n, ",", 15 * plane,
        ",15,1:in_place");
  }
  return names;
}

}  // namespace

LocalCase LocalCase::parse(const std::string& name) {
  const std::map<std::string, dfft_dtype> dtypes = {{"float32", DFFT_FLOAT32},
                                                    {"float64", DFFT_FLOAT64},
                                                    {"complex64", DFFT_COMPLEX64},
                                                    {"complex128", DFFT_COMPLEX128}};
  const std::vector<std::string> words = split(name, ':');
  if (words.size() < 2 || !dtypes.contains(words[0])) {
    throw std::invalid_argument("'" + name + "' is no case; write one as complex64:1000x8192");
  }
  LocalCase parsed{name, dtypes.at(words[0]), {}, {}};
  for (const std::string& extent : split(words[1], 'x')) parsed.shape.push_back(std::stoll(extent));
  for (std::size_t i = 2; i < words.size(); ++i) {
    if (words[i] == "inverse") {
      parsed.inverse = true;
    } else if (words[i] == "in_place") {
      parsed.in_place = true;
    } else if (words[i].starts_with("axes=")) {
      for (const std::string& axis : split(words[i].substr(5), ',')) {
        parsed.axes.push_back(static_cast<std::int32_t>(std::stoul(axis)));
      }
    } else if (words[i].starts_with("in_strides=") || words[i].starts_with("out_strides=")) {
      auto& strides = words[i][0] == 'i' ? parsed.signal_strides : parsed.spectrum_strides;
      for (const std::string& stride : split(split(words[i], '=').back(), ',')) {
        strides.push_back(std::stoull(stride));
      }
    } else {
      throw std::invalid_argument("'" + words[i] + "' is none of axes=A,B, in_strides=A,B, " +
                                  "out_strides=A,B, inverse and in_place");
    }
  }
  if (parsed.inverse) std::swap(parsed.signal_strides, parsed.spectrum_strides);
  if (parsed.axes.empty()) parsed.axes = {static_cast<std::int32_t>(parsed.shape.size()) - 1};
  return parsed;
}

std::vector<std::string> expand_suite(const std::string& word) {
  if (word == "headline") {
    return {"complex64:1000x8192", "float32:1000x8192", "complex64:1024x16384"};
  }
  if (word == "threaded") {
    return {"complex64:1000x8192",
            "float32:1000x8192",
            "complex64:1024x16384",
            "complex128:16x1024:inverse",
            "complex128:1x1048576",
            "float64:1080x1920:axes=0,1:inverse",
            "complex64:100x100x100:axes=0,1,2"};
  }
  if (word == "clients") return client_cases();
  return word == "all" ? all_cases() : std::vector{word};
}

}  // namespace dfft::bench
