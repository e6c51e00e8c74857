// A byte for the key, and a value for the setter and for the key's environment variable.
#include "core/options/options.hpp"

#include <cmath>

#include "core/text.hpp"
#include "parser.hpp"

namespace dfft::fuzz {
namespace {

constexpr int kNameFollows = 255;  // in place of a value
static_assert(kKeyCount < kNameFollows);

template <class Number>
std::string numbers_text(const OptionSpec& spec, const std::vector<Number>& values) {
  for (const Number value : values) {
    const auto real = static_cast<double>(value);
    require(std::isfinite(real) && real >= spec.min && real <= spec.max, "a value is in range");
  }
  return join(values, ",");
}

std::string value_text(const Options& options, const OptionSpec& spec) {
  const Key key = spec.key;
  switch (spec.type) {
    case OptionType::choice:
      return std::string(choice_name(key, static_cast<int>(options.integer(key))));
    case OptionType::flag:
      require(options.integer(key) == 0 || options.integer(key) == 1, "a flag is 0 or 1");
      [[fallthrough]];
    case OptionType::integer:
      return numbers_text(spec, std::vector{options.integer(key)});
    case OptionType::integers:
      return numbers_text(spec, options.integers(key));
    case OptionType::number:
      return numbers_text(spec, std::vector{options.number(key)});
    case OptionType::numbers:
      return numbers_text(spec, options.numbers(key));
    case OptionType::text:
      return options.text(key);
    case OptionType::pointer:
      break;
  }
  return concat(reinterpret_cast<std::uintptr_t>(options.pointer(key)));
}

bool run_options(std::string_view input) {
  if (input.empty()) return false;
  const auto number = static_cast<unsigned char>(input[0]);
  input.remove_prefix(1);
  input = take_field(input, '\0');  // as the ABI and the environment pass it
  if (number == kNameFollows) {
    return library_accepts([&] { require(find_option(input).name == input, "a key is found"); });
  }
  const OptionSpec& spec = option_table()[number % kKeyCount];
  Options options;
  const bool accepted = library_accepts([&] { options.set(spec, input); });
  require(options.has(spec.key) == accepted, "only a value that is accepted is kept");
  const std::string text = accepted ? value_text(options, spec) : "";
  if (accepted) {
    options.set(spec, text);
    require(value_text(options, spec) == text, "a printed value reads back the same");
  }
  if (spec.tuning && !input.empty()) {
    const Variable variable(environment_name(spec), input);
    require(library_accepts([&] { options = Options::none().with_environment(); }) == accepted &&
                (!accepted || value_text(options, spec) == text),
            "a variable means what the setter does");
  }
  return accepted;
}

std::string sample_value(const OptionSpec& spec) {
  if (*spec.choices != '\0') return std::string(split(spec.choices, ',').back());
  std::string least = std::isinf(spec.min) ? "+1" : concat(static_cast<Index>(spec.min));
  switch (spec.type) {
    case OptionType::flag:
      return "true";
    case OptionType::integers:
    case OptionType::numbers:
      return concat(least, ", ", least);
    case OptionType::number:
      return "2.5e-1";
    case OptionType::pointer:
      return "0x7f00";
    default:
      return least;
  }
}

}  // namespace

Parser options_parser() {
  const auto seed = [](auto key, std::string_view text) {
    return static_cast<char>(key) + std::string(text);
  };
  Parser parser{
      "options",
      run_options,
      {seed(kNameFollows, "threads"), seed(Key::rendezvous, "file:caf\xe9")},
      {seed(kNameFollows, "thread"), seed(kNameFollows, "caf\xe9"), seed(Key::threads, "0"),
       seed(Key::timeout, "nan"), seed(Key::length, "1,,2"), seed(Key::hop, "9223372036854775808"),
       seed(Key::isa, "\xff"), seed(Key::threads, "1\n2"), seed(Key::stream, "\xc3"),
       seed(Key::window, "\xed\xa0\x80")}};
  for (const OptionSpec& spec : option_table())
    parser.good.push_back(seed(spec.key, sample_value(spec)));
  return parser;
}

}  // namespace dfft::fuzz
