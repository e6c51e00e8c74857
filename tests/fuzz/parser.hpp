// A parser under test, and what is checked of all of them.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace dfft::fuzz {

struct Trial {
  std::string input;
  bool good;
};

struct Parser {
  const char* name;
  // Gives whether the input was accepted. Any exception is a finding.
  bool (*run)(std::string_view input);
  std::vector<std::string> good;            // seeds that must be accepted
  std::vector<std::string> bad;             // and refused
  std::vector<Trial> (*large)() = nullptr;  // too slow to mutate; only the quick form runs them
};

Parser options_parser();
Parser launch_parser();
Parser rank_records_parser();
Parser records_parser();
Parser cpus_parser();
Parser topology_parser();
Parser tuning_parser();
Parser npy_parser();
Parser table_parser();
Parser sound_parser();
Parser sigmf_parser();

const std::vector<Parser>& parsers();
const Parser& parser_named(std::string_view name);

// Throws unless `holds`.
void require(bool holds, const char* promise);

// One line of UTF-8, without control characters.
bool is_sentence(std::string_view text);

// Throws unless the error's message is such a sentence.
void check_message(const std::exception& error);

// Whether `parse` returns. If not, it must give the library's documented error, and a sentence.
bool library_accepts(const std::function<void()>& parse);

// Removes what precedes the first `separator`, and that, from `input`.
std::string_view take_field(std::string_view& input, char separator);

// The only folder in which files are opened. It is gone when the program ends.
const std::string& own_folder();

// An environment variable, for as long as this lives.
class Variable {
 public:
  Variable(std::string name, std::string_view value);
  Variable(const Variable&) = delete;
  Variable& operator=(const Variable&) = delete;
  ~Variable();

 private:
  std::string name_;
  std::string entry_;  // setenv would keep a copy of every value
};

}  // namespace dfft::fuzz
