// The long form's program, which run.sh builds.
//
//   fuzz                          lists the parsers
//   fuzz PARSER --seeds FOLDER    writes its seeds there
//   fuzz PARSER ARGUMENT...       is libFuzzer; the argument may be a finding, to repeat it
#include <cstdint>
#include <cstdio>
#include <cstdlib>

#include "core/os/files.hpp"
#include "core/text.hpp"
#include "parser.hpp"

namespace dfft::fuzz {
namespace {

const Parser* chosen_parser = nullptr;

void write_seeds(const Parser& parser, const char* folder) {
  int number = 0;
  for (const auto* seeds : {&parser.good, &parser.bad}) {
    for (const std::string& seed : *seeds) {
      const std::string path = concat(folder, "/seed-", number++);
      unlink(path.c_str());
      require(write_file(path, seed, kEveryonesFile), "a seed can be written");
    }
  }
}

}  // namespace

extern "C" int LLVMFuzzerInitialize(int* count, char*** arguments) {
  char** const words = *arguments;
  if (*count < 2) {
    for (const Parser& parser : parsers()) std::puts(parser.name);
    std::exit(0);
  }
  chosen_parser = &parser_named(words[1]);
  if (*count == 4 && std::string_view(words[2]) == "--seeds") {
    write_seeds(*chosen_parser, words[3]);
    std::exit(0);
  }
  words[1] = words[0];
  ++*arguments;
  --*count;
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  chosen_parser->run({reinterpret_cast<const char*>(data), size});
  return 0;
}

}  // namespace dfft::fuzz
