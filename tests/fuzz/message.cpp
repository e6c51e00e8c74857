// The check of messages. It has the command's text functions, so it is compiled with its fuzzers.
#include "parser.hpp"
#include "support/text.hpp"

namespace dfft::fuzz {

// By GLib's decoder, which shares nothing with the library's.
bool is_sentence(std::string_view text) {
  return !text.empty() && cli::printable(text, text.size()) == text;
}

void check_message(const std::exception& error) {
  if (is_sentence(error.what())) return;
  throw std::logic_error("the message is not one line of UTF-8: " +
                         cli::printable(error.what(), 300));
}

}  // namespace dfft::fuzz
