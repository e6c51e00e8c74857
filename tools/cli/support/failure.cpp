#include "support/failure.hpp"

#include <iostream>
#include <new>

#include "support/command.hpp"
#include "support/text.hpp"

namespace dfft::cli {

std::string in_terms_of_flags(std::string message) {
  if (message.starts_with("dfft_")) message.erase(0, message.find(": ") + 2);
  message += '\n';
  for (const OptionInfo& option : option_table()) {
    const std::string flag = flag_for(option.key);
    const bool is_prose = option.key.find('_') == std::string::npos;  // as "length" may be
    for (const char end : {' ', ',', ';', ':', '\n'}) {
      for (const char* lead : {"the option ", "option ", ""}) {
        if (*lead != 0 || !is_prose)
          message = replaced(message, concat(lead, option.key, end), concat(flag, end));
      }
    }
    message = replaced(message, concat(' ', option.key, '='), concat(' ', flag, ' '));
  }
  message.pop_back();
  return replaced(message, "but output is", "but --kind is");
}

std::string describe(const std::exception& error) {
  if (dynamic_cast<const Error*>(&error) != nullptr) return in_terms_of_flags(error.what());
  return dynamic_cast<const std::bad_alloc*>(&error) != nullptr ? "out of memory" : error.what();
}

void report(const std::string& message) { std::cerr << concat("dfft: ", message, '\n'); }

}  // namespace dfft::cli
